import copy
import json
from fractions import Fraction

import numpy as np
import pytest

import callfront as cf
from callfront.selection.portfolio import solving
from tests.portfolio.runs import least_par10, par10, task_of


def random_times(seed, rows=6, solvers=3):
    random = np.random.default_rng(seed)
    times = random.integers(1, 26, (rows, solvers)).astype(float)
    return np.where(random.random(times.shape) < 0.3, np.inf, times).tolist(), random.integers(1, 4, rows).tolist()


def certified(task):
    return cf.portfolio(task, features=False, folds=0, certificate=True)


@pytest.mark.parametrize("seed", range(30))
def test_the_fixed_schedule_is_the_best_of_all_and_its_proof_holds(seed):
    times, weights = random_times(seed, solvers=1 + seed % 3 + (seed % 10 == 9))
    task = task_of(times, 20, prior=weights)
    result = certified(task)
    schedule = [(int(name[1:]), seconds) for name, seconds in result.policy.schedule()]
    own = np.average([par10(row, schedule, 20) for row in times], weights=weights)
    assert result.status == "optimal" and result.par10 is None and sum(s for _, s in schedule) == 20
    assert result.lower == result.upper == pytest.approx(own) == pytest.approx(least_par10(times, weights, 20))
    assert cf.check(json.loads(json.dumps(result.certificate)), task).valid


def test_slices_that_fill_the_cutoff_exactly_are_not_lost_to_rounding():
    result = certified(task_of([[0.1, np.inf], [np.inf, 0.2]], 0.3))
    assert result.policy.schedule() == (("s0", 0.1), ("s1", 0.2)) and result.upper == pytest.approx(0.2)


def test_a_search_that_ends_early_gives_proved_bounds(monkeypatch):
    task = task_of(random_times(1, 60, 4)[0], 20)
    best = certified(task).upper
    monkeypatch.setattr(solving, "USUAL_WORK", 2e5)
    result = certified(task)
    assert result.status == "bounded" and result.virtual_best <= result.lower < best <= result.upper
    assert cf.check(result, task).valid
    assert cf.portfolio(task, features=False, folds=0, thorough=True).upper == best


def test_a_certificate_is_about_its_own_table_and_cutoff():
    times = random_times(2)[0]
    proof = certified(task_of(times, 20))
    assert not cf.check(proof, task_of(times[1:], 20)).valid and not cf.check(proof, task_of(times, 19)).valid


def _worse_schedule(data):
    """A true PAR10 of another schedule, passed off as the optimum."""
    problem = data["problem"]
    total = sum(time or 10 * problem["cutoff"] for time in problem["times"][0])
    mean = Fraction(total, len(problem["weights"])) / Fraction(problem["ticks_a_second"])
    text = f"{mean.numerator}/{mean.denominator}"
    data["claim"] |= {"schedule": [[0, problem["cutoff"]]], "lower": text, "upper": text}


def _divisions(data):
    return data["proof"]["divisions"]


def _a_cut(data):
    return next(entry for entry in _divisions(data) if entry[1] >= 0)


FORGERIES = [
    (_worse_schedule, "below lower"),
    (lambda data: _divisions(data).clear(), "below lower"),
    (lambda data: _divisions(data).append(_divisions(data)[0]), "divided twice"),
    (lambda data: _a_cut(data).__setitem__(2, 0), "a division's cut"),
    (lambda data: _a_cut(data).__setitem__(1, 3), "a division's solver"),
    (lambda data: _divisions(data).insert(0, [0, -1, 5]), "by the next solver"),
    (lambda data: data["claim"].update(lower="1/1"), "the bounds differ"),
    (lambda data: data["claim"].update(status="best"), "neither optimal nor bounded"),
    (lambda data: data["claim"].update(lower="1/1", upper="1/1"), "is not upper"),
    (lambda data: data["claim"]["schedule"][0].__setitem__(1, data["problem"]["cutoff"]), "outlasts the cutoff"),
    (lambda data: data["claim"]["schedule"].insert(0, [data["claim"]["schedule"][0][0], 1]), "a solver twice"),
    (lambda data: data["claim"].update(solved=1), "unknown key"),
    (lambda data: data["problem"]["times"][0].__setitem__(0, data["problem"]["cutoff"] + 1), "a time"),
    (lambda data: data["problem"]["weights"].__setitem__(0, 2**50), "2^62"),
    (lambda data: data["problem"].update(ticks_a_second="-1/1"), "not positive"),
    (lambda data: data["problem"].update(solvers=[], times=[]), "no solvers"),
]


@pytest.fixture(scope="module")
def honest():
    return json.loads(json.dumps(certified(task_of(random_times(3, 12)[0], 20)).certificate))


@pytest.mark.parametrize(("forge", "words"), FORGERIES)
def test_a_forged_certificate_is_invalid(honest, forge, words):
    forged = copy.deepcopy(honest)
    forge(forged)
    verdict = cf.check(forged)
    assert verdict.verdict == "invalid" and words in verdict.reason


def test_no_random_divisions_prove_a_bound_above_the_optimum(honest):
    random, optimum = np.random.default_rng(0), Fraction(honest["claim"]["upper"]) + Fraction(1, 10**15)
    for _ in range(30):
        forged = copy.deepcopy(honest)
        forged["claim"] |= {"status": "bounded", "lower": f"{optimum.numerator}/{optimum.denominator}"}
        _divisions(forged).extend([int(box), -1, 0] for box in random.choice(2 * len(_divisions(forged)), 1))
        assert cf.check(forged).verdict == "invalid"
