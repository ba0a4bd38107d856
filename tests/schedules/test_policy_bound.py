"""The all-policy interval, and its use as a supplied bound."""

import json
import math
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest

import callfront as cf
from benchmarks import schedule_reference as reference

CASES = [
    case
    for case in json.loads((Path(__file__).parent / "cases.json").read_text())
    if case.get("all_policy") is not None
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_cases_match_and_are_certified(case):
    oracle = cf.Oracle(case["pairs"], case["tau"], case["weights"], case["probs"])
    bound = cf.policy_bound(oracle, rounds=case["rounds"], certificate=True)
    assert bound.status == "optimal" and bound.lower <= bound.upper
    assert [bound.lower_float, bound.upper_float] == pytest.approx([case["all_policy"]] * 2, abs=1e-10)
    assert bound.lower <= Fraction(case["best_permuted"]["tv"])
    assert cf.check(json.loads(json.dumps(bound.certificate)), oracle).valid


@pytest.mark.parametrize(
    ("tau", "rate", "value"), [("1/10", "1/5", Fraction(217, 1000)), ("1/5", "1/3", Fraction(728, 3375))]
)
def test_values_known_by_hand_lie_inside(tau, rate, value):
    bound = cf.policy_bound(cf.Oracle(3, tau, [1], [rate]), 3)
    assert bound.lower <= value <= bound.upper < bound.lower + Fraction(1, 10**12)


def test_more_rounds_never_hurt_and_stop_helping_at_one_token_each():
    oracle = cf.Oracle.named("mostly-mismatch", 3)
    bounds = [cf.policy_bound(oracle, rounds, certificate=True) for rounds in (2, 3, 4, 6, 40)]
    assert all(later.lower <= earlier.upper for earlier, later in pairwise(bounds))
    assert bounds[-2].lower == bounds[-1].lower and cf.check(bounds[-1]).valid


def test_a_stopped_bound_is_still_certified():
    oracle = cf.Oracle.named("mostly-mismatch")
    stopped, best = cf.policy_bound(oracle, 4, time_limit=0, certificate=True), cf.policy_bound(oracle, 4)
    assert (stopped.status, stopped.stopped) == ("bounded", "time limit")
    assert stopped.lower <= best.upper and best.lower <= stopped.upper and cf.check(stopped).valid


def test_errors_of_the_oracle_match_their_definitions(oracle):
    bound, n = cf.policy_bound(oracle, 3), oracle.pairs
    teacher = [reference.binomial(n, m, oracle.tau) for m in range(n + 1)]
    mixed = [sum(reference.binomial(n, m, p) for p in oracle.probs) / 2 for m in range(n + 1)]
    kl = sum(p * math.log(p / r) for p, r in zip(teacher, mixed, strict=True))
    assert [bound.kl.lower_float, bound.kl.upper_float] == pytest.approx([kl, kl], abs=1e-15)
    assert sum(error.upper_float for error in bound.mean_head_errors) == pytest.approx(kl, abs=1e-15)
    heads = [reference.head(c, m, oracle.weights, oracle.probs) for c in range(n) for m in range(c + 1)]
    assert bound.head_error == max(abs(head - oracle.tau) for head in heads)


@pytest.mark.parametrize("budget", ["kl_budget", "head_error_budget", "mean_head_error_budget"])
def test_budgets_must_hold(oracle, budget):
    with pytest.raises(cf.InputError, match=f"over {budget}"):
        cf.policy_bound(oracle, 3, **{budget: "1e-6"})
    bound = cf.policy_bound(oracle, 3, certificate=True, **{budget: 0.5})
    assert bound.certificate["claim"][budget] == "1/2" and cf.schedule(oracle, 3, bound=bound).bound == bound.lower
    bound.certificate["claim"][budget] = "1/1000000"
    with pytest.raises(cf.InputError, match=f"not within its {budget}"):
        cf.schedule(oracle, 3, bound=bound)
    perfect = cf.policy_bound(cf.Oracle(4, "1/3", [1], ["1/3"]), 3, certificate=True, **{budget: 0})
    assert cf.check(perfect).valid


def test_a_supplied_bound_must_be_for_this_problem(oracle):
    bound = cf.policy_bound(oracle, 3, certificate=True)
    with pytest.raises(cf.InputError, match="another problem"):
        cf.schedule(cf.Oracle(6, "1/9", oracle.weights, oracle.probs), 3, bound=bound)
    with pytest.raises(cf.InputError, match="for 3 rounds, not 4"):
        cf.schedule(oracle, 4, bound=bound)
    for wrong in (cf.policy_bound(oracle, 3), cf.schedule(oracle, 3, certificate=True), 0.1):
        with pytest.raises(cf.InputError, match="no all-policy certificate"):
            cf.schedule(oracle, 3, bound=wrong)


def test_the_commands_chain_and_state_the_class(command, oracle_file, tmp_path):
    proof = tmp_path / "bound.json"
    runs = [
        command("policy-bound", oracle_file, "--rounds", 4, "--certificate", proof),
        command("policy-bound", oracle_file, "--rounds", 4, "--json"),
        command("check", proof, "--problem", oracle_file),
        command("schedule", oracle_file, "--rounds", 4, "--bound", proof, "--mixture"),
        command("schedule", oracle_file, "--rounds", 4, "--bound", proof, "--sampler", "all"),
    ]
    assert all(run.status == 0 and "blind-unmasking" in run.out and "remasking" in run.out for run in runs)


@pytest.mark.parametrize(
    ("pairs", "tau", "weights", "probs", "rounds"),
    [
        (16, "9/20", [1], ["1/20"], 2),
        (24, "2/5", ["1/14", "9/14", "2/7"], ["1/4", "1/10", "3/20"], 3),
        (32, "3/20", ["1/10", "9/10"], ["13/20", "3/20"], 4),
    ],
)
def test_the_gap_closes_where_the_laws_span_many_magnitudes(pairs, tau, weights, probs, rounds):
    bound = cf.policy_bound(cf.Oracle(pairs, tau, weights, probs), rounds)
    assert bound.status == "optimal" and bound.upper - bound.lower < 1e-10


def test_an_optimum_of_zero_that_takes_many_policies():
    bound = cf.policy_bound(cf.Oracle(24, "1/4", [1], ["1/5"]), 3, certificate=True)
    assert (bound.status, bound.lower) == ("optimal", 0) and bound.policies > 10
    assert cf.check(bound).valid
