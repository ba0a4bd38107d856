"""The search for the lightest word of a code, or of either side of a CSS code, and the count of such words.

It alternates between the exact search, which raises the lower bound, and the search for a lighter witness.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from callfront.codes.results import ANSWERED, UPPER_ONLY, ListedWord, Request
from callfront.core.fields import Array
from callfront.linear.bounds import ProfileBounds
from callfront.linear.direct_sums import search_parts
from callfront.linear.elimination import ReductionStopped
from callfront.linear.pair import AnyPair, Pair
from callfront.linear.selection import ProfileSearch, Question
from callfront.search.driver import Driver
from callfront.search.protocols import TIME_LIMIT

if TYPE_CHECKING:
    from callfront.linear.witnesses.search import WitnessSearch

# All work is in estimated processor cycles.
_MIRROR_PRICE = 4e6  # The search that justifies asking whether the two sides are one problem.
_SHORTEST_TURN = 3e7  # Of either search. A proof that takes no longer than this never needs the witness search.
_WITNESS_TURN = 2e8  # For each side in turn, when only a witness is wanted.
_HOPELESS = 3e11  # With this much of a proof ahead, most of the work goes to witnesses.
_PATIENCE = 3e10  # That lasts for this long after the last lighter witness, or ten times the work that it took.
# Work on witnesses for each unit of exact work: when the proof is nearly done, when it is not, and when it is hopeless.
_LATE_SHARE, _EARLY_SHARE, _HOPELESS_SHARE = 1 / 16, 1 / 2, 2
_GROWTH = 2.5  # About how much longer a refutation takes for each unit of weight.


class Side(ProfileSearch):
    """Bounds on the least weight of a word that passes a pair's checks and flips one of its logicals."""

    def __init__(self, pair: AnyPair, seed: int = 0, by_parts: bool = False) -> None:
        """With `by_parts`, a long search looks whether the pair is a direct sum."""
        super().__init__(ProfileBounds(pair, 1))
        self._seed, self._by_parts, self._name = seed, by_parts, ""
        self._witnesses: WitnessSearch | None = None
        self._improved_at = 0  # The work on witnesses when the last lighter one was found.
        self._rounds = 0

    @property
    def lower(self) -> int:
        return 1 + self.known.lower[1]

    @property
    def upper(self) -> int:
        return 1 + self.known.upper[1]

    def resume(self, driver: Driver, name: str) -> None:
        self._name = name
        super().resume(driver, name)

    def prove(self, enough: int, driver: Driver, progress: Callable[[], str]) -> bool:
        """Take a turn at proving that no word is lighter than `enough`; False if stopped."""
        before, question = (self.lower, self.upper), Question(1, self.lower - 1, enough - 2, 1)
        turn = max(_SHORTEST_TURN, self.spent / 8)
        if not self.run(driver, lambda _: [question] if (self.lower, self.upper) == before else [], progress, turn):
            return False
        if self.spent < _SHORTEST_TURN or (self.lower, self.upper) != before or not isinstance(self.known.pair, Pair):
            return True
        if self._by_parts:
            self._by_parts = False
            search_parts(self, driver, self._name, False)
            return not driver.should_stop()
        spent = 0 if self._witnesses is None else self._witnesses.spent
        ahead = math.log(self.spent + self.work_ahead) + (enough - 2 - self.nuisance_asked) * math.log(_GROWTH)
        share = _LATE_SHARE
        if ahead > math.log(16 * self.spent) and spent < max(self._improved_at + _PATIENCE, 10 * self._improved_at):
            share = _HOPELESS_SHARE if ahead > math.log(_HOPELESS) else _EARLY_SHARE
        owed = self.spent * share - spent
        if owed < _SHORTEST_TURN / 2:
            return True
        return self.look_for_witness(min(owed, _HOPELESS_SHARE * turn), enough, driver, progress)

    def look_for_witness(self, work: float, to_beat: int, driver: Driver, progress: Callable[[], str]) -> bool:
        """Take a turn at finding a word lighter than `to_beat`; False if stopped."""
        pair, found = self.known.pair, list[Array]()
        if not isinstance(pair, Pair):
            self._rounds += 1
            seed = int(np.random.SeedSequence([self._seed, self._rounds]).generate_state(1)[0])
            found += [order[order >= 0] for order in pair.random_orders(np.array([to_beat - 1]), seed, int(work))[0]]
        else:
            if self._witnesses is None:
                from callfront.linear.witnesses.search import WitnessSearch

                self._witnesses, self.random_share = WitnessSearch(pair, self._seed), 0
                driver.keep(self._witnesses, f"witness search of {self._name}")
            self.find_symmetries(_SHORTEST_TURN + 8 * (self._witnesses.spent + work))
            support = self._witnesses.run(driver, self.symmetries.generators, to_beat, work, progress)
            if support is not None:
                self._improved_at, found = self._witnesses.spent, [support]
        for support in found:
            self.known.record(support)
        return not driver.should_stop(progress)


