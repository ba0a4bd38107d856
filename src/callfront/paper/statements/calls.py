"""From information to calls: Theorem 4, Proposition 6, and the steps of Appendix I."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, exact, holds
from callfront.paper.statements.audits import audited, bounding
from callfront.paper.statements.claims import ROUNDING, SOLVED, at_most, below, equal
from callfront.paper.statements.formulas import h2, mutual_information, zero_error_price
from callfront.paper.statements.instances import Instance, hard_instances, hard_success, random_prior, unique_answers
from callfront.paper.statements.ledger import ledger_of
from callfront.paper.statements.programs import gibbs_channel
from callfront.paper.statements.protocols import block_code, block_depths

ORDERS = "interleaved", "source-first"
MOST_EXCESS = 1 + math.log2(5)


def theorem_4(setting: Setting) -> Iterator[Row]:
    runs = audited(setting, "theorem-4-alphabets", setting.size(200, 12), replies=4, calls=2)
    yield at_most("(i) B_aux ≤ E Σ log2 |Z_t|", ((run.information, run.ledger.alphabets) for run in runs))
    runs = audited(setting, "theorem-4-binary", setting.size(300, 20))
    yield from bounding(
        "(i) random yes/no protocols have E Q ≥ R_n",
        [(run.instance.frontier(run.success).lower, run.report.expected_calls) for run in runs],
    )
    best = []
    for instance, rng in hard_instances(setting, "theorem-4-best", setting.size(150, 8)):
        success = hard_success(instance, rng)
        best.append((instance.frontier(success).lower, instance.designed(success, "interleaved").expected_calls))
    yield at_most("(i) so has the best designed one", best)

    lossy, lossless, functions, kept = [], [], [], []
    for index in range(setting.size(120, 8)):
        rng = setting.rng("theorem-4-codes", index)
        instance = unique_answers(random_prior(rng, int(rng.choice([6, 9, 40, 150]))), index % 3)
        unaided = np.sort(instance.prior)[-1 - instance.verifications :].sum()  # The lists are too many to try.
        for success in (float(rng.uniform(unaided, 1)), 1.0):
            ledger = ledger_of(instance, instance.designed(success, "source-first").policy)
            kept.append(ledger.source_first and ledger.binary and ledger.reaches(success))
            excess = ledger.expected_calls - instance.frontier(success).bits
            if success < 1:
                lossy.append((excess, 1 + h2(success) + 2 * success))
            else:
                lossless.append((excess, 2.0))
                functions.append(ledger.deterministic)
    yield holds("(ii) designs are yes/no, source-first, and reach s", kept)
    yield below("(ii) E Q < R_n + 1 + h₂(s) + 2s", lossy)
    yield at_most("(ii) 1 + h₂(s) + 2s ≤ 1 + log2 5", ((bound, MOST_EXCESS) for _, bound in lossy))
    yield below("(ii) zero error: E Q < R_n + 2", lossless)
    yield holds("(ii) zero error: replies are functions of the world", functions)
    spike = unique_answers([1 - 1e-9, 1e-9], 0)
    excess = spike.designed(1, "interleaved").expected_calls - spike.frontier(1).bits
    yield exact("(ii) no constant below 1: excess near a point mass", 1.0, excess, tolerance=SOLVED)


def proposition_6(setting: Setting) -> Iterator[Row]:
    indexed = []
    for bits, rare in product(range(2, setting.size(9, 5)), (0.01, 0.2)):
        index = np.array([0, *range(2**bits)])
        task = cf.Task([1 - rare, *[rare / 2**bits] * 2**bits], sources={bit: index >> bit & 1 for bit in range(bits)})
        indexed.append((bits, rare, *both_orders(task, 1)))
    yield equal(
        "index bits: interleaving makes ε log2 K calls", ((rare * bits, ours) for bits, rare, ours, _ in indexed)
    )
    yield at_most(
        "source-first makes at least (1 − ε) log2 K", (((1 - rare) * bits, ours) for bits, rare, _, ours in indexed)
    )
    rares = [(p, unique_answers([1 - 2 * p, p, p], 1)) for p in (0.25, 0.1, 1e-3, 1e-6)]
    yield equal(
        "q = (1 − 2p, p, p): interleaving makes 2p calls",
        ((2 * p, instance.designed(1, "interleaved").expected_calls) for p, instance in rares),
    )
    yield equal("which is R_n(q, 1)", ((2 * p, instance.frontier(1).bits) for p, instance in rares))
    yield at_most(
        "every source-first protocol makes at least 1",
        ((1, instance.designed(1, "source-first").expected_calls) for _, instance in rares),
    )
    savings: dict[bool, list[float]] = {False: [], True: []}
    for instance, rng in hard_instances(setting, "proposition-6", setting.size(150, 8), unique=True):
        for success in (float(rng.uniform(instance.unaided(), 1)), 1.0):
            mixed, first = (instance.designed(success, order).expected_calls for order in ORDERS)
            savings[success == 1].append(first - mixed)
    yield below("designed sources: it saves under 1 + log2 5", ((saving, MOST_EXCESS) for saving in savings[False]))
    yield below("and under 2 at zero error", ((saving, 2) for saving in savings[True]))


def both_orders(problem: Any, verifications: int) -> list[float]:
    """The fewest expected calls to the problem's own sources at zero error: interleaved, and source-first."""
    return [cf.price(problem, verifications=verifications, success=1, order=order).expected_calls for order in ORDERS]


