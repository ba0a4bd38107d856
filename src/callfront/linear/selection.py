"""The one search behind profiles, plans, weights and distances: close a staircase, a question at a time.

A goal names the questions that still matter. For each, the methods race on counted work, and the one with the
least left to do goes next. Guessing and finding symmetries get a small share of what is about to be spent.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.linear.methods.shared import SHARE
from callfront.linear.resuming import Proved
from callfront.linear.runs import CLUSTERS, TRIFLE, Lineup, Outcome, Racer, Setup, Slice
from callfront.linear.staircase import Staircase
from callfront.linear.symmetry import SymmetryFinder
from callfront.search.driver import Driver

_FIRST_SLICE, _LONGEST_SLICE = 120_000, 20_000_000
_FIRST_GUESS = 8_000
_GUESSING = 8  # Exact work for each unit of guessing.
_LOOKS = 8  # Steps of the search for symmetries between two slices.
_MOST_BLOCKS = 256


class Question(NamedTuple):
    """Can `resolved` dimensions be had by paying for `paid`? Or for up to `or_paid`, if that is as easy to ask."""

    resolved: int
    paid: int
    or_paid: int
    up_to: int  # Resolving more than this is of no interest.


Goal = Callable[[Staircase], list[Question]]


class _Entry(NamedTuple):
    floor: float
    method: str
    paid: int
    gain: int
    highest_gain: int


def whole_profile(stairs: Staircase) -> list[Question]:
    """The open corners at both ends: small flats are cheap to search, and so are small subcodes."""
    unknown = stairs.open_steps()
    if not unknown:
        return []
    first, paid = unknown[0], stairs.most[unknown[-1]] - 1
    last = bisect_right(stairs.most, paid)
    questions = [Question(first, stairs.least[first], stairs.most[first] - 1, stairs.top)]
    return questions if stairs.least[first] == paid else [*questions, Question(last, paid, paid, stairs.top)]


class Race:
    REVISION: ClassVar[int] = 1  # Of the nodes of every method, and of the ways to find symmetries.
    classes = (Racer, Setup)

    def __init__(self, stairs: Staircase) -> None:
        self.stairs = stairs
        self.spent = 0
        self.methods: dict[str, None] = {}  # Those that settled a question, in order.
        self._lineup = self.portable = Lineup(stairs.pair)
        self.advance = self._lineup.advance
        self._symmetries = SymmetryFinder(stairs.pair)
        self._racers: dict[tuple[str, int, int], Racer] = {}
        self._entries: list[_Entry] | None = None
        self._guessed = self._guesses = 0
        self._flying: deque[tuple[Racer | None, Array, int]] = deque()  # Each slice's racer, nodes and budget.
        self._proved: Proved | None = None
        self._resumed_entries: list[_Entry] | None = None
        if stairs.pair.nuisance and stairs.top > stairs.base:  # The first guess gives every step a witness.
            self.merge(self.advance(self._guess_slice(_FIRST_GUESS)))

    def run(self, driver: Driver, goal: Goal, progress: Callable[[], str], allowance: float = math.inf) -> bool:
        """Search until the goal has no question left or `allowance` cycles are spent; False if stopped."""
        self._goal, self.progress, self._allowed = goal, progress, self.spent + allowance
        self._entries, self._resumed_entries = self._resumed_entries, None
        if not (finished := driver.run(self)):
            self.suspend(driver)
        self._entries = None  # The next run asks afresh, and so must one that resumes between the two.
        return finished

    def suspend(self, driver: Driver) -> None:
        """Save no more: what a stopped search adds for its report would lead a resumed one another way."""
        if self._proved is not None:
            driver.release(self._proved)
            driver.release(self)

    def resume(self, driver: Driver, name: str) -> None:
        """Start from the driver's checkpoint, if it has one. `name` tells the races of one verb apart."""
        if driver.saving:
            self._proved = Proved(self.stairs, self.methods)
            driver.keep(self._proved, f"bounds of {name}")
            driver.keep(self, f"open branches of {name}")

    def saved(self) -> Any:
        racers = {id(racer): replace(racer, blocks=[*racer.blocks], flying=0) for racer in self._racers.values()}
        for racer, nodes, _ in reversed(self._flying):
            if id(racer) in racers:
                racers[id(racer)].blocks.append(nodes)
        return {
            "racers": list(racers.values()),
            "entries": self._resumed_entries or self._entries,
            "counts": [self.spent, self._guessed, self._guesses, self._lineup.started, self._symmetries.looks],
        }

    def restore(self, saved: Any) -> None:
        self.spent, self._guessed, self._guesses, self._lineup.started, looks = saved["counts"]
        for _ in range(looks):
            self._symmetries.look(math.inf)
        self._lineup.orbits = self._symmetries.orbits
        self._racers = {(racer.method, racer.paid, racer.gain): racer for racer in saved["racers"]}
        for racer in self._racers.values():
            self._lineup.set_up(racer.setup)
        # Asked afresh, the goal might put its question a little differently, and so retire the racers.
        self._resumed_entries = [_Entry(*entry) for entry in saved["entries"] or ()] or None

    def split(self) -> Slice | None:
        # Slices overlap only once the search has shown itself long, and then in step with its length.
        if len(self._flying) > self.spent // (4 * _LONGEST_SLICE) or self.spent >= self._allowed:
            return None
        if self._entries is None:
            self._entries = self._ask()
        if not self._entries:
            return None
        work, entry = min((self._remaining(entry), entry) for entry in self._entries)
        if work > 2 * TRIFLE:
            wanted = int(min(work, max(self.spent, min(entry.floor, _LONGEST_SLICE))) / _GUESSING)
            if self._guessed < wanted:
                return self._guess_slice(min(_LONGEST_SLICE, _FIRST_SLICE + wanted - self._guessed))
            worth = min(work, 8 * self.spent + _LONGEST_SLICE)
            if any(self._symmetries.look(worth) for _ in range(_LOOKS)):
                self._lineup.orbits, self._entries = self._symmetries.orbits, None
                self._retire(lambda racer: racer.spent < racer.remaining())
                return self.split()
        key = entry[1:4]
        if key not in self._racers:
            self._racers[key] = self._lineup.start(*entry[1:], entry.floor)
        racer = self._racers[key]
        if not racer.blocks or racer.flying > racer.spent // (2 * _LONGEST_SLICE):
            return None
        budget = int(min(_LONGEST_SLICE, _FIRST_SLICE + max(racer.spent, 2 * racer.floor)))
        racer.flying += 1
        self._flying.append((racer, nodes := racer.blocks.pop(), budget))
        return Slice(racer.setup, nodes, racer.limit, budget)

    def merge(self, found: Outcome) -> None:
        (racer, nodes, budget), (left, witness, limit, work) = self._flying.popleft(), found
        if racer is None:
            self._guessed += work - budget
            self.spent += work
            for order in witness[::-1]:  # Best first, so that few witnesses serve all steps.
                self.stairs.record(order[order >= 0])
                self._entries = None
            return
        if racer.setup.retired:
            return
        racer.flying -= 1
        racer.spent += work
        self.spent += work
        if len(witness):
            self.stairs.record(witness)
            self.methods[racer.method] = self._entries = None
            rank = self.stairs.pair.length - limit - 1
            if racer.dual or rank >= racer.setup.ceiling:
                return self._retire(lambda other: other is racer)
            self._raise_gain(racer, rank + 1 - racer.paid)
        if len(left) or racer.blocks or racer.flying:
            racer.finished_share += int(nodes[:, SHARE].sum() - left[:, SHARE].sum())
            ways = min(len(left), 2 if len(racer.blocks) < _MOST_BLOCKS else 1)
            racer.blocks += [left[way::ways].copy() for way in range(ways)]
        else:
            self.stairs.refute(racer.paid, self.stairs.base + racer.gain, racer.method)
            self.methods[racer.method] = self._entries = None

    def _ask(self) -> list[_Entry]:
        """The methods for each question of the goal. Racers on any other question retire."""
        entries, base = [], self.stairs.base
        for question in self._goal(self.stairs):
            gain, paid = question.resolved - base, question.paid
            floors = self._lineup.floors(paid, gain)
            if gain == 1 and min(floors.values()) >= TRIFLE and self.stairs.pair.even and paid % 2 == 0:
                if paid == self.stairs.least[question.resolved]:
                    self.stairs.refute(paid, question.resolved, "parity")
                    return self._ask()
                floors = self._lineup.floors(paid := paid - 1, gain)
            paid, floors = self._furthest(paid, question.or_paid, gain, floors)
            highest = min(question.up_to, bisect_right(self.stairs.least, paid) - 1) - base
            entries += [_Entry(floor, method, paid, gain, highest) for method, floor in floors.items()]
            if len(floors) == 1 and min(floors.values()) < TRIFLE:
                break
        asked = {(entry.paid, entry.gain) for entry in entries}
        for racer in list(self._racers.values()):
            gains = [gain for paid, gain in asked if paid == racer.paid and racer.gain < gain]
            if gains and not racer.dual and racer.paid + min(gains) <= racer.setup.ceiling:
                self._raise_gain(racer, min(gains))
        self._retire(lambda racer: (racer.paid, racer.gain) not in asked)
        return entries

    def _furthest(self, paid: int, or_paid: int, gain: int, floors: dict[str, float]) -> tuple[int, dict[str, float]]:
        """The most that is about as easy to ask as `paid`, and its floors. Steps double: a long code goes far."""
        easy, step = max(TRIFLE / 10, 4 * min(floors.values())), 1
        while paid < or_paid and CLUSTERS not in floors:
            further = self._lineup.floors(tried := min(or_paid, paid + step), gain)
            if min(further.values()) <= easy and (step == 1 or CLUSTERS not in further):
                paid, floors, step = tried, further, 2 * step
            elif step == 1:
                break
            else:
                or_paid, step = tried, 1
        return paid, floors

    def _remaining(self, entry: _Entry) -> float:
        racer = self._racers.get(entry[1:4])
        return entry.floor if racer is None else racer.remaining()

    def _guess_slice(self, budget: int) -> Slice:
        self._guessed += budget
        self._guesses += 1
        self._flying.append((None, costs := np.array(self.stairs.most[self.stairs.base + 1 :]), budget))
        return Slice(None, costs, self._guesses, budget)

    def _raise_gain(self, racer: Racer, gain: int) -> None:
        """What the nuisance side has ruled out so far stays ruled out when more is asked of the same flats."""
        if gain > racer.gain:
            del self._racers[racer.method, racer.paid, racer.gain]
            racer.limit -= gain - racer.gain
            racer.gain = gain
            self._retire(lambda other: (other.method, other.paid, other.gain) == (racer.method, racer.paid, gain))
            self._racers[racer.method, racer.paid, gain] = racer

    def _retire(self, useless: Callable[[Racer], bool]) -> None:
        for key, racer in list(self._racers.items()):
            if useless(racer):
                racer.setup.retired = True
                del self._racers[key]
