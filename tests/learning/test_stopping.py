"""After a stop, learning and planning do a bounded amount of work, and what they return still holds."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import callfront as cf
from benchmarks.learn_trials import Trial
from callfront.banks.heuristics import orders
from callfront.banks.heuristics.columns import Columns
from callfront.banks.learning import examples, nearest, search
from callfront.banks.learning.success import Curve
from callfront.core import memory
from callfront.files import examples as reader
from callfront.linear.elimination import ReductionStopped
from callfront.linear.pair import Pair
from callfront.search.driver import TIME_LIMIT, Driver
from callfront.show.text import as_text


def stop_at_call(monkeypatch, owner, name, number):
    """Make the time limit come at that call of a function. Return a list that grows with each later call."""
    real, calls, late, passed = getattr(owner, name), count(1), [], []

    def counted(*arguments, **keywords):
        if passed:
            late.append(name)
        elif next(calls) == number:
            passed.append(True)
        return real(*arguments, **keywords)

    def should_stop(driver, progress=None):
        driver.stopped = TIME_LIMIT if passed else None
        return bool(passed)

    monkeypatch.setattr(owner, name, counted)
    monkeypatch.setattr(Driver, "should_stop", should_stop)
    return late


@pytest.mark.parametrize(("work_after_stop", "most_late"), [(0, 2), (1e7, 20)], ids=["large", "medium"])
@pytest.mark.parametrize("early", [True, False])
def test_the_likelihood_learner_decodes_little_after_a_stop(monkeypatch, work_after_stop, most_late, early):
    labelled = Trial(0).examples(44, 0.06)
    monkeypatch.setattr(search, "_WORK_AFTER_STOP", work_after_stop)
    # The first fit is grown by `extend`, and improved by `_shrink`.
    stop_at_call(monkeypatch, search.NuisanceSearch, "extend" if early else "_shrink", 2)
    real, late = nearest._search, []

    def decode(*arguments):
        if Driver().should_stop():
            late.append(arguments)
        return real(*arguments)

    monkeypatch.setattr(nearest, "_search", decode)
    learned = cf.learn(*labelled, threads=1)
    assert learned.stopped == TIME_LIMIT and len(late) <= most_late
    assert "allow more time" in learned.reason if early else learned.nuisance == 3


def test_a_long_table_or_array_is_abandoned_between_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(examples, "_CELLS_AT_ONCE", 100)
    monkeypatch.setattr(reader, "_BATCH", 100)
    (tmp_path / "long.csv").write_text("target:a,source:z\n" + "0,0\n1,1\n" * 500 + "1,never read\n")
    for given in ([tmp_path / "long.csv"], Trial(0).examples(500), Trial(0).examples(500, 0.1, 3)):
        learned = cf.learn(*given, noise=0, time_limit=0)
        assert learned.bank is None and learned.stopped == TIME_LIMIT


@pytest.mark.parametrize("number", [1, 3, 6])
def test_a_noisy_plan_scores_no_further_choice_after_a_stop(monkeypatch, number):
    exact = cf.learn(*Trial(5).examples(60), noise=0)
    learned = replace(exact, learner="likelihood", noise=0.03, flip_rates=(0.03,) * 24)
    late = stop_at_call(monkeypatch, Curve, "of", number)
    plan = cf.plan(learned, total=30, threads=1)
    assert plan.stopped == TIME_LIMIT and not late and plan.total <= 30


def test_the_baselines_give_the_same_answers_in_small_slices(monkeypatch):
    columns = Columns(cf.generate("independent", target=8, nuisance=9, sources=30))

    def answers():
        greedy = [orders.lookahead(columns, steps, 0).tolist() for steps in (1, 2, 4)]
        return greedy, [
            orders.exchange(columns, np.arange(size), width).tolist() for size in (9, 12) for width in (1, 2)
        ]

    whole = answers()
    monkeypatch.setattr(orders, "_SLICE", 1500)
    assert answers() == whole


def test_a_large_lookahead_that_is_stopped_still_returns_a_basis(monkeypatch):
    columns = Columns(cf.generate("independent", target=8, nuisance=9, sources=30))
    monkeypatch.setattr(orders, "_SLICE", 0)
    late = stop_at_call(monkeypatch, orders, "take", 4)
    order = orders.lookahead(columns, 2, 0, Driver().should_stop)
    assert not late and len(order) == 17 and columns.useful(order)[1].sum() == 8


def test_a_stop_before_the_first_row_reduction_leaves_true_bounds(monkeypatch):
    bank = cf.generate("independent", target=4, nuisance=2, sources=9)
    best, profile, learned = cf.plan(bank, total=5), cf.profile(bank), cf.learn(*Trial(0).examples(30), noise=0)

    def abandon(*_):
        raise ReductionStopped

    monkeypatch.setattr(Pair, "of_bank", abandon)
    capped, cheapest, stopped = cf.plan(bank, total=5), cf.plan(bank), cf.profile(bank)
    assert capped.lower == capped.success <= best.success <= capped.upper and cheapest.upper is None
    assert capped.run({}, bool).answer == (0, 0, 0, 0)
    assert all(
        low <= true <= high for low, true, high in zip(stopped.lower, profile.resolved, stopped.upper, strict=True)
    )
    for result in (capped, cheapest, stopped, cf.plan(learned)):
        assert result.status == "bounded" and "allow more time" in as_text(result) and "more time" in result.to_html()


def test_a_fit_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 0)
    with pytest.raises(cf.InputError, match="the likelihood learner needs about"):
        cf.learn(*Trial(0).examples(200, 0.1, 255))
