"""The log that lets an interrupted run of one case resume without paying for a step twice."""

import contextlib
import hashlib
import json
import math
import os
import secrets
import sys
from collections.abc import Mapping
from typing import Any

from callfront.core.arguments import path_of
from callfront.core.documents import PathLike, document
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.core.results import Json, plain
from callfront.policies.fingerprint import Fingerprint, fingerprint, is_outside

VERSION = 2
_PART_KEYS = ("fingerprint", "left")  # The keys of the lines that hold digests, and not a step.
_LOCKED_BYTE = 2**30  # On Windows a locked byte cannot be read by others, so the lock is on one past the log's end.


class RunLog:
    """JSON Lines: a header that identifies the policy, the seed and the case, then a line for each finished step.

    The case is the user's name for it, or else the fingerprint of the run's `functions`. Functions may change their
    own state, such as a counter, so `close` adds a line with the parts that changed, under `left`. A later run must
    find each part as an earlier run found it or left it. It may replace a part that no logged step depends on, and
    then adds a line with the new `fingerprint` of that part.
    """

    def __init__(
        self, path: PathLike, policy: Json, seed: int | None, case: str | int | None, functions: Mapping[str, Any]
    ) -> None:
        if isinstance(case, bool) or not isinstance(case, str | int | None) or case == "":
            raise InputError(f"case is {quoted(case)}; give a name or a whole number")
        self.path = path_of("log", path)
        self._seed = None if seed is None else count("seed", seed)
        self._case = None if case is None else str(case)
        self._policy = hashlib.sha256(json.dumps(policy, sort_keys=True).encode()).hexdigest()
        self._functions = functions if case is None else {}
        self._parts: Fingerprint = {}
        self.entries: list[Json] = []  # The finished steps, each with its line's number.
        self.names_no_case = False  # True for version 1, whose steps may be anyone's.
        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{self.path} is not a regular file; name a file for the log")
            self._file = open(self.path, "a+b", buffering=0)  # noqa: SIM115  It stays open, and locked, until `close`.
        except (OSError, ValueError) as error:
            raise self._unwritable(error) from None
        try:
            self._lock()
            self.seed = self._open()
        except BaseException:
            self._file.close()
            raise

    def recall(self, index: int, action: str, subject: Any) -> Any:
        entry = self.entries[index]
        if (entry.get("action"), entry.get("subject")) != (action, plain(subject)) or "reply" not in entry:
            raise InputError(f"{self.path}, line {entry['line']}: not the step that the plan takes; use a new log")
        return entry["reply"]

    def append(self, action: str, subject: Any, reply: Any) -> None:
        self._write({"action": action, "subject": plain(subject), "reply": stored(action, subject, reply)})

    def close(self) -> None:
        with self._file, contextlib.suppress(InputError):  # Without this line, a resume is at worst refused.
            now = fingerprint(self._functions, self.path) if self._parts else {}
            if changed := {part: digest for part, digest in now.items() if self._parts.get(part, digest) != digest}:
                self._write({"left": changed})
            if sys.platform != "win32":
                import fcntl

                with contextlib.suppress(OSError):  # A forked child would otherwise keep the lock.
                    fcntl.flock(self._file, fcntl.LOCK_UN)

    def _lock(self) -> None:
        try:
            if sys.platform == "win32":
                import msvcrt

                self._file.seek(_LOCKED_BYTE)
                msvcrt.locking(self._file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(f"{self.path} is in use by another run; give each case its own log") from None
        except OSError:
            pass  # Some network file systems have no locks.

    def _open(self) -> int:
        """Read the steps, or begin the file. Returns the seed."""
        self._file.seek(0)
        content = self._file.read()
        # A kill can leave half a line at the end. That step did not finish, so it is dropped.
        finished = content[: content.rfind(b"\n") + 1]
        header, *lines = self._parsed(finished) if content else [{}]
        steps = [line | {"line": number} for number, line in enumerate(lines, 2) if not line.keys() & _PART_KEYS]
        if not steps:  # Nothing was paid for, so any case may have the file.
            return self._begin()
        if header["policy"] != self._policy or self._seed not in (None, header["seed"]):
            raise InputError(f"{self.path} logs a run of another plan or seed; name a new file for the log")
        self.names_no_case = header["version"] == 1
        replaced = {} if self.names_no_case else self._replaced_parts(header, lines)
        for step in steps:
            if self.entries and self.entries[-1].get("action") == step.get("action") == "produce":
                self.entries.pop()  # An artefact without a verdict, which a later run made again.
            self.entries.append(step)
        self._file.truncate(len(finished))
        if replaced:
            self._write({"fingerprint": replaced})
        return int(header["seed"])

    def _begin(self) -> int:
        seed = secrets.randbits(48) if self._seed is None else self._seed
        self._parts = fingerprint(self._functions, self.path)
        self._file.truncate(0)
        header = document("run-log", policy=self._policy, seed=seed, case=self._case or secrets.token_hex(6))
        self._write(header | {"version": VERSION, "fingerprint": self._parts})
        return seed

    def _parsed(self, content: bytes) -> list[Json]:
        try:
            lines = [json.loads(line, parse_float=_finite, parse_constant=_finite) for line in content.splitlines()]
            header, version = lines[0], lines[0]["version"]
            kinds = {"policy": str, "seed": int} | ({"case": str, "fingerprint": dict} if version == VERSION else {})
            is_log = header["format"] == "callfront-run-log" and all(type(header[key]) is kinds[key] for key in kinds)
            is_log &= all(isinstance(line.get(key, {}), dict) for line in lines for key in _PART_KEYS)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            is_log = False
        if is_log and version in (1, VERSION):
            return lines
        if is_log:
            raise InputError(f"{self.path} is a log of version {quoted(version)}; upgrade callfront, or use a new log")
        raise InputError(f"{self.path} is not a run log; name a new file for the log")

    def _replaced_parts(self, header: Json, lines: list[Json]) -> Json:
        """The parts that are new since the log was written, with None for one that is gone. Refuses another case."""
        if self._case is None and "verify" not in self._functions:
            return {}  # Without a verifier there is no case to run: the caller only reads the log back.
        if self._case is not None or not header["fingerprint"]:
            if self._case != header["case"]:
                raise self._another_case("its name", header)
            return {}
        known: dict[str, list[str | None]] = {}
        for line in (header, *lines):
            known |= {part: [digest] for part, digest in line.get("fingerprint", {}).items()}
            for part, digest in line.get("left", {}).items():
                known.setdefault(part, []).append(digest)
        self._parts = fingerprint(self._functions, self.path)
        logged, replaced = [line["action"] for line in lines if "action" in line], {}
        for part in self._parts | known:
            action, digest = part.partition(":")[0], self._parts.get(part)
            if digest in known.get(part, [None]) or (digest is None and is_outside(part)):
                continue
            if action not in self._functions and action in logged and action != "call":
                continue  # `recall` names the first step that this run does not take.
            if is_outside(part):  # A script that has finished no step may be repaired, and a run may create files.
                binding = action in logged and part in known
            else:  # Replies depend on the sources alone, but an artefact or a verdict belongs to the whole case.
                binding = action == "call" or logged.count("call") < len(logged)
            if binding:
                raise self._another_case(part.replace(":", "'s", 1), header)
            replaced[part] = digest
        return replaced

    def _another_case(self, difference: str, header: Json) -> InputError:
        return InputError(
            f"{self.path} logs another case ({difference} changed); use a new log, "
            f"or if it is the same case say so with --case {header['case']!r} (case= in Python)"
        )

    def _write(self, line: Json) -> None:
        """Add a whole line or, on a full disk, nothing."""
        data, end = memoryview(f"{json.dumps(line)}\n".encode()), self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(end)
                if not end:
                    self.path.unlink()
            raise self._unwritable(error) from None

    def _unwritable(self, error: Exception) -> InputError:
        return InputError(f"{self.path} cannot be written: {getattr(error, 'strerror', error)}; choose another place")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def stored(action: str, subject: Any, reply: Any) -> Any:
    """`reply` as the log gives it back. A source's is read by its spelling, but an artefact must come back equal."""
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        value = reply if action == "produce" else plain(reply)
        if action == "call" and isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        if json.loads(json.dumps(value, allow_nan=False)) == value:
            return value
    raise InputError(
        f"{action}({quoted(subject)}) returned {quoted(reply)}, which a log cannot give back as it is; "
        "return text, or lists and dicts of text and numbers"
    )
