"""Prices against the plain recursion and the paper."""

import math
from functools import partial

import numpy as np
import pytest

import callfront as cf
from benchmarks.price_baseline import best_at, corners
from callfront.tables.price import own

ORDERS = ("interleaved", "source-first")


def zipf(worlds, power=1.2):
    return cf.Task(np.arange(1.0, worlds + 1) ** -power)


def random_task(seed, most=9):
    coins = np.random.default_rng(seed)
    worlds = int(coins.integers(2, most))
    weights = coins.integers(0, 9, worlds) + (np.arange(worlds) == 0) if seed % 2 else coins.random(worlds)
    sources = {f"s{place}": coins.integers(coins.integers(2, 4), size=worlds) for place in range(coins.integers(5))}
    if seed % 3:
        return cf.Task(weights, coins.random((worlds, int(coins.integers(2, 7)))) < 0.3, sources=sources)
    return cf.Task(weights, answers=coins.integers(worlds, size=worlds), sources=sources)


def mask(flags):
    return sum(1 << int(row) for row in np.flatnonzero(flags))


def plain_hull(task, count, order, designed, costs):
    covers = [mask(task.covered_by([response])) for response in range(len(task.responses))]
    sources = [
        (costs.get(source.name, 1), [mask(source.codes == code) for code in range(len(source.replies))])
        for source in task.sources
    ]
    rules = None if designed else sources, count, order == "interleaved"
    return corners(partial(best_at, task.prior.tolist(), covers, *rules, check=costs.get("verification", 0)))


