"""Versioned JSON documents, and files that are written whole or not at all."""

import json
import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from callfront.core.arguments import path_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json, plain

PathLike = str | os.PathLike[str]
VERSION = 1


def document(what: str, /, **content: Any) -> Json:
    """`content` under the header that every stored file carries."""
    return {"format": f"callfront-{what}", "version": VERSION, **content}


def content_of(data: Json, keys: Collection[str]) -> Json:
    """`data` without its header. A misspelt key is refused, since ignoring it would change the answer."""
    if data.get("version", VERSION) != VERSION:
        raise InputError(
            f"the format version is {quoted(data['version'])} but this callfront reads {VERSION}; upgrade it"
        )
    content = {key: value for key, value in data.items() if key not in ("format", "version")}
    for key in content:
        if key not in keys:
            raise InputError(f"the key {quoted(key)} is unknown; use only {', '.join(keys)}")
    return content


def certificate_of(kind: str, problem: Json, claim: Json, proof: Json) -> Json:
    """A certificate. `problem` is the user's, before any reduction; `kind` selects the checker."""
    return document("certificate", kind=kind, problem=problem, claim=plain(claim), proof=proof)


@contextmanager
def writing(path: PathLike) -> Iterator[TextIO]:
    """A text stream that replaces `path` only once the block has finished."""
    final = path_of("the file to write", path).resolve()
    draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}")
    try:
        if final.exists() and not final.is_file():
            raise InputError(f"{path} is not a regular file; name a file to write")
        with open(draft, "x", encoding="utf-8", newline="") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, final)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}; choose another place") from None
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: PathLike, data: bytes) -> None:
    with writing(path) as stream:
        stream.buffer.write(data)


def json_text(data: Json) -> str:
    """JSON with a line for each top-level key, which is readable and keeps the fast encoder."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in data.items())
    return "{\n " + ",\n ".join(lines) + "\n}\n"


def write_json(path: PathLike, data: Json) -> None:
    with writing(path) as stream:
        stream.write(json_text(data))
