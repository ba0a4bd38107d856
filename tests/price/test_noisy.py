"""Noisy verifiers against a recursion over whole histories, and the paper."""

import math

import numpy as np
import pytest

import callfront as cf

ORDERS = ("interleaved", "source-first")


def entropy(chance):
    return -sum(part * math.log2(part) for part in (chance, 1 - chance) if part)


def random_task(seed):
    coins = np.random.default_rng(seed)
    worlds = int(coins.integers(2, 6))
    sources = {
        "a": coins.dirichlet([1, 1], worlds),
        "b": coins.integers(3, size=worlds),
        "c": coins.dirichlet([1, 1], worlds),
    }
    accept = coins.random((worlds, 3)) < 0.4 if seed % 2 else None
    rates = [(0.1, 0.2), (0, 0.3), (0.25, 0), (0.9, 0.8)][seed % 4]
    return cf.Task(coins.random(worlds), accept, None, sources, *rates, repeat=seed % 3 > 0)


def best_value(task, interleaved, calls, verifications, total, fee=0.0):
    """The most success − `fee` · calls."""
    accept = np.array([task.covered_by([response]) for response in range(len(task.responses))])
    kernels = [s.probabilities.T if s.kind == "noisy" else s.codes == np.arange(3)[:, None] for s in task.sources]

    def value(belief, calls, left, total, used):
        options = [(accept @ belief).max()]
        for passes in np.where(accept, 1 - task.false_reject, task.false_accept) if left and total else ():
            after = calls * interleaved, left - 1, total - 1, used
            options.append(value(belief * passes, *after) + value(belief * (1 - passes), *after))
        for place, kernel in enumerate(kernels if calls and total else ()):
            if task.repeat or place not in used:
                following = sum(value(belief * row, calls - 1, left, total - 1, {*used, place}) for row in kernel)
                options.append(following - fee * belief.sum())
        return max(options)

    return value(task.prior, calls, verifications, total, set())


@pytest.mark.parametrize("seed", range(36))
def test_plans_equal_the_recursion_over_histories(seed):
    task = random_task(seed)
    calls, count, total = [(2, 1, 3), (1, 2, 3), (2, 2, 3), (0, 3, 3), (3, 3, 2)][seed % 5]
    for order in ORDERS:
        result = cf.plan(task, calls=calls, verifications=count, total=total, order=order, certificate=True)
        assert result.status == "optimal" and cf.check(result, task).valid
        assert result.success == pytest.approx(best_value(task, order == "interleaved", calls, count, total), abs=1e-12)
        assert result.source_first == pytest.approx(best_value(task, False, calls, count, total), abs=1e-12)
        assert result.unaided == pytest.approx(best_value(task, False, 0, count, total), abs=1e-12)
        report = cf.audit(task, result, verifications=min(count, total))
        bounds = cf.converse(task, verifications=min(count, total), success=result.success)
        assert report.information >= bounds.bits - 1e-9 and bounds.unaided == pytest.approx(result.unaided)


