"""A cap on calls that the user leaves open is chosen on held-out rows."""

import numpy as np
import pytest

import callfront as cf


def routed(signal):
    """The cheap model does better where x is high, by twice `signal`. The feature y is noise."""
    coins = np.random.default_rng(0)
    x, y, cheap, dear = coins.random((4, 200))
    accept = {"cheap": cheap < 0.5 + signal * np.sign(x - 0.5), "dear": dear < 0.75}
    return cf.Task(accept=accept, cost=[1, 10], sources={"x": x, "y": y})


@pytest.mark.parametrize("goal", [{}, {"budget": 5}, {"success": "max"}, {"success": 0.7, "costs": {"call": 0.1}}])
@pytest.mark.parametrize(("signal", "calls"), [(0, 0), (0.45, 1)])
def test_only_a_telling_feature_is_called(goal, signal, calls):
    found = cf.price(routed(signal), **goal)
    assert found.calls == calls and f"the cap is {calls}" in found.notes[-1]
    assert found.expected_cost == cf.price(routed(signal), **goal, calls=calls).expected_cost
    assert "On the table&#39;s own rows" in found.to_html()


def test_features_that_tell_only_together():
    a, b, c = np.random.default_rng(0).integers(2, size=(3, 120))
    task = cf.Task(accept={"same": a == b, "other": a != b}, cost=1, sources={"a": a, "b": b, "c": c})
    assert cf.price(task, success=1).calls == cf.plan(task, verifications=0).calls == 2


def test_a_plan_chooses_its_cap_unless_the_highest_success_is_asked_for():
    task = routed(0).subset(range(40))
    plain, highest = cf.plan(task, verifications=0), cf.plan(task, verifications=0, success="max")
    assert (plain.calls, plain.success) == (0, pytest.approx(task.accept.mean(axis=0).max()))
    assert "the cap is 0" in plain.notes[0] and highest.success == pytest.approx(task.reachable)


def test_a_stop_says_that_the_choice_was_cut_off():
    assert "cut off the choice" in cf.price(routed(0), time_limit=0).notes[0]


def test_a_goal_that_only_noise_reaches_is_refused(shared, command):
    path = shared / "faults/noise_router.csv"
    assert command("price", path, "--success", 0.75).refused("at most 0.683", "the cap is 0")
    assert command("plan", path, "--verifications", 0, "--json").json["calls"] == 0
