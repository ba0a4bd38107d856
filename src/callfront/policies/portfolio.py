"""A portfolio's policy: a presolve, then features, then a schedule of solvers, all within one cutoff."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from callfront.core.documents import PathLike, content_of
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import rational
from callfront.core.results import Json
from callfront.policies.forest import Floats, Forest, Integers, forest_from_json, stored_array
from callfront.policies.policy import Call, Output, Policy, Steps, Verify
from callfront.policies.replies import Features, replying
from callfront.policies.slices import FOR_ONE_INSTANCE, split_time, with_harder_copies

if TYPE_CHECKING:
    from callfront.policies.portfolio_run import PortfolioRun

Schedule = tuple[tuple[Any, float], ...]  # Each solver's name, and its seconds.

_SMOOTHING = 0.02  # This share of the weight is spread over all logged instances, as the forest is overconfident.
_ROUNDING = 1e-12  # Sums of slices may be off by this share of the cutoff.


@dataclass(frozen=True, eq=False, kw_only=True)
class PortfolioPolicy(Policy):
    """It has either one `fixed` schedule, or a `forest` with the run times of the instances that it was fitted to."""

    kind: ClassVar[str] = "portfolio"
    cutoff: float
    solvers: tuple[Any, ...]
    presolve: Schedule = ()  # To run before any feature is computed.
    fixed: Schedule = ()
    forest: Forest | None = field(default=None, repr=False)
    run_times: Floats | None = field(default=None, repr=False)  # Instances × repeated runs × solvers, in seconds.
    weights: Floats | None = field(default=None, repr=False)  # Of those instances.
    feature_time: str | None = None  # Seconds or a source's name, as given, so that an audit charges the same.

    @property
    def sources(self) -> tuple[Any, ...]:
        """The features that `schedule` needs."""
        return () if self.forest is None else self.forest.sources

    def schedule(self, features: Features = None, spent: float = 0) -> Schedule:
        """The (solver, seconds) pairs to run in order after the presolve, once `spent` seconds have been used.

        They fill the rest of the cutoff. `features` maps each of `sources` to its value, or to None if it is unknown;
        it may also be a function of the name. Takes about a millisecond.

        >>> policy = PortfolioPolicy(cutoff=60, solvers=("a", "b"), fixed=(("a", 10.0), ("b", 50.0)))
        >>> policy.schedule(), policy.schedule(spent=15)
        ((('a', 10.0), ('b', 50.0)), (('a', 10.0), ('b', 35.0)))
        """
        if not isinstance(spent, float):
            spent = float(min(rational("spent", spent), 10**100))
        if not spent >= 0:
            raise InputError(f"spent is {quoted(spent)}; give the seconds used so far, 0 or more")
        if self.forest is None:
            return filling(self.fixed, self.cutoff - spent)
        return self.schedule_at(self.forest.leaves(self.forest.values(replying(features))), spent)

    def schedule_at(self, leaves: Integers, spent: float) -> Schedule:
        """As `schedule`, for an instance whose leaves in the forest are known."""
        assert self.forest is not None
        if (room := self.cutoff - spent) <= 0:
            return ()
        times, prior = self._weighted_runs
        likeness = (1 - _SMOOTHING) * self.forest.weights(leaves) + _SMOOTHING / len(prior)
        slices = split_time(times, (likeness[:, None] * prior).reshape(-1), room / self.cutoff, FOR_ONE_INSTANCE)
        return filling(((self.solvers[at], rounded(share * self.cutoff)) for at, share in slices), room)

    @cached_property
    def _weighted_runs(self) -> tuple[Any, Any]:
        """The times of all runs and their harder copies, as shares of the cutoff, and weights by instance for them.

        A run that the presolve ends, or that no schedule could, weighs next to nothing.
        """
        assert self.run_times is not None and self.weights is not None
        times, prior = with_harder_copies(self.run_times, self.weights)
        settled = times.min(axis=2) > 1.5 * self.cutoff
        for solver, seconds in self.presolve:
            settled |= times[:, :, self.solvers.index(solver)] <= seconds
        prior[settled] *= 1e-9
        return (times / self.cutoff).reshape(-1, len(self.solvers)).astype(np.float32), prior

    def steps(self, coins: random.Random) -> Steps:
        """Each response is a (solver, seconds) pair. With no clock at hand, features are taken to need no time."""
        for attempt in self.presolve:
            if (yield Verify(attempt)):
                return Output(attempt, True)
        replies = {}
        for source in self.sources:
            replies[source] = yield Call(source)
        *attempts, last = self.schedule(replies, math.fsum(seconds for _, seconds in self.presolve))
        for attempt in attempts:
            if (yield Verify(attempt)):
                return Output(attempt, True)
        return Output(last, False)

    def solve(
        self,
        run: Callable[[Any, float], Any],
        features: Features = None,
        *,
        log: PathLike | None = None,
        case: str | int | None = None,
    ) -> "PortfolioRun":
        """Follow the policy by the clock. `run(solver, seconds)` must end in time, and returns its solution or True.

        It returns None or False if the solver found none. `features` is as for `schedule`, and is asked only if the
        presolve fails. `log` and `case` are as for `Policy.run`; a resumed run has the time that was left.
        """
        from callfront.policies.portfolio_run import follow

        return follow(self, run, features, log, case)

    def content(self) -> Json:
        data: Json = {"cutoff": self.cutoff, "solvers": list(self.solvers), "presolve": list(map(list, self.presolve))}
        if self.forest is None or self.run_times is None or self.weights is None:
            return data | {"fixed": list(map(list, self.fixed))}
        times = np.where(np.isinf(self.run_times), -1, self.run_times)  # JSON has no infinity.
        if self.feature_time is not None:
            data["feature_time"] = self.feature_time
        return data | {"run_times": times.tolist(), "weights": self.weights.tolist(), "forest": self.forest.to_json()}


def rounded(seconds: float) -> float:
    """To three digits, since an estimated slice is no more precise than that."""
    return float(f"{seconds:.3g}")


def filling(slices: Iterable[tuple[Any, float]], room: float) -> Schedule:
    """The slices that start within `room` seconds, of which the last ends just then."""
    kept, used = [], 0.0
    for solver, seconds in slices:
        if used >= room * (1 - _ROUNDING):
            break
        kept.append((solver, seconds))
        used += seconds
    if kept and abs(used - room) > _ROUNDING * room:
        kept[-1] = kept[-1][0], float(f"{room - math.fsum(seconds for _, seconds in kept[:-1]):.14g}")
    return tuple(kept)


def from_json(data: Json) -> PortfolioPolicy:
    learned = "run_times", "weights", "forest", "feature_time"
    content = content_of(data, ("kind", "cutoff", "solvers", "presolve", "fixed", *learned))
    feature_time = content.get("feature_time")
    forest = forest_from_json(content["forest"]) if "forest" in content else None
    try:
        cutoff, solvers = float(stored_array(content["cutoff"], 0)), tuple(content["solvers"])
        presolve, fixed = (_slices(content.get(key, []), solvers) for key in ("presolve", "fixed"))
        sound = isinstance(content["solvers"], list) and len(set(solvers)) == len(solvers) and 1e-9 <= cutoff <= 1e15
        sound &= math.fsum(seconds for _, seconds in presolve) < cutoff and bool(fixed) == (forest is None)
        sound &= isinstance(feature_time, str | None)
        times = weights = None
        if forest is not None:
            times, weights = stored_array(content["run_times"], 3), stored_array(content["weights"], 1)
            sound &= times.shape[::2] == (len(weights), len(solvers)) and len(weights) == len(forest.logged_leaves)
            sound &= weights.min() > 0 and times.max() <= cutoff
            times = np.where(times < 0, np.inf, times)
    except (ValueError, TypeError, LookupError, OverflowError):
        sound = False
    if not sound:
        raise InputError("the portfolio is damaged; save it again with `portfolio --out FILE`")
    return PortfolioPolicy(
        cutoff=cutoff,
        solvers=solvers,
        presolve=presolve,
        fixed=fixed,
        forest=forest,
        run_times=times,
        weights=weights,
        feature_time=feature_time,
    )


def _slices(given: Any, solvers: tuple[Any, ...]) -> Schedule:
    slices = tuple((solvers[solvers.index(solver)], float(stored_array(seconds, 0))) for solver, seconds in given)
    if any(seconds <= 0 for _, seconds in slices):
        raise ValueError
    return slices
