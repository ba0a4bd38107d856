"""What sets of sources resolve, and the proof that none resolves more: shared by banks and codes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from callfront.certify import replays
from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.findings import Decision, Findings, decide, integer, integers, keyed, listed, require

METHODS = (
    "free sources",
    "parity",
    "flats",
    "chains",
    "dual flats",
    "dual chains",
    "clusters",
    "cycles",
    "direct sum",
    "bch bound",
    "reductions",
    "lifting",
)


class Sources:
    """A source is a column. A set resolves its rank in `full` less its rank in `images`.

    With no `full`, each source counts as independent. `checks` spans `images`, as the problem gave it: maybe sparse.
    """

    def __init__(self, images: Span, full: Span | None, checks: Array | None = None) -> None:
        self.algebra, self.images, self.full, self.checks = images.algebra, images, full, checks
        self.count, self.nuisance = images.length, images.rank
        self.top = (self.count if full is None else full.rank) - self.nuisance

    @classmethod
    def of_bank(cls, problem: Any, findings: Findings) -> tuple[Self, int]:
        """The sources of a bank, and the rank of its target."""
        algebra, target, sources = read_bank(problem, findings)
        rows, pivots = algebra.echelon(np.vstack((target, sources)).T)
        target_rank = bisect_left(pivots, len(target))
        residues = rows[target_rank:, len(target) :]  # The sources' coordinates beyond a basis of the target.
        return cls(algebra.span(residues), algebra.span(rows[:, len(target) :])), target_rank

    def subset(self, value: Any, name: str) -> list[int]:
        indices = integers(value, name, f"a source in {name}", self.count - 1)
        require(len(set(indices)) == len(indices), f"{name} repeats a source")
        return indices

    def resolved(self, subset: Any) -> int:
        return (len(subset) if self.full is None else self.full.rank_on(subset)) - self.images.rank_on(subset)

    @cached_property
    def essential(self) -> tuple[Array, Array]:
        """The sources with no image, and enough of the rest.

        Sources with parallel images lie in the same flats, so a basis of each such class is enough.
        """
        free = self.images.others[~self.images.block.any(axis=0)]
        rest = np.delete(np.arange(self.count), free)
        if self.full is None or not self.full.fits:
            return free, rest
        classes = defaultdict(list)
        for place, image in enumerate(self.algebra.normalised(self.images.rows().T[rest])):
            classes[image.tobytes()].append(place)
        modulo_free = _modulo(self.full, free, rest)
        bases = (  # A source with an image is a basis of itself.
            [members[i] for i in self.algebra.echelon(modulo_free[:, members])[1]] if members[1:] else members
            for members in classes.values()
        )
        return free, rest[sorted(place for basis in bases for place in basis)]

    @cached_property
    def parts(self) -> list["Sources"]:
        """The essential sources, modulo those with no image, in groups over which both ranks add up."""
        free, kept = self.essential
        images, full = self.images.on(kept), self.full
        if full is not None:
            full = self.algebra.span(_modulo(full, free, kept)) if len(free) else full.on(kept)
        labels = np.arange(len(kept))
        for span in filter(None, (images, full)):
            for pivot, row in zip(span.pivots, span.block, strict=True):
                self.algebra.findings.tick()
                labels[np.isin(labels, labels[span.others[row != 0]])] = labels[pivot]
        groups = (np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1))
        return [Sources(images.summand(group), full and full.summand(group)) for group in groups]


def _modulo(span: Span, free: Array, rest: Array) -> Array:
    """The columns `rest`, modulo the columns `free`."""
    rows, pivots = span.algebra.echelon(span.rows()[:, np.r_[free, rest]])
    return rows[bisect_left(pivots, len(free)) :, len(free) :]


def read_bank(problem: Any, findings: Findings) -> tuple[Algebra, Array, Array]:
    """A bank's field, target and sources."""
    bank = keyed(problem, "the bank", "format version field target sources", "offsets")
    require(bank["format"] == "callfront-bank", "the problem is not a bank")
    version = integer(bank["version"], "the bank's version", 1, 2)
    require(("offsets" in bank) == (version == 2), "the bank's version does not fit its keys")
    algebra, given = Algebra(bank["field"], findings), bank["sources"]
    target = algebra.matrix(bank["target"], "the target")
    require(target.size, "the target is empty")
    rows = list(given.values()) if isinstance(given, dict) else given
    sources = algebra.matrix(rows, "the sources", target.shape[1])
    if "offsets" in bank:  # A known constant in a reply changes no rank, so no claim depends on it.
        integers(bank["offsets"], "the offsets", "an offset", algebra.q - 1, length=len(sources))
    return algebra, target, sources


