"""From information to calls: Theorem 4, Proposition 6, and the steps of Appendix I."""

import math
from itertools import pairwise, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import exact
from callfront.paper.statements.audits import audited
from callfront.paper.statements.checks import ROUNDING, SOLVED, Checks, statement
from callfront.paper.statements.formulas import h2, mutual_information, zero_error_price
from callfront.paper.statements.instances import (
    Instance,
    hard_instances,
    hard_success,
    random_prior,
    unique_answers,
    zipf_prior,
)
from callfront.paper.statements.programs import gibbs_channel
from callfront.paper.statements.protocols import block_code, block_depths
from callfront.paper.statements.transcripts import transcripts_of

ORDERS = "interleaved", "source-first"
MOST_EXCESS = 1 + math.log2(5)

_BEATS_INDEX = "A bound on E Q counts only where it is below log2(M / (n + 1)), which a code that ignores q needs."
_COSTLY = (
    "A bound on the saving counts only where source-first makes more calls than the bound. The saving is taken "
    "from the proved lower bound for interleaving, so it is never understated."
)


@statement
def theorem_4(setting: Setting, check: Checks) -> None:
    for run in audited(setting, "theorem-4-alphabets", setting.size(200, 12), replies=4, calls=2):
        check.lower_bound("(i) B_aux ≤ E Σ log2 |Z_t|", run.report.information, run.transcripts.alphabet_bits)
    for run in audited(setting, "theorem-4-binary", setting.size(300, 20)):
        bits = run.instance.frontier(run.success).lower
        check.lower_bound("(i) random yes/no protocols have E Q ≥ R_n", bits, run.report.expected_calls)
    for instance, rng in hard_instances(setting, "theorem-4-best", setting.size(150, 8)):
        success = hard_success(instance, rng)
        calls = instance.designed(success, "interleaved").expected_calls
        check.lower_bound("(i) so has the best designed one", instance.frontier(success).lower, calls)
    for index in range(setting.size(120, 8)):
        # Nine worlds take the exact solver. The bounds of (ii) say something only for many worlds and a skewed prior.
        rng, cap = setting.rng("theorem-4-codes", index), index % 3
        instance = unique_answers(zipf_prior(rng, 200, 1.5, 2.5) if index % 4 else random_prior(rng, 9), cap)
        top_mass, index_bits = np.sort(instance.prior)[-1 - cap :].sum(), math.log2(len(instance.prior) / (cap + 1))
        for success in (float(rng.uniform(top_mass, 1)), 1.0):
            design = transcripts_of(instance, instance.designed(success, "source-first").policy)
            valid = design.source_first and design.binary and design.reaches(success)
            check.holds("(ii) designs are yes/no, source-first, and reach s", valid)
            if success < 1:
                what, excess = "(ii) E Q < R_n + 1 + h₂(s) + 2s", 1 + h2(success) + 2 * success
            else:
                what, excess = "(ii) zero error: E Q < R_n + 2", 2
                check.holds("(ii) zero error: replies are functions of the world", design.deterministic)
            bound = instance.frontier(success).bits + excess
            check.below(what, design.expected_calls, bound, counts=bound < index_bits, note=_BEATS_INDEX)
    spike = unique_answers([1 - 1e-9, 1e-9], 0)
    excess = spike.designed(1, "interleaved").expected_calls - spike.frontier(1).bits
    check.add(exact("(ii) no constant below 1: excess near a point mass", 1.0, excess, tolerance=SOLVED))


@statement
def proposition_6(setting: Setting, check: Checks) -> None:
    for bits, rare in product(range(2, setting.size(9, 5)), (0.01, 0.2)):
        index = np.array([0, *range(2**bits)])
        task = cf.Task([1 - rare, *[rare / 2**bits] * 2**bits], sources={bit: index >> bit & 1 for bit in range(bits)})
        interleaved, source_first = both_orders(task, 1)
        check.equal("index bits: interleaving makes ε log2 K calls", rare * bits, interleaved)
        check.at_most("source-first makes at least (1 − ε) log2 K", (1 - rare) * bits, source_first)
    for p in (0.25, 0.1, 1e-3, 1e-6):
        instance = unique_answers([1 - 2 * p, p, p], 1)
        interleaved, source_first = (instance.designed(1, order).expected_calls for order in ORDERS)
        check.equal("q = (1 − 2p, p, p): interleaving makes 2p calls", 2 * p, interleaved)
        check.equal("which is R_n(q, 1)", 2 * p, instance.frontier(1).bits)
        check.at_most("every source-first protocol makes at least 1", 1, source_first)
    for case in range(setting.size(150, 8)):
        rng = setting.rng("proposition-6", case)
        instance = unique_answers(random_prior(rng, (12, 100, 200)[case % 3]), 1 + case % 2)
        for what, success, bound in (
            ("designed sources: it saves under 1 + log2 5", float(rng.uniform(0.8, 1)), MOST_EXCESS),
            ("and under 2 at zero error", 1.0, 2),
        ):
            calls = instance.designed(success, "source-first").expected_calls
            saving = calls - instance.designed(success, "interleaved").lower
            check.below(what, saving, bound, counts=calls > bound, note=_COSTLY)


