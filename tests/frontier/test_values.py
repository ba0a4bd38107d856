import dataclasses
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import callfront as cf
from benchmarks.frontier_baselines import blahut_arimoto
from callfront.tables.coverage import table as coverage_table
from callfront.tables.frontier import generation

CASES = json.loads((Path(__file__).parent / "cases.json").read_text())


def random_task(seed, worlds, responses, density):
    coins = np.random.default_rng(seed)
    accept = coins.random((worlds, responses)) < density
    accept[np.arange(worlds), coins.integers(responses, size=worlds)] = True
    return cf.Task(coins.dirichlet(np.ones(worlds)), accept)


def proved(task, **options):
    result = cf.frontier(task, certificate=True, **options)
    assert result.status == "optimal"
    for point in result.curve or [result]:
        assert point.lower <= point.bits <= point.upper <= point.lower + result.gap
    verdict = cf.check(json.loads(json.dumps(result.to_json(), allow_nan=False)), task)
    assert verdict.valid, verdict.reason
    return result


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case):
    task = cf.Task(case["prior"], case["accept"])
    for point in case["points"]:
        result = proved(task, verifications=case["verifications"], success=point["success"])
        assert result.bits == pytest.approx(point["bits"], abs=1e-7)


def test_real_tables(shared):
    for name, expected in json.loads((shared / "data/reference.json").read_text()).items():
        point = expected["frontier_bits"]["n=1"]
        result = proved(cf.load(shared / f"data/{name}.csv"), verifications=1, success="max")
        assert (result.success, result.unsolved) == (point["success"], expected["unsolved"])
        assert result.unaided == expected["coverage"][1] / expected["worlds"]
        assert result.bits == pytest.approx(point["bits"], abs=1e-7)


@pytest.mark.parametrize("verifications", [0, 1, 3, 4])
def test_small_tables_agree_with_blahut_arimoto(verifications):
    for seed in range(3):
        task = random_task(seed, 40, 9, 0.08)
        for point in proved(task, verifications=verifications, points=3).curve[1:]:
            lower, upper = blahut_arimoto(task.prior, task.accept, verifications, point.success, gap=1e-4)
            assert lower - 1e-9 <= point.bits <= upper + 1e-7


def awkward_task(seed):
    coins = np.random.default_rng(seed)
    worlds, responses = coins.choice([1, 2, 5, 20, 70]), coins.choice([1, 2, 5, 14])
    prior = [
        np.ones(worlds),
        coins.integers(0, 4, worlds) + (np.arange(worlds) == 0),
        10 ** coins.uniform(-30, 0, worlds),
        np.where(coins.random(worlds) < 0.3, 1e-300, 1),
    ][coins.integers(4)]
    return [
        cf.Task(prior),
        cf.Task(prior, answers=coins.integers(responses, size=worlds)),
        cf.Task(prior, coins.integers(responses + 1, size=worlds)[:, None] == np.arange(responses)),
        cf.Task(prior, (np.arange(worlds)[:, None] - np.arange(responses)) % responses < 2),
        cf.Task(prior, coins.random((worlds, responses)) < 0.2),
    ][coins.integers(5)]


@pytest.mark.parametrize("seed", range(80))
def test_awkward_tasks_are_solved_and_proved(seed):
    task, verifications = awkward_task(seed), [0, 1, 2, 5][seed % 4]
    curve = proved(task, verifications=verifications, points=4).curve
    start, end = curve[0].success, curve[-1].success
    assert curve[0].upper == 0 and end == task.reachable
    for share in (1e-11, 1e-6, 1 - 1e-9):
        proved(task, verifications=verifications, success=start + share * (end - start), gap=1e-9)
    for bits in (0, 1e-8, 0.3):
        proved(task, verifications=verifications, bits=bits)
        proved(task, bits=bits)


@pytest.mark.parametrize(("verifications", "density"), [(0, 0.1), (2, 0.1), (4, 0.05)])
def test_a_curve_is_convex_and_equals_its_points(verifications, density):
    task = random_task(1, 150, 24, density)
    curve = proved(task, verifications=verifications).curve
    assert len(curve) == 50 and np.diff([point.bits for point in curve], 2).min() > -1e-7
    for point in curve[::7]:
        alone = cf.frontier(task, verifications=verifications, success=point.success)
        assert alone.bits == pytest.approx(point.bits, abs=1e-7)


@pytest.mark.parametrize("task", [random_task(2, 60, 12, 0.1), cf.Task(np.arange(1, 13) ** -1.2)])
def test_the_inverses_undo_a_point(task):
    bits = cf.frontier(task, verifications=2, success=0.9).bits
    best = proved(task, verifications=2, bits=bits)
    assert best.bits <= bits and 0.9 - 1e-7 < best.success <= 0.9 <= best.success_upper < 0.9 + 1e-6
    assert proved(task, success=0.9, bits=bits).verifications == 2
    assert proved(task, success=0.9, bits=bits - 1e-6).verifications == 3
    assert proved(task, verifications=2, bits=0).success == best.unaided
    assert proved(task, verifications=2, bits=50).success == 1


def test_each_bit_halves_the_list_of_a_uniform_prior():
    task = cf.Task(np.ones(64))
    assert [proved(task, bits=bits).verifications + 1 for bits in range(8)] == [64, 32, 16, 8, 4, 2, 1, 1]


