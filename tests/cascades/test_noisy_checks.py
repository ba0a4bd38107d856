"""A verifier that errs, with draws that cost something or pass by chance, against plain enumeration."""

from functools import cache
from itertools import permutations, product

import numpy as np
import pytest

import callfront as cf


def random_task(seed, counts):
    coins = np.random.default_rng(seed)
    trials = coins.integers(2, 4, (4, 2))
    outcomes = {"passes": coins.integers(trials + 1), "trials": trials}
    return cf.Task(
        coins.integers(1, 5, 4),
        **(outcomes if counts else {"accept": coins.random((4, 3)) < 0.5}),
        cost=dict(zip("abc", coins.integers(0, 6, (2 if counts else 3, 4)), strict=False)),
        responses=list("ab" if counts else "abc"),
        sources={"s": ["x", "x", "y", "z"]},
        false_accept=coins.choice([0, 0.1, 0.4]),
        false_reject=coins.choice([0.05, 0.3]),
    )


def least(task, rate, calls, verifications, check, call):
    """The least cost − rate · success. A world is a row with the truth of each of its draws, in order."""
    width = len(task.responses)
    most = [verifications + 1] * width if task.trials is None else task.trials.min(axis=0)
    worlds = []
    for row, weight in enumerate(task.prior):
        if task.trials is None:
            orders = [[[truth] * (verifications + 1)] for truth in task.accept[row]]
        else:
            pairs = zip(task.passes[row], task.trials[row], strict=True)
            orders = [set(permutations([1] * passes + [0] * (trials - passes))) for passes, trials in pairs]
        every = list(product(*orders))
        worlds += [(row, truths, weight / len(every)) for truths in every]

    @cache
    def value(reply, verdicts):
        masses = np.array([mass * (reply in (None, task.sources[0].codes[row])) for row, _, mass in worlds])
        drawn, held = [0] * width, [False] * width

        def truth(response, draw):
            return np.array([truths[response][draw] for _, truths, _ in worlds], float)

        for response, accepted in verdicts:
            accepting = np.where(truth(response, drawn[response]), 1 - task.false_reject, task.false_accept)
            masses *= accepting if accepted else 1 - accepting
            drawn[response], held[response] = drawn[response] + 1, accepted
        options = [np.inf]
        for response in range(width):
            paid = masses @ [task.cost[row, response] for row, _, _ in worlds]
            if held[response]:
                options.append(-rate * masses @ truth(response, drawn[response] - 1))
            if drawn[response] < most[response]:
                options.append(paid - rate * masses @ truth(response, drawn[response]))
                if len(verdicts) < verifications:
                    later = sum(value(reply, (*verdicts, (response, accepted))) for accepted in (False, True))
                    options.append(paid + check * masses.sum() + later)
        if calls and reply is None:
            options.append(call * masses.sum() + sum(value(code, verdicts) for code in range(3)))
        return min(options)

    return value(None, ())


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_price_is_the_best_of_all_policies(seed, counts):
    task, calls, most = random_task(seed, counts), seed % 2, 2 + seed % 3 // 2
    costs = {"verification": 0.25, "call": 0.5}
    found = cf.price(task, verifications=most, calls=calls, costs=costs)
    assert found.status == "optimal"
    for rate in (0, 3, 10, 40, 1000):
        best = min(point.expected_cost - rate * point.success for point in found.curve)
        assert best == pytest.approx(least(task, rate, calls, most, 0.25, 0.5), abs=1e-9)
    plan = cf.plan(task, calls=calls, verifications=most)
    assert plan.success == pytest.approx(found.success)
    audit = cf.audit(task, plan.policy)
    assert (audit.success, audit.expected_cost) == pytest.approx((plan.success, plan.expected_cost))


def test_a_cascade_worked_by_hand():
    task = cf.Task(accept={"small": [1, 0], "large": [1, 1]}, cost=[1, 10], false_accept=0.2, false_reject=0.1)
    found = cf.price(task, verifications=1, success=0.9, costs={"verification": 0.5})
    # The checker rejects 0.5 · 0.1 + 0.5 · 0.8 of the small model's answers, and lets 0.5 · 0.2 wrong ones through.
    assert (found.success, found.expected_cost) == pytest.approx((0.9, 1 + 0.5 + 0.45 * 10))


def test_free_draws_change_nothing():
    task = random_task(0, counts=False)
    free, plain = (cf.price(task.costing(cost), verifications=2, calls=1, costs={"call": 1}) for cost in (0, None))
    assert [free.at(point.success) for point in plain.curve] == pytest.approx([p.expected_cost for p in plain.curve])


def test_held_out_rows_with_few_trials_limit_the_draws():
    coins = np.random.default_rng(0)
    trials = np.full((40, 2), 3)
    trials[7] = 1
    task = cf.Task(passes=coins.integers(trials + 1), trials=trials, cost=[1, 2], false_accept=0.1)
    assert cf.price(task, verifications=3, success="max", folds=4).held_out.folds == 4
    assert cf.plan(task, calls=0, verifications=3, folds=4).verifications == 1


def test_a_stop_leaves_a_policy_and_sound_bounds():
    task = random_task(1, counts=True)
    best, stopped = (cf.plan(task, calls=1, verifications=2, time_limit=limit) for limit in (None, 0))
    assert stopped.status == "bounded" and stopped.lower <= best.success + 1e-12 <= stopped.upper + 2e-12
    assert cf.audit(task, stopped.policy).success == pytest.approx(stopped.success)


@pytest.mark.parametrize("more", [{"least_leaf": 2}, {"certificate": True}])
@pytest.mark.parametrize("verb", [cf.plan, cf.price])
def test_what_still_needs_an_exact_verifier(verb, more):
    with pytest.raises(cf.InputError, match="needs an exact verifier"):
        verb(random_task(0, counts=True), calls=1, verifications=1, **more)
