"""The numerical studies of Appendices I and U.2, at the paper's sizes and with our own draws."""

import math

import callfront as cf
from callfront.paper.intervals import seeded_count
from callfront.paper.item import Setting
from callfront.paper.rows import unjudged
from callfront.paper.statements.audits import audited
from callfront.paper.statements.banks import zero_error_plan
from callfront.paper.statements.calls import MOST_EXCESS, ORDERS
from callfront.paper.statements.checks import ROUNDING, SOLVED, Checks, statement
from callfront.paper.statements.instances import hard_instances, random_instance
from callfront.paper.statements.plain_bank import small_banks
from callfront.paper.statements.programs import dual_bound, gibbs_channel, polytope_price
from callfront.paper.statements.protocols import block_code
from callfront.paper.statements.recursions import Bellman, fewest_calls

_UNSTATED = "The paper does not say how it drew these. Ours have U.2's priors and caps, and need a source."
_PAIRS = "There is a pair for each κ up to a bank's k, so their number depends on the draws."


@statement
def study_i(setting: Setting, check: Checks) -> None:
    gaps, excesses = [], []
    for instance, _ in hard_instances(setting, "study-i-priors", setting.size(200, 20), unique=True, most_worlds=8):
        calls = [instance.designed(1, order).expected_calls for order in ORDERS]
        for order, ours in zip(ORDERS, calls, strict=True):
            searched = fewest_calls(instance, interleaved=order == "interleaved")
            check.equal("priors, M ≤ 8: both orders equal a plain recursion", searched, ours)
        gaps.append(max(calls) - instance.frontier(1).bits)
    over_one = [gap > 1 + ROUNDING for gap in gaps]
    check.add(seeded_count("priors of 200 with E Q over R_n + 1", 0, 200, over_one, note=_UNSTATED))
    check.add(unjudged("the largest gap", "at most 1", max(gaps)))

    for instance, _ in hard_instances(setting, "study-i-channels", setting.size(150, 6), unique=True):
        for multiplier in (1, 2, 3, 5, 8):
            channel = gibbs_channel(instance, multiplier)
            code = cf.audit(instance.task, block_code(instance, channel.covered), slack=False)
            excesses.append(code.expected_calls - channel.bits)
            check.at_most("channels: the construction keeps their success", channel.success, code.success)
            check.below("and is within 1 + log2 5 calls of I(W)", excesses[-1], MOST_EXCESS)
    check.add(seeded_count("channels of 750 over 3.1 calls above I(W)", 0, 750, [one > 3.1 for one in excesses]))
    check.add(unjudged("the largest excess", "3.1", max(excesses)))

    for bank in small_banks(setting, "study-i-banks", setting.size(300, 20), 5, 4, 12):
        for needed in range(1, len(bank.target) + 1):
            plan = zero_error_plan(bank, 2 ** (len(bank.target) - needed) - 1)
            fewest = next((calls for calls, resolved in enumerate(bank.profile) if resolved >= needed), math.inf)
            agree = needed + bank.nuisance_calls(needed) == fewest == (math.inf if plan is None else plan.calls)
            check.holds("banks: κ + u(κ), all subsets and the plan agree", agree, theirs="940 of 940", note=_PAIRS)


@statement
def protocols(setting: Setting, check: Checks) -> None:
    for index, run in enumerate(audited(setting, "study-u2-protocols", setting.size(2000, 100), overrun=1)):
        instance, report, summed, cap = run.instance, run.report, run.transcripts, run.instance.verifications
        ours = run.success, report.success, report.information, report.expected_calls
        literal = summed.success(cap), summed.success(), summed.information, summed.expected_calls
        check.equal("the audit equals the sum over all transcripts", 0, math.dist(ours, literal))
        check.equal("(6) holds over complete histories", summed.change_of_measure(run.reference), run.total_divergence)
        check.lower_bound("Lemma 3 holds", instance.lemma_bound(run.success, run.reference), report.information)
        check.equal("V_n is that of every subset", instance.unaided(run.reference), report.slack.unaided)
        searched = Bellman(instance).best(0, cap, prior=run.reference)
        check.equal("and of a Bellman recursion", searched, report.slack.unaided)
        if index < setting.size(240, 24):
            dual = dual_bound(instance, run.success)
            check.lower_bound("the first trees: B_aux is at least U.1's dual", dual, report.information)
            check.equal("which is the audit's own bound", dual, report.slack.frontier_bound, SOLVED)


@statement
def frontier_points(setting: Setting, check: Checks) -> None:
    needing_a_source, largest_distance = 0, 0.0
    for index in range(setting.size(240, 12)):
        instance = random_instance(setting.rng("study-u2-frontier", index), index % 2 == 0)
        for multiplier in (0.15, 0.7, 2.0, 6.0):
            channel = gibbs_channel(instance, multiplier)
            what = "each Gibbs channel meets its own certificate"
            check.equal(what, channel.lower, channel.bits, SOLVED, uses_product=False)
            bits, dual = instance.frontier(channel.success).bits, dual_bound(instance, channel.success)
            check.equal("the frontier at its success equals its information", channel.bits, bits, SOLVED)
            check.equal("and equals the independent dual", dual, bits, SOLVED)
            needing_a_source += bits > SOLVED
            largest_distance = max(largest_distance, abs(bits - dual))
        check.equal(
            "zero error equals the separate program", polytope_price(instance), instance.frontier(1).bits, SOLVED
        )
    check.add(unjudged("points that need a source", "", needing_a_source))
    check.add(unjudged("the largest distance from the dual, in bits", "", largest_distance))
