"""Versioned JSON documents, and files that are written whole or not at all."""

import errno
import json
import os
import secrets
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from callfront.core.arguments import PathLike as PathLike
from callfront.core.arguments import path_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json, plain

VERSION = 1
_REMEDIES = {
    errno.ENAMETOOLONG: "give a shorter name",
    errno.ENOSPC: "free some space, or choose another place",
    errno.EDQUOT: "free some space, or choose another place",
}


def document(what: str, /, **content: Any) -> Json:
    """`content` under the header that every stored file carries."""
    return {"format": f"callfront-{what}", "version": VERSION, **content}


def content_of(data: Json, keys: Collection[str], newest: int = VERSION) -> Json:
    """`data` without its header. A misspelt key is refused, since ignoring it would change the answer."""
    if data.get("version", VERSION) not in range(1, newest + 1):
        known = newest if newest == 1 else f"up to {newest}"
        raise InputError(
            f"the format version is {quoted(data['version'])} but this callfront reads {known}; upgrade it"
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
    """A text stream that replaces `path` only once the block has finished. A replaced file keeps its mode."""
    with _draft_of(path) as (stream, draft, final):
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        try:
            draft.replace(final)
        except PermissionError as error:  # On Windows, any program that has the file open prevents this.
            raise InputError(
                f"{path} cannot be written: {error.strerror}; close it in other programs, or name another file"
            ) from None


def check_writable(path: PathLike) -> None:
    """Raise the error that `writing(path)` would start with, if any, and change nothing."""
    with _draft_of(path):
        pass


@contextmanager
def _draft_of(path: PathLike) -> Iterator[tuple[TextIO, Path, Path]]:
    """A new hidden file beside `path`, which is removed afterwards: its stream, its path, and the path to replace."""
    final = Path(os.path.realpath(path_of("the file to write", path)))  # A symbolic link is followed, not replaced.
    draft = final.parent / f".{final.name}.{secrets.token_hex(4)}"
    try:
        old = final.stat() if os.path.lexists(final) else None
        if old is not None and not stat.S_ISREG(old.st_mode):
            raise InputError(f"{path} cannot be written: it is not a regular file; name a file to write")
        # Renaming over a file needs no permission on it, and root has them all, so both tests are made here.
        if old is not None and not (old.st_mode & 0o222 and os.access(final, os.W_OK)):
            raise InputError(f"{path} cannot be written: it is read-only; make it writable, or name another file")
        mode = 0o666 if old is None else 0o600  # Nobody else may open the draft of a private file.
        with open(draft, "x", encoding="utf-8", newline="", opener=partial(os.open, mode=mode)) as stream:
            if old is not None:
                _copy_access(old, draft)
            yield stream, draft, final
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "name a file in a folder that exists and is writable")
        raise InputError(f"{path} cannot be written: {error.strerror}; {remedy}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_access(old: os.stat_result, draft: Path) -> None:
    """Give `draft` the group, owner and mode of the file that it replaces, as far as this user and file system may."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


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
