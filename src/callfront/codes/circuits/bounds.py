"""Bounds on a model's distance, from searches on the model and on its reductions that take turns by counted work."""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.lifting import MOST_SPARE, Lifts, shared_symmetries
from callfront.codes.circuits.reductions import collapsed_time, one_basis
from callfront.codes.circuits.solver import LOADING_WORK, SHORTEST_TURN, Solver
from callfront.codes.circuits.words import Clusters, WordSearch
from callfront.codes.results import Request
from callfront.core.fields import Array
from callfront.linear.methods.clusters import LIGHTEST_WORDS
from callfront.search.driver import Driver

EQUAL_COLUMNS, ONE_BASIS, COLLAPSED_TIME = "equal columns", "one basis", "collapsed time"
LIFTING = "lifting"

# All work is in estimated processor cycles.
_COLLAPSED_SHARE = 4  # Work on the collapsed model, while that can help, for each unit on the fine one.
_WITNESS_SHARE, _FIRST_WITNESS = 1 / 16, 5e8  # The same for witnesses, and the work after which they get any.
_GRAPH_SHARE = 1  # The same for the columns that form a graph, until their search ends.
_EXACT_TRIAL = 2e9  # The exact searches get this much even if only a witness is wanted, since they often find one.
_LEAST_GAIN = 2  # Time is collapsed only if that divides the number of columns by this.
_SYMMETRY_WORK, _MOST_EDGES = 2000, 300_000  # Finding symmetries takes this for each edge, and cannot be stopped.
_WINDOW_ENTRIES = 2**24


