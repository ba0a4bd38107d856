"""A wrong hint may cost time or give `invalid`. It must never make a false claim `valid`."""

from functools import cache

import numpy as np
import pytest
import stim

import callfront as cf
from tests.codes.test_cluster_rules import lightest_supports, random_code
from tests.fuzz import truth_linear
from tests.fuzz.mutation import changed, mutated, rounds, stored
from tests.fuzz.test_quantum_distances import random_model, solved, with_bound

STEANE = ["XXIXXII", "XIXXIXI", "IXXXIIX", "ZZIZZII", "ZIZZIZI", "IZZZIIZ"]
MODEL = "\n".join(f"error(0.1) {error}" for error in ["D0 L0", "D0 D1", "D1 D2", "D2 D3", "D2 D3 L1", "D3"])


@cache
def true(name):
    problem, options = {
        "bicycle": (lambda: [cf.generate("bivariate-bicycle", length=144)], {}),
        "toric": (lambda: [cf.generate("toric", distance=2)], {"count": True, "sides": True}),
        "steane": (lambda: [STEANE], {"count": True, "sides": True}),
        "pair": (lambda: [["XXXX", "ZZZZ"]], {"count": True, "sides": True}),
        "model": (lambda: [stim.DetectorErrorModel(MODEL)], {"count": True}),
    }[name]
    return stored(cf.distance(*problem(), certificate=True, **options).certificate)


def swapped(order):
    return [order[1], order[0], *order[2:]]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("bicycle", {"proof.x.symmetries.0": swapped}, "permutation 0 is no symmetry"),
        ("bicycle", {"proof.x.symmetries.0": [0] * 144}, "no permutation"),
        ("bicycle", {"proof.z.mirror": list(range(144))}, "does not turn one side into the other"),
        ("bicycle", {"proof.x.cycle": [0, 1, 2]}, "omits or repeats"),
        ("toric", {"claim.count": lambda count: count + 1}, "the count is false"),
        ("toric", {"claim.x": 3}, "no witness of side x weighs 3"),
        ("steane", {"proof.only.split.z.mirror": swapped}, "does not turn one side into the other"),
        ("steane", {"proof.only.split.z.errors": [1] * 7 + [0] * 7}, "not independent"),
        ("steane", {"proof.only.split.z.errors.0": 1}, "do not split into two sides"),
        ("steane", {"claim.count": 14}, "the count is false"),
        ("model", {"proof.only.parts": [{"detectors": [0, 1, 2, 3], "observables": [0]}]}, "lose an observable"),
        ("model", {"proof.only.symmetries": [[4, 1, 2, 3, 0, 5]]}, "no symmetry"),
    ],
)
def test_a_forged_hint_is_named(name, changes, words):
    result = cf.check(changed(true(name), changes))
    assert cf.check(true(name)).valid and result.verdict == "invalid" and words in result.reason


def test_no_parts_or_classes_change_a_verdict():
    for draws in rounds("parts", 150):
        certificate = solved(random_model(draws))
        if not (distance := certificate["claim"]["distance"]):
            continue
        parts = []
        for observables in draws.choice([[[0, 1]], [[0], [1]]]):
            detectors = draws.sample(range(6), draws.randint(2, 6))
            classes = [draws.randrange(4) for _ in detectors]
            parts.append({"detectors": detectors, "observables": observables, "classes": classes})
        hinted = changed(certificate, {"proof.only.parts": parts})
        assert cf.check(hinted).valid
        assert "a state is false" in cf.check(with_bound(hinted, distance + 1)).reason


@pytest.mark.parametrize("q", [2, 3])
def test_symmetries_and_nogoods_lose_no_lightest_word(q):
    """The count shows a lost word on almost any code. Its judge is the listing by information sets."""
    tried = 0
    for seed in range(40):
        checks, pair, generators = random_code(q, seed)
        if pair.all_words_count or not (supports := lightest_supports(pair)[1]):
            continue
        certificate = stored(cf.distance(checks=checks, logicals=pair.logicals, field=q, certificate=True).certificate)
        hints = {"proof.only.symmetries": [generator.tolist() for generator in generators], "version": 2}
        assert cf.check(changed(certificate, hints | {"claim.count": len(supports) * (q - 1)})).valid
        tried += 1
    assert tried > 10


def test_no_cyclic_order_proves_a_false_distance():
    certificate = stored(cf.weights(cf.generate("bch", length=15, distance=5), up_to=1, certificate=True).certificate)
    false = {"claim.lower": [6], "claim.upper": [15], "claim.weights": [None], "claim.supports": [list(range(15))]}
    false["proof.states"] = [{"dimension": 4, "rank": 4, "method": "bch bound"}]
    for order in (np.arange(15), np.arange(15) * 7 % 15, np.arange(14), np.random.default_rng(0).permutation(15)):
        hinted = changed(certificate, {"proof.cycle": order.tolist(), "version": 2})
        assert cf.check(hinted).valid and "false" in cf.check(changed(hinted, false)).reason


def test_a_mutant_with_hints_is_valid_only_if_it_is_true():
    originals, verdicts = [true(name) for name in ("toric", "pair", "model")], set()
    for draws in rounds("hints", 600):
        one = mutated(draws.choice(originals), draws, originals)
        verdicts.add(valid := cf.check(one, time_limit=2).valid)
        if valid and one["problem"]["field"] ** one["problem"]["length"] <= 256:
            truth_linear.code_distance(one["problem"], one["claim"], one["proof"])
    assert verdicts == {True, False}