def test_a_million_answers():
    size, success = 1000, 0.9
    result = cf.frontier(cf.Task(np.ones(10**6)), verifications=size - 1, success=success)
    fano = success * math.log2(success * 1e3) + (1 - success) * math.log2((1 - success) / (1 - 1e-3))
    assert result.lower <= fano <= result.upper <= result.lower + 1e-9
    assert len(result.channel.sample(5)) == size and len(repr(result)) < 1000


def test_the_channel_has_the_stated_success_and_information():
    task = cf.Task([3, 1, 2, 2, 1, 4], ["1000", "0110", "0100", "0011", "0001", "0000"])
    result = cf.frontier(task, verifications=1, success=0.65)
    joint = task.prior[:, None] * np.array([result.channel.given(world) for world in range(6)])
    covers = np.array([task.covered_by(members) for members in result.channel.lists]).T
    information = (joint * np.log2(joint / task.prior[:, None] / joint.sum(axis=0))).sum()
    assert joint[covers].sum() == pytest.approx(0.65) and information == pytest.approx(result.bits, abs=1e-7)
    assert result.reference.sum() == pytest.approx(1) and result.reference[5] == 0


@pytest.mark.parametrize(
    "task",
    [cf.Task([5, 2, 1, 1]), cf.Task([5, 2, 1, 1], np.eye(4)), cf.Task([3, 2, 2, 2], ["1000", "0110", "0011", "0101"])],
)
def test_samples_follow_the_channel(task):
    verifications, draws = int(task.accept is None or task.accept.sum() == 4), 1500
    result, coins = cf.frontier(task, verifications=verifications, success=0.9), np.random.default_rng(0)
    counts = [Counter(result.channel.sample(world, coins) for _ in range(draws)) for world in range(4)]
    lists = sorted(set().union(*counts))
    joint = task.prior[:, None] * np.array([[count[one] for one in lists] for count in counts]) / draws
    covers = np.array([task.covered_by(members) for members in lists]).T
    information = (joint * np.log2(np.maximum(joint, 1e-99) / task.prior[:, None] / joint.sum(axis=0))).sum()
    assert {len(members) for members in lists} == {verifications + 1}
    assert joint[covers].sum() == pytest.approx(0.9, abs=0.015)
    assert information == pytest.approx(result.bits, abs=0.04)


def test_the_reference_prior_of_the_papers_example():
    result = cf.frontier(cf.Task([0.8, 0.1, 0.1]), verifications=1, success=1)
    assert result.reference == pytest.approx([2 / 3, 1 / 6, 1 / 6])
    assert result.channel.inclusion == pytest.approx([1, 0.5, 0.5])
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.bits = 0


def test_a_success_that_misses_the_highest_by_rounding_is_the_highest():
    task = cf.Task(accept=["10", "01", "00"])
    for success in ("max", "2/3", 2 / 3 + 1e-15, 0.6667, "0.666667"):
        assert cf.frontier(task, success=success).success == 2 / 3
    for success in (0.67, 0.6668, 2 / 3 + 1e-9, 1):
        with pytest.raises(cf.InputError, match=r"highest reachable is 0\.6666.*1 of 3 rows"):
            cf.frontier(task, success=success)


@pytest.mark.parametrize("question", [{"success": 1}, {}, {"bits": 0.2}, {"bits": 0.2, "verifications": None}])
def test_a_stopped_search_is_bounded_and_sound(question):
    task, question = random_task(3, 150, 24, 0.05), {"verifications": 4} | question
    whole, cut = cf.frontier(task, **question), cf.frontier(task, time_limit=0, certificate=True, **question)
    assert (cut.status, cut.stopped) == ("bounded", "time limit") and cf.check(cut, task).valid
    if cut.success_upper is not None:
        assert cut.success <= whole.success <= cut.success_upper
    elif cut.verifications_lower is not None:
        assert cut.verifications_lower <= whole.verifications <= cut.verifications
    else:
        assert cut.lower <= whole.bits <= cut.upper


def test_the_limit_on_lists_leaves_bounds(monkeypatch):
    task = random_task(3, 150, 24, 0.05)
    bits = cf.frontier(task, verifications=2, success=1).bits
    monkeypatch.setattr(generation, "MOST_LISTS", 12)
    cut = cf.frontier(task, verifications=2, success=1, certificate=True)
    assert cut.status == "bounded" and cut.lower < bits < cut.upper and cf.check(cut).valid


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(coverage_table, "_SLICE", 3000)
    task = random_task(4, 150, 24, 0.05)
    one, two = (proved(task, verifications=4, success=0.95, threads=threads).to_json() for threads in (1, 2))
    assert one == two


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"verifications": -1}, "verifications is -1"),
        ({"success": 1.5}, "success is 1.5"),
        ({"bits": -1}, "bits is -1"),
        ({"bits": float("nan")}, "bits is nan"),
        ({"gap": 0}, "gap is 0"),
        ({"points": 1}, "points is 1"),
        ({"points": 10**9}, "limit"),
        ({"points": 5, "success": 1}, "only to a curve"),
        ({"seed": 1}, "only to a sample"),
        ({"sample": "nowhere"}, "no worlds are called 'nowhere'"),
        ({"verifications": 1, "success": 1, "bits": 1}, "leave out"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.frontier(cf.Task([1, 2]), **options)


def test_other_problems_are_refused():
    with pytest.raises(cf.InputError, match="exact verifier"):
        cf.frontier(cf.Task([1, 2], false_reject=0.1))
    with pytest.raises(cf.InputError, match="give a Task"):
        cf.frontier([0.5, 0.5])
