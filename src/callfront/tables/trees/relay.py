"""One node's search in slices that hold all of their state, so that they can travel and be stored.

The node's tests are handed out in order, a few to a *leg*. A leg starts from the best value and the caps known so
far, which come from earlier tests, and the earliest best test wins. So the answer is that of one thread. The memo
is only a cache, and stays with each process. The caps in the table of paths are passed on as *news*: without them
every worker would search the calls a, b, c again in another order.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.driver import Driver
from callfront.tables.trees import space as fields
from callfront.tables.trees.paths import _MIXER, CAP_BITS
from callfront.tables.trees.search import CHOOSING, FINISHED, NEEDS_LIST, PAUSED, STEP, advance
from callfront.tables.trees.space import FRAME, Space

if TYPE_CHECKING:
    from callfront.tables.trees.solver import Solver

Stack = dict[str, Any]  # The arrays of a space that a paused search needs.

_STACK = ("state", "frames", "keys", "orders", "caps", "lane_stakes", "mass", "slots", "team")
_NOISY_STACK = ("weights", "amounts")
_SECONDS_HERE, _SECONDS_AFAR = 0.1, 0.5  # Of a slice. A leg that moves to another worker leaves its memo behind.
_LEG_SECONDS = 0.2  # Quick tests are handed out this many seconds' worth at a time.
_MOST_NEWS = 2**21  # Words in all the slices that are out. The shortest paths, which save the most, go first.


class Leg(NamedTuple):
    number: int
    stack: Stack
    outcome: int = PAUSED
    seconds: float = 0.0  # Those that a slice may take, or took.
    news: Any = None  # Words of the table of paths, which others found or the slice did.


class Track:
    """The spaces on which one process runs the legs of one node. They share its memo and a table of paths."""

    def __init__(self, solver: "Solver", search: int, stack: Stack) -> None:
        self.search, self._solver = search, solver
        self._shared = solver.fields_apart(stack)
        self._idle: list[Space] = []
        self._told: Any = None  # The table of paths, as far as the others know it.

    def run(self, leg: Leg) -> Leg:
        solver, start = self._solver, time.monotonic() - Driver.compile_seconds
        clock, space, outcome = Driver(leg.seconds, 1, silent=True), self._loaded(leg.stack), PAUSED
        if leg.news is not None:
            self._hear(leg.news)
        while outcome == PAUSED:
            outcome = advance(space, STEP)
            if outcome == NEEDS_LIST and solver.give_list(space, clock):
                outcome = PAUSED
            elif outcome == NEEDS_LIST:
                break  # The driver takes on a list that outlasts a slice.
            if clock.should_stop() or solver.driver.stopped:
                break
        seconds, news = time.monotonic() - Driver.compile_seconds - start, None if leg.news is None else self._tell()
        return Leg(leg.number, self._unloaded(space), outcome, seconds, news)

    def with_list(self, stack: Stack) -> Stack:
        """`stack` with the long list that it waits for, if the driver lets that search finish."""
        space = self._loaded(stack)
        if advance(space, 1) == NEEDS_LIST:
            self._solver.give_list(space, self._solver.driver)
        return self._unloaded(space)

    def _hear(self, words: Any) -> None:
        """Every word is a true cap, so it does not matter which of two that race for a slot stays."""
        table = self._shared["path_caps"]
        if self._told is None:
            self._told = np.zeros(len(table), np.int64)
        slots = ((words >> CAP_BITS) * _MIXER >> 32) & (len(table) - 1)
        held = table[slots]
        better = (held >> CAP_BITS != words >> CAP_BITS) | (words < held)
        table[slots[better]] = self._told[slots[better]] = words[better]

    def _tell(self) -> Any:
        table = self._shared["path_caps"]
        slots = np.flatnonzero(table != self._told)
        words = self._told[slots] = table[slots]
        return np.sort(words)[: _MOST_NEWS // 8]

    def _loaded(self, stack: Stack) -> Space:
        try:
            space = self._idle.pop()
        except IndexError:
            space = self._solver.new_space(self._shared | {"team": np.zeros(fields.TEAM, np.int64)})
        for name, array in stack.items():
            getattr(space, name)[:] = array
        space.state[fields.HELD] = False  # The tables of pairs stayed behind.
        space.state[fields.PATH_SLOTS] = len(space.path_caps)
        return space

    def _unloaded(self, space: Space) -> Stack:
        stack = stack_of(space)
        self._idle.append(space)
        return stack


class Runner:
    """What advances legs, for all the searches of one solver. A worker's copy has a solver of its own."""

    def __init__(self, solver: "Solver") -> None:
        self._solver, self.searches = solver, 0
        self._track: Track | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_runner, (self._solver.recipe(),)

    def track(self, search: int, stack: Stack) -> Track:
        with self._lock:
            if self._track is None or self._track.search != search:
                self._track = Track(self._solver, search, stack)
            return self._track

    def advance(self, state: tuple[int, Leg]) -> Leg:
        search, leg = state
        return self.track(search, leg.stack).run(leg)


