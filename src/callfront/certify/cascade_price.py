"""Check a price with pass counts, costs of responses or a least leaf."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from callfront.certify.cascade import read_draws
from callfront.certify.costs import read_costs
from callfront.certify.findings import Findings, Number, TooLarge, integer, keyed, listed, require
from callfront.certify.price_bounds import PriceBounds
from callfront.certify.task import real
from callfront.certify.task_beliefs import Rules
from callfront.certify.task_plan import TOLERANCE, among_candidates, read_order, read_tests
from callfront.certify.task_policy import form_of
from callfront.certify.task_price import POINT, slack_of, with_exact_slopes

_BUDGET_TOLERANCE = mpq(1, 10**9)  # Of success.


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    keys = f"status verifications calls order costs response_costs least_leaf budget reachable thresholds {POINT}"
    claim = keyed(claim, "the claim", keys, "curve")
    require(claim["status"] in ("optimal", "bounded"), "the status is neither optimal nor bounded")
    draws = read_draws(problem, claim["response_costs"], claim["least_leaf"], findings)
    tests = read_tests(draws.task, claim["thresholds"])
    costs = read_costs(claim["costs"], draws.task)
    interleaved = read_order(claim["order"])
    allowed = set(tests)
    most_calls = None if claim["calls"] is None else integer(claim["calls"], "calls")
    most = integer(claim["verifications"], "verifications")
    cheapest_step = costs.cheapest_step([name for name, _ in tests], draws.usual_costs())
    optimal = claim["status"] == "optimal"
    points = [{key: real(claim[key], key) for key in POINT.split()}]
    if "curve" in claim:
        curve = [keyed(point, "a point", POINT) for point in listed(claim["curve"], "the curve")]
        require(curve[-1:] == points and claim["budget"] is None, "the claim's own point does not end its curve")
        points = curve
    exact, slopes = [], []
    witnesses = listed(keyed(proof, "the proof", "points")["points"], "the proof's points", len(points))
    for point, given in zip(points, witnesses, strict=True):
        witness = keyed(given, "a point's proof", "policy slopes")
        slopes.append([mpq(real(slope, "a slope", 0)) for slope in listed(witness["slopes"], "slopes")])
        form = form_of(draws.task, witness["policy"], findings)
        require(form.thresholds <= allowed, "a policy uses a threshold that is no candidate")
        require(
            form.limits[1] <= most and (most_calls is None or form.limits[0] <= most_calls), "a policy breaks a cap"
        )
        require(interleaved or not form.interleaved, "a source-first policy calls after it verifies")
        run = draws.follow(witness["policy"]["nodes"], costs.charge)
        cost = run.drawn + run.calling + costs.verification * run.verifications
        claimed = {key: mpq(real(value, key, 0)) for key, value in point.items()}
        for key, value, slack in (
            ("success", run.success, TOLERANCE),
            ("expected_calls", sum(run.calls.values()), slack_of(mpq(1), mpq(1))),
            ("expected_verifications", run.verifications, slack_of(mpq(1), mpq(1))),
            ("expected_cost", cost, slack_of(cost, cheapest_step)),
            ("upper", cost, slack_of(cost, cheapest_step)),
        ):
            require(abs(claimed[key] - value) <= slack, f"a policy's {key} is not the one claimed")
        low, high = claimed["lower"], claimed["upper"]
        require(low == high if optimal else low <= high, "the bounds cross, or differ in an optimal price")
        exact.append((run.success, cost, low))
    require(all(low[0] < high[0] for low, high in pairwise(exact)), "the curve's successes do not rise")
    budget = None if claim["budget"] is None else mpq(real(claim["budget"], "budget", 0))
    require(budget is None or cost <= budget + slack_of(cost, cheapest_step), "the policy costs more than the budget")
    whole = optimal and "curve" in claim
    require(not whole or claim["reachable"] == claim["success"], "the curve does not end at the highest success")
    reachable = None if claim["reachable"] is None else mpq(real(claim["reachable"], "reachable", 0, 1))
    findings.proved.append("each policy keeps the rules, and has the success and expected cost claimed")

    bounds = PriceBounds(draws.task, Rules(tests, interleaved, most_calls, most), costs, findings, draws)

    def evaluate(policy: Any) -> tuple[Number, Number]:
        run = draws.follow(policy["nodes"], costs.charge)
        return run.success, run.drawn + run.calling + costs.verification * run.verifications

    def rates_at(place: int) -> Iterator[Number]:
        return with_exact_slopes(slopes[place], pairs, place, witnesses[place]["policy"], evaluate)

    pairs = [(success, cost) for success, cost, _ in exact]
    try:
        for place, (success, cost, lower) in enumerate(exact):
            needed = lower - slack_of(cost, cheapest_step)
            require(needed <= 0 or bounds.proves(rates_at(place), success, needed), "no slope proves the lower bound")
        if whole:
            for (start, cost, _), (end, end_cost, _) in pairwise([(-1, exact[0][1], 0), *exact]):
                slope = max(mpq(0), (end_cost - cost) / (end - start))
                straight = bounds.proves([slope], end, end_cost - slack_of(end_cost, cheapest_step))
                require(straight, "a policy lies below the curve")
        among = among_candidates(claim["thresholds"])
        findings.proved.append(f"no policy{among} with the success claimed costs less than the lower bound")
        success = exact[-1][0]
        if reachable is not None:
            top = draws.reachable - success <= TOLERANCE / 2
            require(
                abs(success - reachable) <= TOLERANCE if top else bounds.is_highest(reachable), "reachable is wrong"
            )
            findings.proved.append("the highest success is the one claimed")
        if optimal and budget is not None:
            if reachable is None or reachable - success > 2 * TOLERANCE:
                more_is_over_budget = bounds.proves(filter(None, rates_at(0)), success + _BUDGET_TOLERANCE, budget)
                require(more_is_over_budget, "no slope proves that the budget buys no more success")
            findings.proved.append("the budget buys no more success")
    except TooLarge:
        findings.unproved.append(
            "the lower bounds and highest success: the task is too large for the checker's searches"
        )