def both_orders(problem: Any, verifications: int) -> list[float]:
    """The fewest expected calls to the problem's own sources at zero error: interleaved, and source-first."""
    return [cf.price(problem, verifications=verifications, success=1, order=order).expected_calls for order in ORDERS]


@statement
def appendix_i(setting: Setting, check: Checks) -> None:
    for instance, rng in hard_instances(setting, "appendix-i", setting.size(150, 8), unique=True, most_worlds=12):
        kraft = sum(2.0**-depth for _, depth in block_depths(instance.prior, instance.verifications + 1))
        check.at_most("the blocks' depths satisfy Kraft's inequality", kraft, 1, uses_product=False)
        code = cf.audit(instance.task, block_code(instance), slack=False)
        valid = code.success >= 1 - ROUNDING and code.verifications <= instance.verifications
        check.holds("their code has zero error within n verifications", valid)
        check.below("and E Q < R_n + 2", code.expected_calls, instance.frontier(1).bits + 2)
        _below_zero_error(check, instance, rng)
    flat = unique_answers([1] * (2 * 2**7 + 1), 1)
    excess = cf.audit(flat.task, block_code(flat), slack=False).expected_calls - flat.frontier(1).bits
    check.add(exact("M = 2 · 2^7 + 1, uniform: the block code's excess nears 2", 2.0, excess, tolerance=0.01))
    peak, where = max((h2(success) + 2 * success, success) for success in np.linspace(0, 1, 1001).tolist())
    for printed, ours in ((4 / 5, where), (math.log2(5), peak)):
        check.equal("h₂(s) + 2s peaks at s = 4/5, with log2 5", printed, ours, uses_product=False)
    bank = cf.Bank(["10", "01"], ["10", "01"])
    check.add(exact("two target bits, n = 2: the hard cap b_n", 1, cf.plan(bank, verifications=2).calls))
    for printed, ours in zip((0.5, 1), both_orders(bank, 2), strict=True):
        check.equal("interleaved E Q is 1/2, source-first 1", printed, ours)
    check.add(exact("its information price", "0.415", unique_answers([1] * 4, 2).frontier(1).bits))


def _below_zero_error(check: Checks, instance: Instance, rng: np.random.Generator) -> None:
    """The steps of Appendix I.1 for a success under 1. q₁ is the prior given that the list covers the answer."""
    cap, covers = instance.verifications, instance.covers
    bits = [instance.frontier(success).bits for success in np.linspace(instance.unaided(), 1, 6).tolist()]
    rises = np.diff(bits).tolist()
    convex = all(earlier <= later + ROUNDING for earlier, later in pairwise(rises))
    check.holds("R_n is 0 at V_n, then rises and is convex", abs(bits[0]) <= ROUNDING < rises[0] and convex)

    # The bound is claimed for every channel. This one is random, but favours covering lists to keep the bound positive.
    channel = rng.random(covers.shape) * np.where(covers, 1, rng.uniform(0, 0.05))
    joint = instance.prior[:, None] * channel / channel.sum(axis=1, keepdims=True)
    covered = (joint * covers).sum(axis=1)
    bound = covered.sum() * unique_answers(covered, cap).frontier(1).bits - h2(covered.sum())
    check.lower_bound("any channel has I(Θ; L) ≥ s R_n(q₁, 1) − h₂(s)", bound, mutual_information(joint))

    ideal = gibbs_channel(instance, rng.uniform(3, 8))
    code = cf.audit(instance.task, block_code(instance, ideal.covered), slack=False)
    bound = 1 + ideal.success * (zero_error_price(instance.prior * ideal.covered / ideal.success, cap) + 2)
    valid = code.success >= ideal.success - ROUNDING and code.verifications <= cap
    check.holds("report coverage, then code: E Q < 1 + s (R_n(q₁, 1) + 2)", valid and code.expected_calls < bound)
