"""The log that lets an interrupted run resume without paying for a call twice."""

import contextlib
import hashlib
import json
import math
import os
import secrets
from typing import Any

from callfront.core.arguments import path_of
from callfront.core.documents import PathLike, document, writing
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.core.results import Json, plain


class RunLog:
    """JSON Lines: a header with the policy's digest and the seed, then a line for each finished step."""

    def __init__(self, path: PathLike, policy: Json, seed: int | None) -> None:
        self.path = path_of("log", path)
        digest = hashlib.sha256(json.dumps(policy, sort_keys=True).encode()).hexdigest()
        header = document("run-log", policy=digest, seed=secrets.randbits(48) if seed is None else count("seed", seed))
        if not self.path.is_file() or not self.path.stat().st_size:
            with writing(self.path) as stream:
                stream.write(json.dumps(header) + "\n")
        # A kill can leave half a line at the end. That step did not finish, so it is dropped.
        finished, newline, _ = self.path.read_bytes().rpartition(b"\n")
        try:
            first, *self.entries = (
                dict(json.loads(line, parse_float=_finite, parse_constant=_finite)) for line in finished.split(b"\n")
            )
            self.seed = int(first["seed"])
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"{self.path} is not a run log; name a new file for the log") from None
        if first != header | ({"seed": self.seed} if seed is None else {}):
            raise InputError(f"{self.path} logs a run of another plan or seed; name a new file for the log")
        os.truncate(self.path, len(finished + newline))

    def recall(self, index: int, action: str, subject: Any) -> Any:
        entry = self.entries[index]
        if (entry.get("action"), entry.get("subject")) != (action, plain(subject)) or "reply" not in entry:
            raise InputError(f"{self.path}, line {index + 2}: not the step that the plan takes; use a new log")
        return entry["reply"]

    def append(self, action: str, subject: Any, reply: Any) -> None:
        line = json.dumps({"action": action, "subject": plain(subject), "reply": stored(action, subject, reply)})
        with open(self.path, "a", encoding="utf-8") as stream:
            stream.write(line + "\n")
            stream.flush()
            os.fsync(stream.fileno())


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
