"""Linear banks: Theorems 9 and 10, Corollary 11 and Appendix N."""

import math
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.gf2 import generated, kernel, packed, span, subspace_count, unpacked
from callfront.paper.item import Setting
from callfront.paper.statements.checks import ROUNDING, Checks, statement
from callfront.paper.statements.formulas import mutual_information
from callfront.paper.statements.plain_bank import PlainBank, random_bank, small_banks
from callfront.paper.statements.recursions import Bellman

_RUNNING_TIME = "The running time is asymptotic, so only the number of subspaces that it rests on is recomputed."


def _accuracy(bank: PlainBank, calls: int, verifications: int) -> Fraction:
    """Equation (10)."""
    return min(Fraction(1), Fraction((verifications + 1) * 2 ** bank.profile[calls], 2 ** len(bank.target)))


@statement
def theorem_9(setting: Setting, check: Checks) -> None:
    most = setting.size(4, 3)  # Of calls and verifications together.
    for index in range(setting.size(24, 3)):
        rng = setting.rng("theorem-9", index)
        bank = random_bank(rng, 3, index % 3, 5)
        interleaved, (targets, replies) = Bellman(*bank.as_table()), bank.worlds
        for subset in (rng.permutation(5)[:size] for size in range(1, 6)):
            joint = np.zeros((2 ** len(bank.target), 2 ** len(subset)))
            np.add.at(joint, (packed(targets), packed(replies[:, subset])), 1 / len(targets))
            resolved = cf.profile(cf.Bank(bank.public.target, bank.public.sources[subset])).resolved[-1]
            check.equal("(9): ρ(S) = I(A; Z_S)", resolved, mutual_information(joint))
        plans = []  # Each with the best success of any protocol under the same caps.
        for calls, cap in product(range(most + 1), repeat=2):
            if calls + cap <= most:
                plan = cf.plan(bank.public, calls=calls, verifications=cap)
                check.holds("(10): success under caps b and n", plan.success == _accuracy(bank, calls, cap))
                plans.append((plan, interleaved.best(calls, cap)))
        for total in range(most + 1):
            plan = cf.plan(bank.public, total=total)
            formula = max(_accuracy(bank, calls, total - calls) for calls in range(total + 1))
            check.holds("(11): success under a total cap", plan.success == formula)
            plans.append((plan, interleaved.best(total, total, total)))
        for plan, best in plans:
            check.equal("no adaptive interleaving does better", best, float(plan.success))
            attained = bank.solved_worlds(plan) == plan.success * 2**bank.width
            check.holds("a fixed subset, run in every world, attains it", attained)


@statement
def theorem_10(setting: Setting, check: Checks) -> None:
    large = [random_bank(setting.rng("theorem-10-large", i), 16, 3 + i % 3, 48) for i in range(setting.size(12, 2))]
    for bank in (*small_banks(setting, "theorem-10", setting.size(200, 12), 5, 4, 10), *large):
        ours = cf.profile(bank.public)
        if bank not in large:
            check.holds("the profile is that of all 2^J subsets", ours.resolved == bank.profile)
        for calls, (subset, resolved) in enumerate(zip(ours.subsets, ours.resolved, strict=True)):
            formula = max(min(gain, max(0, calls - dimension)) for dimension, gain in bank.states)
            check.holds("(13) at every budget, also with 48 sources", resolved == formula)
            attained = len(subset) <= calls and bank.resolved(subset) == resolved
            check.holds("each budget has a subset that attains it", attained)
    for h in range(7):
        counted = len(generated(range(2**h))) == subspace_count(h)
        check.holds("N_h counts the subspaces", counted, note=_RUNNING_TIME, uses_product=False)
    for h in range(40):
        bounded = subspace_count(h) <= (h + 1) * 2 ** (h * h / 4 + 2)
        check.holds("N_h ≤ (h + 1) 2^(h² / 4 + 2)", bounded, uses_product=False)


def zero_error_plan(bank: PlainBank, verifications: int) -> Any:
    """The plan with the fewest calls at zero error, or None if no number of calls reaches that."""
    plan = cf.plan(bank.public, verifications=verifications)
    return plan if plan.success == 1 else None


@statement
def corollary_11(setting: Setting, check: Checks) -> None:
    for bank in small_banks(setting, "corollary-11", setting.size(100, 16), 4, 3, 8):
        k = len(bank.target)
        for cap in range(2**k - 1):
            needed = k + 1 - (cap + 1).bit_length()  # κ = ⌈k − log2(n + 1)⌉.
            bits = cf.frontier(cf.Task([1] * 2**k), verifications=cap, success=1).bits
            check.holds("κ = ⌈R_n(q, 1)⌉", math.ceil(bits - ROUNDING) == needed)
            plan, excess = zero_error_plan(bank, cap), bank.nuisance_calls(needed)
            agree = (plan is None) == (bank.profile[-1] < needed) == (excess == math.inf)
            check.holds("zero error is out of reach exactly if ρ_J < κ", agree)
            if plan is None:
                continue
            check.holds("b_n = κ + u(κ) calls reach zero error", plan.calls == needed + excess)
            fewer = cf.plan(bank.public, calls=plan.calls - 1, verifications=cap)
            check.holds("one call fewer does not", fewer.success < 1)
            spent = len(span(bank.images[source] for source in plan.sources))
            check.holds("the excess u(κ) ≤ h is spent on nuisance", plan.nuisance_calls == spent == excess)
            agree = (plan.nuisance_calls == 0) == (bank.profile[needed] == needed)
            check.holds("it is 0 exactly if each call resolves a dimension", agree)
            if cap <= 3:
                price = cf.price(bank.public, verifications=cap, success=1, order="source-first")
                check.equal("b_n is also the least source-first E Q", needed + excess, price.expected_calls)


@statement
def appendix_n(setting: Setting, check: Checks) -> None:
    for bank in small_banks(setting, "appendix-n", setting.size(120, 10), 4, 3, 8):
        size, inner, outer = len(bank.sources), kernel(bank.sources), kernel(bank.images)  # K₀ ⊆ K₁.
        for mask in range(2**size):
            small, large = (sum(not word & ~mask for word in code) for code in (inner, outer))
            resolved = bank.resolved(j for j in range(size) if mask >> j & 1)
            check.holds("(14): ρ(S) = dim(K₁ on S) − dim(K₀ on S)", large == small << resolved, uses_product=False)
        if bank.profile[-1]:
            weights = cf.weights(unpacked(span(outer), size), unpacked([0, *span(inner)], size)).weights
            thresholds = tuple(bank.profile.index(t) for t in range(1, bank.profile[-1] + 1))
            check.holds("the relative weights are the thresholds of ρ_b", weights == thresholds)
        for space in generated(bank.images):
            annihilator = [f for f in range(2**bank.width) if not any((f & row).bit_count() % 2 for row in space)]
            unused = [j for j, row in enumerate(bank.images) if not any((f & row).bit_count() % 2 for f in annihilator)]
            what = "E(U) is the complement of its annihilator's support"
            check.holds(what, unused == bank.eligible(space), uses_product=False)
    for index in range(setting.size(60, 6)):
        bank = random_bank(setting.rng("appendix-n-syndromes", index), 1, 6, 10)
        solutions = (mask for mask in kernel([*bank.target, *bank.sources]) if mask & 1)  # Bit 0 is the target.
        weight = min((mask.bit_count() - 1 for mask in solutions), default=math.inf)
        for calls, resolved in enumerate(cf.profile(bank.public).resolved):
            check.holds("k = 1: ρ_b ≥ 1 exactly if Hc = t has weight ≤ b", (resolved >= 1) == (weight <= calls))
