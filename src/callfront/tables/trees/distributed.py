"""One node's search in slices that hold all of their state, so that they can travel and be stored.

The node's tests are handed out in order, a few to a *leg*. A leg starts from the best value and the caps known so
far, which come from earlier tests, and the earliest best test wins. So the answer is that of one thread. What the
processes learn on the way is only a cache, which they pass on as `news`.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from callfront.search.driver import Driver
from callfront.tables.trees import space as fields
from callfront.tables.trees.memo_sync import Correspondent, Newsroom, knowledge, learn
from callfront.tables.trees.search import CHOOSING, FINISHED, NEEDS_LIST, PAUSED, STEP, advance
from callfront.tables.trees.space import FRAME, Space

if TYPE_CHECKING:
    from callfront.tables.trees.solver import Solver

Stack = dict[str, Any]  # The arrays of a space that a paused search needs.

_STACK = ("state", "frames", "keys", "orders", "caps", "lane_stakes", "mass", "slots", "team")
_NOISY_STACK = ("weights", "amounts")
_SECONDS_HERE, _SECONDS_AFAR = 0.1, 0.5  # Of a slice.
_LEG_SECONDS = 0.2  # Quick tests are handed out this many seconds' worth at a time.


class Leg(NamedTuple):
    number: int
    stack: Stack
    outcome: int = PAUSED
    seconds: float = 0.0  # Those that a slice may take, or took.
    news: Any = None  # On a cluster: others' bulletins on the way there, and the slice's own on the way back.


class Track:
    """The spaces on which one process runs the legs of one node. They share its memo and a table of paths."""

    def __init__(self, solver: "Solver", search: int, stack: Stack) -> None:
        self.search, self._solver = search, solver
        self._shared = solver.fields_apart(stack)
        self._idle: list[Space] = []
        self.common = self._new_space()  # Only for what the spaces share.

    @cached_property
    def _correspondent(self) -> Correspondent:
        return Correspondent(self.common)

    def run(self, leg: Leg) -> Leg:
        solver, start = self._solver, time.monotonic() - Driver.compile_seconds
        clock, space, outcome = Driver(leg.seconds, 1, silent=True), self._loaded(leg.stack), PAUSED
        if leg.news is not None:
            self._correspondent.hear(leg.news)
        while outcome == PAUSED:
            outcome = advance(space, STEP)
            if outcome == NEEDS_LIST and solver.give_list(space, clock):
                outcome = PAUSED
            elif outcome == NEEDS_LIST:
                break  # The driver takes on a list that outlasts a slice.
            if clock.should_stop() or solver.driver.stopped:
                break
        seconds = time.monotonic() - Driver.compile_seconds - start
        news = None if leg.news is None else self._correspondent.tell()
        return Leg(leg.number, self._unloaded(space), outcome, seconds, news)

    def with_list(self, stack: Stack) -> Stack:
        """`stack` with the long list that it waits for, if the driver lets that search finish."""
        space = self._loaded(stack)
        if advance(space, 1) == NEEDS_LIST:
            self._solver.give_list(space, self._solver.driver)
        return self._unloaded(space)

    def _new_space(self) -> Space:
        return self._solver.new_space(self._shared | {"team": np.zeros(fields.TEAM, np.int64)})

    def _loaded(self, stack: Stack) -> Space:
        try:
            space = self._idle.pop()
        except IndexError:
            space = self._new_space()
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

    def __init__(self, solver: "Solver", searches: int = 0, known: Any = None) -> None:
        """`known` is the `knowledge` with which the search numbered `searches` resumes."""
        self._solver, self.searches = solver, searches
        self._resumed, self._known = searches, known
        self._track: Track | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_runner, (self._solver.recipe(), self._resumed, self._known)

    def track(self, search: int, stack: Stack) -> Track:
        with self._lock:
            if self._track is None or self._track.search != search:
                self._track = Track(self._solver, search, stack)
                if search == self._resumed and self._known is not None:
                    learn(self._track.common, *self._known)
            return self._track

    def resumed(self, known: Any) -> "Runner":
        """Another runner, since workers are sent each only once."""
        return Runner(self._solver, self.searches, known)

    def advance(self, state: tuple[int, Leg]) -> Leg:
        search, leg = state
        return self.track(search, leg.stack).run(leg)


class Relay:
    """It takes over from the solver's own space, in which the node is open."""

    REVISION: ClassVar[int] = 1  # Of the layout, the order of tests, and all that a stack holds.
    any_order = True

    def __init__(self, solver: "Solver", level: int, outcome: int) -> None:
        self._solver, self._level, self.portable = solver, level, solver.runner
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
        self._news = Newsroom()

    def split(self) -> tuple[int, Leg] | None:
        driver = self._solver.driver
        if not self._waiting and not self._hand_out():
            return None
        leg = self._legs[self._waiting.popleft()]
        if leg.outcome == NEEDS_LIST and not driver.stopped:
            leg = leg._replace(stack=self._track().with_list(leg.stack))
        if not driver.clustered:
            return self._search, leg._replace(seconds=_SECONDS_HERE)
        return self._search, leg._replace(seconds=_SECONDS_AFAR, news=self._news.edition(len(self._legs)))

    def advance(self, state: tuple[int, Leg]) -> Leg:
        return self.portable.advance(state)

    def merge(self, leg: Leg) -> None:
        root = self._root(leg.stack)
        self.best = max(self.best, (int(root[fields.BEST]), -int(root[fields.RANK]), int(root[fields.CHOICE])))
        self._bar = max(self._bar, self.best[0])
        np.minimum(self.caps, self._caps(leg.stack), out=self.caps)
        self._spent += leg.seconds
        if leg.news is not None:
            bulletin, heard = leg.news
            self._news.receive(bulletin, heard, len(self._legs))
            # The best plan is read off from this memo, and only a checkpoint needs the paths here.
            paths = bulletin.paths if self._solver.driver.saving else bulletin.paths[:0]
            learn(self._track().common, paths, bulletin.entries)
        if leg.outcome == FINISHED:
            del self._legs[leg.number]
        else:
            self._legs[leg.number] = leg._replace(news=None)
            self._waiting.append(leg.number)

    def progress(self) -> str:
        return f"{self._depth} calls: at first call {self._handed} of {self._count}"

    def saved(self) -> Any:
        legs = [(leg.stack, leg.outcome) for leg in self._legs.values()]
        known = knowledge(self._track().common) if legs or self._handed < self._count else None
        return {"best": self.best, "caps": self.caps, "handed": self._handed, "legs": legs, "known": known}

    def restore(self, saved: Any) -> None:
        self.best, self.caps[:], self._handed = saved["best"], saved["caps"], saved["handed"]
        self._bar, self._started = max(self._bar, self.best[0]), self._handed
        self._legs = {-number: Leg(-number, *leg) for number, leg in enumerate(saved["legs"])}
        self._waiting = deque(self._legs)
        if saved.get("known") is not None:
            self.portable = self._solver.runner = self.portable.resumed(saved["known"])

    def _track(self) -> Track:
        return self.portable.track(self._search, self._opened)

    def _hand_out(self) -> bool:
        """Make a leg of the next tests that have a chance, if there are any."""
        layout, space = self._solver.layout, self._solver.space
        if layout.noisy and self._legs:  # Under noise the order decides the rounding.
            return False
        order = self._opened["orders"][self._level * (space.tests + 1) :][self._handed : self._count]
        hopeful = np.flatnonzero(self._solver.test_caps(self.caps)[order] > self._bar)
        if self._bar >= self.cap or not len(hopeful):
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


def _worker_runner(recipe: Callable[[], "Solver"], search: int, known: Any) -> Runner:
    return Runner(recipe(), search, known)


def stack_of(space: Space) -> Stack:
    return {name: getattr(space, name).copy() for name in _STACK + (_NOISY_STACK if space.noise_stride else ())}
