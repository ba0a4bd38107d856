import itertools
from functools import cache

import numpy as np
import pytest
from flint import arb, ctx

import callfront as cf
from callfront.certify.coverage import better_covers, none_covers_more, undominated
from callfront.certify.findings import Findings
from callfront.certify.logarithms import weighted_logs
from tests.fuzz.mutation import REMOVE, changed, paths, stored

ACCEPT = ["10000", "01100", "01000", "00110", "00010", "00001", "00000"]
SOURCES = {"c": list("xyxyxyx"), "n": [0.5] * 7, "z": [[0.25, 0.75]] * 7}
TABLE = cf.Task([3, 1, 2, 2, 1, 2, 4], ACCEPT, sources=SOURCES, worlds=list("abcdefg"))
UNIQUE = cf.Task([5, 3, 1, 1, 1], answers=list("abcdd"))
QUESTIONS = {
    "point": (TABLE, {"verifications": 1, "success": 0.65}),
    "unique": (UNIQUE, {"verifications": 1, "success": 0.9}),
    "curve": (TABLE, {"verifications": 1, "points": 3}),
    "success": (TABLE, {"verifications": 1, "bits": 0.2}),
    "free": (TABLE, {"verifications": 1, "bits": 0}),
    "fewest": (TABLE, {"bits": 0.5}),
}


@cache
def honest(name):
    task, options = QUESTIONS[name]
    return stored(cf.frontier(task, certificate=True, **options).certificate)


def shifted(amount):
    return {f"claim.{key}": lambda value: value + amount for key in ("lower", "bits", "upper")}


CHANNEL, REFERENCE = "proof.points.0.channel", "proof.points.0.reference"
TAMPERED = [
    ("point", shifted(1e-6), "does not prove the lower bound"),
    ("point", shifted(-1e-6), "cost more than the upper bound"),
    ("unique", shifted(1e-6), "does not prove the lower bound"),
    ("unique", shifted(-1e-6), "cost more than the upper bound"),
    ("point", {"claim.bits": 5}, "not between"),
    ("point", {"claim.lower": 0}, "too far apart"),
    ("point", {"claim.status": "best"}, "status"),
    ("point", {"claim.success": 0.65 + 1e-9}, "does not reach"),
    ("point", {"claim.success": 0.65 - 1e-6}, "does not prove the lower bound"),
    ("point", {"claim.verifications": 0}, "longer than"),
    ("point", {"claim.verifications": 10**30}, "does not prove the lower bound"),
    ("unique", {"claim.verifications": 0}, "does not reach"),
    ("unique", {"claim.verifications": 2}, "does not prove the lower bound"),
    ("point", {"claim.unaided": 1}, "unknown key"),
    ("point", {"claim.upper": float("nan")}, "not a number"),
    ("point", {f"{CHANNEL}.miss_factor": 1}, "does not reach"),
    ("point", {f"{CHANNEL}.miss_factor": 0}, "cost more"),
    ("point", {f"{CHANNEL}.miss_factor": 2}, "miss_factor"),
    ("point", {f"{CHANNEL}.lists.0.0": -1}, "a response is -1"),
    ("point", {f"{CHANNEL}.shares.0": -1}, "the shares"),
    ("point", {f"{CHANNEL}.shares.0": 2**62 - 1}, "the sum of the shares"),
    ("unique", {f"{CHANNEL}.inclusion": [1] * 4}, "does not reach"),
    ("point", {REFERENCE: [1] * 7}, "does not prove the lower bound"),
    ("point", {REFERENCE: REMOVE}, "not a list"),
    ("point", {f"{REFERENCE}.0": 0}, "0 on a solvable world"),
    ("point", {"problem.accept.0": "11111"}, "does not prove the lower bound"),
    ("curve", {"claim.curve.1.success": lambda value: value + 1e-6}, "does not reach"),
    ("curve", {"claim.curve": lambda curve: curve[::-1]}, "not the last"),
    ("curve", {"proof.points.0": REMOVE}, "2 entries, not 3"),
    ("success", {"claim.budget": 0.19}, "more than the budget"),
    ("success", {"claim.budget": 0.21}, "does not rule out a success"),
    ("success", {"claim.budget": REMOVE}, "the budget"),
    ("success", {"claim.budget": 9, "claim.success_upper": 1}, "better success is not ruled out"),
    ("free", {"claim.success": 0.1}, "better success is not ruled out"),
    ("success", {"claim.verifications_lower": 0}, "one quantity"),
    ("fewest", {"claim.budget": 9}, "does not rule out fewer"),
    ("fewest", {"claim.verifications_lower": 0}, "are not ruled out"),
    ("point", {"problem.false_accept": 0.1}, "exact verifier"),
    ("point", {"problem.false_reject": 2}, "false_reject"),
    ("point", {"problem.format": "callfront-bank"}, "not a callfront-task"),
    ("point", {"problem.version": 2}, "version"),
    ("point", {"problem.prior.0": -1}, "a weight is -1"),
    ("point", {"problem.prior": [0] * 7}, "no world has any weight"),
    ("point", {"problem.accept.0": "1x001"}, "digits"),
    ("point", {"problem.answers": [0] * 7}, "one of accept and answers"),
    ("point", {"problem.accept": REMOVE, "problem.responses": REMOVE}, "named worlds"),
    ("point", {"problem.responses.0": 1}, "distinct"),
    ("point", {"problem.worlds.0": []}, "holds a list"),
    ("point", {"problem.repeat": 0}, "repeat"),
    ("point", {"problem.sources": []}, "not an object"),
    ("point", {"problem.kinds.c": REMOVE}, "same names"),
    ("point", {"problem.kinds.c": "other"}, "not categorical"),
    ("point", {"problem.sources.n.0": "x"}, "a value of"),
    ("point", {"problem.sources.z.1": [1]}, "unequal length"),
    ("point", {"problem.sources.z.0": [0.5, 0.4]}, "sum to 1"),
    ("unique", {"problem.answers.0": "z"}, "not among"),
]


