"""Distances, winners and ties, against published cases and the plain reference."""

import csv
import json
import random
from fractions import Fraction
from math import comb
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import callfront as cf
from benchmarks import schedule_reference as reference
from callfront.schedules import batches as sizes
from callfront.schedules import model, search
from callfront.schedules.scorer import Scorer
from callfront.schedules.screen import Screen, sizes_of
from callfront.search.driver import Driver

CASES = json.loads((Path(__file__).parent / "cases.json").read_text())
SOLVED = [case for case in CASES if case["best_fixed"]]


def oracle_of(case):
    return cf.Oracle(case["pairs"], case["tau"], case["weights"], case["probs"])


def random_oracle(seed, pairs):
    rng = random.Random(seed)

    def rate():
        bottom = rng.choice([2, 3, 4, 5, 8, 10, 1000, 10**30])
        return Fraction(rng.choice([1, bottom - 1, rng.randrange(1, bottom)]), bottom)

    shares = [rng.choice([1, 2, 3, 10**12]) for _ in range(rng.randint(2, 3))]
    return cf.Oracle(pairs, rate(), [Fraction(share, sum(shares)) for share in shares], [rate() for _ in shares])


def plainly(oracle, rounds):
    return reference.compare(oracle.pairs, rounds, oracle.tau, oracle.weights, oracle.probs)


@pytest.mark.parametrize("route", ["default", "screened"])
@pytest.mark.parametrize("case", SOLVED, ids=lambda case: case["name"])
def test_cases_match_with_their_ties(case, route, request):
    if route == "screened":
        request.getfixturevalue("screened")
    found = cf.schedule(oracle_of(case), rounds=case["rounds"]).to_json()
    assert found["status"] == "optimal"
    for part in ("geometric", "equal", "best_fixed", "best_permuted"):
        assert {key: found[part][key] for key in case[part]} == case[part]
    for part in ("best_fixed", "best_permuted"):
        assert found[part]["batches"] == case[part]["ties"][0]
        assert found[part]["tie_count"] == len(case[part]["ties"])


@pytest.mark.parametrize("case", [case for case in CASES if case not in SOLVED], ids=lambda case: case["name"])
def test_roots_are_exact_even_when_the_search_is_stopped(case):
    found = cf.schedule(oracle_of(case), rounds=case["rounds"], time_limit=0)
    assert list(found.geometric.batches) == case["geometric"]["batches"]
    assert list(found.equal.batches) == case["equal"]["batches"]
    assert (found.status, found.stopped, found.best_fixed.tv) == ("bounded", "time limit", None)


@pytest.mark.parametrize("seed", range(30))
def test_random_oracles_match_the_reference(seed, screened):
    oracle, rounds = random_oracle(seed, 3 + seed % 5), 3 + seed % 3
    found, expected = cf.schedule(oracle, rounds), plainly(oracle, rounds)
    for name in ("best_fixed", "best_permuted"):
        best = getattr(found, name)
        assert (best.tv, list(map(list, best.ties))) == (expected[name]["tv"], expected[name]["ties"])


@pytest.mark.parametrize("seed", range(8))
def test_float_intervals_hold_the_exact_overlaps(seed):
    shared = model.Model(random_oracle(seed, 14))
    screen, scorer = Screen(shared, 3, [(14,)], Driver()), Scorer(shared, Driver())
    assert screen.seed()
    for cuts in map(screen.floats.cuts_in, screen.floats.stretches()):
        lower, upper, _, _ = screen.floats.overlaps(cuts, 0.0, int)
        for index in range(0, len(cuts), 7):
            fixed, permuted = scorer(sizes_of(cuts[index]))
            assert Fraction(lower[index]) <= 1 - permuted <= Fraction(upper[index])
            # A best just below the truth is the closest call that the cheap passes can get.
            low, high = screen.floats.overlaps(cuts[index : index + 1], float(1 - fixed) * (1 - 1e-15), int)[3][0]
            assert Fraction(low) <= 1 - fixed <= Fraction(high)


