"""Linear banks: Theorems 9 and 10, Corollary 11 and Appendix N."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.ranks import generated, kernel, packed, span, subspace_count, unpacked
from callfront.paper.rows import Row, holds
from callfront.paper.statements.binary import Rows, random_rows
from callfront.paper.statements.claims import ROUNDING, equal
from callfront.paper.statements.formulas import mutual_information
from callfront.paper.statements.recursions import Bellman

_RUNNING_TIME = "The running time is asymptotic, so only the number of subspaces that it rests on is checked."


def small_banks(setting: Setting, stream: str, count: int, target: int, nuisance: int, sources: int) -> list[Rows]:
    """Banks of up to these sizes, with at least half as many sources."""
    banks = []
    for index in range(count):
        rng = setting.rng(stream, index)
        sizes = rng.integers([1, 0, (sources + 1) // 2], [target + 1, nuisance + 1, sources + 1]).tolist()
        banks.append(random_rows(rng, *sizes))
    return banks


def _accuracy(rows: Rows, calls: int, verifications: int) -> Fraction:
    """Equation (10)."""
    return min(Fraction(1), Fraction((verifications + 1) * 2 ** rows.profile[calls], 2 ** len(rows.target)))


def theorem_9(setting: Setting) -> Iterator[Row]:
    informations, split, total, optimal, attained = [], [], [], [], []
    for index in range(setting.size(24, 3)):
        rng = setting.rng("theorem-9", index)
        rows = random_rows(rng, 3, index % 3, 5)
        everything, most = Bellman(*rows.as_table()), setting.size(4, 3)
        for subset in (rng.permutation(5)[:size].tolist() for size in range(1, 6)):
            informations.append((rows.resolved(subset), _information(rows, subset)))
        plans = []
        for calls, cap in product(range(most + 1), repeat=2):
            if calls + cap <= most:
                plans.append(plan := cf.plan(rows.bank, calls=calls, verifications=cap))
                split.append(plan.success == _accuracy(rows, calls, cap))
                optimal.append((everything.best(calls, cap), float(plan.success)))
        for cap in range(most + 1):
            plans.append(plan := cf.plan(rows.bank, total=cap))
            total.append(plan.success == max(_accuracy(rows, calls, cap - calls) for calls in range(cap + 1)))
            optimal.append((everything.best(cap, cap, cap), float(plan.success)))
        attained += [rows.solved_worlds(plan) == plan.success * 2**rows.width for plan in plans]
    yield equal("(9): ρ(S) = I(A; Z_S)", informations)
    yield holds("(10): success under caps b and n", split)
    yield holds("(11): success under a total cap", total)
    yield equal("no adaptive interleaving does better", optimal)
    yield holds("a fixed subset, run in every world, attains it", attained)


def _information(rows: Rows, subset: list[int]) -> float:
    targets, replies = rows.worlds
    joint = np.zeros((2 ** len(rows.target), 2 ** len(subset)))
    np.add.at(joint, (packed(targets), packed(replies[:, subset])), 1 / len(targets))
    return mutual_information(joint)


def theorem_10(setting: Setting) -> Iterator[Row]:
    small = small_banks(setting, "theorem-10", setting.size(200, 12), 5, 4, 10)
    large = [random_rows(setting.rng("theorem-10-large", i), 16, 3 + i % 3, 48) for i in range(setting.size(12, 2))]
    profiles = {rows: cf.profile(rows.bank) for rows in small + large}
    yield holds("the profile is that of all 2^J subsets", (profiles[rows].resolved == rows.profile for rows in small))
    yield holds(
        "(13) at every budget, also with 48 sources",
        (
            resolved == max(min(gain, max(0, budget - dimension)) for dimension, gain in rows.states)
            for rows, ours in profiles.items()
            for budget, resolved in enumerate(ours.resolved)
        ),
    )
    yield holds(
        "each budget has a subset that attains it",
        (
            len(subset) <= budget and rows.resolved(subset) == resolved
            for rows, ours in profiles.items()
            for budget, (subset, resolved) in enumerate(zip(ours.subsets, ours.resolved, strict=True))
        ),
    )
    yield holds(
        "at most N_h subspaces are needed",
        (len(rows.states) <= subspace_count(ours.nuisance) for rows, ours in profiles.items()),
        note=_RUNNING_TIME,
    )
    yield holds("N_h counts the subspaces", (len(generated(range(2**h))) == subspace_count(h) for h in range(7)))
    yield holds(
        "N_h ≤ (h + 1) 2^(h² / 4 + 2)", (subspace_count(h) <= (h + 1) * 2 ** (h * h / 4 + 2) for h in range(40))
    )


def least_cap(rows: Rows, verifications: int) -> Any:
    """The plan with the fewest calls at zero error, or None if no number of calls reaches that."""
    plan = cf.plan(rows.bank, verifications=verifications)
    return plan if plan.success == 1 else None


def corollary_11(setting: Setting) -> Iterator[Row]:
    rounded, caps, fewer, expected, excess, vanishes, endless = [], [], [], [], [], [], []
    for rows in small_banks(setting, "corollary-11", setting.size(100, 16), 4, 3, 8):
        k = len(rows.target)
        for cap in range(2**k - 1):
            needed = k + 1 - (cap + 1).bit_length()  # κ = ⌈k − log2(n + 1)⌉.
            bits = cf.frontier(cf.Task([1] * 2**k), verifications=cap, success=1).bits
            rounded.append(math.ceil(bits - ROUNDING) == needed)
            plan, paid = least_cap(rows, cap), rows.paid(needed)
            endless.append((plan is None) == (rows.profile[-1] < needed) == (paid == math.inf))
            if plan is None:
                continue
            caps.append(plan.calls == needed + paid)
            fewer.append(cf.plan(rows.bank, calls=plan.calls - 1, verifications=cap).success < 1)
            spent = len(span(rows.images[source] for source in plan.sources))
            excess.append(plan.nuisance_calls == spent == paid <= rows.nuisance)
            vanishes.append((plan.nuisance_calls == 0) == (rows.profile[needed] == needed))
            if cap <= 3:
                price = cf.price(rows.bank, verifications=cap, success=1, order="source-first")
                expected.append((needed + paid, price.expected_calls))
    yield holds("κ = ⌈R_n(q, 1)⌉", rounded)
    yield holds("b_n = κ + u(κ) calls reach zero error", caps)
    yield holds("one call fewer does not", fewer)
    yield holds("no cap does exactly if ρ_J < κ", endless)
    yield equal("b_n is also the least source-first E Q", expected)
    yield holds("the excess u(κ) ≤ h is spent on nuisance", excess)
    yield holds("it is 0 exactly if each call resolves a dimension", vanishes)


def appendix_n(setting: Setting) -> Iterator[Row]:
    identity, thresholds, duality = [], [], []
    for rows in small_banks(setting, "appendix-n", setting.size(120, 10), 4, 3, 8):
        size, inner, outer = len(rows.sources), kernel(rows.sources), kernel(rows.images)
        for mask in range(2**size):
            small, large = (sum(not word & ~mask for word in code) for code in (inner, outer))
            identity.append(large == small << rows.resolved(j for j in range(size) if mask >> j & 1))
        if rows.profile[-1]:
            weights = cf.weights(unpacked(span(outer), size), unpacked([0, *span(inner)], size)).weights
            thresholds.append(weights == tuple(rows.profile.index(t) for t in range(1, rows.profile[-1] + 1)))
        for space in generated(rows.images):
            annihilator = [f for f in range(2**rows.width) if not any((f & row).bit_count() % 2 for row in space)]
            unused = [j for j, row in enumerate(rows.images) if not any((f & row).bit_count() % 2 for f in annihilator)]
            duality.append(unused == rows.eligible(space))
    yield holds("(14): ρ(S) = dim(K₁ on S) − dim(K₀ on S)", identity)
    yield holds("the relative weights are the thresholds of ρ_b", thresholds)
    yield holds("E(U) is the complement of its annihilator's support", duality)

    decoded = []
    for index in range(setting.size(60, 6)):
        rows = random_rows(setting.rng("appendix-n-syndromes", index), 1, 6, 10)
        lightest = (mask.bit_count() - 1 for mask in kernel([*rows.target, *rows.sources]) if mask & 1)
        weight, resolved = min(lightest, default=math.inf), cf.profile(rows.bank).resolved
        decoded += [(dimensions >= 1) == (weight <= budget) for budget, dimensions in enumerate(resolved)]
    yield holds("k = 1: ρ_b ≥ 1 exactly if Hc = t has weight ≤ b", decoded)
