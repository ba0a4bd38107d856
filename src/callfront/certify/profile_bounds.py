"""What a set of sources resolves, and the upper bounds on that profile which a proof states, for banks and codes.

docs/formats/linear-certificates.md defines the two matrices: N is `syndromes` here, and B is `full`. For a code, a
source is a position, and a set resolves the dimension of the subcode that it supports.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from callfront.certify import subcode_searches
from callfront.certify.algebra import Algebra, Array, Span
from callfront.certify.chains import chains
from callfront.certify.findings import Decision, Findings, decide, integer, integers, keyed, listed, require
from callfront.certify.flats import flats
from callfront.certify.lightest import Lightest
from callfront.certify.packed_words import can_pack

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
SMALL_TABLE = 2**12  # The most words of a code for which a table of them is quicker than `chains`.


class Sources:
    """A source is a column. A set of sources resolves its rank in `full` less its rank in `syndromes`.

    `full` is None for the identity matrix. `checks` is the matrix that the problem gave for `syndromes`, kept because
    it may be sparse. `nuisance` is the rank of all the syndromes, and `resolvable` is what all the sources resolve.
    """

    def __init__(self, syndromes: Span, full: Span | None, checks: Array | None = None) -> None:
        self.algebra, self.syndromes, self.full, self.checks = syndromes.algebra, syndromes, full, checks
        self.count, self.nuisance = syndromes.length, syndromes.rank
        self.resolvable = (self.count if full is None else full.rank) - self.nuisance
        self.lightest: Lightest | None = None  # A code's own search for one word.

    def as_code(self, hints: dict[str, Any], trivial: Array | None = None) -> Lightest:
        self.lightest = Lightest(self.syndromes, self.full, self.checks, trivial, hints)
        return self.lightest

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
        return (len(subset) if self.full is None else self.full.rank_on(subset)) - self.syndromes.rank_on(subset)

    def weight_of(self, value: Any) -> int:
        """The weight of a witness, which must be a logical word."""
        witness = self.algebra.matrix([value], "the witness", self.count)
        assert self.full is not None
        require(self.syndromes.dual().holds(witness), "the witness fails a check")
        require(not self.full.dual().holds(witness), "the witness flips no logical")
        return int(np.count_nonzero(witness))

    def has_logical(self, limit: int) -> bool:
        """Whether a logical word weighs at most `limit`."""
        return limit > 0 and States(self, []).exceeded(min(limit - 1, self.nuisance), 1, "", self.algebra.findings)

    @cached_property
    def essential(self) -> tuple[Array, Array]:
        """The free sources, whose syndrome is zero, and those of the rest that a search has to consider.

        Sources with parallel syndromes lie in the same flats, so a basis of each such class is enough.
        """
        free = self.syndromes.others[~self.syndromes.block.any(axis=0)]
        rest = np.delete(np.arange(self.count), free)
        if self.full is None or not self.full.fits:
            return free, rest
        classes = defaultdict(list)
        columns = self.algebra.normalised(self.algebra.columns(self.syndromes.rows(), rest).T)
        for place, syndrome in enumerate(self.algebra.findings.each(columns)):
            classes[syndrome.tobytes()].append(place)
        modulo_free = _modulo(self.full, free, rest)
        kept = []
        for members in classes.values():
            if len(members) == 1:
                kept += members
            else:
                _, basis = self.algebra.echelon(self.algebra.columns(modulo_free, np.array(members)))
                kept += [members[i] for i in basis]
        return free, rest[sorted(kept)]

    @cached_property
    def _reduced(self) -> tuple[Span, Span | None]:
        """Both spaces on the essential sources, modulo the free ones."""
        (free, kept), full = self.essential, self.full
        if full is not None:
            full = self.algebra.span(_modulo(full, free, kept)) if len(free) else full.on(kept)
        return self.syndromes.on(kept), full

    @cached_property
    def beyond_free(self) -> Lightest | None:
        """The search for one dimension more than the free sources resolve, if its matrices fit."""
        if self.full is not None and not self.full.fits:
            return None
        checks = None if self.checks is None else self.algebra.columns(self.checks, self.essential[1])
        return Lightest(*self._reduced, checks, None, {})

    @cached_property
    def summands(self) -> list["Sources"]:
        """The direct summands of the essential sources, modulo the free ones: both ranks add up over them."""
        kept, (syndromes, full) = self.essential[1], self._reduced
        labels = np.arange(len(kept))
        for span in filter(None, (syndromes, full)):
            for pivot, row in zip(span.pivots, span.block, strict=True):
                self.algebra.findings.tick()
                labels[np.isin(labels, labels[span.others[row != 0]])] = labels[pivot]
        groups = (np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1))
        return [Sources(syndromes.summand(group), full and full.summand(group)) for group in groups]


def _modulo(span: Span, free: Array, rest: Array) -> Array:
    """The columns `rest`, modulo the columns `free`."""
    rows, pivots = span.algebra.echelon(span.algebra.columns(span.rows(), np.r_[free, rest]))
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
    """A proof's states. Each says that sources whose syndromes span at most `dimension` have at most `rank`."""

    def __init__(self, sources: Sources, states: Any) -> None:
        self._sources = sources
        self._states = read_states(states, sources.nuisance)
        # For a direct summand: the least nuisance with which it resolves 0, 1, 2, ... dimensions, as far as that has
        # been searched, and the least that is not yet ruled out for the next dimension.
        self._least_nuisance, self._next_nuisance = [0], 0

    def fewest_calls(self) -> list[int]:
        """For each t up to all that can be resolved, the calls that it takes if the states are true (Theorem 10)."""
        nuisance = [0] * (self._sources.resolvable + 2)
        for dimension, rank, _ in self._states:
            first = min(rank - dimension + 1, len(nuisance) - 1)
            nuisance[first] = max(nuisance[first], dimension + 1)
        return [t + int(extra) for t, extra in enumerate(np.maximum.accumulate(nuisance[:-1]))]

    def confirm(self, findings: Findings) -> None:
        """Prove each state by an exhaustive search for a counterexample."""
        for dimension, rank, method in self._states:
            findings.tick()
            broken = f"a state is false: some sources within {dimension} dimensions have a rank above {rank}"
            require(not self.exceeded(dimension, rank - dimension + 1, method, findings), broken)

    def exceeded(self, nuisance: int, resolved: int, hint: str, findings: Findings) -> bool:
        """Whether some sources, whose syndromes span at most `nuisance` dimensions, resolve `resolved` or more."""
        sources = self._sources
        free, kept = sources.essential
        gain = resolved - sources.resolved(free)  # What the other sources have to add to the free ones.
        if gain <= 0:
            return True
        if resolved > sources.resolvable or nuisance == 0:
            return False
        if nuisance == sources.nuisance:  # All the sources together are such a set.
            return True
        if hint == "direct sum":
            return self._exceeded_by_summands(nuisance, gain, findings)
        lightest = sources.lightest if resolved == 1 else None
        if lightest is None and gain == 1:
            lightest = sources.beyond_free
        if lightest and (found := lightest.exists(nuisance + 1)) is not None:
            return found

        def judged(search: subcode_searches.Supports) -> Decision:
            for subset in search:
                yield subset is not None and sources.resolved(np.r_[free, kept[subset]]) >= resolved

        searches = self._searches(kept, nuisance, gain, hint)
        return decide({name: judged(search) for name, search in searches.items()}, findings, hint)

    @cached_property
    def _summands(self) -> list["States"]:
        return [States(summand, []) for summand in self._sources.summands]

    def _exceeded_by_summands(self, nuisance: int, gain: int, findings: Findings) -> bool:
        """Whether the summands together resolve `gain` within this `nuisance`, by a knapsack over their profiles."""
        if len(self._summands) == 1:
            return self._summands[0].exceeded(min(nuisance, self._sources.summands[0].nuisance), gain, "", findings)
        totals = np.r_[0, np.full(gain, nuisance + 1)]  # The least nuisance for each gain, from the summands so far.
        for summand in self._summands:
            before = totals.copy()
            for share, cost in enumerate(summand._profile_within(nuisance, gain, findings)[1 : gain + 1], 1):
                findings.tick()
                totals[share:] = np.minimum(totals[share:], before[:-share] + cost)
        return bool(totals[gain] <= nuisance)

    def _profile_within(self, nuisance: int, gain: int, findings: Findings) -> list[int]:
        """The least nuisance for each gain, until it passes `nuisance` or the gain reaches `gain`."""
        while self._next_nuisance <= nuisance and len(self._least_nuisance) <= min(gain, self._sources.resolvable):
            if self.exceeded(self._next_nuisance, len(self._least_nuisance), "", findings):
                self._least_nuisance.append(self._next_nuisance)
            else:
                self._next_nuisance += 1
        return self._least_nuisance

    def _searches(self, kept: Array, nuisance: int, gain: int, hint: str) -> dict[str, subcode_searches.Supports]:
        """Searches that yield sets of the kept sources, among them a counterexample if there is one.

        Such a set is the complement of the support of a subcode of the syndromes' row space (the primal searches),
        and it is the support of a subcode of their null space (the dual searches).
        """
        sources, n, size = self._sources, len(kept), nuisance + gain
        algebra, checks_rank, code = sources.algebra, sources.nuisance, sources.syndromes.on(kept)

        def off_support(search: Callable[..., subcode_searches.Supports]) -> subcode_searches.Supports:
            for support in search(algebra, code.rows(), checks_rank - nuisance, n - nuisance - gain):
                yield None if support is None else ~support

        def on_support(search: Callable[..., subcode_searches.Supports], *dimension: int) -> subcode_searches.Supports:
            yield from search(algebra, code.dual().rows(), *dimension, size)

        primal = {"flats": off_support(partial(flats, to_the_end=hint == "flats"))}
        dual = {"dual flats": on_support(partial(flats, to_the_end=hint == "dual flats"), gain)}
        for name, rank, searches in ("chains", checks_rank, primal), ("dual chains", n - checks_rank, dual):
            words = algebra.q ** min(rank, 64)
            # `chains` cannot pause as often as the others, so it runs only on the side that the solver chose.
            compiled = hint == name and words > SMALL_TABLE and can_pack(algebra)
            if compiled or words <= subcode_searches.LARGEST_TABLE:
                search = chains if compiled else subcode_searches.by_table
                searches[name] = off_support(search) if searches is primal else on_support(search, gain)
        return primal | dual if 2 * checks_rank <= n else dual | primal
