import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import callfront as cf
from tests.portfolio.runs import par10, task_of, two_kinds


@pytest.fixture(scope="module")
def fitted():
    return cf.portfolio(two_kinds(), folds=3)


def test_features_close_a_gap_that_no_fixed_schedule_can(fitted):
    assert fitted.gap_closed > 0.9 and "kind" in fitted.policy.sources
    assert cf.portfolio(two_kinds(), features=False, folds=3).gap_closed < 0.1
    schedule = fitted.policy.schedule({"kind": "1.2", "noise": None}, spent=10)
    assert max(schedule, key=lambda pair: pair[1])[0] == "s1" and sum(s for _, s in schedule) == pytest.approx(90)
    assert fitted.policy.schedule({"kind": 1, "noise": 0}, spent=100) == ()


def test_features_of_pure_noise_are_left_unread():
    task = two_kinds()
    noise = cf.Task(accept=task.accept, cost=dict(enumerate(task.cost.T)), sources={"noise": task.sources[1].values})
    assert cf.portfolio(noise, cutoff=100, folds=0).policy.sources == ()


def test_only_the_steps_that_repay_their_time_are_paid_for():
    steps = {
        "parse": {"sources": [], "seconds": 1},
        "kind": {"sources": ["kind"], "seconds": 2, "requires": ["parse"]},
        "probe": {"sources": ["noise"], "seconds": 40},
    }
    assert cf.portfolio(two_kinds(feature_steps=steps), folds=0).feature_steps == ("parse", "kind")
    assert cf.portfolio(two_kinds(), feature_time=50, folds=0).policy.sources == ()


def test_an_audit_charges_the_cutoff_and_feature_time_of_the_fit(tmp_path, command):
    rows = (f"p{at},{60 if at % 2 else 100},{100 if at % 2 else 60},{at % 2},{{paid}}\n" for at in range(40))
    table = "instance,a,b,source:kind,source:paid\n" + "".join(rows)
    runs, policy = tmp_path / "runs.csv", tmp_path / "policy.json"
    runs.write_text(table.format(paid=5))
    assert command("portfolio", runs, "--cutoff", 100, "--feature-time", "paid", "--folds", 0, "--out", policy).out
    assert 65 <= command("audit", runs, policy, "--json").json["par10"] < 70
    runs.write_text(table.format(paid=45))
    assert command("audit", runs, policy, "--json").json["solved"] == 0


def test_the_held_out_score_is_that_of_each_folds_own_policy():
    random = np.random.default_rng(1)
    size, paid, folds = random.random(90), random.uniform(0, 1, 90), np.arange(90) % 3
    times = np.exp(random.normal(2.5, 1.5, (90, 3)) + np.outer(size - 0.5, [12, -12, 0]))
    timing = {"feature_steps": {"all": {"sources": ["size"], "seconds": paid}}, "folds": folds}
    task = task_of(times, 100, sources={"size": np.where(size < 0.05, np.nan, size)}, timing=timing)
    policies, scores = [cf.portfolio(task.subset(folds != fold), folds=0).policy for fold in range(3)], []
    for row, fold in enumerate(folds):
        policy = policies[fold]
        spent = sum(seconds for _, seconds in policy.presolve) + paid[row]
        schedule = [*policy.presolve, (None, paid[row]), *policy.schedule({"size": task.sources[0].values[row]}, spent)]
        scores.append(par10(dict(zip(task.responses, times[row], strict=True)), schedule, 100))
    result = cf.portfolio(task)
    assert all(policy.presolve and policy.sources for policy in policies) and result.folds == 3
    assert (result.par10, result.solved) == pytest.approx((np.mean(scores), np.mean(np.less(scores, 1000))))
    assert cf.audit(task.subset(folds == 0), policies[0]).par10 == pytest.approx(np.mean(scores[::3]))


def test_a_saved_policy_gives_the_same_schedules_without_numba(fitted, tmp_path):
    fitted.save(path := tmp_path / "policy.json")
    features = {"kind": 0.3, "noise": 0.5}
    script = f"import sys, callfront; print(callfront.load({str(path)!r}).schedule({features}), 'numba' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed == f"{fitted.policy.schedule(features)} False\n"
    assert pickle.loads(pickle.dumps(fitted)).policy.schedule(features) == fitted.policy.schedule(features)


@pytest.mark.parametrize(
    "change",
    [{"cutoff": -1}, {"solvers": ["s0"]}, {"presolve": [["s0", 200]]}, {"presolve": [["x", 1]]}, {"weights": [1]}],
)
def test_a_damaged_policy_is_refused(fitted, tmp_path, change):
    (path := tmp_path / "policy.json").write_text(json.dumps(fitted.policy.to_json() | change))
    with pytest.raises(cf.InputError, match="damaged"):
        cf.load(path)


@pytest.mark.parametrize("times", [[[np.inf, np.inf]] * 4, [[1.0]] * 4, [[0.0, 5.0]], [[10.0, 10.0]] * 4])
def test_a_table_with_no_gap_has_a_policy_and_a_page(times):
    result = cf.portfolio(task_of(times, 10, sources={"x": np.arange(len(times)) + 0.5}))
    assert result.gap_closed is None and result.upper == pytest.approx(result.virtual_best, abs=1e-6)
    assert "cactus" in result.to_html()


def test_a_stopped_fit_has_a_policy_but_no_figures():
    result = cf.portfolio(two_kinds(), time_limit=0)
    assert result.stopped == "time limit" and result.par10 is None and result.policy.schedule({"kind": 0, "noise": 0})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cutoff": 200}, "stopped at 100"),
        ({"cutoff": 0}, "positive"),
        ({"folds": 1}, "2 or more"),
        ({"certificate": True}, "--no-features"),
        ({"feature_time": "absent"}, "feature_time"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.portfolio(two_kinds(), **options)


@pytest.mark.parametrize(
    ("name", "single", "virtual"),
    [("SAT11-HAND", 25589.3, 13360.7), ("CPMP-2015", 7002.9, 227.6), ("MIP-2016", 3007.9, 281.5)],
)
def test_the_published_ends_of_the_gap(shared, name, single, virtual):
    result = cf.portfolio(cf.load(shared / "data" / "aslib" / name), folds=0)
    assert (result.single_best, result.virtual_best) == pytest.approx((single, virtual), abs=0.05)
    assert result.policy.sources
