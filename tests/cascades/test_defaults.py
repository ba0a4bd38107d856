"""What the plainest questions get, and the ways on that their notes name."""

import asyncio

import numpy as np
import pytest

import callfront as cf
from tests.cascades.test_logs import COUNTS, sampled_log


def uneven_log(**more):
    """Row 3 has one trial of `a` and row 5 none of `b`, which is tried only twice anywhere."""
    trials = {"a": [8, 8, 1, 6, 8, 3], "b": [2, 2, 2, 2, 0, 2]}
    passes = {"a": [4, 2, 0, 3, 1, 1], "b": [1, 2, 0, 1, 0, 1]}
    return cf.Task(passes=passes, trials=trials, cost={"a": 1, "b": range(6)}, sources={"s": list("uvuvuv")}, **more)


@pytest.mark.parametrize(("least", "rows"), [(1, [0, 1, 2, 3, 5]), (3, [0, 1, 3, 5]), (4, [0, 1, 3]), (99, [0, 1])])
def test_least_trials_leaves_out_the_short_rows_only(least, rows):
    task = uneven_log(least_trials=least)
    assert list(task.worlds) == task.cost[:, 1].tolist() == rows
    assert task.prior.tolist() == [1 / len(rows)] * len(rows)
    assert len(task.sources[0]) == len(rows)


def test_least_trials_is_checked():
    with pytest.raises(cf.InputError, match=r"no trials.*least_trials=1"):
        uneven_log()
    with pytest.raises(cf.InputError, match="least_trials is 0"):
        uneven_log(least_trials=0)
    with pytest.raises(cf.InputError, match="leaves no row"):
        cf.Task(passes=[[0, 0], [0, 0]], trials=[[0, 2], [2, 0]], least_trials=1)


def test_one_note_names_the_short_row_and_a_way_on_that_works():
    trials = np.full((40, 3), 8)
    trials[7] = 1
    given = {"passes": trials // 2, "trials": trials, "cost": [1, 2, 3]}
    task, caps = cf.Task(**given), {"verifications": 3}
    words = r"row 8 has only 1 trial of 0 \(3 responses.*--least-trials 4 .*leaves out 1 of 40 rows"
    for job in (cf.price, cf.plan):
        with pytest.raises(cf.InputError, match=words):
            job(task, **caps, success=0.95)
        assert job(cf.Task(**given, least_trials=4), **caps, success=0.95).success >= 0.95
    with pytest.raises(cf.InputError, match=words):
        cf.pass_rates(task, 4)
    (note,) = cf.price(task, **caps).notes
    assert note == cf.plan(task, calls=0, **caps).notes[0]


def test_free_calls_on_a_sample_are_capped():
    task, asked = sampled_log(), {"verifications": 1, "success": 0.8, "certificate": True}
    plain, capped = cf.price(task, **asked), cf.price(task, **asked, calls=1)
    assert (plain.status, plain.calls, plain.expected_cost) == ("optimal", 1, capped.expected_cost)
    assert "the cap is 1" in plain.notes[0] and not capped.notes
    assert cf.check(plain.certificate).valid
    assert cf.price(task, **asked, calls=7).expected_cost < plain.expected_cost
    assert cf.price(task, **asked, costs={"call": 0.1}).calls is None
    assert cf.price(task.subset(range(20)), **asked).calls is None


def test_sources_of_many_replies_get_one_free_call():
    random = np.random.default_rng(0)
    sources = {name: random.integers(150, size=600).astype(str) for name in "abc"}
    kinds = dict.fromkeys(sources, "categorical")
    odd = sources["a"].astype(int) % 2
    task = cf.Task(passes=4 * np.column_stack([odd, 1 - odd]), trials=4, cost=[1, 2], sources=sources, kinds=kinds)
    price = cf.price(task, verifications=0, success=0.6)
    assert (price.status, price.calls) == ("optimal", 1)


def test_notes_say_why_there_is_no_cascade():
    assert "give verifications" in cf.price(cf.Task(**COUNTS, cost=[1, 2])).notes[0]
    assert "every draw is free" in cf.price(cf.Task(**COUNTS), verifications=1).notes[0]
    assert not cf.price(cf.Task(**COUNTS), verifications=0, costs={"a": 1, "b": 2}).notes


def test_a_price_warns_of_an_id_as_a_plan_does():
    task = cf.Task(answers=[0, 1] * 20, sources={"id": [f"case {row}" for row in range(40)]})
    assert cf.price(task, success=1).notes == cf.plan(task, calls=1).notes != ()


def test_past_the_size_limit_the_note_says_what_is_proved():
    task, asked = sampled_log(), {"verifications": 2, "success": 0.8}
    short = cf.price(task, **asked, calls=3, memory=5e-6)
    assert "no policy with at most 1 call does better" in short.notes[0]
    assert short.expected_cost == pytest.approx(cf.price(task, **asked, calls=1).expected_cost)


@pytest.mark.parametrize("seed", range(6))
def test_a_long_0_1_table_gets_the_same_price_from_a_cascades_table(seed, monkeypatch):
    random = np.random.default_rng(seed)
    sources = {name: random.integers(2 + seed % 2, size=200) for name in "abc"} | {"x": random.random(200).round(1)}
    form = {"accept": random.random((200, 4)) < 0.3} if seed % 3 else {"answers": random.integers(4, size=200)}
    task = cf.Task(random.integers(5, size=200), **form, sources=sources)
    asked = {"calls": 2, "verifications": seed % 3, "thresholds": 2, "costs": {"verification": seed // 3, "a": 2}}
    asked["order"] = "source-first" if seed == 2 else "interleaved"
    with monkeypatch.context() as patch:
        patch.setattr("callfront.tables.price.solving.CappedSolver", None)
        tabled = cf.price(task, **asked, certificate=True)
    monkeypatch.setattr("callfront.tables.price.solving._LONG_TABLE", 201)
    searched = cf.price(task, **asked)
    assert (tabled.status, cf.check(tabled).verdict) == ("optimal", "valid")
    assert tabled.success == pytest.approx(searched.success)
    assert [tabled.at(point.success) for point in searched.curve] == pytest.approx(
        [point.expected_cost for point in searched.curve]
    )


def test_a_result_serves_async_code_and_rows_of_its_table():
    price = cf.price(sampled_log(), calls=1, verifications=0, budget=6)
    assert price.route({"source:easy": True}) == price.route({"easy": True}) == ("cheap",)

    async def produce(model):
        return f"by {model}"

    assert asyncio.run(price.run_async({"easy": False}, bool, produce=produce)).artefact == "by dear"