def appendix_i(setting: Setting) -> Iterator[Row]:
    instances = list(hard_instances(setting, "appendix-i", setting.size(150, 8), unique=True, most_worlds=12))
    yield from _zero_error_code([instance for instance, _ in instances])
    yield from _every_success(instances)
    worst = max((step / 1000 for step in range(1001)), key=lambda success: h2(success) + 2 * success)
    yield equal("h₂(s) + 2s peaks at s = 4/5, with log2 5", [(4 / 5, worst), (math.log2(5), h2(worst) + 2 * worst)])
    bank = cf.Bank(["10", "01"], ["10", "01"])
    yield exact("two target bits, n = 2: the hard cap b_n", 1, cf.plan(bank, verifications=2).calls)
    yield equal("interleaved E Q is 1/2, source-first 1", zip((0.5, 1), both_orders(bank, 2), strict=True))
    yield exact("its information price", "0.415", unique_answers([1] * 4, 2).frontier(1).bits)


def _zero_error_code(instances: list[Instance]) -> Iterator[Row]:
    blocks = (block_depths(instance.prior, instance.verifications + 1) for instance in instances)
    yield at_most("the blocks' depths satisfy Kraft's inequality", ((sum(2.0**-d for _, d in b), 1) for b in blocks))
    reports = [(instance, cf.audit(instance.task, block_code(instance), slack=False)) for instance in instances]
    yield holds(
        "their code has zero error within n verifications",
        (report.success >= 1 - ROUNDING and report.verifications <= one.verifications for one, report in reports),
    )
    yield below("and E Q < R_n + 2", ((report.expected_calls, one.frontier(1).bits + 2) for one, report in reports))
    flat = unique_answers([1] * (2 * 2**7 + 1), 1)
    excess = cf.audit(flat.task, block_code(flat), slack=False).expected_calls - flat.frontier(1).bits
    yield exact("M = 2 · 2^7 + 1, uniform: its excess nears 2", 2.0, excess, tolerance=0.01)


def _every_success(instances: list[tuple[Instance, np.random.Generator]]) -> Iterator[Row]:
    shapes, conditioned, constructed = [], [], []
    for instance, rng in instances:
        cap, unaided = instance.verifications, instance.unaided()
        bits = [instance.frontier(success).bits for success in np.linspace(unaided, 1, 6).tolist()]
        rises = np.diff(bits).tolist()
        shapes.append(abs(bits[0]) <= ROUNDING < rises[0] and all(a <= b + ROUNDING for a, b in pairwise(rises)))

        # The bound is claimed for every channel, so this one is random, and only leans towards covering lists.
        covers = instance.covers
        channel = rng.random(covers.shape) * np.where(covers, 1, rng.uniform(0, 0.05))
        channel /= channel.sum(axis=1, keepdims=True)
        solved = instance.prior * (channel * covers).sum(axis=1)
        success = float(solved.sum())
        price = unique_answers(solved, cap).frontier(1).bits
        conditioned.append((success * price - h2(success), mutual_information(instance.prior[:, None] * channel)))

        ideal = gibbs_channel(instance, rng.uniform(3, 8))
        report = cf.audit(instance.task, block_code(instance, ideal.covered), slack=False)
        solved = instance.prior * ideal.covered / ideal.success
        bound = 1 + ideal.success * (zero_error_price(solved, cap) + 2)
        reaches = report.success >= ideal.success - ROUNDING and report.verifications <= cap
        constructed.append(reaches and report.expected_calls < bound)
    yield holds("R_n is 0 at V_n, then rises and is convex", shapes)
    yield from bounding("any channel has I(Θ; L) ≥ s R_n(q₁, 1) − h₂(s)", conditioned)
    yield holds("report coverage, then code: E Q < 1 + s (R_n(q₁, 1) + 2)", constructed)