def assert_as_audited(task, result, costs=None):
    report = cf.audit(task, result.policy, costs=costs, slack=False)
    for name in ("success", "expected_calls", "expected_verifications", "expected_cost"):
        assert getattr(report, name) == pytest.approx(getattr(result, name), abs=1e-10)
    return report


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.parametrize("designed", [False, True])
def test_curves_and_points_equal_the_plain_recursion(seed, designed):
    task = random_task(seed, 8 if designed else 16)
    coins = np.random.default_rng(seed)
    count, order, costs = int(coins.integers(3)), ORDERS[coins.integers(2)], {}
    if seed % 5 < 2:
        costs = {} if designed else {source.name: int(coins.integers(4)) for source in task.sources}
        costs["verification"] = float(coins.choice([0, 0.3, 2]))
    prices, successes = zip(*plain_hull(task, count, order, designed, costs), strict=True)
    ask = partial(cf.price, task, verifications=count, order=order, designed=designed, costs=costs, certificate=True)
    curve = ask()
    assert curve.status == "optimal" and curve.success == pytest.approx(successes[-1], abs=1e-12)
    for success in (*successes, *(point.success for point in curve.curve)):
        assert curve.at(success) == pytest.approx(np.interp(success, successes, prices), abs=1e-7)
    wanted = min(1, successes[0] + 0.63 * (successes[-1] - successes[0]))
    point = ask(success=wanted)
    assert point.status == "optimal" and point.expected_cost == pytest.approx(curve.at(wanted), abs=1e-9)
    assert point.expected_calls >= point.information_bound
    for result in (point, *curve.curve):
        assert assert_as_audited(task, result, costs).verifications <= count
    for result in (point, curve):
        assert cf.check(result, task).verdict == "valid"
    if not designed and seed % 4 == 0:
        capped = ask(success=wanted, calls=len(task.sources))
        assert capped.status == "optimal" and capped.expected_cost == pytest.approx(point.expected_cost, abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_deeper_searches_equal_the_plain_recursion(seed):
    coins = np.random.default_rng(seed)
    sources = dict(enumerate(coins.integers(2, size=(5, 48))))
    outcomes = {"accept": coins.random((48, 14)) < 0.1} if seed % 2 else {"answers": coins.integers(16, size=48)}
    task, count, order = cf.Task(coins.integers(1, 4, 48), sources=sources, **outcomes), seed // 4, ORDERS[seed // 6]
    curve = cf.price(task, verifications=count, order=order)
    for price, success in plain_hull(task, count, order, False, {}):
        assert curve.status == "optimal" and curve.at(success) == pytest.approx(price, abs=1e-8)


@pytest.mark.parametrize(
    ("order", "calls", "gap"),
    [("interleaved", (1.081890, 1.489688), 0.2822), ("source-first", (1.164729, 1.573695), 0.3537)],
)
def test_figure_2(order, calls, gap):
    task = zipf(8)
    curve = cf.price(task, verifications=1, designed=True, order=order)
    assert (curve.curve[0].success, curve.curve[0].expected_calls) == pytest.approx((0.615201, 0), abs=1e-6)
    for success, bits, expected in zip((0.9, 1), (0.826650, 1.454142), calls, strict=True):
        point = cf.price(task, verifications=1, success=success, designed=True, order=order)
        assert (point.bits, point.information_bound, point.expected_calls) == pytest.approx(
            (bits, bits, expected), abs=1e-6
        )
    ideal = cf.frontier(task, verifications=1, points=1000).curve
    assert max(curve.at(point.success) - point.bits for point in ideal) == pytest.approx(gap, abs=1e-4)


def both_orders(task, count):
    return [cf.price(task, verifications=count, success=1, order=order).expected_calls for order in ORDERS]


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_proposition_6_against_given_sources(bits):
    size, rare = 2**bits, 0.01
    index = np.array([0, *range(size)])
    task = cf.Task([1 - rare, *[rare / size] * size], sources={f"bit{bit}": index >> bit & 1 for bit in range(bits)})
    interleaved, first = both_orders(task, 1)
    assert interleaved == pytest.approx(rare * bits) and first >= (1 - rare) * bits


@pytest.mark.parametrize("rare", [0.25, 0.1, 1e-6])
def test_proposition_6_divides_the_calls_without_bound(rare):
    task = cf.Task([1 - 2 * rare, rare, rare], sources={"third": [0, 0, 1]})
    assert both_orders(task, 1) == pytest.approx([2 * rare, 1])
    designed = cf.price(task, verifications=1, success=1, designed=True)
    assert (designed.expected_calls, designed.bits) == pytest.approx((2 * rare, 2 * rare))


def test_half_a_call_against_a_cap_of_one():
    bank = cf.Bank(["10", "01"], ["10", "01"])
    assert both_orders(bank, 2) == [0.5, 1] and cf.plan(bank, verifications=2).calls == 1
    result = cf.price(bank, verifications=2, success=1, certificate=True)
    assert result.bits == pytest.approx(2 - math.log2(3)) and cf.check(result, bank).valid
    for target in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        assert result.run(target.__getitem__, target.__eq__).answer == target


@pytest.mark.parametrize("seed", range(24))
def test_prefix_codes_keep_theorem_4(seed):
    coins = np.random.default_rng(seed)
    task = cf.Task(coins.dirichlet(np.full(int(coins.choice([30, 200, 3000])), coins.choice([0.1, 1, 50]))))
    count, success = int(coins.choice([0, 1, 2, 7])), float(coins.choice([1, 0.999, 0.9, 0.5]))
    result = cf.price(task, verifications=count, success=success, designed=True, order=ORDERS[seed % 2])
    bits = cf.frontier(task, verifications=count, success=success).bits
    entropy = -sum(part * math.log2(part) for part in (success, 1 - success) if part)
    assert bits <= result.expected_calls < bits + (2 if success == 1 else 1 + entropy + 2 * success)
    assert result.lower == pytest.approx(bits, abs=1e-8) and result.status == ("bounded" if bits else "optimal")
    assert assert_as_audited(task, result).verifications <= count and result.success >= success


@pytest.mark.parametrize("seed", range(6))
def test_coded_list_maps_keep_proposition_5(seed):
    coins = np.random.default_rng(seed)
    task = cf.Task(coins.random(80), coins.random((80, 25)) < 0.08)
    count, success = seed % 3, task.reachable * (1, 0.8)[seed % 2]
    result = cf.price(task, verifications=count, success=success, designed=True, certificate=True)
    assert result.status == "bounded" and result.lower == pytest.approx(result.bits, abs=1e-6)
    assert result.bits <= result.expected_calls <= result.bits + math.log2(result.bits + 1) + 5
    assert assert_as_audited(task, result).verifications <= count and cf.check(result, task).valid
    costs = {"call": 3, "verification": 0.7}
    for point in cf.price(task, verifications=count, designed=True, costs=costs).curve:
        assert_as_audited(task, point, costs)


def test_a_designed_policy_runs_after_saving(tmp_path):
    task = zipf(7)
    cf.price(task, verifications=1, success=0.9, designed=True).save(tmp_path / "policy.json")
    policy, solved = cf.load(tmp_path / "policy.json"), 0
    for world, weight in enumerate(task.prior):
        for seed in range(300):
            run = policy.run(lambda name, row=world: str(*policy.chances(name, row)), world.__eq__, seed=seed)
            solved += weight * (run.answer == world) / 300
    assert solved == pytest.approx(0.9, abs=0.02)
    with pytest.raises(cf.InputError, match="must give one of"):
        policy.run(lambda _: "perhaps", lambda _: False, seed=0)


def hard_task():
    coins = np.random.default_rng(1)
    return cf.Task(answers=coins.integers(9, size=300), sources=dict(enumerate(coins.integers(2, size=(30, 300)))))


@pytest.mark.parametrize("limit", ["time limit", "work limit", "memory limit"])
def test_a_hard_task_gets_bounds(limit, monkeypatch):
    monkeypatch.setattr(own, "_MOST_WORK", 10**8 if limit == "work limit" else 10**12)
    options = {"time limit": {"time_limit": 0}, "work limit": {}, "memory limit": {"memory": 1e-4}}[limit]
    result = cf.price(hard_task(), verifications=1, success="max", **options)
    assert (result.status, result.stopped, result.success) == ("bounded", limit, 1)
    assert result.information_bound <= result.lower < result.upper == result.expected_calls
    assert_as_audited(hard_task(), result)


def test_soybean_is_solved(shared):
    task = cf.load(shared / "data" / "soybean.csv")
    result = cf.price(task, verifications=1, success="max")
    assert result.status == "optimal" and result.success == 1
    assert_as_audited(task, result)


def test_graph_entropies():
    pentagon = cf.graph_entropy(["01001", "10100", "01010", "00101", "10010"])
    assert pentagon.graph_entropy == pytest.approx(math.log2(5 / 2))
    assert pentagon.chromatic_entropy == pytest.approx(math.log2(5) - 4 / 5)
    for seed in range(10):
        coins = np.random.default_rng(seed)
        upper, prior = np.triu(coins.random((5, 5)) < 0.5, 1), coins.dirichlet(np.ones(5))
        result = cf.graph_entropy((upper | upper.T).astype(int), prior)
        proper = [row for row in np.ndindex(1, 2, 3, 4, 5) if all(row[a] != row[b] for a, b in np.argwhere(upper))]
        entropies = {row: -sum(m * math.log2(m) for m in np.bincount(row, prior) if m) for row in proper}
        assert result.chromatic_entropy == pytest.approx(min(entropies.values()), abs=1e-12)
        assert all(result.colouring[a] != result.colouring[b] for a, b in np.argwhere(upper))
        assert result.graph_entropy - 1e-8 <= result.chromatic_entropy <= result.expected_calls + 1e-12
        assert result.expected_calls <= result.chromatic_entropy + 1 <= result.chromatic_bound
    for matrix, words in [(["01", "00"], "symmetric"), (["1"], "diagonal"), (np.zeros((19, 19), int), "limit of 18")]:
        with pytest.raises(cf.InputError, match=words):
            cf.graph_entropy(matrix)


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        ({}, {"success": 1}, "at most 0.666666666666667 is reachable with these sources and caps"),
        ({}, {"costs": {"b": 1}}, "costs names 'b'"),
        ({}, {"costs": {"a": -1}}, "the cost of 'a'"),
        ({}, {"costs": [1]}, "give a mapping"),
        ({}, {"costs": {"verify": 1, "verification": 2}}, "twice"),
        ({"sources": {"call": [0, 1, 2]}}, {"costs": {"call": 1}}, "also a source"),
        ({}, {"order": "first"}, "order is"),
        ({}, {"designed": True, "calls": 2}, "leave them out"),
        ({"false_accept": 0.1}, {"designed": True}, "exact verifier"),
        ({"sources": {"a": [[0.5, 0.5], [1, 0]]}}, {}, "needs a cap"),
    ],
)
def test_bad_questions_are_refused(task, options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.price(cf.Task(**{"sources": {"a": [0, 0, 1]}} | task), **options)


def test_a_wide_bank_is_refused_only_where_its_table_is_needed():
    bank = cf.Bank(["1" * 40], ["1" * 40])
    assert cf.price(bank).expected_calls == 1
    with pytest.raises(cf.InputError, match="past the limit"):
        cf.price(bank, designed=True)


@pytest.mark.parametrize("calls", [None, 2])
@pytest.mark.parametrize("dear", [1e3, 1e12, 1e30])
def test_a_dear_step_that_goes_unused_does_not_blur_the_optimum(dear, calls):
    bits = {f"b{bit}": [0, *(index >> bit & 1 for index in range(8))] for bit in range(3)}
    task = cf.Task([72, *[1] * 8], sources=bits)
    # One verification leaves a tenth of the mass, in which two calls find four of the eight worlds.
    result = cf.price(task, verifications=1, success=0.95, costs={"b0": dear}, calls=calls)
    assert result.status == "optimal" and result.expected_cost == pytest.approx(0.2, abs=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_costs_of_very_different_sizes_pass_the_rational_checker(seed):
    coins = np.random.default_rng(seed)
    sources = {f"s{place}": coins.integers(2, size=6) for place in range(4)}
    task = cf.Task(coins.random(6), coins.random((6, 4)) < 0.35, sources=sources, false_accept=0.1 * (seed % 4 == 1))
    designed = seed % 4 == 3
    names = ["call", "verification", *(() if designed else ("s0", "s1"))]
    costs = {name: coins.choice([0, 1e-6, 1, 3, 1e6, 1e12, 1e25]) for name in names}
    calls = 2 if seed % 4 in (1, 2) else None
    ask = partial(cf.price, task, verifications=1, calls=calls, designed=designed, costs=costs, certificate=True)
    curve = ask()
    for result in (curve, *(ask(success=point.success) for point in curve.curve)):
        assert result.status == "optimal" and cf.check(result.certificate).valid


def test_a_stop_short_of_the_success_is_bounded_and_no_input_error():
    task = cf.Task(sources={"low": [0, 1, 0, 1], "high": [0, 0, 1, 1]}, false_accept=0.1)
    result = cf.price(task, success=1, calls=2, time_limit=0, certificate=True)
    assert (result.status, result.stopped, result.reachable) == ("bounded", "time limit", None)
    assert assert_as_audited(task, result).success < 1 and cf.check(result.certificate).valid


def test_a_cap_that_cannot_bind_is_not_refused_as_too_large():
    coins = np.random.default_rng(0)
    task = cf.Task([1] * 40, sources={f"s{place}": coins.integers(2, size=40) for place in range(20)})
    ask = partial(cf.price, task, verifications=1, success=0.2)
    assert ask(calls=20).expected_calls == ask().expected_calls
