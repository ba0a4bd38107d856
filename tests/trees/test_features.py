"""The paper's figures, real tables, and what comes beside a plan."""

import json

import numpy as np
import pytest

import callfront as cf
from callfront.tables.evaluation.flow import flow_of


def bits_task(rows=400, width=24, answers=2, seed=0, **options):
    rng = np.random.default_rng([seed, rows])
    sources = {f"s{index}": rng.random(rows) < 0.4 for index in range(width)}
    return cf.Task(answers=rng.integers(0, answers, rows), sources=sources, **options)


def test_adaptivity_beats_every_fixed_subset():
    """Appendix G."""
    result = cf.plan(cf.Task(sources={"a": [0, 0, 1, 1], "b": [0, 1, 0, 0], "c": [0, 0, 0, 1]}), calls=2)
    assert (result.success, result.fixed.success, result.no_sources.success) == (1, 0.75, 0.25)
    assert result.fixed.status == "optimal" and result.greedy.success == 1


def test_information_is_not_value():
    """Table 1."""
    sources = {"partition": np.arange(256) // 16, "constant": np.zeros(256)}
    for chance in (0.5, 0.55):
        sources[f"reveal {chance}"] = np.column_stack([chance * np.eye(256), np.full(256, 1 - chance)])
    values = cf.plan(cf.Task(sources=sources), calls=1, verifications=15).source_values
    assert [(item.information, item.value) for item in values] == [(4, 1), (0, 0.0625), (4, 0.53125), (4.4, 0.578125)]


def test_greedy_misses_a_parity():
    a, b, c = np.indices((2, 2, 8)).reshape(3, -1)
    task = cf.Task(answers=a ^ b, sources={"hint": (a ^ b) ^ (c < 2), "a": a, "b": b})
    result = cf.plan(task, calls=2)
    assert (result.success, result.greedy.success) == (1, 0.75)


def test_a_repeated_noisy_source_is_a_majority_vote():
    from scipy.stats import binom

    coin = {"coin": [[0.9, 0.1], [0.1, 0.9]]}
    result = cf.plan(cf.Task(sources=coin), calls=15)
    assert result.success == pytest.approx(binom.sf(7, 15, 0.9), abs=1e-12)
    assert len(result.policy.nodes) < 100  # Orders of the same replies share a node.
    assert cf.plan(cf.Task(sources=coin, repeat=False), calls=15).success == 0.9


def test_each_branch_splits_its_own_total():
    sources = {"half": [0] * 4 + [1] * 3, "a": [0, 0, 1, 1, 0, 0, 0], "b": [0, 1, 0, 1, 0, 0, 0]}
    result = cf.plan(cf.Task(sources=sources), total=3)
    assert (result.success, result.total) == (1, 3)
    assert result.calls + result.verifications > 3


def test_a_plan_is_small_and_its_lists_are_ordered():
    task = cf.Task([1, 5, 2, 2], sources={"junk": [0, 1, 0, 1], "last": [0, 0, 0, 1]})
    assert cf.plan(task, calls=5, verifications=3).calls == 0
    assert cf.plan(task, calls=5, verifications=2).calls == 1
    trace = cf.plan(task, calls=0, verifications=3).run(None, lambda _: False).trace
    assert [event.subject for event in trace] == [1, 2, 3]


def test_the_best_list_beside_the_greedy_one():
    accept = {"wide": [1, 1, 0, 1, 1, 0], "left": [1, 1, 1, 0, 0, 0], "right": [0, 0, 0, 1, 1, 1]}
    result = cf.plan(cf.Task(accept=accept), calls=0, verifications=1)
    assert (result.success, set(result.no_sources.responses)) == (1, {"left", "right"})
    assert (result.greedy_list.success, result.greedy_list.responses) == (5 / 6, ("wide", "left"))


def test_measurements_are_tested_against_thresholds():
    x = np.random.default_rng(0).random(500)
    task = cf.Task(answers=(x > 0.2) & (x < 0.637), sources={"x": x})
    assert cf.plan(task, calls=1).success < 0.9
    for options in ({"calls": 2}, {"calls": 6}, {"verifications": 0}, {"calls": 2, "thresholds": 8}):
        result = cf.plan(task, **options)
        assert (result.success, result.calls, result.thresholds[0].possible) == (1, 2, 499)
    assert len(result.thresholds[0].candidates) <= 8 and not result.notes


def test_held_out_success_exposes_an_id():
    rng = np.random.default_rng(0)
    answers = rng.integers(0, 2, 200)
    hint = answers ^ (rng.random(200) < 0.1)
    result = cf.plan(cf.Task(answers=answers, sources={"id": [f"r{i}" for i in range(200)]}), calls=1, folds=5)
    assert result.success == 1 and "'id'" in result.notes[0]
    assert result.held_out[1].held_out == result.held_out[0].held_out < 0.6
    sound = cf.plan(cf.Task(answers=answers, sources={"hint": hint}), calls=1, folds=5).held_out[1]
    assert sound.held_out == sound.success == np.mean(hint == answers)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_plan_depends_on_neither_threads_nor_memory(weighted):
    task = bits_task(prior=np.random.default_rng(1).choice([0.1, 0.2, 0.3], 400) if weighted else None)
    results = [
        cf.plan(task, calls=5, threads=threads, memory=memory) for threads, memory in ((1, 2), (3, 2), (2, 1e-5))
    ]
    assert results[0].to_json() == results[1].to_json() == results[2].to_json()


def test_thorough_proves_the_fixed_subset():
    task = bits_task()
    quick, thorough = (cf.plan(task, calls=4, thorough=flag).fixed for flag in (False, True))
    assert (quick.status, thorough.status) == ("bounded", "optimal")
    cells = sum(source.codes << place for place, source in enumerate(task.sources) if source.name in thorough.sources)
    right = sum(np.bincount(task.answers[cells == cell]).max() for cell in np.unique(cells))
    assert quick.success <= thorough.success == right / len(task)


@pytest.mark.parametrize("budget", [{"calls": 5}, {"total": 5}, {"success": 0.7, "verifications": 0}, {"success": 0.7}])
def test_a_time_limit_leaves_a_plan_and_sound_bounds(budget):
    task = bits_task(answers=12 if "verifications" not in budget and "calls" not in budget else 2)
    stopped, best = (cf.plan(task, time_limit=limit, certificate=True, **budget) for limit in (0, None))
    assert (stopped.status, stopped.stopped) == ("bounded", "time limit")
    assert stopped.lower <= best.lower == best.upper <= stopped.upper
    assert flow_of(task, stopped.policy).success == stopped.success
    assert cf.check(stopped, time_limit=0.2).verdict != "invalid"


def test_slow_lists_are_handed_to_the_full_search():
    rng = np.random.default_rng(0)
    accept, side = rng.random((1600, 32)) < 0.2, np.arange(1600) % 2
    halves = [cf.plan(cf.Task(accept=accept[side == half]), calls=0, verifications=4).success for half in (0, 1)]
    result = cf.plan(cf.Task(accept=accept, sources={"side": side}), calls=1, verifications=4)
    assert result.success == result.source_values[0].value == pytest.approx(np.mean(halves))


@pytest.mark.parametrize("name", ["swebench_pro", "sat11_hand", "sat20_main", "soybean", "audiology", "primary_tumor"])
def test_real_tables(shared, name):
    reference = json.loads((shared / "data/reference.json").read_text())[name]
    task = cf.load(shared / f"data/{name}.csv")
    result = cf.plan(task, calls=3, verifications=1, grid=True)
    covered = np.rint(np.array(result.grid) * len(task)).T.tolist()
    assert covered == [[reference["coverage"][n], *reference["covered"][f"n={n}"]] for n in (0, 1)]
    assert (result.unsolved, result.fixed.status) == (reference["unsolved"], "optimal")
    assert flow_of(task, result.policy).success == result.success


@pytest.mark.parametrize("name", ["vote", "tic-tac-toe", "anneal", "kr-vs-kp", "german-credit"])
def test_published_trees(shared, name):
    errors = json.loads((shared / "data/trees/reference.json").read_text())[name]["misclassified"]
    task = cf.load(shared / f"data/trees/{name}.csv")
    for calls in range(2, 6):
        if errors[f"b={calls}"] is not None:
            result = cf.plan(task, calls=calls)
            assert round(len(task) * (1 - flow_of(task, result.policy).success)) == errors[f"b={calls}"]


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        ({}, {}, "needs a budget"),
        ({"false_accept": 0.1}, {"success": 0.5}, "verifier is noisy"),
        ({"sources": {"n": [[0.5, 0.5], [1, 0]]}}, {"verifications": 0}, "needs a cap"),
        ({"sources": {"n": [[0.5, 0.5], [1, 0]]}}, {"calls": 10**6}, "limit of 100"),
        ({"sources": {"s": [0, 0]}}, {"success": 0.9, "verifications": 0}, "at most 0.5 is reachable"),
        ({"accept": [[1], [0]]}, {"success": 0.6}, "at most 0.5 is reachable"),
        ({}, {"calls": 1, "folds": 3}, "only 2 rows"),
        ({}, {"calls": 1, "folds": 1}, "folds is 1"),
        ({}, {"calls": 1, "memory": 0}, "memory is 0"),
        ({}, {"calls": 1, "method": "greedy"}, "only exact"),
    ],
)
def test_bad_input(task, options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.plan(cf.Task([1, 1], **task), **options)


@pytest.mark.parametrize(
    ("task", "success"),
    [
        ({"accept": [[0, 0], [0, 0]], "sources": {"s": [0, 1]}}, 0),
        ({"prior": [1], "sources": {"s": ["a"]}}, 1),
        ({"prior": [1, 1e-300, 0], "sources": {"s": [0, 1, 2]}}, 1),
        ({"prior": [1, 1], "sources": {"s": [0.5, None]}}, 1),
        ({"prior": [1, 1], "sources": {"s": [None, None]}, "kinds": {"s": "numeric"}}, 0.5),
        ({"prior": [1, 1], "sources": {"s": [-1e308, 1e308]}, "kinds": {"s": "numeric"}}, 1),
    ],
)
def test_odd_tables(task, success):
    for budget in ({"calls": 10**30}, {"verifications": 0}, {"total": 10**30, "verifications": 0, "grid": True}):
        result = cf.plan(cf.Task(**task), certificate=True, **budget)
        assert result.success == success and cf.check(result).valid
