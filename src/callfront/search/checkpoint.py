"""The file from which a search resumes: named parts, the fingerprint of what was asked, and a checksum."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from callfront.core.arguments import path_of
from callfront.core.documents import PathLike, content_of, document, writing
from callfront.core.errors import InputError, place, warn
from callfront.core.results import Json, plain
from callfront.search.packing import packed, unpacked
from callfront.search.protocols import Part

MOST_BYTES = 2**31
_OPENING = b'{"format": "callfront-checkpoint"'
_DAMAGED = "this checkpoint is damaged, so nothing in it can be trusted; delete it to start again"
_SOONEST, _LATEST = 1.0, 20.0  # Seconds between two writes.
_BRIEF = 0.05  # A part that was finished within these seconds is quicker done again than stored.


class Checkpoint:
    """Parts that this run never asks for stay in the file as they are."""

    def __init__(self, path: PathLike, verb: str, problem: Any, question: Json) -> None:
        self._path = path_of("checkpoint", path)
        # Options that were not given stay out, so that a release may add some.
        given = {name: plain(value) for name, value in question.items() if value is not None and value is not False}
        self._subject = {"verb": verb, "problem": _digest(plain(problem)), "question": given}
        self._parts: Json = {}
        self._live: dict[int, tuple[str, Part, float]] = {}
        if os.path.lexists(path):
            with place(path):
                self._parts = self._read()
        self._write()  # A place that cannot be written is refused now, not an hour from now.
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
        """Keep `part` as it is now."""
        if id(part) in self._live:
            name, _, since = self._live.pop(id(part))
            if not finished or name in self._parts or time.monotonic() - since >= _BRIEF:
                self._note(name, part)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        for name, part, _ in self._live.values():
            self._note(name, part)
        try:
            self._write()
        except InputError as error:  # A full disk is no reason to lose the search as well.
            warn(f"{error}. The search is not saved.")
        now = time.monotonic()
        self._due = now + min(_LATEST, max(_SOONEST, (now - self._opened) / 4))

    def _note(self, name: str, part: Part) -> None:
        self._parts[name] = {"revision": part.REVISION, "state": packed(part.saved())}

    def _write(self) -> None:
        content = {**self._subject, "parts": self._parts}
        with writing(self._path) as stream:
            stream.write(json.dumps(document("checkpoint", checksum=_digest(content), **content)) + "\n")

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
            raise InputError("this is the checkpoint of another problem; name another file, or delete this one")
        if content["question"] != self._subject["question"]:
            asked = ", ".join(_options(content["question"]))[:200] or "no options"
            raise InputError(f"this is the checkpoint of another question ({asked}); ask that, or name another file")
        return content["parts"]


def _opens_as_ours(path: Path) -> bool:
    """Told by its first bytes, so that a file that was cut short is still known for what it was."""
    with path.open("rb") as stream:
        return b"".join(stream.read(256).split()).startswith(_OPENING.replace(b" ", b""))


def _options(question: Json) -> Iterator[str]:
    for name, value in question.items():
        if isinstance(value, dict) and name == "budget":
            yield from _options(value)
        elif value is not None:
            yield f"{name}={json.dumps(value)}"


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, separators=(",", ":")).encode()).hexdigest()