@pytest.mark.parametrize("name", ["even-odds", "mostly-mismatch"])
def test_screen_agrees_with_scoring_everything(name, monkeypatch):
    oracle = cf.Oracle.named(name, 19)
    found = cf.schedule(oracle, 5, threads=2)
    monkeypatch.setattr(search, "_FEW_SCHEDULES", 10**6)
    assert found == cf.schedule(oracle, 5)


def test_a_distance_near_one_is_still_told_apart(screened, monkeypatch):
    oracle = cf.Oracle(30, "1/1000", ["1/2", "1/2"], ["9/10", "999/1000"])
    found = cf.schedule(oracle, 3)
    assert found.best_fixed.tv_float == 1.0 > found.best_fixed.tv
    assert found.best_fixed.tv == plainly(oracle, 3)["best_fixed"]["tv"]


def test_long_sums_are_reduced_like_short_ones(monkeypatch):
    oracle = cf.Oracle.named("three-scales", 15)
    monkeypatch.setattr("callfront.schedules.ratios._PLAIN_GCD_BITS", 0)
    found = cf.schedule(oracle, batches=[4, 0, 3, 3, 5])
    expected = reference.schedule_tv([4, 0, 3, 3, 5], oracle.tau, oracle.weights, oracle.probs)
    assert (found.fixed_tv, found.permuted_tv) == expected
    assert (found.rounds, found.tokens_per_step) == (6, (15, 4, 0, 3, 3, 5))


def test_too_many_paths_leave_only_the_permuted_distance():
    found = cf.schedule(cf.Oracle.named("straddling", 24), batches=[1] * 24)
    assert (found.status, found.stopped, found.fixed_tv) == ("bounded", "size limit", None)
    # One token a round generates the oracle's own law.
    tau, probs = Fraction(1, 8), (Fraction(1, 16), Fraction(1, 4))
    gaps = (reference.binomial(24, m, tau) - sum(reference.binomial(24, m, p) for p in probs) / 2 for m in range(25))
    assert found.lower == found.permuted_tv == sum(map(abs, gaps)) / 2


def test_stopped_search_brackets_the_optimum():
    oracle = cf.Oracle.named("even-odds", 40)
    stopped, best = cf.schedule(oracle, 4, time_limit=0), cf.schedule(oracle, 4)
    assert stopped.status == "bounded" and stopped.best_fixed.ties == ()
    assert stopped.lower <= best.best_fixed.tv <= stopped.upper
    assert stopped.best_permuted.lower <= best.best_permuted.tv <= stopped.best_permuted.upper


def test_ties_are_counted_where_they_are_too_many_to_list(command, monkeypatch):
    monkeypatch.setattr(search, "MOST_TIE_ENTRIES", 7000)
    best = cf.schedule(cf.Oracle.named("biased", 256), 8).best_fixed
    assert (best.tie_count, len(best.ties), best.ties[1]) == (comb(262, 6), 1000, (0, 0, 0, 0, 0, 1, 255))
    assert len(repr(best)) < 1000
    printed = command("schedule", "biased", "--pairs", 256, "--rounds", 8)
    assert printed.status == 0 and len(printed.out) < 2000 and f"All {comb(262, 6):,} schedules tie." in printed.out


@pytest.mark.parametrize(
    ("name", "batches"),
    [("geometric", (2, 3, 9)), ("LLaDA_sizes", (5, 5, 4)), ("dream-sizes", (4, 4, 6)), ("maskgit-sizes", (2, 5, 7))],
)
def test_named_sizes(name, batches):
    assert cf.schedule(cf.Oracle.named("straddling", 14), 4, batches=name).batches == batches


