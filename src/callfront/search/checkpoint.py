"""The file from which a search resumes: named parts, a digest of the problem, the question, and a checksum."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from callfront.core.arguments import path_of
from callfront.core.documents import PathLike, check_writable, content_of, document, writing
from callfront.core.errors import InputError, place, warn
from callfront.core.results import Json, plain
from callfront.search.packing import packed, unpacked
from callfront.search.protocols import Part

MOST_BYTES = 2**31
_OPENING = b'{"format": "callfront-checkpoint"'
ANOTHER_PROBLEM = "this is the checkpoint of another problem"
_DAMAGED = "this checkpoint is damaged, so nothing in it can be trusted; delete it to start again"
_SOONEST, _LATEST = 1.0, 20.0  # The least and the most seconds between two writes.
_BRIEF = 0.05  # A part that was finished within these seconds is quicker to redo than to store.


class Checkpoint:
    """One checkpoint file. Parts that this run never asks for stay in it unchanged."""

    def __init__(self, path: PathLike, verb: str, problem: Any, question: Json) -> None:
        self._path = path_of("checkpoint", path)
        # Options that were not given are left out, so that a release that adds an option can still read older files.
        given = {name: plain(value) for name, value in question.items() if value is not None and value is not False}
        self._subject = {"verb": verb, "problem": _digest(plain(problem)), "question": given}
        self._parts: Json = {}
        # The parts that are still changing, by `id`: the name, the part, and when it was registered.
        self._live: dict[int, tuple[str, Part, float]] = {}
        self._save_seconds = 0.0  # How long the last save took.
        if os.path.lexists(path):
            with place(path):
                self._parts = self._read()
            check_writable(path)  # Better to refuse now than after an hour of searching.
        else:
            self._write()
        self._opened = time.monotonic()
        self._due = self._opened + _SOONEST

    def keep(self, part: Part, kind: str, *identity: Any) -> None:
        """Restore `part` if the file has it, and save it from now on."""
        name = f"{kind} {_digest(packed(identity))[:32]}" if identity else kind
        stored = self._parts.get(name)
        if stored is not None and stored["revision"] == part.REVISION:
            try:
                part.restore(unpacked(stored["state"], getattr(part, "classes", ())))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                raise InputError(f"{self._path}: {_DAMAGED}") from None
        elif stored is not None:
            warn(f"{self._path}: another release of callfront searched differently, so '{kind}' starts again")
        self._live[id(part)] = name, part, time.monotonic()

    def release(self, part: Part, finished: bool) -> None:
        """Store the present state of `part`, and stop following its changes."""
        if id(part) in self._live:
            name, _, since = self._live.pop(id(part))
            if not finished or name in self._parts or time.monotonic() - since >= _BRIEF:
                self._store(name, part)

    def save_if_due(self, remaining: float) -> None:
        """Save periodically, but not so near the time limit that this save would delay the final one."""
        if time.monotonic() >= self._due and remaining > 2 * self._save_seconds:
            self.save()

    def save(self) -> None:
        start = time.monotonic()
        for name, part, _ in self._live.values():
            self._store(name, part)
        try:
            self._write()
        except InputError as error:  # A full disk is no reason to lose the search as well.
            warn(f"{error}. The search is not saved.")
        now = time.monotonic()
        self._save_seconds = now - start
        self._due = now + min(_LATEST, max(_SOONEST, (now - self._opened) / 4))

    def _store(self, name: str, part: Part) -> None:
        self._parts[name] = {"revision": part.REVISION, "state": packed(part.saved())}

    def _write(self) -> None:
        # The content can be 100 MB, so it is encoded once, for both the checksum and the file.
        content = _encoded({**self._subject, "parts": self._parts})
        header = json.dumps(document("checkpoint", checksum=hashlib.sha256(content).hexdigest()))
        with writing(self._path) as stream:
            stream.buffer.writelines([header.removesuffix("}").encode(), b", ", memoryview(content)[1:], b"\n"])

    def _read(self) -> Json:
        path = self._path
        try:
            if not path.is_file() or not _opens_as_ours(path):
                raise InputError("this is not a search's checkpoint, and it is left as it is; name another file")
            if path.stat().st_size > MOST_BYTES:
                raise InputError(f"this checkpoint is past the limit of {MOST_BYTES:,} bytes; name another file")
            text = path.read_bytes()
        except OSError as error:
            raise InputError(f"this cannot be read: {error.strerror}; name another file") from None
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(_DAMAGED) from None
        content = content_of(data, ("checksum", *self._subject, "parts"))
        if content.pop("checksum", None) != _digest(content):
            raise InputError(_DAMAGED)
        if (content["verb"], content["problem"]) != (self._subject["verb"], self._subject["problem"]):
            raise InputError(f"{ANOTHER_PROBLEM}; name another file, or delete this one")
        if content["question"] != self._subject["question"]:
            asked = ", ".join(_options(content["question"]))[:200] or "no options"
            raise InputError(f"this is the checkpoint of another question ({asked}); ask that, or name another file")
        return content["parts"]


def _opens_as_ours(path: Path) -> bool:
    """Whether the file starts as a checkpoint does. A truncated one is then reported as damaged, not as foreign."""
    with path.open("rb") as stream:
        return b"".join(stream.read(256).split()).startswith(_OPENING.replace(b" ", b""))


def _options(question: Json) -> Iterator[str]:
    for name, value in question.items():
        if isinstance(value, dict) and name == "budget":
            yield from _options(value)
        elif value is not None:
            yield f"{name}={json.dumps(value)}"


def _encoded(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


def _digest(data: Any) -> str:
    return hashlib.sha256(_encoded(data)).hexdigest()
