"""The one search behind profiles, plans, weights and distances. It tightens a profile's bounds a question at a time.

A goal names the questions that still matter. Every usable method may work on each, and the one with the least
estimated work left gets the next slice. Work is counted, not timed, so the choices are the same on every run.
The searches for witnesses and for symmetries get a small share of the work that is expected to follow.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.linear.bounds import ProfileBounds, StoredBounds
from callfront.linear.elimination import ReductionStopped
from callfront.linear.methods.shared import SHARE
from callfront.linear.runs import CLUSTERS, NEGLIGIBLE_WORK, MethodRun, Methods, Outcome, Setup, Slice
from callfront.linear.symmetry import SymmetryFinder
from callfront.search.driver import Driver

BCH_BOUND = "bch bound"
TOO_LARGE = "no exact method fits in memory"

# All work is in estimated processor cycles.
_FIRST_SLICE, _LONGEST_SLICE = 120_000, 20_000_000
_FIRST_RANDOM_WORK = 8_000
_EXACT_PER_RANDOM = 8  # Exact work for each unit of the randomised search for witnesses.
_SYMMETRY_STEPS = 8  # Steps of the search for symmetries between two slices.
_BCH_PRICE = 5e7  # The search that justifies computing the BCH bound.
_MOST_BLOCKS = 256  # Waiting stacks of nodes. Below this many, what a slice leaves is split in two.


class Question(NamedTuple):
    """Can sources that span `nuisance` dimensions of nuisance resolve `resolved` dimensions of the target?"""

    resolved: int
    nuisance: int
    highest_nuisance: int  # The search may ask about up to this many instead, if that is about as easy.
    highest_resolved: int  # Resolving more than this is of no interest.


Goal = Callable[[ProfileBounds], list[Question]]


class _Candidate(NamedTuple):
    """A method that could answer a question."""

    estimate: float
    method: str
    nuisance: int
    gain: int
    highest_gain: int


def whole_profile(known: ProfileBounds) -> list[Question]:
    """The first and the last open question, since small flats are cheap to search and so are small subcodes."""
    unknown = known.open_steps()
    if not unknown:
        return []
    first, nuisance = unknown[0], known.upper[unknown[-1]] - 1
    last = bisect_right(known.upper, nuisance)
    questions = [Question(first, known.lower[first], known.upper[first] - 1, known.top)]
    if known.lower[first] != nuisance:
        questions.append(Question(last, nuisance, nuisance, known.top))
    return questions


class ProfileSearch:
    """Tightens `known`. It is a `Search` for the driver, and a `Part` for a checkpoint."""

    REVISION: ClassVar[int] = 1  # Covers the nodes of every method, and the steps of the search for symmetries.
    classes = (MethodRun, Setup)

    def __init__(self, known: ProfileBounds) -> None:
        self.known = known
        self.spent = 0
        self.methods: dict[str, None] = {}  # Those that settled a question, in order.
        self.nuisance_asked, self.work_ahead = 0, 0.0  # The latest question, and the estimated work left on it.
        self.symmetries = SymmetryFinder(known.pair)
        self.random_share = 1 / _EXACT_PER_RANDOM  # A caller with its own search for witnesses may set this to 0.
        self._methods = self.portable = Methods(known.pair)
        self.advance = self._methods.advance
        self._runs: dict[tuple[str, int, int], MethodRun] = {}
        self._candidates: list[_Candidate] | None = None  # None once the bounds have moved.
        self._resumed_candidates: list[_Candidate] | None = None
        self._unanswerable, self._maybe_cyclic = False, True
        self._random_work = self._random_rounds = 0
        self._in_flight: deque[tuple[MethodRun | None, Array, int]] = deque()  # Each slice's run, nodes and work limit.
        self._stored_bounds: StoredBounds | None = None
        if known.pair.nuisance and known.top > known.base:  # The first round gives every step a witness.
            self.merge(self.advance(self._random_slice(_FIRST_RANDOM_WORK)))

    def run(self, driver: Driver, goal: Goal, progress: Callable[[], str], allowance: float = math.inf) -> bool:
        """Search until the goal has no question left or `allowance` cycles are spent; False if stopped."""
        self._goal, self.progress, self._allowed = goal, progress, self.spent + allowance
        self._candidates, self._resumed_candidates = self._resumed_candidates, None
        self._methods.threads, self._unanswerable = driver.threads, False
        try:
            finished = driver.run(self)
        except ReductionStopped:
            finished = False
        if finished and self._unanswerable:
            driver.stopped, finished = driver.stopped or TOO_LARGE, False
        if not finished:
            self.suspend(driver)
        self._candidates = None  # The next run asks its goal again, and so must one that resumes between the two.
        return finished

    def suspend(self, driver: Driver) -> None:
        """Stop saving. Witnesses that a stopped verb adds for its report would change the course of a resumed one."""
        if self._stored_bounds is not None:
            driver.release(self._stored_bounds)
            driver.release(self)

    def resume(self, driver: Driver, name: str) -> None:
        """Start from the driver's checkpoint, if it has one. `name` tells the searches of one verb apart."""
        if driver.saving:
            self._stored_bounds = StoredBounds(self.known, self.methods)
            driver.keep(self._stored_bounds, f"bounds of {name}")
            driver.keep(self, f"open branches of {name}")

    def saved(self) -> Any:
        runs = {id(run): replace(run, blocks=[*run.blocks], in_flight=0) for run in self._runs.values()}
        for run, nodes, _ in reversed(self._in_flight):
            if id(run) in runs:
                runs[id(run)].blocks.append(nodes)
        counts = [self.spent, self._random_work, self._random_rounds, self._methods.started, self.symmetries.steps]
        return {
            "racers": list(runs.values()),
            "entries": self._resumed_candidates or self._candidates,
            "counts": counts,
        }

    def restore(self, saved: Any) -> None:
        self.spent, self._random_work, self._random_rounds, self._methods.started, steps = saved["counts"]
        while self.symmetries.steps < steps and self.symmetries.step(math.inf):
            pass
        self._use_symmetries()
        # A cluster run that was stored without generators has the nodes of another tree, so its question starts again.
        runs = (run for run in saved["racers"] if run.method != CLUSTERS or run.setup.generators is not None)
        self._runs = {(run.method, run.nuisance, run.gain): run for run in runs}
        for run in self._runs.values():
            self._methods.set_up(run.setup)
        # Asked again, the goal might put its question a little differently, which would retire these runs.
        self._resumed_candidates = [_Candidate(*candidate) for candidate in saved["entries"] or ()] or None

    def split(self) -> Slice | None:
        # Slices overlap only once the search has proved to be long, and then in proportion to its length.
        if len(self._in_flight) > self.spent // (4 * _LONGEST_SLICE) or self.spent >= self._allowed:
            return None
        # A random round on a large pair must run alone, on the driver's thread, where its reductions can be stopped.
        alone = self.known.pair.large
        if alone and self._in_flight and self._in_flight[0][0] is None:
            return None
        if self._candidates is None:
            self._candidates = self._ask()
        if not self._candidates:
            return None
        work, best = min((self._remaining(candidate), candidate) for candidate in self._candidates)
        self.nuisance_asked, self.work_ahead = best.nuisance, work
        if work > 2 * NEGLIGIBLE_WORK:
            wanted = int(min(work, max(self.spent, min(best.estimate, _LONGEST_SLICE))) * self.random_share)
            if self._random_work < wanted:
                if alone and self._in_flight:
                    return None
                return self._random_slice(min(_LONGEST_SLICE, _FIRST_SLICE + wanted - self._random_work))
            if self.find_symmetries(min(work, 8 * self.spent + _LONGEST_SLICE)):
                return self.split()
            if self._maybe_cyclic and work + self.spent > _BCH_PRICE:
                self._apply_bch_bound()
                return self.split()
        key = best[1:4]
        if key not in self._runs:
            self._runs[key] = self._methods.start(*best[1:], best.estimate)
        run = self._runs[key]
        if not run.blocks or run.in_flight > run.spent // (2 * _LONGEST_SLICE):
            return None
        work_limit = int(min(_LONGEST_SLICE, _FIRST_SLICE + max(run.spent, 2 * run.estimate)))
        run.in_flight += 1
        self._in_flight.append((run, nodes := run.blocks.pop(), work_limit))
        return Slice(run.setup, nodes, run.limit, work_limit)

    def merge(self, found: Outcome) -> None:
        (run, nodes, work_limit), (left, witness, limit, work) = self._in_flight.popleft(), found
        if run is None:
            self._random_work += work - work_limit
            self.spent += work
            for order in witness[::-1]:  # Best first, so that few witnesses serve all steps.
                self.known.record(order[order >= 0])
                self._candidates = None
            return
        if run.setup.retired:
            return
        run.in_flight -= 1
        run.spent += work
        self.spent += work
        if len(witness):
            self.known.record(witness)
            self._bounds_moved(run.method)
            rank = self.known.pair.length - limit - 1
            if run.dual or rank >= run.setup.highest_rank:
                return self._retire(lambda other: other is run)
            self._raise_gain(run, rank + 1 - run.nuisance)
        if len(left) or run.blocks or run.in_flight:
            run.finished_share += int(nodes[:, SHARE].sum() - left[:, SHARE].sum())
            ways = min(len(left), 2 if len(run.blocks) < _MOST_BLOCKS else 1)
            run.blocks += [left[way::ways].copy() for way in range(ways)]
        else:
            self.known.refute(run.nuisance, self.known.base + run.gain, run.method)
            self._bounds_moved(run.method)

    def find_symmetries(self, worth: float) -> bool:
        """Look for symmetries as far as `worth` cycles of search justify; True if there are new ones."""
        for _ in range(_SYMMETRY_STEPS):
            if self.symmetries.generators is not self._methods.generators or not self.symmetries.step(worth):
                break
        if self.symmetries.generators is self._methods.generators:
            return False
        self._use_symmetries()
        self._candidates, self._maybe_cyclic = None, True
        self._retire(lambda run: run.spent < run.remaining())  # They start again, with the symmetries.
        return True

    def _apply_bch_bound(self) -> None:
        from callfront.linear.bch import bch_bound

        first, self._maybe_cyclic = self.known.base + 1, False
        nuisance = bch_bound(self.known.pair, self.symmetries.generators) - 2
        if nuisance >= self.known.lower[first]:
            self.known.refute(nuisance, first, BCH_BOUND)
            self._bounds_moved(BCH_BOUND)

    def _bounds_moved(self, method: str) -> None:
        """Credit `method`, and have the goal asked again."""
        self.methods[method] = None
        self._candidates = None

    def _use_symmetries(self) -> None:
        self._methods.orbits, self._methods.generators = self.symmetries.orbits, self.symmetries.generators

    def _ask(self) -> list[_Candidate]:
        """The methods for each question of the goal. Runs on any other question are retired."""
        candidates, base, questions = [], self.known.base, self._goal(self.known)
        for question in questions:
            gain, nuisance = question.resolved - base, question.nuisance
            work = self._methods.estimates(nuisance, gain)
            if gain == 1 and _least(work) >= NEGLIGIBLE_WORK and self.known.pair.even and nuisance % 2 == 0:
                # The word in question would have odd weight, and this code has none.
                if nuisance == self.known.lower[question.resolved]:
                    self.known.refute(nuisance, question.resolved, "parity")
                    return self._ask()
                work = self._methods.estimates(nuisance := nuisance - 1, gain)
            nuisance, work = self._furthest(nuisance, question.highest_nuisance, gain, work)
            highest = min(question.highest_resolved, bisect_right(self.known.lower, nuisance) - 1) - base
            candidates += [_Candidate(estimate, method, nuisance, gain, highest) for method, estimate in work.items()]
            if len(work) == 1 and _least(work) < NEGLIGIBLE_WORK:
                break
        asked = {(candidate.nuisance, candidate.gain) for candidate in candidates}
        for run in list(self._runs.values()):
            gains = [gain for nuisance, gain in asked if nuisance == run.nuisance and run.gain < gain]
            if gains and not run.dual and run.nuisance + min(gains) <= run.setup.highest_rank:
                self._raise_gain(run, min(gains))
        self._retire(lambda run: (run.nuisance, run.gain) not in asked)
        self._unanswerable = bool(questions) and not candidates
        return candidates

    def _furthest(self, nuisance: int, highest: int, gain: int, work: dict[str, float]) -> tuple[int, dict[str, float]]:
        """The most nuisance that is about as easy to ask about, and its estimates. The step doubles, for long codes."""
        easy, step = max(NEGLIGIBLE_WORK / 10, 4 * _least(work)), 1
        while work and nuisance < highest and CLUSTERS not in work:
            further = self._methods.estimates(tried := min(highest, nuisance + step), gain)
            if _least(further) <= easy and (step == 1 or CLUSTERS not in further):
                nuisance, work, step = tried, further, 2 * step
            elif step == 1:
                break
            else:
                highest, step = tried, 1
        return nuisance, work

    def _remaining(self, candidate: _Candidate) -> float:
        run = self._runs.get(candidate[1:4])
        return candidate.estimate if run is None else run.remaining()

    def _random_slice(self, work_limit: int) -> Slice:
        self._random_work += work_limit
        self._random_rounds += 1
        self._in_flight.append((None, costs := np.array(self.known.upper[self.known.base + 1 :]), work_limit))
        return Slice(None, costs, self._random_rounds, work_limit)

    def _raise_gain(self, run: MethodRun, gain: int) -> None:
        """Ask more of a run on the nuisance side. The nodes that it has refuted stay refuted, so it goes on."""
        if gain > run.gain:
            del self._runs[run.method, run.nuisance, run.gain]
            run.limit -= gain - run.gain
            run.gain = gain
            self._retire(lambda other: (other.method, other.nuisance, other.gain) == (run.method, run.nuisance, gain))
            self._runs[run.method, run.nuisance, gain] = run

    def _retire(self, useless: Callable[[MethodRun], bool]) -> None:
        for key, run in list(self._runs.items()):
            if useless(run):
                run.setup.retired = True
                del self._runs[key]


def _least(work: dict[str, float]) -> float:
    return min(work.values(), default=math.inf)