def test_tables_hold_every_row_exactly(oracle, tmp_path):
    expected = [(row["batches"], row["fixed_tv"], row["permuted_tv"]) for row in plainly(oracle, 4)["table"]]
    for name in ("table.csv", "table.json"):
        assert cf.schedule(oracle, 4, table=tmp_path / name).table == str(tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    for row in rows:
        row["batches"] = [int(row[f"batch_{j}"]) for j in (1, 2, 3)]
    for found in (rows, json.loads((tmp_path / "table.json").read_text())["table"]):
        assert [(r["batches"], Fraction(r["fixed_tv"]), Fraction(r["permuted_tv"])) for r in found] == expected


def test_a_stopped_table_leaves_the_old_file(oracle, tmp_path):
    (tmp_path / "table.csv").write_text("old")
    found = cf.schedule(oracle, 4, table=tmp_path / "table.csv", time_limit=0)
    assert (found.status, found.table, (tmp_path / "table.csv").read_text()) == ("bounded", None, "old")


def test_the_benchmarks_checks_can_fail(oracle, monkeypatch):
    with pytest.raises(ArithmeticError, match="below the certified bound"):
        Scorer(model.Model(oracle), Driver(), Fraction(1, 2))((2, 4))
    with monkeypatch.context() as patch:
        patch.setattr("callfront.schedules.scorer.fixed_distance", lambda *_: Fraction(0))
        with pytest.raises(ArithmeticError, match="exceeds its vector distance"):
            cf.schedule(oracle, batches=[2, 4])
    monkeypatch.setattr(model.gmpy2, "divexact", lambda top, bottom: top // bottom + 1)
    with pytest.raises(ArithmeticError, match="does not sum to 1"):
        cf.schedule(oracle, batches=[2, 4])


def count_law(batches, oracle):
    law = {0: Fraction(1)}
    for done, size in zip(sizes.starts(batches), batches, strict=True):
        longer = dict.fromkeys(range(done + size + 1), 0)
        for m, mass in law.items():
            for z in range(size + 1):
                longer[m + z] += mass * reference.binomial(
                    size, z, reference.head(done, m, oracle.weights, oracle.probs)
                )
        law = longer
    return np.array(list(law.values()))


@pytest.mark.parametrize("name", ["straddling", "rare-mismatch", "calibrated", "biased", "mostly-mismatch"])
def test_best_mixture_matches_one_linear_program_over_all_schedules(name):
    oracle = cf.Oracle.named(name, 12)
    teacher = np.array([reference.binomial(12, m, oracle.tau) for m in range(13)])
    laws = np.array([count_law(batches, oracle) for batches in reference.compositions(12, 3)], float)
    optimum = linprog(
        [0] * len(laws) + [1] * 13,
        A_ub=-np.hstack([laws.T, np.eye(13)]) * 1e3,
        b_ub=-teacher.astype(float) * 1e3,
        A_eq=[[1] * len(laws) + [0] * 13],
        b_eq=[1],
    ).fun
    found = cf.schedule(oracle, 4, mixture=True, certificate=True)
    mixture = found.best_mixture
    assert found.status == "optimal" and mixture.lower_float == pytest.approx(optimum, abs=1e-8)
    reached = np.abs(teacher - sum(part.weight * count_law(part.batches, oracle) for part in mixture.parts)).sum() / 2
    assert mixture.lower <= reached <= mixture.upper <= found.best_permuted.tv
    assert cf.check(found, oracle).valid


def test_self_test_passes_and_notices_a_wrong_head(command, monkeypatch):
    assert command("self-test").status == 0
    monkeypatch.setattr(model.Model, "_head", lambda self, done, wrong: self.tau / 2)
    failed = command("self-test", "straddling", "--json")
    assert failed.status == 1 and [bool(check["failures"]) for check in failed.json["checks"]] == [1, 1, 1, 0]


def test_the_nine_oracles_make_one_table(command):
    rows = command("schedule-table", "--pairs", 5, "--samplers", "--json").json["rows"]
    assert len(rows) == 18 and {row["rounds"] for row in rows} == {3, 4}
    for row in rows:
        found, bound = row["schedules"], row["policy_bound"]
        chain = [
            bound["lower"],
            found["best_mixture"]["upper"],
            found["best_permuted"]["tv"],
            found["best_fixed"]["tv"],
        ]
        assert sorted(chain, key=Fraction) == chain and len(row["samplers"]) == 10
    printed = command("schedule-table", "biased", "--rounds", 3, "--no-bounds")
    assert "0.255704" in printed.out and "any policy" not in printed.out
    assert command("schedule-table", "--time-limit", 0).status == 3


def test_two_threads_score_a_long_schedule_alike():
    oracle = cf.Oracle.named("straddling", 128)
    alone, shared = (cf.schedule(oracle, batches=[5, 20, 103], threads=threads) for threads in (1, 2))
    assert alone == shared and alone.status == "optimal"