def take_turns(
    sides: dict[str, Side], request: Request, driver: Driver, mirrored: Callable[[], bool] | None = None
) -> None:
    """Tighten the bounds as far as the request needs.

    If `mirrored` says that the two sides are the same problem, both keys end up with the one that was searched.
    """

    def progress() -> str:
        return ", ".join(f"{key or 'the distance'} is {side.lower} to {side.upper}" for key, side in sides.items())

    def lightest(side: Side) -> int:
        return side.upper if request.each_side else min(other.upper for other in sides.values())

    def enough(side: Side) -> int:
        """The lower bound at which this side has nothing more to tell."""
        if request.at_least is None:
            return lightest(side)
        return request.at_least if request.at_least <= lightest(side) else 0

    turns = 0
    while unsettled := [side for side in sides.values() if side.lower < enough(side)]:
        if mirrored is not None and (request.upper_only or sides["x"].spent > _MIRROR_PRICE):
            if mirrored():
                # One search now stands for both. It is the one with the lighter witness, which stays first.
                first, second = sorted(sides, key=lambda key: sides[key].upper)
                del sides[second]
                sides[second] = sides[first]
            mirrored = None
            continue
        try:
            if request.upper_only:
                side, turns = unsettled[turns % len(unsettled)], turns + 1
                going = side.look_for_witness(_WITNESS_TURN, lightest(side), driver, progress)
            else:
                # The lowest bound goes first, so that a light word on one side spares the search of the other.
                side = min(unsettled, key=lambda side: side.lower)
                going = side.prove(enough(side), driver, progress)
        except ReductionStopped:
            return
        if not going:
            return


def why_bounded(request: Request, holds: bool | None, driver: Driver) -> str | None:
    """The `stopped` of a result that is not optimal."""
    if holds is not None:
        return ANSWERED
    return UPPER_ONLY if request.upper_only and driver.stopped == TIME_LIMIT else driver.stopped


@dataclass(frozen=True)
class Counted:
    """The answers to `count` and `list_up_to`."""

    count: int | None = None
    words: tuple[ListedWord, ...] | None = None
    all_listed: bool | None = None
    stopped: str | None = None  # Why something that was asked for is missing.


def count_words(pairs: Mapping[str, Callable[[], AnyPair]], least: int, request: Request, driver: Driver) -> Counted:
    """Count and list the words of each side, whose pair keeps every column. None is lighter than `least`."""
    from callfront.linear.listing import list_words

    listing = request.list_up_to is not None
    count: int | None = 0
    words: list[ListedWord] = []
    complete, stopped = True, None
    for key, pair in pairs.items():
        try:
            up_to, most = (request.list_up_to or 0, request.most_listed) if listing else (least, 0)
            found = list_words(pair(), least, up_to, most, driver, key or "the code")
        except ReductionStopped:
            count, complete, stopped = None, False, driver.stopped
            break
        count = None if count is None or found.count is None else count + found.count
        words += [
            ListedWord(weight=len(s), support=tuple(s), entries=tuple(e), side=key or None) for s, e in found.words
        ]
        complete, stopped = complete and found.complete, stopped or found.stopped
    if not listing:
        return Counted(count, stopped=stopped)
    words.sort(key=lambda word: word.weight)
    return Counted(count, tuple(words[: request.most_listed]), complete and len(words) <= request.most_listed, stopped)
