"""Oracles as people type them, and one clear line for each mistake."""

import json
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest

import callfront as cf
from callfront.core.numbers import rational

GOOD = {"pairs": 6, "tau": "1/10", "weights": ["7/10", "3/10"], "probs": ["1/10", "2/5"]}


@pytest.mark.parametrize(
    "text",
    [
        '{"pairs": 6, "tau": 0.1, "weights": [0.7, 0.3], "probs": [1e-1, 0.40]}',
        '\ufeff{"Pairs": 6.0, "TAU": " 0.1", "weights": ["7 / 10", ".3"], "probs": ["2/20", "4e-1"]}\r\n',
    ],
)
def test_decimals_are_exact(text, tmp_path):
    (tmp_path / "oracle.json").write_text(text, "utf-8")
    typed = cf.Oracle(np.int64(6), 0.1, np.array([0.7, 0.3]), (Fraction(1, 10), "0.4"))
    assert cf.load(tmp_path / "oracle.json") == typed == cf.Oracle(**GOOD)
    assert typed.to_json() == GOOD


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": [0.333, 0.666]}, "sum to 999/1000, not 1"),
        ({"weights": [1]}, "lengths of weights (1) and probs (2) differ"),
        ({"weights": [0, 1]}, "weights[0] is 0"),
        ({"weights": "1/2 1/2"}, "give a list"),
        ({"weights": [], "probs": []}, "0 entries"),
        ({"probs": ["1/10", 1]}, "probs[1] is 1; give a probability strictly between 0 and 1"),
        ({"tau": 0}, "tau is 0"),
        ({"tau": "0,1"}, "give a number"),
        ({"tau": "1e-999999"}, "past the limit"),
        ({"pairs": 0}, "pairs is 0"),
        ({"pairs": 2.5}, "whole number"),
        ({"pairs": 10**6}, "past the limit"),
        ({"rounds": 3}, "'rounds' is unknown"),
        ({"probs": None}, "'probs' is missing"),
    ],
)
def test_bad_oracles(change, words, command, tmp_path):
    data = {key: value for key, value in (GOOD | change).items() if value is not None}
    (tmp_path / "bad.json").write_text(json.dumps(data))
    assert command("schedule", tmp_path / "bad.json", "--rounds", 3).refused("bad.json", words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("schedule --rounds 1", "2 or more"),
        ("policy-bound --rounds 1", "2 or more"),
        ("schedule", "rounds is missing"),
        ("schedule --rounds 5000", "past the limit"),
        ("schedule --rounds 4 --pairs 1001", "up to 1,000 pairs"),
        ("schedule --rounds 12 --pairs 500", "--time-limit"),
        ("schedule --rounds 6 --pairs 200 --mixture", "a mixture needs"),
        ("schedule --rounds 30 --pairs 12 --table table.csv", "10,000,000 rows"),
        ("policy-bound --rounds 3 --pairs 97", "limit of 96"),
        ("policy-bound --rounds 3 --kl-budget -1", "kl_budget"),
        ("schedule --batches 6,2,4", "sum to 12"),
        ("schedule --batches 2,4 --rounds 2", "take 3 rounds"),
        ("schedule --batches 2,,4", "whole numbers"),
        ("schedule --batches cosine --rounds 3", "maskgit-sizes"),
        ("schedule --batches 2,4 --sampler llada", "one at a time"),
        ("schedule --batches 2,4 --mixture", "cover every schedule"),
        ("schedule --sampler llada", "rounds is missing"),
        ("schedule --rounds 3 --sampler dream", "dream-origin"),
        ("schedule --rounds 3 --sampler llada:2", "no setting"),
        ("schedule --rounds 3 --sampler eb:-1", "gamma"),
        ("schedule --rounds 3 --sampler fast-dllm:90", "from 0 to 1"),
        ("schedule --rounds 3 --sampler llada --pairs 65", "limit of 64"),
        ("schedule --rounds 3 --sampler llada --certificate proof.json", "no certificate"),
        ("schedule --rounds 3 --sampler llada --order entropy", "its own rules"),
        ("schedule --tokens 2,4", "sum to 12"),
        ("schedule --tokens 6,6 --rounds 3", "one entry per round"),
        ("schedule --tokens 6,6 --order best", "margin"),
        ("schedule --order entropy", "give one of tokens"),
        ("schedule --rate 0.5,0.5", "last rate"),
        ("schedule --rate 0.5,1 --order entropy", "tokens only"),
        ("schedule --rounds 3 --table oracle.json", "would replace"),
        ("schedule --rounds 3 --table out.json --certificate out.json", "would replace"),
        ("schedule --rounds 3 --bound oracle.json", "no all-policy certificate"),
        ("schedule-table --rounds 3,1", "2 or more"),
    ],
)
def test_bad_options(arguments, words, command, oracle_file, monkeypatch):
    monkeypatch.chdir(oracle_file.parent)
    verb, *options = arguments.split()
    assert command(verb, "oracle.json", *options).refused(words)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"tokens": lambda _: -1}, "tokens of round 1"),
        ({"tokens": lambda _: 1.5}, "whole number"),
        ({"rate": lambda _: 2}, "rate of round 1"),
        ({"tokens": lambda _: 1, "order": lambda _: float("nan")}, "order returned nan"),
    ],
)
def test_a_rule_that_returns_nonsense(oracle, rules, words):
    with pytest.raises(cf.InputError, match=words):
        cf.schedule(oracle, 3, sampler=cf.Sampler(**rules))


def test_rationals_past_pythons_digit_limit_print_save_and_load(command, tmp_path):
    oracle = cf.Oracle(4, f"{'1' * 4400}/{'9' * 4400}7", ["1/2", "1/2"], ["1/16", "1/4"])
    oracle.save(tmp_path / "oracle.json")
    assert cf.load(tmp_path / "oracle.json") == oracle and len(repr(oracle)) < 300
    found = cf.schedule(oracle, 3)
    tv = found.best_fixed.tv
    assert rational("tv", str(tv)) == tv == pickle.loads(pickle.dumps(tv)) and len(f"{tv}") > 20_000
    assert len(repr(found)) < 2000
    files = {name: tmp_path / name for name in ("oracle.json", "bound.json", "proof.json", "table.csv")}
    assert (
        command("policy-bound", files["oracle.json"], "--rounds", 3, "--certificate", files["bound.json"]).status == 0
    )
    options = ["--bound", files["bound.json"], "--certificate", files["proof.json"], "--table", files["table.csv"]]
    assert command("schedule", files["oracle.json"], "--rounds", 3, *options, "--json").json["best_fixed"]["tv"] == str(
        tv
    )
    assert command("check", files["proof.json"], "--problem", files["oracle.json"]).status == 0
    assert str(tv) in re.split(r"[,\n]", files["table.csv"].read_text())
    assert len(command("schedule", files["oracle.json"], "--rounds", 3).out) < 2000