class Relay:
    """It takes over from the solver's own space, in which the node is open."""

    REVISION: ClassVar[int] = 1  # Of the layout, the order of tests, and all that a stack holds.
    any_order = True

    def __init__(self, solver: "Solver", level: int, outcome: int) -> None:
        self._solver, self._level, self.portable = solver, level, solver.runner
        self.advance = self.portable.advance
        self.portable.searches += 1
        self._search = self.portable.searches
        self._opened = stack_of(solver.space)
        root = self._root(self._opened)
        self._count, self._depth, self.cap = (int(root[field]) for field in (fields.COUNT, fields.DEPTH, fields.CAP))
        self._bar, self._handed = int(root[fields.BAR]), int(root[fields.POSITION])
        self.best = int(root[fields.BEST]), -int(root[fields.RANK]), int(root[fields.CHOICE])
        self.caps = self._caps(self._opened).copy()
        first = stack_of(solver.space)
        first["team"][fields.WITHHELD] = self._count - self._handed
        self._legs = {0: Leg(0, first, outcome)}  # All that are unfinished, in flight or not.
        self._waiting = deque([0])
        self._spent, self._started = 0.0, self._handed
        self._news: deque[Any] = deque([np.zeros(0, np.int64)])

    def split(self) -> tuple[int, Leg] | None:
        driver = self._solver.driver
        if not self._waiting and not self._hand_out():
            return None
        leg = self._legs[self._waiting.popleft()]
        if leg.outcome == NEEDS_LIST and not driver.stopped:
            leg = leg._replace(stack=self.portable.track(self._search, leg.stack).with_list(leg.stack))
        if not driver.clustered:
            return self._search, leg._replace(seconds=_SECONDS_HERE)
        # Nobody knows which worker will take the slice, so it carries what any may have missed since its last.
        share = _MOST_NEWS // (len(self._legs) * len(self._news))
        news = np.concatenate([words[:share] for words in self._news])
        return self._search, leg._replace(seconds=_SECONDS_AFAR, news=news)

    def merge(self, leg: Leg) -> None:
        root = self._root(leg.stack)
        self.best = max(self.best, (int(root[fields.BEST]), -int(root[fields.RANK]), int(root[fields.CHOICE])))
        self._bar = max(self._bar, self.best[0])
        np.minimum(self.caps, self._caps(leg.stack), out=self.caps)
        self._spent += leg.seconds
        if leg.news is not None:
            self._news.append(leg.news)
            while len(self._news) > 2 * len(self._legs):
                self._news.popleft()
        if leg.outcome == FINISHED:
            del self._legs[leg.number]
        else:
            self._legs[leg.number] = leg._replace(news=None)
            self._waiting.append(leg.number)

    def progress(self) -> str:
        return f"{self._depth} calls: at first call {self._handed} of {self._count}"

    def saved(self) -> Any:
        legs = [(leg.stack, leg.outcome) for leg in self._legs.values()]
        return {"best": self.best, "caps": self.caps, "handed": self._handed, "legs": legs}

    def restore(self, saved: Any) -> None:
        self.best, self.caps[:], self._handed = saved["best"], saved["caps"], saved["handed"]
        self._bar, self._started = max(self._bar, self.best[0]), self._handed
        self._legs = {-number: Leg(-number, *leg) for number, leg in enumerate(saved["legs"])}
        self._waiting = deque(self._legs)

    def _hand_out(self) -> bool:
        """Make a leg of the next tests that have a chance, if there are any."""
        layout, space = self._solver.layout, self._solver.space
        if self._bar >= self.cap or (layout.noisy and self._legs):  # Under noise the order decides the rounding.
            return False
        order = self._opened["orders"][self._level * (space.tests + 1) :][self._handed : self._count]
        hopeful = np.flatnonzero(self._solver.test_caps(self.caps)[order] > self._bar)
        if not len(hopeful):
            self._handed = self._count
            return False
        done = self._handed - self._started - len(self._legs)
        length = max(1, min(done // 2, math.floor(_LEG_SECONDS * done / max(self._spent, 1e-6))))
        first, self._handed = self._handed + int(hopeful[0]), self._handed + int(hopeful[:length][-1]) + 1
        stack = {name: array.copy() for name, array in self._opened.items()}
        root = self._root(stack)
        root[fields.STAGE], root[fields.BAR] = CHOOSING, self._bar
        stack["state"][fields.LEVEL], stack["state"][fields.GIVEN] = self._level, -1
        stack["team"][fields.CLAIMED], stack["team"][fields.WITHHELD] = first, self._count - self._handed
        self._caps(stack)[:] = self.caps
        self._legs[self._handed] = Leg(self._handed, stack)
        self._waiting.append(self._handed)
        return True

    def _root(self, stack: Stack) -> Any:
        return stack["frames"][self._level * FRAME : (self._level + 1) * FRAME]

    def _caps(self, stack: Stack) -> Any:
        width = self._solver.space.branch_count
        return stack["caps"][self._level * width : (self._level + 1) * width]


def _worker_runner(recipe: Callable[[], "Solver"]) -> Runner:
    return Runner(recipe())


def stack_of(space: Space) -> Stack:
    return {name: getattr(space, name).copy() for name in _STACK + (_NOISY_STACK if space.noise_stride else ())}
