import itertools
import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import callfront as cf

EXAMPLES = Path(__file__).parents[2] / "examples"


def figures(rate):
    return rate.pass_at_k, rate.no_reward, rate.all_pass, rate.no_signal


def enumerated(passes, trials, size):
    groups = list(itertools.combinations([1] * passes + [0] * (trials - passes), size))
    return np.mean([(any(group), not any(group), all(group), len(set(group)) == 1) for group in groups], axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_rates_equal_a_count_of_all_groups(seed):
    rng = np.random.default_rng(seed)
    trials, weights, topic = rng.integers(4, 9, (12, 2)), rng.integers(1, 5, 12), rng.choice(["a", "b", None], 12)
    passes, coin = rng.integers(0, trials + 1), rng.random(12)
    task = cf.Task(weights, passes=passes, trials=trials, sources={"topic": topic, "coin": {0: coin, 1: 1 - coin}})
    result = cf.pass_rates(task, [4, 1, 3])
    assert len(result.rates) == 6 and len(result.by_source) == 6 * (len(set(topic)) + 2)
    for rate in result.rates + result.by_source:
        source = getattr(rate, "source", None)
        inside = 1 if source is None else topic == rate.reply if source == "topic" else abs(rate.reply - coin)
        each = [
            enumerated(c, m, rate.size) for c, m in zip(passes[:, rate.response], trials[:, rate.response], strict=True)
        ]
        assert figures(rate) == pytest.approx(np.average(each, axis=0, weights=weights * inside), abs=1e-14)
        assert getattr(rate, "share", 1) == pytest.approx((weights * inside).sum() / weights.sum())


def test_the_estimates_are_unbiased():
    chance, trials = 0.3, 10
    binomial = [math.comb(trials, c) * chance**c * (1 - chance) ** (trials - c) for c in range(trials + 1)]
    result = cf.pass_rates(cf.Task(binomial, passes={"m": range(trials + 1)}, trials=trials))
    assert result.sizes == (1, 2, 4, 8, 10)
    for rate in result.rates:
        assert (rate.no_reward, rate.all_pass) == pytest.approx((0.7**rate.size, 0.3**rate.size))


@pytest.mark.parametrize(
    ("passes", "trials", "size"),
    [(1, 10**9, 1), (3, 10**9, 10**8), (5000, 10**6, 20_000), (999_999, 10**6, 1), (400, 1000, 600), (400, 1000, 601)],
)
def test_tiny_and_large_figures_keep_their_digits(passes, trials, size):
    (rate,) = cf.pass_rates(cf.Task(passes={"m": [passes]}, trials=trials), size).rates
    few, many = sorted((passes, size))
    none = Fraction(math.comb(trials - many, few), math.comb(trials, few))
    assert (rate.pass_at_k, rate.no_reward) == pytest.approx((float(1 - none), float(none)), rel=1e-11, abs=0)


def test_a_numeric_source_goes_by_quartiles_and_an_id_is_left_out():
    sources = {"length": [*np.arange(80) + 0.5, None], "id": [f"p{row}" for row in range(81)]}
    task = cf.Task(passes={"m": [0] * 20 + [1] * 61}, trials=1, sources=sources)
    result = cf.pass_rates(task)
    replies = ["0.5 to 19.5", "20.5 to 39.5", "40.5 to 59.5", "60.5 to 79.5", None]
    assert [(rate.reply, rate.no_reward) for rate in result.by_source] == list(
        zip(replies, [1, 0, 0, 0, 0], strict=True)
    )
    assert "'id'" in result.notes[0] and len(cf.pass_rates(task, by="id").by_source) == 81


def test_no_size_exceeds_a_responses_fewest_trials():
    task = cf.Task(passes={"a": [1, 1], "b": [1, 1]}, trials={"a": [8, 8], "b": [8, 2]}, worlds=["x", "y"])
    result = cf.pass_rates(task, [2, 8])
    assert [(rate.response, rate.size) for rate in result.rates] == [("a", 2), ("a", 8), ("b", 2)]
    assert "the row 'y' has only 2 trials of 'b'" in result.notes[0] and "['b'] get no size" in result.notes[1]
    for options, words in [({"sizes": 9}, "up to 8"), ({"sizes": 0}, "1 or more"), ({"by": "z"}, "no source")]:
        with pytest.raises(cf.InputError, match=words):
            cf.pass_rates(task, **options)
    with pytest.raises(cf.InputError, match="outcomes"):
        cf.pass_rates(cf.Task([1, 2]))


def test_the_command_reads_a_log_and_writes_a_page(command, tmp_path):
    log = EXAMPLES / "models.csv"
    rows = [line.split(",") for line in log.read_text().splitlines()[1:]]
    page, table = tmp_path / "page.html", tmp_path / "rates.csv"
    result = command(
        "pass-rates", log, "--sizes", "1,6", "--by", "kind", "--json", "--report", page, "--csv", table
    ).json
    outcomes = np.array([int(row[2]) for row in rows if row[1] == "smol-135m"]).reshape(-1, 6)
    rates = [rate["pass_at_k"] for rate in result["rates"] if rate["response"] == "smol-135m"]
    assert rates == pytest.approx([outcomes.mean(), outcomes.any(axis=1).mean()])
    assert page.read_text().count("<svg") >= 4 and len(table.read_text().splitlines()) == 9
    assert command("pass-rates", log, "--sizes", "few").refused("whole numbers")


def test_the_measured_log_has_the_features_and_checker_of_its_script():
    script = runpy.run_path(str(EXAMPLES / "measure_models.py"))
    for line in (EXAMPLES / "models.csv").read_text().splitlines()[1::24]:
        name, *_, kind, size, length = line.split(",")
        assert script["features"](name) == {"kind": kind, "size": size, "length": int(length)}
    total = sum(map(int, script["puzzle"]("add-1").question[8:-1].split("+")))
    answers = (f" {total}.", f": {total}\nQ", f"{total}0", f"{total}.5", f"not {total}", "")
    assert [script["passes"]("add-1", answer) for answer in answers] == [True, True, False, False, False, False]