@pytest.mark.parametrize("seed", range(12))
def test_prices_under_noise_lie_on_the_hull(seed):
    task, order = random_task(seed), ORDERS[seed // 6]
    curve = cf.price(task, calls=2, verifications=1, order=order, certificate=True)
    assert curve.status == "optimal" and cf.check(curve, task).valid
    for fee in (0, 0.003, 0.02, 0.1, 1):
        ours = max(point.success - fee * point.expected_calls for point in curve.curve)
        assert ours == pytest.approx(best_value(task, order == "interleaved", 2, 1, 3, fee), abs=1e-10)


def two_sources(flip, miss, repeat=True):
    sources = {"c0": [[1, 0], [miss, 1 - miss]], "c1": [[miss, 1 - miss], [1, 0]]}
    return cf.Task(sources=sources, false_accept=flip, false_reject=flip, repeat=repeat)


@pytest.mark.parametrize(("flip", "miss"), [(0.1, 0.1), (0.01, 0.2), (0.3, 0.05)])
def test_proposition_8(flip, miss):
    errors = [1 - cf.plan(two_sources(flip, miss), calls=1, verifications=1, order=order).success for order in ORDERS]
    assert errors == pytest.approx([flip * miss, min(miss / 2, flip * (1 + miss) / 2)], abs=1e-12)


def test_a_second_call_closes_the_gap_only_without_repeats():
    once, again = (
        cf.plan(two_sources(0.1, 0.1, repeat), calls=2, verifications=1, order="source-first")
        for repeat in (False, True)
    )
    assert 1 - once.success == pytest.approx(0.1 * 0.1) and 1 - again.success < 0.006


def test_a_run_goes_on_after_an_accept():
    plan, coins = cf.plan(two_sources(0.2, 0.3), calls=1, verifications=1), np.random.default_rng(0)
    wrong = 0
    for answer in [0, 1] * 2000:
        run = plan.run(
            lambda name, answer=answer: int(name != f"c{answer}" and coins.random() > 0.3),
            lambda response, answer=answer: (response == answer) != (coins.random() < 0.2),
        )
        assert [event.action for event in run.trace] == ["verify", "call"]
        wrong += run.answer != answer
    assert wrong / 4000 == pytest.approx(0.06, abs=0.012)


def test_the_least_count_a_grid_and_folds():
    task = two_sources(0.1, 0.1)
    least = cf.plan(task, calls=0, success=0.97, certificate=True)
    assert (least.lower, least.upper, least.success) == (3, 3, pytest.approx(0.972)) and cf.check(least).valid
    assert cf.plan(cf.Task(sources={"a": [0, 1]}, false_accept=0.1), verifications=1, success=0.99).calls == 1
    assert np.allclose(cf.plan(task, calls=1, verifications=1, grid=True).grid, [[0.5, 0.9], [0.95, 0.99]])
    table = cf.Task(answers=[0, 1] * 10, sources={"same": [0, 1] * 10}, false_accept=0.1)
    assert cf.plan(table, calls=1, folds=4).held_out[0].held_out == 1
    for budget in ({"success": 0.9}, {"verifications": 1}, {"calls": 1, "success": "max"}):
        with pytest.raises(cf.InputError, match="needs (a cap|caps)"):
            cf.plan(task, **budget)
    with pytest.raises(cf.InputError, match="at most"):
        cf.plan(cf.Task([1, 1], false_accept=0.5, false_reject=0.5), calls=0, success=0.9)


def test_size_and_time_limits():
    coins = np.random.default_rng(0)
    task = cf.Task(sources={place: coins.dirichlet([1, 1], 32) for place in range(8)}, false_accept=0.1)
    for caps in ({"calls": 1, "verifications": 9}, {"calls": 30, "verifications": 2}, {"total": 10**9}):
        with pytest.raises(cf.InputError, match="past the limit"):
            cf.plan(task, **caps)
    hurried = cf.plan(task, calls=5, verifications=2, time_limit=0.1)
    assert (hurried.status, hurried.stopped, hurried.upper) == ("bounded", "time limit", 1)
    assert cf.audit(task, hurried, slack=False).success == hurried.lower


def test_theorem_13_by_formula_and_by_audit():
    both = cf.separation(0.01, error=0.01**2)
    assert (both.source_first, both.interleaved) == pytest.approx((0.9900, 0.0793), abs=5e-5)
    assert both.tangent == pytest.approx(8e-31, rel=0.02, abs=0)
    for flip, error in [(0.01, 1e-4), (0.01, 0), (0.3, 0.01), (0.3, 0.2), (0.3, 0.3), (1e-4, 1e-8), (0.45, 0.4)]:
        both = cf.separation(flip, error=error)
        assert both.interleaved == pytest.approx(entropy(flip) - entropy(error))
        for policy, bits in [
            (both.interleaved_policy, both.interleaved),
            (both.source_first_policy, both.source_first),
        ]:
            report = cf.audit(both.task, policy)
            assert (report.success, report.information) == pytest.approx((1 - error, bits), abs=1e-12)
        bounds = cf.converse(both.task, verifications=1, success=1 - error)
        assert bounds.reference_bound <= bounds.capacity_bound + 1e-9
        assert (bounds.capacity_bound, bounds.unaided) == pytest.approx((both.interleaved, 1 - flip), abs=1e-8)


def test_the_source_first_curve_is_the_concave_envelope():
    errors = np.linspace(1e-6, 0.299, 3000)
    for point in cf.separation(0.3, points=7).curve[1:]:
        mixes = [
            (0.3 - point.error) / (0.3 - v) * (1 - entropy(v)) for v in (*errors, point.error) if v <= point.error < 0.3
        ]
        assert point.source_first == pytest.approx(min(mixes, default=0), abs=1e-6)


def test_capacity_is_the_best_mutual_information():
    capacity = cf.converse(cf.Task([1, 1], false_accept=0.05, false_reject=0.4)).capacity
    tried = [entropy(0.05 + 0.55 * p) - p * entropy(0.4) - (1 - p) * entropy(0.05) for p in np.linspace(0, 1, 2001)]
    assert capacity == pytest.approx(max(tried), abs=1e-6)


def test_a_converse_that_is_cut_short_is_weaker_and_sound():
    task = cf.generate("portfolio", worlds=300, responses=20)
    early, whole = (cf.converse(task, verifications=2, success=0.95, time_limit=limit) for limit in (0, None))
    assert (early.stopped, whole.stopped) == ("time limit", None)
    assert early.bits < whole.bits
    assert early.unaided >= whole.unaided
