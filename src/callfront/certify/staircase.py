"""What sets of sources resolve, and the proof that none resolves more: shared by banks and codes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from callfront.certify import replays
from callfront.certify.algebra import Algebra, Array
from callfront.certify.findings import Findings, integer, keyed, listed, require

METHODS = ("free sources", "parity", "flats", "chains", "dual flats", "dual chains", "clusters", "cycles")
_TURN = 0.02


class Sources:
    """A source is a column. A set resolves its rank in `full` less its rank in `checks`.

    With no `full`, each source counts as independent. `checks` may have dependent rows.
    """

    def __init__(self, algebra: Algebra, checks: Array, full: Array | None) -> None:
        self.algebra, self.checks, self.full = algebra, checks, full
        self.count = checks.shape[1]
        self.images, _ = algebra.echelon(checks)
        self.nuisance = len(self.images)
        self.top = self.resolved(range(self.count))

    @classmethod
    def of_bank(cls, problem: Any, findings: Findings) -> tuple[Self, int]:
        """The sources of a bank, and the rank of its target."""
        bank = keyed(problem, "the bank", "format version field target sources")
        require((bank["format"], bank["version"]) == ("callfront-bank", 1), "the problem is not a bank of version 1")
        algebra = Algebra(bank["field"], findings)
        target = algebra.matrix(bank["target"], "the target")
        rows = list(bank["sources"].values()) if isinstance(bank["sources"], dict) else bank["sources"]
        residues = sources = algebra.matrix(rows, "the sources", target.shape[1])
        basis, pivots = algebra.echelon(target)
        for lead, column in zip(basis, pivots, strict=True):
            findings.tick()
            residues = algebra.cleared(residues, lead, column)
        return cls(algebra, residues.T, sources.T), len(pivots)

    def subset(self, value: Any, name: str) -> list[int]:
        indices = [integer(index, f"a source in {name}", 0, self.count - 1) for index in listed(value, name)]
        require(len(set(indices)) == len(indices), f"{name} repeats a source")
        return indices

    def resolved(self, subset: Sequence[int]) -> int:
        columns = list(subset)
        rank = len(columns) if self.full is None else self.algebra.rank(self.full[:, columns])
        return rank - self.algebra.rank(self.images[:, columns])

    @cached_property
    def essential(self) -> tuple[list[int], list[int]]:
        """A basis of the sources with no image, and enough of the rest.

        Sources with parallel images lie in the same flats, so a basis of each such class is enough.
        """
        classes = defaultdict(list)
        for index, image in enumerate(self.algebra.normalised(self.images.T)):
            classes[image.tobytes() if image.any() else None].append(index)
        free = classes.pop(None, [])
        if self.full is None:
            return free, sorted(index for members in classes.values() for index in members)
        rows, pivots = self.algebra.echelon(self.full[:, [*free, *range(self.count)]])
        basis = [free[pivot] for pivot in pivots if pivot < len(free)]
        modulo_free = rows[len(basis) :, len(free) :]
        kept = [members[i] for members in classes.values() for i in self.algebra.echelon(modulo_free[:, members])[1]]
        return basis, sorted(kept)


class States:
    """The proof's states. Each says: sources whose images lie in one space of this dimension have at most this rank."""

    def __init__(self, sources: Sources, states: Any) -> None:
        self._sources = sources
        self._states = []
        for value in listed(states, "the states"):
            state = keyed(value, "a state", "dimension rank method")
            require(state["method"] in METHODS, f"a state's method is none of {', '.join(METHODS)}")
            dimension = integer(state["dimension"], "a state's dimension", 0, sources.nuisance)
            self._states.append((dimension, integer(state["rank"], "a state's rank", dimension), state["method"]))

    def fewest_calls(self) -> list[int]:
        """For each t up to all that can be resolved, the calls that it takes if the states are true (Theorem 10)."""
        paid = [0] * (self._sources.top + 2)
        for dimension, rank, _ in self._states:
            first = min(rank - dimension + 1, len(paid) - 1)
            paid[first] = max(paid[first], dimension + 1)
        return [t + int(extra) for t, extra in enumerate(np.maximum.accumulate(paid[:-1]))]

    def replay(self, findings: Findings) -> None:
        for dimension, rank, method in self._states:
            broken = f"a state is false: some sources within {dimension} dimensions have a rank above {rank}"
            require(not self._exceeded(dimension, rank - dimension + 1, method, findings), broken)

    def _exceeded(self, paid: int, resolved: int, favourite: str, findings: Findings) -> bool:
        """Whether some `paid` + `resolved` sources resolve that many dimensions."""
        sources = self._sources
        free, kept = sources.essential
        gain = resolved - len(free)
        if gain <= 0 or resolved > sources.top or paid in (0, sources.nuisance):
            return gain <= 0 or (paid > 0 and resolved <= sources.top)

        def witnesses(subset: Array) -> bool:
            return sources.resolved(free + np.array(kept)[subset].tolist()) >= resolved

        searches = self._searches(kept, paid, gain)
        turns = sorted(searches, key=lambda name: favourite not in name.split(", "))
        while True:  # Any one search decides. The solver's choice is only a hint, which earns longer turns.
            for name in turns:
                deadline = time.monotonic() + _TURN * (16 if favourite in name.split(", ") else 1)
                for subset in searches[name]:
                    findings.tick()
                    if subset is not None and witnesses(subset):
                        return True
                    if time.monotonic() > deadline:
                        break
                else:
                    return False

    def _searches(self, kept: list[int], paid: int, gain: int) -> dict[str, replays.Replay]:
        """Searches that yield sets of the kept sources, among them a witness if there is one."""
        algebra, h, n = self._sources.algebra, self._sources.nuisance, len(kept)
        code, size = self._sources.images[:, kept], paid + gain
        if algebra.q == 2 and gain == 1 and algebra.rank(np.vstack((code, np.ones_like(code[:1])))) == h:
            size -= size % 2  # Every word that passes the checks has even weight.

        def off_support(search: Callable[..., replays.Replay]) -> replays.Replay:
            for support in search(algebra, code, h - paid, n - paid - gain):
                yield None if support is None else ~support

        def on_support(search: Callable[..., replays.Replay], *dimension: int) -> replays.Replay:
            yield from search(algebra, algebra.null_space(code), *dimension, size)

        searches: dict[str, Iterator[Array | None]] = {"flats": off_support(replays.flats)}
        if algebra.q ** min(h, 64) <= replays.LARGEST_TABLE:
            searches["chains"] = off_support(replays.chains)
        if n <= 4096:
            searches["dual flats"] = on_support(replays.flats, gain)
            if algebra.q == 2 and gain == 1:
                searches["dual chains, parity"] = on_support(replays.information_sets)
            elif algebra.q ** min(n - h, 64) <= replays.LARGEST_TABLE:
                searches["dual chains"] = on_support(replays.chains, gain)
        if algebra.q == 2 and gain == 1:
            checks, full = self._sources.checks[:, kept], self._sources.full
            if checks.sum(axis=0).max() <= 2:
                return {"cycles": replays.cycles(checks, None if full is None else full[:, kept], size)}
            searches["clusters, parity"] = replays.clusters(checks, size)
        return searches