@pytest.mark.parametrize("name", QUESTIONS)
def test_honest_certificates_are_valid(name):
    assert cf.check(honest(name), QUESTIONS[name][0]).valid
    assert cf.check(honest(name), cf.Task([1, 2])).verdict == "invalid"


@pytest.mark.parametrize(("name", "changes", "words"), TAMPERED)
def test_each_rule_rejects_a_tampered_certificate(name, changes, words):
    result = cf.check(changed(honest(name), changes))
    assert result.verdict == "invalid" and words in result.reason


@pytest.mark.parametrize("name", ["unique", "curve", "success", "fewest"])
def test_no_junk_crashes_the_checker(name):
    for path in paths(honest(name), items=1):
        for junk in (REMOVE, None, True, -1, 0, 10**300, 10**400, 1e308, float("inf"), "x", [], [[]], {}):
            assert cf.check(changed(honest(name), {path: junk})).verdict in ("valid", "invalid")


def test_a_check_out_of_time_is_partial():
    assert cf.check(honest("point"), time_limit=0).verdict == "partial"


def test_the_checkers_search_is_exact():
    for seed in range(200):
        coins = np.random.default_rng(seed)
        accept, size = coins.random((30, 9)) < coins.choice([0.1, 0.3, 0.4]), int(coins.integers(1, 7))
        weights = coins.integers(1, 2**57, 30) >> coins.integers(0, 1 + seed % 3 * 28, 30)
        lists = itertools.combinations(range(9), size)
        best = max(int(weights[accept[:, members].any(axis=1)].sum()) for members in lists)
        kept = undominated(accept, Findings(None))
        assert none_covers_more(kept, weights, size, best, Findings(None))
        assert not none_covers_more(kept, weights, size, best - 1, Findings(None))
        assert max(better_covers(kept, weights, size, 0, Findings(None))) == best


def test_integer_logarithms_enclose_the_true_ones():
    coins = np.random.default_rng(0)
    values = [1, 2, 3, 2**62 - 1, 2**61 + 2**47 - 1, 2**61 + 2**47, 2**2000 - 1]
    values += [int(coins.integers(1, 2**62)) ** power >> shift | 1 for power in (1, 3) for shift in range(60)]
    values += [2**61 + 2**47 - int(short) for short in coins.integers(1, 2**40, 300)]  # The worst for the series.
    with ctx.workprec(128):
        for value in values:
            ball = weighted_logs(np.array([7, 0], dtype=object), np.array([value, 5], dtype=object))
            assert ball.contains(7 * arb(value).log()) and ball.rad() < 1e-15
