from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from callfront.paper import intervals
from callfront.paper.item import Setting
from callfront.paper.rows import exact, finding, holds, paper_only, seeded
from callfront.paper.statements.checks import Checks


@pytest.mark.parametrize(
    ("theirs", "ours", "verdict"),
    [
        ("0.28", 0.2849, "matches"),
        ("0.28", 0.2851, "wrong"),
        ("0.280", 0.2849, "wrong"),
        ("1.0", float("nan"), "wrong"),
        (27, 26, "wrong"),
        ((16, 27), (16, 27), "matches"),
        (Fraction(8, 9), Fraction(8, 9), "matches"),
        (0.2, 0.2 + 1e-12, "wrong"),
    ],
)
def test_an_exact_value_is_held_to_the_digits_printed(theirs, ours, verdict):
    assert exact("", theirs, ours).verdict == verdict


def test_a_claim_needs_an_instance_and_no_exception():
    assert [holds("", truths).verdict for truths in ([], [True], [True, False])] == ["wrong", "matches", "wrong"]


def test_a_row_that_needs_no_solver_is_never_a_match_but_can_be_wrong():
    assert [paper_only(exact("", 360, ours)).verdict for ours in (360, 361)] == ["unjudged", "wrong"]


def test_a_bound_is_counted_only_where_it_says_something():
    check = Checks(Setting())
    for what, bound, cost in [("some", -1, 0), ("some", 1, 2), ("none", 0, 3), ("broken", 2, 1), ("negative", 0, -1)]:
        check.lower_bound(what, bound, cost)
    assert [(row.ours, row.verdict) for row in check.rows()] == [
        ("1 of 1", "matches"),
        ("no case", "unjudged"),
        ("0 of 1", "wrong"),
        ("0 of 1", "wrong"),
    ]


def test_a_seeded_value_is_judged_by_the_interval_and_not_by_our_mean():
    assert seeded("", "5.0", 5.0, (1, 2)).verdict == "differs"
    assert seeded("", "1.5", 5.0, (1, 2)).verdict == "agrees"
    assert (finding("", True, True).verdict, finding("", True, False).verdict) == ("agrees", "differs")


@pytest.mark.parametrize(("hits", "trials", "further"), [(0, 48, 24), (7, 9, 9), (200, 480, 24), (1600, 1600, 80)])
def test_the_interval_of_a_count_is_the_beta_binomial(hits, trials, further):
    expected = stats.betabinom(further, hits + 0.5, trials - hits + 0.5).ppf([0.025, 0.975])
    assert intervals.count_interval(hits, trials, further) == tuple(expected)


def test_the_urn_agrees_with_the_beta_binomial_on_truth_values():
    means = intervals.reruns([1] * 20 + [0] * 28, 24, limits=(0, 1)).sum(axis=1)
    assert (means.mean(), means.var()) == pytest.approx(stats.betabinom(24, 20.5, 28.5).stats(), rel=0.06)


@pytest.mark.parametrize("strata", [1, 2])
def test_an_interval_holds_95_in_100_reruns_and_refuses_a_shifted_study(strata):
    rng, inside, shifted = np.random.default_rng(1), [], []

    def draw(*shape):
        return rng.exponential(size=shape) + 10 * (np.arange(shape[-1]) % strata)

    for _ in range(40):
        low, high = intervals.mean_interval(draw(96), 16, strata=strata)
        theirs = draw(200, 16).mean(axis=1)
        inside.append((low <= theirs) & (theirs <= high))
        shifted.append(theirs + 1.5 <= high)
    assert 0.92 < np.mean(inside) < 0.97 and np.mean(shifted) < 0.01


def test_students_interval_holds_95_in_100_reruns():
    pairs = np.random.default_rng(2).normal(size=(2000, 2, 3))
    ends = np.array([intervals.student_interval(ours.mean(), ours, 3) for ours, _ in pairs])
    theirs = pairs[:, 1].mean(axis=1)
    assert np.mean((ends[:, 0] <= theirs) & (theirs <= ends[:, 1])) == pytest.approx(0.95, abs=0.015)


def test_the_papers_bootstrap_is_scipys():
    sample = np.random.default_rng(3).random(24)
    expected = stats.bootstrap([sample], np.mean, method="percentile", rng=0).confidence_interval
    assert intervals.bootstrap_ends(sample[None])[:, 0] == pytest.approx(tuple(expected), abs=0.015)
