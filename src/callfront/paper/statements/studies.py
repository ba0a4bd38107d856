"""The numerical studies of Appendices I and U.2, at the paper's sizes and with our own draws."""

import math
from collections.abc import Iterator

import callfront as cf
from callfront.paper.intervals import seeded_count
from callfront.paper.item import Setting
from callfront.paper.rows import Row, holds, unjudged
from callfront.paper.statements.audits import audited, bounding
from callfront.paper.statements.banks import least_cap, small_banks
from callfront.paper.statements.calls import MOST_EXCESS, ORDERS
from callfront.paper.statements.claims import ROUNDING, SOLVED, below, equal
from callfront.paper.statements.formulas import divergence
from callfront.paper.statements.instances import hard_instances, random_instance
from callfront.paper.statements.programs import dual_bound, gibbs_channel, polytope_price
from callfront.paper.statements.protocols import block_code
from callfront.paper.statements.recursions import Bellman, fewest_calls

_MULTIPLIERS = 0.15, 0.7, 2.0, 6.0
_UNSTATED = "The paper does not say how it drew these. Ours have U.2's priors and caps, and need a source."
_PAIRS = "There is a pair for each κ up to a bank's k, so their number depends on the draws."


def study_i(setting: Setting) -> Iterator[Row]:
    optima: list[tuple[float, float]] = []
    gaps = []
    for instance, _ in hard_instances(setting, "study-i-priors", setting.size(200, 20), unique=True, most_worlds=8):
        calls = [instance.designed(1, order).expected_calls for order in ORDERS]
        optima += zip((fewest_calls(instance, interleaved=order == ORDERS[0]) for order in ORDERS), calls, strict=True)
        gaps.append(max(calls) - instance.frontier(1).bits)
    yield equal("priors, M ≤ 8: both orders equal a plain recursion", optima)
    yield seeded_count(
        "priors of 200 with E Q over R_n + 1", 0, 200, [gap > 1 + ROUNDING for gap in gaps], note=_UNSTATED
    )
    yield unjudged("the largest gap", "at most 1", max(gaps))

    excesses, reached = [], []
    for instance, _ in hard_instances(setting, "study-i-channels", setting.size(150, 6), unique=True):
        for multiplier in (1, 2, 3, 5, 8):
            channel = gibbs_channel(instance, multiplier)
            report = cf.audit(instance.task, block_code(instance, channel.covered), slack=False)
            reached.append(report.success >= channel.success - ROUNDING)
            excesses.append(report.expected_calls - channel.bits)
    yield holds("channels: the construction keeps their success", reached)
    yield below("and is within 1 + log2 5 calls of I(W)", ((excess, MOST_EXCESS) for excess in excesses))
    yield seeded_count("channels of 750 over 3.1 calls above I(W)", 0, 750, [excess > 3.1 for excess in excesses])
    yield unjudged("the largest excess", "3.1", max(excesses))

    banks, agreed = small_banks(setting, "study-i-banks", setting.size(300, 20), 5, 4, 12), []
    for rows in banks:
        for needed in range(1, len(rows.target) + 1):
            plan = least_cap(rows, 2 ** (len(rows.target) - needed) - 1)
            searched = next((budget for budget, resolved in enumerate(rows.profile) if resolved >= needed), math.inf)
            agreed.append(needed + rows.paid(needed) == searched == (math.inf if plan is None else plan.calls))
    yield holds("banks: κ + u(κ), all subsets and the plan agree", agreed, theirs="940 of 940", note=_PAIRS)


def protocols(setting: Setting) -> Iterator[Row]:
    runs = audited(setting, "study-u2-protocols", setting.size(2000, 100), overrun=1)
    yield holds("the audit equals the sum over all transcripts", (run.adds_up for run in runs))
    yield equal(
        "(6) holds over complete histories",
        (
            (
                run.ledger.change_of_measure(run.reference),
                divergence(run.instance.prior, run.reference) + run.information,
            )
            for run in runs
        ),
    )
    yield from bounding(
        "Lemma 3 holds", [(run.instance.lemma_bound(run.success, run.reference), run.information) for run in runs]
    )
    yield equal(
        "V_n is that of every subset", ((run.instance.unaided(run.reference), run.report.slack.unaided) for run in runs)
    )
    recursions = (Bellman(run.instance).best(0, run.instance.verifications, prior=run.reference) for run in runs)
    yield equal("and of a Bellman recursion", zip(recursions, (run.report.slack.unaided for run in runs), strict=True))
    first = runs[: setting.size(240, 24)]
    duals = [dual_bound(run.instance, run.success) for run in first]
    yield from bounding(
        "the first trees: B_aux is at least U.1's dual",
        list(zip(duals, (run.information for run in first), strict=True)),
    )
    yield equal(
        "which is the audit's own bound",
        zip(duals, (run.report.slack.frontier_bound for run in first), strict=True),
        SOLVED,
    )


def frontier_points(setting: Setting) -> Iterator[Row]:
    primal, dual, certified, zero_error = [], [], [], []
    for index in range(setting.size(240, 12)):
        instance = random_instance(setting.rng("study-u2-frontier", index), index % 2 == 0)
        for multiplier in _MULTIPLIERS:
            channel = gibbs_channel(instance, multiplier)
            bits = instance.frontier(channel.success).bits
            certified.append((channel.lower, channel.bits))
            primal.append((channel.bits, bits))
            dual.append((dual_bound(instance, channel.success), bits))
        zero_error.append((polytope_price(instance), instance.frontier(1).bits))
    yield equal("each Gibbs channel meets its own certificate", certified, SOLVED)
    yield equal("the frontier at its success equals its information", primal, SOLVED)
    yield equal("and equals the independent dual", dual, SOLVED)
    yield unjudged("points that need a source", "", sum(bits > SOLVED for _, bits in dual))
    yield unjudged("the largest distance from the dual, in bits", "", max(abs(bits - bound) for bound, bits in dual))
    yield equal("zero error equals the separate program", zero_error, SOLVED)