def read_states(given: Any, largest_dimension: int) -> list[tuple[int, int, str]]:
    """The dimension, rank and method of each state."""
    states = []
    for value in listed(given, "the states"):
        state = keyed(value, "a state", "dimension rank method")
        require(state["method"] in METHODS, f"a state's method is none of {', '.join(METHODS)}")
        dimension = integer(state["dimension"], "a state's dimension", 0, largest_dimension)
        states.append((dimension, integer(state["rank"], "a state's rank", dimension), state["method"]))
    return states


class States:
    """The proof's states. Each says: sources whose images lie in one space of this dimension have at most this rank."""

    def __init__(self, sources: Sources, states: Any) -> None:
        self._sources = sources
        self._states = read_states(states, sources.nuisance)
        self._costs, self._paid = [0], 0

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
        gain = resolved - sources.resolved(free)
        if gain <= 0 or resolved > sources.top or paid in (0, sources.nuisance):
            return gain <= 0 or (paid > 0 and resolved <= sources.top)

        if favourite == "direct sum":
            return self._shared_out(paid, gain, findings)

        def judged(search: replays.Replay) -> Decision:
            for subset in search:
                yield subset is not None and sources.resolved(np.r_[free, kept[subset]]) >= resolved

        searches = self._searches(kept, paid, gain)
        return decide({name: judged(search) for name, search in searches.items()}, findings, favourite)

    @cached_property
    def _parts(self) -> list["States"]:
        return [States(part, []) for part in self._sources.parts]

    def _shared_out(self, paid: int, gain: int, findings: Findings) -> bool:
        """Whether the parts together gain that much for no more than `paid`."""
        if len(self._parts) == 1:
            return self._parts[0]._exceeded(min(paid, self._sources.parts[0].nuisance), gain, "", findings)
        totals = np.r_[0, np.full(gain, paid + 1)]
        for part in self._parts:
            before = totals.copy()
            for share, cost in enumerate(part._costs_within(paid, gain, findings)[1 : gain + 1], 1):
                findings.tick()
                totals[share:] = np.minimum(totals[share:], before[:-share] + cost)
        return bool(totals[gain] <= paid)

    def _costs_within(self, paid: int, gain: int, findings: Findings) -> list[int]:
        """Climb the staircase until it passes `paid` or reaches `gain`."""
        while self._paid <= paid and len(self._costs) <= min(gain, self._sources.top):
            if self._exceeded(self._paid, len(self._costs), "", findings):
                self._costs.append(self._paid)
            else:
                self._paid += 1
        return self._costs

    def _searches(self, kept: Array, paid: int, gain: int) -> dict[str, replays.Replay]:
        """Searches that yield sets of the kept sources, among them a witness if there is one."""
        sources, n, size = self._sources, len(kept), paid + gain
        algebra, h, code = sources.algebra, sources.nuisance, sources.images.on(kept)
        single = algebra.q == 2 and gain == 1
        if single and code.holds(np.ones((1, n), algebra.dtype)):
            size -= size % 2  # Every word that passes the checks has even weight.

        def off_support(search: Callable[..., replays.Replay]) -> replays.Replay:
            for support in search(algebra, code.rows(), h - paid, n - paid - gain):
                yield None if support is None else ~support

        def on_support(search: Callable[..., replays.Replay], *dimension: int) -> replays.Replay:
            yield from search(algebra, code.dual().rows(), *dimension, size)

        primal, dual = {"flats": off_support(replays.flats)}, {"dual flats": on_support(replays.flats, gain)}
        if algebra.q ** min(h, 64) <= replays.LARGEST_TABLE:
            primal["chains"] = off_support(replays.chains)
        if single:
            dual["dual chains, parity"] = on_support(replays.information_sets)
        elif algebra.q ** min(n - h, 64) <= replays.LARGEST_TABLE:
            dual["dual chains"] = on_support(replays.chains, gain)
        searches = primal | dual if 2 * h <= n else dual | primal
        if single and code.fits:
            checks, full = code.rows() if sources.checks is None else sources.checks[:, kept], sources.full
            if checks.sum(axis=0).max() <= 2:
                return {"cycles": replays.cycles(checks, full.rows()[:, kept] if full and full.fits else None, size)}
            searches["clusters, parity"] = replays.clusters(checks, size)
        return searches
