"""Follow a portfolio by the clock, with a log from which it can resume."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from callfront.core import clock
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Record
from callfront.policies.log import RunLog, stored
from callfront.policies.replies import Features, replying
from callfront.policies.solver_commands import FeatureCommand

if TYPE_CHECKING:
    from callfront.policies.portfolio import PortfolioPolicy, Schedule


@dataclass(frozen=True, kw_only=True)
class Attempt(Record):
    solver: Any  # None for the features.
    allowed: float | None  # Seconds, like the next.
    used: float
    solved: bool


@dataclass(frozen=True, kw_only=True)
class PortfolioRun(Record):
    answer: Any  # The solver that solved the instance, or None.
    verified: bool  # Whether one did.
    artefact: Any = field(repr=False)  # What it returned, unless that was only True.
    seconds: float
    cutoff: float
    attempts: tuple[Attempt, ...]
    resumed: int  # Steps that were read from the log and not run again.


def follow(
    policy: "PortfolioPolicy",
    run: Callable[[Any, float], Any],
    features: Features,
    log: PathLike | None,
    case: str | int | None,
) -> PortfolioRun:
    if log is None and case is not None:
        raise InputError("case names what a log is about; give a log too, or leave it out")
    if not callable(features):  # A feature that is absent or wrong is reported now, and not after the presolve.
        policy.schedule(features)
    with contextlib.ExitStack() as stack:
        opened = None
        if log is not None:
            functions = {"verify": run} | ({} if features is None else {"call": features})
            opened = stack.enter_context(contextlib.closing(RunLog(log, policy.to_json(), None, case, functions)))
        progress = _Progress(policy, run, opened)
        progress.try_each(policy.presolve, last_takes_rest=False)
        if progress.solution is None and progress.spent < policy.cutoff:
            replies = progress.features(features) if policy.sources else {}
            progress.try_each(policy.schedule(replies, progress.spent), last_takes_rest=True)
        return progress.result()


class _Progress:
    """The steps of one run so far. Each is read from the log if it is there, and otherwise timed and logged."""

    def __init__(self, policy: "PortfolioPolicy", run: Callable[[Any, float], Any], log: RunLog | None) -> None:
        self._policy, self._run, self._log = policy, run, log
        self._logged = 0 if log is None else len(log.entries)
        self._attempts: list[Attempt] = []
        self.spent = 0.0
        self.solution: Any = None

    def try_each(self, slices: "Schedule", last_takes_rest: bool) -> None:
        """Run the slices until one solves. Time that a crash leaves over goes to the last."""
        for place, (solver, seconds) in enumerate(slices, 1):
            left = self._policy.cutoff - self.spent
            if self.solution is not None or left <= 0:
                return
            allowed = left if last_takes_rest and place == len(slices) else min(seconds, left)
            self.solution, used = self._step("verify", solver, self._solution, solver, allowed)
            self._attempts.append(Attempt(solver=solver, allowed=allowed, used=used, solved=self.solution is not None))

    def features(self, features: Any) -> Any:
        replies, used = self._step("call", "features", self._replies, features)
        self._attempts.append(Attempt(solver=None, allowed=None, used=used, solved=False))
        return replies

    def result(self) -> PortfolioRun:
        return PortfolioRun(
            answer=None if self.solution is None else self._attempts[-1].solver,
            verified=self.solution is not None,
            artefact=None if self.solution is True else self.solution,
            seconds=self.spent,
            cutoff=self._policy.cutoff,
            attempts=tuple(self._attempts),
            resumed=min(self._logged, len(self._attempts)),
        )

    def _solution(self, solver: Any, seconds: float) -> Any:
        found = self._run(solver, seconds)
        if hasattr(found, "__await__"):
            raise InputError(f"run({quoted(solver)}, …) is still to be awaited; give a function that is not async")
        found = found.item() if getattr(found, "ndim", None) == 0 else found
        return None if found is False else found

    def _replies(self, features: Any) -> dict[str, Any]:
        if isinstance(features, FeatureCommand):
            features = features(self._policy.sources, self._policy.cutoff - self.spent)
        reply_of = replying(features)
        replies = {str(source): stored("call", source, reply_of(source)) for source in self._policy.sources}
        self._policy.schedule(replies)  # A reply that the policy refuses must not be logged, and then replayed.
        return replies

    def _step(self, action: str, subject: Any, work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
        """What the work gives, and the seconds that it takes."""
        if self._log is not None and len(self._attempts) < self._logged:
            entry = self._log.recall(len(self._attempts), action, subject)
            used = entry.get("seconds") if isinstance(entry, dict) and "result" in entry else None
            if not isinstance(used, float) or not 0 <= used < math.inf:
                raise InputError(f"{self._log.path} holds a step without its time; use a new log")
            result = entry["result"]
        else:
            started = clock.now()
            result = work(*arguments)
            used = float(clock.now() - started)
            if self._log is not None:
                self._log.append(action, subject, {"result": stored("produce", subject, result), "seconds": used})
        self.spent += used
        return result, used