class ModelBounds:
    """What is known of the distance of `whole`, whose columns are distinct. It is a `Part` for a checkpoint."""

    REVISION: ClassVar[int] = 1

    def __init__(self, whole: Columns, request: Request, driver: Driver) -> None:
        self.lower: float = 1  # Infinite if there is no logical word.
        self.word: Array | None = None
        self.methods: list[str] = []  # Those that raised `lower`, the latest last.
        self.reductions: list[str] = []  # Those on which `lower` relies.
        self.collapsing = True  # False if the latest rise of `lower` is known not to have come from collapsed time.
        self._whole, self._request, self._driver = whole, request, driver
        self._collapsed: Solver | None = None
        self._lifting: WordSearch | None = None
        self._lifting_spent = 0.0
        self._generators: tuple[Array, ...] | None = None  # Of symmetries for the lifting, once they were sought.
        self._witness_spent = 0.0
        self._unlifted: Array | None = None  # The last collapsed witness of which a lift was tried.

    @property
    def upper(self) -> float:
        return math.inf if self.word is None else len(self.word)

    @property
    def spent(self) -> float:
        """The work on the lower bound, once `tighten` has run."""
        return self._fine.spent + self._collapsed_spent

    def saved(self) -> Any:
        return [min(self.lower, self._whole.length + 1), self.word, self.methods, self.reductions]

    def restore(self, saved: Any) -> None:
        lower, self.word, self.methods, self.reductions = saved
        self.lower = math.inf if lower > self._whole.length else lower
        if self.word is not None and not (self._whole.is_logical(self.word) and self.lower <= self.upper):
            raise ValueError("the witness is wrong")

    def progress(self) -> str:
        return f"the distance is {self.lower} " + ("or more" if self.word is None else f"to {self.upper}")

    def tighten(self) -> None:
        """Search until the request is answered or the driver stops."""
        basis = None if self._driver.should_stop() else one_basis(self._whole)
        self._origins = None if basis is None else basis.origins  # For the fine model's columns.
        self._fine = self._solver(self._whole if basis is None else basis.columns)
        self._fine.raise_to(self.lower, "")
        self._learn()
        may_collapse = not self._fine.graphlike
        while self.lower < self._enough() and not self._driver.should_stop(self.progress):
            fine = self._fine
            if fine.solved:  # Its lightest word is not one of the whole model, which is left to search.
                self._fine, self._origins, self._collapsed = self._solver(self._whole), None, None
                self._fine.raise_to(self.lower, "")
                may_collapse = False
            elif may_collapse and fine.spent >= SHORTEST_TURN / 4:
                may_collapse, (columns, self._images) = False, collapsed_time(fine.columns)
                if _LEAST_GAIN * columns.length <= fine.columns.length:
                    self._collapsed = self._solver(columns)
            elif self._graph_is_due():
                self._search_graph()
            elif self._witness_is_due():
                self._look_for_witness()
            elif self._collapsed is not None and self._collapsed_spent < _COLLAPSED_SHARE * fine.spent:
                self._by_collapsing(self._collapsed)
            else:
                fine.prove(self._enough())
            self._learn()

    def _solver(self, columns: Columns) -> Solver:
        return Solver(columns, self._request.seed, self._driver, self.progress)

    def _enough(self) -> float:
        """The lower bound at which the request is answered."""
        at_least = self._request.at_least
        if at_least is None:
            return self.upper
        return at_least if at_least <= self.upper else 0

    def _learn(self, *reductions: str) -> None:
        """Take over the fine model's bounds. Its lower bound may rely on further `reductions`."""
        fine, origins = self._fine, self._origins
        if fine.lower > self.lower:
            self.lower, self.collapsing = fine.lower, COLLAPSED_TIME in reductions
            self._end_lifting()
            self.methods = [method for method in self.methods if method != fine.method] + [fine.method]
            # Each refutation takes the lower bound before it for granted.
            self.reductions = list(dict.fromkeys([*self.reductions, *([] if origins is None else [ONE_BASIS])]))
            self.reductions += [name for name in reductions if name not in self.reductions]
        if fine.word is not None:
            self._offer(fine.word if origins is None else origins[fine.word])

    def _offer(self, word: Array) -> None:
        if len(word) < self.upper and word.min() >= 0:
            self.word = word

    @property
    def _collapsed_spent(self) -> float:
        return self._lifting_spent + (0 if self._collapsed is None else self._collapsed.spent)

    def _by_collapsing(self, collapsed: Solver) -> None:
        """Find the collapsed distance first, and then lift the collapsed words of that weight and a little more."""
        fine = self._fine
        if not collapsed.solved:
            collapsed.prove(self._enough())
            fine.raise_to(collapsed.lower, collapsed.method)
        elif fine.lower > collapsed.lower + min(MOST_SPARE, collapsed.lower // 3):
            self._collapsed = None
        else:
            self._lift(collapsed)
        if collapsed.word is not None and collapsed.word is not self._unlifted and fine.lower < math.inf:
            self._unlifted, weight = collapsed.word, len(collapsed.word)
            if collapsed.has_matrices and not collapsed.solved and weight < self.upper:
                lifts = Lifts(fine.columns, self._images, Clusters(collapsed.columns))
                fine.offer(lifts.lightest([collapsed.word.tolist()], weight, weight + MOST_SPARE)[0])
        self._learn(COLLAPSED_TIME)

    def _lift(self, collapsed: Solver) -> None:
        fine, weight = self._fine, int(self._fine.lower)
        edges = len(fine.columns.targets)
        if self._generators is None and self._collapsed_spent > LOADING_WORK + _SYMMETRY_WORK * edges:
            small = edges <= _MOST_EDGES and collapsed.small
            self._generators = shared_symmetries(fine.columns, collapsed.columns, self._images) if small else ()
            if self._generators:
                self._end_lifting()
        if self._lifting is None:
            generators = self._generators or ()
            lifts = Lifts(fine.columns, self._images, Clusters(collapsed.columns, LIGHTEST_WORDS, generators))
            self._lifting = WordSearch(lifts, weight, weight)
            if self._driver.saving:
                self._driver.keep(self._lifting, f"lifts of weight {weight} to {fine.name}", generators)
        search = self._lifting
        before, turn = search.spent, max(SHORTEST_TURN, self._lifting_spent / 8)
        finished = search.run(self._driver, self.progress, turn)
        self._lifting_spent += search.spent - before
        for word in search.words:
            fine.offer(np.array(word))
        if search.total:
            self._collapsed = None
        elif finished and not fine.solved:
            fine.raise_to(weight + 1, LIFTING)

    def _end_lifting(self) -> None:
        if self._lifting is not None:
            self._driver.release(self._lifting)
            self._lifting = None

    def _graph_is_due(self) -> bool:
        if self._fine.graphlike or self._fine.spent < SHORTEST_TURN / 4:
            return False
        graph = self._graph[0]
        return not graph.solved and graph.spent < _GRAPH_SHARE * self._fine.spent

    def _search_graph(self) -> None:
        graph, origins = self._graph
        graph.prove(math.inf)
        if graph.word is not None:
            self._offer(origins[graph.word])

    @cached_property
    def _graph(self) -> tuple[Solver, Array]:
        """The columns of at most two detectors. Their lightest word takes polynomial time, and is a witness."""
        chosen = np.flatnonzero(self._whole.degrees() <= 2)
        return self._part("the graph", self._whole, chosen), chosen

    def _part(self, name: str, columns: Columns, chosen: Array) -> Solver:
        solver = self._solver(columns.take(chosen).compact())
        solver.name = name  # It may equal another model, and must not share that one's place in a checkpoint.
        return solver

    def _witness_is_due(self) -> bool:
        fine, spent = self._fine, self._fine.spent + self._collapsed_spent
        if self._request.upper_only and spent > _EXACT_TRIAL:
            return True
        if fine.graphlike or (fine.has_matrices and self._exact):  # Then its own turns look for witnesses.
            return False
        return self._witness_spent < _WITNESS_SHARE * (spent - _FIRST_WITNESS)

    @property
    def _exact(self) -> bool:
        """Whether every word of the fine model is one of the whole model."""
        return self._origins is None or bool(self._origins.min(initial=0) >= 0)

    def _look_for_witness(self) -> None:
        work = max(SHORTEST_TURN, min(2e8, self._witness_spent / 4))
        self._witness_spent += work
        solver, origins = self._witness_source
        if solver.graphlike and not solver.solved:
            solver.prove(math.inf)
        elif not solver.solved:
            solver.look_for_witness(work, self.upper)
        elif self._request.upper_only:  # That part of the model has no lighter word, so the exact search goes on.
            self._fine.prove(self._enough())
        if solver.word is not None:
            self._offer(origins[solver.word])

    @cached_property
    def _witness_source(self) -> tuple[Solver, Array]:
        """A part of the whole model that is small enough for matrices, and its columns there."""
        fine = self._fine
        origins = np.arange(self._whole.length) if self._origins is None or not self._exact else self._origins
        if self._exact and fine.small:
            return fine, origins
        columns = fine.columns if self._exact else self._whole
        chosen = _window(columns)
        return self._part("the window", columns, chosen), origins[chosen]


def _window(columns: Columns) -> Array:
    """As many columns as small matrices hold, from the lowest detectors on. In a circuit those are the first rounds."""
    highest = columns.targets[columns.starts[:-1] + np.maximum(0, columns.degrees() - 1)].astype(np.int64)
    order = np.argsort(highest, kind="stable")
    entries = (highest[order] + columns.observables) * np.arange(1, columns.length + 1)
    return np.sort(order[: np.searchsorted(entries, _WINDOW_ENTRIES)])
