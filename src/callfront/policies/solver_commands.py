"""A portfolio's solvers and features as programs, each of which is killed with its children when its time is up."""

import json
from collections.abc import Collection
from typing import Any

from callfront.core.errors import InputError, quoted, warn
from callfront.policies.commands import Program
from callfront.policies.replies import replying


class SolverCommand:
    """Runs a solver for a slice. It succeeds if it exits with one of `statuses`, and `checker` agrees."""

    def __init__(self, program: Program, statuses: Collection[int], checker: Program | None) -> None:
        self._program, self._statuses, self._checker = program, tuple(statuses), checker
        self.words = [*program.words, *map(str, statuses), *(checker.words if checker else ())]  # They identify a case.

    def __call__(self, solver: Any, seconds: float) -> str | None:
        """What the solver printed, or None if it crashed, gave up or ran out of time."""
        status, printed = self._program.within(solver, seconds)
        if status is not None and status > 0 and status not in self._statuses:
            warn(f"{solver} exited with status {status}. If that means solved, add it to --solved.")
        solved = status in self._statuses and (self._checker is None or self._checker.accepts_artefact(printed))
        return printed if solved else None


class FeatureCommand:
    """Runs once, and prints all features: as a JSON object, or as lines of NAME=VALUE.

    If it fails or outlasts `seconds`, every feature is missing, as they are in a table for such an instance.
    """

    def __init__(self, program: Program, seconds: float) -> None:
        self._program, self._seconds, self.words = program, seconds, program.words

    def __call__(self, sources: Collection[Any], seconds: float) -> dict[Any, Any]:
        status, printed = self._program.within(None, min(seconds, self._seconds))
        if status != 0:
            warn("The features' command failed or ran out of time, so every feature counts as missing.")
            return dict.fromkeys(sources)
        try:
            values = json.loads(printed) if printed.lstrip().startswith("{") else _pairs(printed)
        except (ValueError, RecursionError):
            raise InputError(
                f"--features printed {quoted(printed)}; print a JSON object, or lines of NAME=VALUE"
            ) from None
        reply_of = replying(values)
        return {source: reply_of(source) for source in sources}


def _pairs(printed: str) -> dict[str, str]:
    parts = (line.rpartition("=") for line in printed.splitlines())
    return {name.strip(): value.strip() for name, equals, value in parts if equals}
