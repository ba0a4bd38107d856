import json

import numpy as np
import pytest

import callfront as cf
from callfront.certify import subcode_searches
from callfront.certify.algebra import Algebra
from callfront.certify.chains import chains
from callfront.certify.findings import Findings
from callfront.certify.flats import flats
from tests.banks import oracle

BANK = cf.generate("independent", target=8, nuisance=4, sources=20, seed=2)


def stored(result):
    return json.loads(json.dumps(result.certificate))


def reason_after(certificate, change):
    change(certificate)
    result = cf.check(certificate)
    assert (result.valid, result.verdict) == (False, "invalid")
    return result.reason


def bump(container, key, by):
    container[key] += by


def claim_less(certificate):
    claim = certificate["claim"]
    calls = claim["resolved"].index(5)
    claim["resolved"][calls], claim["subsets"][calls] = 4, claim["subsets"][calls - 1]


def claim_less_and_prove_it(certificate):
    calls = certificate["claim"]["resolved"].index(5)
    claim_less(certificate)
    certificate["proof"]["states"].append({"dimension": calls - 5, "rank": calls - 1, "method": "chains"})


def reveal_the_target(certificate):
    unused = set(range(20)).difference(*certificate["claim"]["subsets"][:3])
    certificate["problem"]["sources"][max(unused)] = certificate["problem"]["target"][0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: bump(c["proof"]["states"][-1], "rank", -1), "a state is false"),
        (lambda c: bump(c["proof"]["states"][-1], "rank", 1), "no state rules out"),
        (lambda c: c["proof"]["states"].pop(1), "no state rules out"),
        (lambda c: bump(c["claim"]["resolved"], 5, 1), "subset 5 resolves"),
        (claim_less, "no state rules out"),
        (claim_less_and_prove_it, "a state is false"),
        (reveal_the_target, ""),
        (lambda c: c["claim"]["subsets"].__setitem__(2, [0, 1, 2]), "more than 2"),
        (lambda c: c["claim"]["subsets"].__setitem__(2, [0, 0]), "repeats"),
        (lambda c: c["claim"]["subsets"].__setitem__(2, [-1]), "a source in subset 2"),
        (lambda c: bump(c["claim"], "nuisance", 1), "the nuisance is 4"),
        (lambda c: c["claim"]["resolved"].pop(), "entries"),
        (lambda c: c["claim"].update(status="bounded"), "status"),
        (lambda c: c["claim"].update(miracle=True), "unknown key"),
        (lambda c: c["problem"].update(field=6), "no field"),
        (lambda c: c["problem"]["sources"].append("2" * 12), "outside the field"),
        (lambda c: c.update(version=3), "version"),
        (lambda c: c.update(kind="findings"), "kind"),
    ],
)
def test_a_tampered_profile_is_invalid(change, reason):
    assert reason in reason_after(stored(cf.profile(BANK, certificate=True)), change)


def call_one_more(certificate):
    claim = certificate["claim"]
    claim["sources"].append(min(set(range(20)) - set(claim["sources"])))
    for key in ("calls", "lower", "upper"):
        claim[key] += 1


@pytest.mark.parametrize(
    ("budget", "change", "reason"),
    [
        ({"calls": 6}, lambda c: c["claim"].update(success="1/1"), "success is not"),
        ({"calls": 6}, lambda c: bump(c["claim"]["budget"], "calls", -2), "breaks a cap"),
        ({"calls": 6}, lambda c: bump(c["claim"]["budget"], "calls", 3), "higher success"),
        ({"calls": 6}, lambda c: bump(c["claim"], "verifications", 1), "breaks a cap"),
        ({"calls": 6}, lambda c: bump(c["claim"], "calls", -1), "the plan calls"),
        ({"calls": 6}, lambda c: c["claim"].update(lower="0/1"), "lower bound"),
        ({"calls": 6}, lambda c: c["claim"].update(upper="1/1"), "called optimal"),
        ({"calls": 6}, lambda c: c["proof"]["states"].clear(), "higher success"),
        ({"verifications": 0}, call_one_more, "cheaper plan"),
        ({"verifications": 0}, lambda c: bump(c["claim"], "upper", -1), "upper bound"),
        ({"success": 0.25}, lambda c: c["claim"]["budget"].update(success="1/2", success_float=0.5), "falls short"),
        ({"success": 0.25}, lambda c: c["claim"]["budget"].update(success_float=0.5), "success_float"),
        ({}, lambda c: c["proof"]["states"].append({"dimension": 1, "rank": 1, "method": "flats"}), "is false"),
    ],
)
def test_a_tampered_plan_is_invalid(budget, change, reason):
    assert reason in reason_after(stored(cf.plan(BANK, **budget, certificate=True)), change)


def test_a_certificate_about_another_bank_is_invalid():
    certificate = cf.profile(BANK, certificate=True).certificate
    assert cf.check(certificate, cf.generate("coded")).reason.endswith("given: they differ in 'target', 'sources'")
    assert cf.check(certificate, cf.generate("zipf")).reason.endswith("given: they are of different kinds")


@pytest.mark.parametrize("family", ["independent", "clustered"])
def test_ten_dimensions_of_nuisance_are_proved(family):
    bank = cf.generate(family, target=16, nuisance=10, sources=64)
    result = cf.profile(bank, certificate=True)
    assert cf.check(result).valid
    # Each state is tight, so a replay that skipped part of its search would pass a lowered one.
    for state in (certificate := stored(result))["proof"]["states"]:
        if state["rank"] > state["dimension"]:
            state["rank"] -= 1
            assert "a state is false" in cf.check(certificate).reason
            state["rank"] += 1


def test_a_proof_too_long_to_replay_is_partial():
    certificate = stored(
        cf.profile(cf.generate("independent", nuisance=40, sources=90), time_limit=0, certificate=True)
    )
    certificate["proof"]["states"].append({"dimension": 20, "rank": 35, "method": "flats"})
    result = cf.check(certificate, time_limit=1)
    assert (result.valid, result.verdict) == (False, "partial") and result.unproved


@pytest.mark.parametrize("q", [2, 3, 4])
def test_each_replay_finds_the_smallest_subcodes_and_no_smaller(q):
    algebra = Algebra(q, Findings(None))
    for seed in range(12):
        code, _ = algebra.echelon(oracle.random_matrix(np.random.default_rng(seed), 4, 9, q).astype(algebra.dtype))
        for dimension, weight in enumerate(oracle.weights(code, code[:0], q), 1):
            for search in (flats, subcode_searches.by_table, chains):
                found = [support for support in search(algebra, code, dimension, weight) if support is not None]
                assert {int(support.sum()) for support in found} == {weight}
                assert all(support is None for support in search(algebra, code, dimension, weight - 1))
