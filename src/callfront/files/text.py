"""Files as bytes, text and JSON, with errors that say where."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, quoted

LARGEST_FILE = 2**31


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError("the file is past the limit of 2 GiB; give a smaller one")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    if not content or content.isspace():
        raise InputError("the file is empty; `callfront generate` writes examples to start from")
    return content


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def parse_json(content: bytes, parse_float: Callable[[str], Any] = float) -> Any:
    try:
        return json.loads(content, object_pairs_hook=_without_repeats, parse_float=parse_float)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: {error.msg.removesuffix(' at')}; correct the JSON there") from None
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("the JSON is nested hundreds of levels deep; no callfront file is") from None
    except ValueError:
        raise InputError("a JSON number has over 4,300 digits; put it in quotes") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):  # JSON parsers keep the last and say nothing.
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quoted(key)} appears twice; rename or remove one")
    return data
