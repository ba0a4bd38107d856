"""Proposition 5: with general acceptance sets, the excess of calls over information is unbounded but logarithmic."""

import math
from itertools import product

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import unjudged
from callfront.paper.statements.checks import SOLVED, Checks, statement
from callfront.paper.statements.formulas import Flags, entropy
from callfront.paper.statements.instances import Instance, hard_success, zipf_prior
from callfront.paper.statements.programs import polytope_price
from callfront.paper.statements.transcripts import transcripts_of

_RING = 160  # The worlds of the instances that test the logarithmic bound on E Q.
_UNBOUNDED = (
    "No finite check shows that a gap is unbounded. These graphs have the dyadic intervals of k levels as vertices, "
    "adjacent where disjoint, and the gap is followed up to k = 8."
)
_SMALL_GRAPHS = "H_χ ≤ H_K + log2(H_K + 1) + 4 is not judged: on graphs this small, any colouring satisfies it."
_BEATS_INDEX = (
    f"The bound on E Q counts only on rings of {_RING} worlds with a skewed prior, where it is below the "
    f"log2 {_RING // 2} calls that a code needs if it ignores the prior."
)


@statement
def proposition_5(setting: Setting, check: Checks) -> None:
    excesses = []
    for index in range(setting.size(60, 6)):
        rng, size = setting.rng("proposition-5", index), 5 + index % 2
        upper = np.triu(rng.random((size, size)) < rng.uniform(0.4, 0.8), 1)
        adjacent, prior = upper | upper.T, rng.dirichlet(np.full(size, 8))
        graph, ours = Instance(prior, _independent_sets(adjacent), 0), cf.graph_entropy(adjacent.astype(int), prior)
        chromatic, korner = _chromatic_entropy(graph, np.ones(size, dtype=bool)), ours.graph_entropy
        check.equal("R_0(q, 1) is Körner's entropy H_K", polytope_price(graph), korner, SOLVED)
        check.equal("H_χ is the least entropy of any colouring", chromatic, ours.chromatic_entropy)
        check.at_most("H_K ≤ H_χ", korner, chromatic, SOLVED)
        calls = graph.designed(1, "interleaved").expected_calls
        check.lower_bound("every zero-error protocol has E Q ≥ H_χ", chromatic, calls)
        excesses.append(chromatic - korner - math.log2(korner + 1))
        if size == 5 and index < setting.size(16, 4):  # Pairing multiplies the worlds, so only small graphs are used.
            for cap in range(1, setting.size(3, 2)):
                paired = Instance(
                    np.repeat(prior, cap + 1) / (cap + 1), np.kron(graph.accept, np.eye(cap + 1)) > 0, cap
                )
                check.at_most(
                    "paired with an index of n + 1 values: R_n ≤ H_K", paired.frontier(1).bits, korner, SOLVED
                )
                check.lower_bound(
                    "and E Q ≥ H_χ − n", chromatic - cap, paired.designed(1, "interleaved").expected_calls
                )
    check.add(unjudged("the largest H_χ − H_K − log2(H_K + 1)", "at most 4", max(excesses), note=_SMALL_GRAPHS))
    _growing_gap(check)
    _logarithmic_excess(setting, check)


def _independent_sets(adjacent: Flags) -> Flags:
    """Vertices × all non-empty independent sets."""
    subsets = np.array(list(product((False, True), repeat=len(adjacent))))[1:]
    return np.array([members for members in subsets if not adjacent[members][:, members].any()]).T


def _chromatic_entropy(graph: Instance, left: Flags) -> float:
    """The least Σ −p log2 p over the classes of a colouring of the vertices `left`, by trying every colouring."""
    if not left.any():
        return 0.0
    classes = (members for members in graph.accept.T if members[left.argmax()] and left[members].all())
    return min(entropy(graph.prior @ members) + _chromatic_entropy(graph, left & ~members) for members in classes)


def _growing_gap(check: Checks) -> None:
    """The interval orders I_k, in which a dyadic interval of 2^j cells occurs 2^j times."""
    previous_gap = 0.0
    for levels in range(1, 9):
        cells = np.arange(2 ** (levels - 1))
        inside = np.array([cells >> j == place for j in range(levels) for place in range(len(cells) >> j)])
        prior = inside.sum(axis=1) / inside.sum()
        # A best colouring is greedy: each class takes all the uncoloured intervals that contain one cell. Giving
        # each interval the colour of its first cell yields classes of the same sizes.
        chromatic = entropy(np.bincount(inside.argmax(axis=1), prior))
        gap = chromatic - Instance(prior, inside, 0).frontier(1).bits
        if levels <= 4:
            ours = cf.graph_entropy((~(inside @ inside.T)).astype(int), prior).chromatic_entropy
            check.equal("interval orders I_k: H_χ has its closed form", chromatic, ours)
        if levels > 1:
            check.below("H_χ − H_K grows with k", previous_gap, gap, note=_UNBOUNDED)
            check.lower_bound("and is at least log2 k − log2 e − 1", math.log2(levels / math.e) - 1, gap)
        previous_gap = gap


def _logarithmic_excess(setting: Setting, check: Checks) -> None:
    for index in range(setting.size(40, 4)):
        rng = setting.rng("proposition-5-codes", index)
        if on_ring := index % 4 == 0:  # Each response is accepted in two neighbouring worlds.
            own = np.eye(_RING, dtype=bool)
            instance, success = Instance(zipf_prior(rng, _RING, 4, 5), own | np.roll(own, 1, axis=1), 0), 1.0
        else:
            worlds, responses = (10, 8) if index % 2 else (60, 20)
            accept = rng.random((worlds, responses)) < 0.06
            accept[range(worlds), rng.integers(responses, size=worlds)] = True
            instance = Instance(rng.dirichlet(np.ones(worlds)), accept, index % 3)
            success = hard_success(instance, rng)
        design = transcripts_of(instance, instance.designed(success, "source-first").policy)
        valid = design.deterministic and design.binary and design.reaches(success)
        bits = instance.frontier(success).lower
        check.holds("designed sources are deterministic and yes/no, and reach s", valid)
        check.lower_bound("they have E Q ≥ R_n", bits, design.expected_calls)
        bound = bits + math.log2(bits + 1) + 5
        counts = on_ring and bound < math.log2(_RING / 2)
        check.at_most(
            "and E Q ≤ R_n + log2(R_n + 1) + 5", design.expected_calls, bound, counts=counts, note=_BEATS_INDEX
        )
