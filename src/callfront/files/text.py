"""Files as bytes, text and JSON, with errors that say where."""

import gzip
import io
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, quoted

STANDARD_INPUT = Path("-")
LARGEST_FILE = 2**31  # Bytes, once unpacked.
DEEPEST_JSON = 64
_TOO_DEEP = f"the JSON is nested past the limit of {DEEPEST_JSON} levels; no callfront file is"
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
GZIP = b"\x1f\x8b"
_BLOCK = 2**22
_TRUSTED = 2**27  # A gzip file that unpacks to more is first measured, without keeping its content.


def read_bytes(path: Path) -> bytes:
    """What a file holds, or standard input if `path` is `-`; unpacked if it is gzip."""
    try:
        if path == STANDARD_INPUT:
            content = _limited(sys.stdin.buffer) if sys.stdin else b""
        elif path.is_file():
            _refuse_if_large(path.stat().st_size)
            content = path.read_bytes()
        else:
            with path.open("rb") as stream:
                content = _limited(stream)
    except IsADirectoryError:
        raise InputError("this is a folder; give one file, or for a folder of codes use screen") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    if content.startswith(GZIP):
        content = _unpacked(content)
    if not content or content.isspace():
        if path == STANDARD_INPUT:
            raise InputError("standard input is empty; pipe a file in, and write - for one file at most")
        raise InputError("the file is empty; `callfront generate` writes examples to start from")
    return content


def suffix_of(path: Path) -> str:
    """The suffix that names a file's format, which for `runs.csv.gz` is `.csv`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _refuse_if_large(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError("the file is past the limit of 2 GiB, unpacked; give a smaller one")


def _limited(stream: Any) -> bytes:
    content = io.BytesIO()
    while block := stream.read(_BLOCK):
        _refuse_if_large(content.tell() + len(block))
        content.write(block)
    return content.getvalue()


def _unpacked(packed: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            content = stream.read(_TRUSTED)
            if len(content) < _TRUSTED:
                return content
            size = len(content)
            del content
            while block := stream.read(_BLOCK):
                _refuse_if_large(size := size + len(block))
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error):
        raise InputError("the gzip file is damaged or cut short; compress or copy it again") from None


def decode(content: bytes, above: int = 0) -> str:
    """The text of a file, or of the part below its first `above` lines."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = above + content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def parse_json(content: bytes, parse_float: Callable[[str], Any] = float) -> Any:
    try:
        data = json.loads(decode(content), object_pairs_hook=_without_repeats, parse_float=parse_float)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: {error.msg.removesuffix(' at')}; correct the JSON there") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError:
        raise InputError("a JSON number has over 4,300 digits; put it in quotes") from None
    _refuse_if_deep(content)
    return data


def _refuse_if_deep(content: bytes) -> None:
    """Refuse deep nesting. JSON that parses could still overflow the stack of whatever compares or prints it."""
    marks = re.sub(rb"\\.", b"", content).translate(bytes.maketrans(b"{}", b"[]"), _NOT_MARKS)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(DEEPEST_JSON):
        brackets = brackets.replace(b"[]", b"")  # Each pass takes off the innermost level.
    if brackets:
        raise InputError(_TOO_DEEP)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):  # JSON parsers keep the last and say nothing.
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quoted(key)} appears twice; rename or remove one")
    return data
