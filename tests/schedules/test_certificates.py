"""A tampered certificate for every rule of the two checkers."""

import random
from fractions import Fraction

import pytest

import callfront as cf
from tests.fuzz.mutation import REMOVE, changed, paths

ORACLE = cf.Oracle.named("straddling", 12)


@pytest.fixture(scope="module")
def certificates():
    return {
        "bound": cf.policy_bound(ORACLE, 4, kl_budget=1, certificate=True).certificate,
        "search": cf.schedule(ORACLE, 4, mixture=True, certificate=True).certificate,
        "one": cf.schedule(ORACLE, batches=[2, 4, 6], certificate=True).certificate,
        "tied": cf.schedule(cf.Oracle.named("biased", 4), 3, certificate=True).certificate,
    }


def nudged(amount):
    return lambda text: "{}/{}".format(*(Fraction(text) + Fraction(amount)).as_integer_ratio())


def runner_up(claim):
    return {"batches": [2, 4, 6], "tv": cf.schedule(ORACLE, batches=[2, 4, 6]).to_json()[claim]}


TAMPERED = [
    ("bound", "problem.pairs", 0, "pairs is 0"),
    ("bound", "problem.tau", "1/1", "strictly inside"),
    ("bound", "problem.tau", 0.125, "not a fraction"),
    ("bound", "problem.tau", f"1/{'9' * 500_000}", "2^24 bits"),
    ("bound", "problem.weights.0", "1/3", "weights are no law"),
    ("bound", "problem.weights", ["1/1"], "has 1 entries"),
    ("bound", "problem", lambda p: p | {"weights": ["1/1025"] * 1025, "probs": ["1/2"] * 1025}, "1,024 components"),
    ("bound", "claim.policy_class", "every sampler", "policy class"),
    ("bound", "claim.policy_class", REMOVE, "lacks"),
    ("bound", "claim.optimal", True, "unknown key"),
    ("bound", "claim.rounds", 5, "does not prove the lower end"),
    ("bound", "claim.rounds", 1, "rounds is 1"),
    ("bound", "claim.lower", nudged("1e-10"), "does not prove the lower end"),
    ("bound", "claim.upper", nudged("-1e-10"), "does not reach the upper end"),
    ("bound", "claim.head_error", nudged("-1e-30"), "head_error"),
    ("bound", "claim.kl.upper", nudged("-1e-15"), "KL divergence"),
    ("bound", "claim.kl.lower", nudged("1e-15"), "KL divergence"),
    ("bound", "claim.mean_head_errors.3.upper", "0/1", "mean head error"),
    ("bound", "claim.kl_budget", "1/10", "kl_budget"),
    ("bound", "proof.test.0", "2/1", "leaves [0, 1]"),
    ("bound", "proof.test.0", "-1/2", "leaves [0, 1]"),
    ("bound", "proof.test", lambda test: ["1/2"] * len(test), "does not prove the lower end"),
    ("bound", "proof.mixture.0.weight", "2/1", "weights are no law"),
    ("bound", "proof.mixture.0.actions", [], "does not reach the upper end"),
    ("bound", "proof.mixture.0.actions.0", [4, 12, 0, 0, 0, 1, 0], "does not exist"),
    ("bound", "proof.mixture.0.actions.0", [1, 12, 1, 0, 0, 1, 0], "does not exist"),
    ("bound", "proof.mixture.0.actions.0", [1, 12, 0, 0, 1, 0, 0], "not masked"),
    ("bound", "proof.mixture.0.actions.0", [1, 12, 0, 0, 0, 7, 6], "not masked"),
    ("bound", "proof.mixture.0.actions", lambda actions: actions * 2, "two actions"),
    ("one", "claim", {"rounds": 4}, "empty"),
    ("one", "claim.batches", REMOVE, "lacks"),
    ("one", "claim.batches", [2, 4, 7], "do not sum"),
    ("one", "claim.batches", [6, 6], "has 2 entries"),
    ("one", "claim.fixed_tv", nudged("1e-200"), "fixed_tv is wrong"),
    ("one", "claim.permuted_tv", nudged("1e-200"), "permuted_tv is wrong"),
    ("one", "proof.test", [], "unknown key"),
    ("search", "claim.geometric.batches", [3, 2, 7], "geometric cuts"),
    ("search", "claim.equal.batches", [3, 5, 4], "equal cuts"),
    ("search", "claim.best_fixed.tv", nudged("-1e-200"), "not that of its batches"),
    ("search", "claim.best_fixed", lambda _: runner_up("fixed_tv"), "better than the best"),
    ("search", "claim.best_permuted", lambda _: runner_up("permuted_tv"), "better than the best"),
    ("search", "claim.best_permuted.batches", [1, 0, 11], "lexicographically first"),
    ("search", "claim.best_permuted.tie_count", 2, "tie_count"),
    ("search", "claim.best_permuted.ties", lambda ties: ties[:-1], "not exactly the best"),
    ("search", "claim.best_permuted.ties.2", [2, 4, 6], "not exactly the best"),
    ("search", "claim.best_permuted.ties", lambda ties: ties[::-1], "lexicographic order"),
    ("search", "claim.best_mixture.lower", nudged("1e-10"), "does not prove the lower end"),
    ("search", "claim.best_mixture.upper", nudged("-1e-10"), "does not reach its upper end"),
    ("search", "claim.best_mixture.parts.0.weight", "1/1", "weights are no law"),
    ("search", "proof.test", REMOVE, "lacks"),
    ("tied", "claim.best_fixed.ties", lambda ties: ties[:-1], "not exactly the best"),
    ("tied", "claim.best_fixed.tie_count", 4, "tie_count"),
]


