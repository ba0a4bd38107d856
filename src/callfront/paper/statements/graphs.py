"""Proposition 5: with general acceptance sets, the excess of calls over information is unbounded but logarithmic."""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, holds
from callfront.paper.statements.audits import bounding
from callfront.paper.statements.claims import SOLVED, at_most, below, equal
from callfront.paper.statements.formulas import Flags, Floats, entropy
from callfront.paper.statements.instances import Instance, hard_success
from callfront.paper.statements.ledger import ledger_of
from callfront.paper.statements.programs import polytope_price

_UNBOUNDED = (
    "No finite check shows that a gap is unbounded. These graphs have the dyadic intervals of k levels as vertices, "
    "adjacent where disjoint, and the gap is followed up to k = 8."
)


def proposition_5(setting: Setting) -> Iterator[Row]:
    graphs = []
    for index in range(setting.size(60, 6)):
        rng = setting.rng("proposition-5", index)
        size = 5 + index % 2
        upper = np.triu(rng.random((size, size)) < rng.uniform(0.4, 0.8), 1)
        adjacent, prior = upper | upper.T, rng.dirichlet(np.full(size, 8))
        graphs.append((Instance(prior, _independent_sets(adjacent), 0), cf.graph_entropy(adjacent.astype(int), prior)))
    yield equal(
        "R_0(q, 1) is Körner's entropy H_K", ((polytope_price(one), ours.graph_entropy) for one, ours in graphs), SOLVED
    )
    chromatic = [_chromatic_entropy(one) for one, _ in graphs]
    yield equal(
        "H_χ is the least entropy of any colouring",
        zip(chromatic, (ours.chromatic_entropy for _, ours in graphs), strict=True),
    )
    yield at_most(
        "every zero-error protocol has E Q ≥ H_χ",
        zip(chromatic, (one.designed(1, "interleaved").expected_calls for one, _ in graphs), strict=True),
    )
    yield holds(
        "H_K ≤ H_χ ≤ H_K + log2(H_K + 1) + 4",
        (
            ours.graph_entropy - SOLVED <= bits <= ours.graph_entropy + math.log2(ours.graph_entropy + 1) + 4
            for bits, (_, ours) in zip(chromatic, graphs, strict=True)
        ),
    )
    yield from _growing_gap()

    cheap, dear = [], []
    for (graph, ours), cap in product(graphs[: setting.size(16, 4) : 2], range(1, setting.size(3, 2))):
        prior, accept = np.repeat(graph.prior, cap + 1) / (cap + 1), np.kron(graph.accept, np.eye(cap + 1)) > 0
        paired = Instance(prior, accept, cap)
        cheap.append((paired.frontier(1).bits, ours.graph_entropy))
        dear.append((ours.chromatic_entropy - cap, paired.designed(1, "interleaved").expected_calls))
    yield at_most("paired with an index of n + 1 values: R_n ≤ H_K", cheap, SOLVED)
    yield from bounding("and E Q ≥ H_χ − n", dear)
    yield holds("deterministic sources: E Q ≤ R_n + log2(R_n + 1) + 5", _logarithmic_excess(setting))


def _independent_sets(adjacent: Flags) -> Flags:
    """Vertices × all non-empty independent sets."""
    subsets = np.array(list(product((False, True), repeat=len(adjacent))))[1:]
    return np.array([members for members in subsets if not adjacent[members][:, members].any()]).T


def _chromatic_entropy(graph: Instance) -> float:
    """By trying every partition into independent sets."""

    def least(left: Flags) -> float:
        if not left.any():
            return 0.0
        classes = (members for members in graph.accept.T if members[left.argmax()] and left[members].all())
        return min(entropy(graph.prior @ members) + least(left & ~members) for members in classes)

    return least(np.ones(len(graph.prior), dtype=bool))


def _interval_order(levels: int) -> tuple[Floats, Flags]:
    """The order I_k, in which a dyadic interval of 2^j cells occurs 2^j times: its prior, and the cells of each."""
    cells = np.arange(2 ** (levels - 1))
    inside = np.array([cells >> j == place for j in range(levels) for place in range(len(cells) >> j)])
    return inside.sum(axis=1) / inside.sum(), inside


def _growing_gap() -> Iterator[Row]:
    gaps, confirmed = {}, []
    for levels in range(1, 9):
        prior, inside = _interval_order(levels)
        # A best colouring's classes, heaviest first, each take all that is left over some cell. By symmetry the
        # order of the cells does not change the sizes.
        chromatic = entropy(np.bincount(inside.argmax(axis=1), prior))
        gaps[levels] = chromatic - Instance(prior, inside, 0).frontier(1).bits
        if levels <= 4:
            disjoint = ~(inside @ inside.T)
            confirmed.append((chromatic, cf.graph_entropy(disjoint.astype(int), prior).chromatic_entropy))
    yield equal("interval orders I_k: H_χ has its closed form", confirmed)
    yield below("H_χ − H_K grows with k", pairwise(gaps.values()), note=_UNBOUNDED)
    yield from bounding(
        "and is at least log2 k − log2 e − 1", [(math.log2(levels / math.e) - 1, gap) for levels, gap in gaps.items()]
    )


def _logarithmic_excess(setting: Setting) -> Iterator[bool]:
    for index in range(setting.size(40, 4)):
        rng = setting.rng("proposition-5-codes", index)
        worlds, responses = (10, 8) if index % 2 else (60, 20)
        accept = rng.random((worlds, responses)) < 0.06
        accept[range(worlds), rng.integers(responses, size=worlds)] = True
        instance = Instance(rng.dirichlet(np.ones(worlds)), accept, index % 3)
        success = hard_success(instance, rng)
        ledger, bits = (
            ledger_of(instance, instance.designed(success, "source-first").policy),
            instance.frontier(success),
        )
        within = bits.lower <= ledger.expected_calls + SOLVED <= bits.lower + math.log2(bits.lower + 1) + 5
        yield within and ledger.deterministic and ledger.binary and ledger.reaches(success)