def test_the_originals_are_valid(certificates):
    assert all(cf.check(certificate).valid for certificate in certificates.values())


@pytest.mark.parametrize(("kind", "path", "value", "reason"), TAMPERED, ids=[f"{t[0]} {t[1]}" for t in TAMPERED])
def test_tampering_is_caught_by_its_rule(certificates, kind, path, value, reason):
    verdict = cf.check(changed(certificates[kind], {path: value}))
    assert verdict.verdict == "invalid" and reason in verdict.reason


@pytest.mark.parametrize("kind", ["bound", "search"])
def test_malformed_values_are_invalid_not_a_crash(certificates, kind):
    rng = random.Random(7)
    for path in paths(certificates[kind], items=1):
        junk = rng.choice([None, True, -1, 1.5, "", "1/0", "١/٢", [[]], {"a": 1}])
        assert cf.check(changed(certificates[kind], {path: junk})).verdict == "invalid", (path, junk)


def test_work_past_the_limits_is_partial(certificates):
    assert cf.check(certificates["search"], time_limit=0).verdict == "partial"
    huge = changed(certificates["one"], {"problem.pairs": 4096, "claim.batches": [1024, 1024, 2048]})
    assert cf.check(huge).verdict == "partial"
    wide = changed(certificates["bound"], {"problem.pairs": 97, "proof.test": ["0/1"] * 98})
    assert cf.check(wide).verdict == "partial"


def test_a_stopped_search_claims_no_winner():
    found = cf.schedule(cf.Oracle.named("even-odds", 24), 4, time_limit=0, certificate=True)
    assert "best_fixed" not in found.certificate["claim"] and cf.check(found).valid


@pytest.mark.parametrize("name", ["straddling", "mostly-mismatch", "rare-mismatch"])
def test_the_checkers_doubles_are_well_within_their_margin(name):
    from gmpy2 import mpq

    from callfront.certify import findings, oracle, schedule, schedule_floats

    notes = findings.Findings(None)
    stated = oracle.Oracle(cf.Oracle.named(name, 30).to_json(), notes)
    doubles, exact = schedule_floats.FloatLaws(stated, notes), schedule._Laws(stated, mpq, notes)
    for batches in [(30,), (1, 29), (10, 10, 10), (7, 1, 2, 20)]:
        for overlap in ("count_overlap", "vector_overlap"):
            assert abs(getattr(doubles, overlap)(batches) - getattr(exact, overlap)(batches)) < 1e-13
