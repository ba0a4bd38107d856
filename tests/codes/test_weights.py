import json
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy.sparse

import callfront as cf
from callfront.certify.chains import _heaviest as checker_heaviest
from callfront.core.fields import CONWAY, field_of
from callfront.linear import runs, selection, symmetry
from callfront.linear.bounds import ProfileBounds
from callfront.linear.methods.chains import _heaviest_link
from callfront.linear.pair import Pair
from tests.banks import oracle
from tests.banks.test_certificates import bump, reason_after, stored
from tests.banks.test_profile import force

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("codes.json").read_text())}
HAMMING = CASES["hamming_7_4"]["generator"]


def dense(rows):
    return np.array([list(map(int, row)) for row in rows])


def assert_attained(result, generator, subcode, q):
    for r, (support, words) in enumerate(zip(result.supports, result.subcodes, strict=True), 1):
        assert tuple(np.flatnonzero(np.any(words, axis=0))) == support and len(support) == result.weights[r - 1]
        assert oracle.rank([*generator, *words], q) == oracle.rank(generator, q)
        assert oracle.rank([*subcode, *words], q) == oracle.rank(subcode, q) + r


@numba.njit
def solver_heaviest(q, dimension, length):
    return _heaviest_link(q, dimension, length)


@pytest.mark.parametrize(
    ("q", "length", "dimension", "distance"),
    [(2, 7, 4, 3), (2, 31, 26, 3), (2, 32, 26, 4), (2, 33, 27, 3), (2, 23, 12, 7), (2, 24, 12, 8), (3, 11, 6, 5),
     (3, 12, 6, 6), (4, 21, 18, 3), (2, 40, 1, 40), (256, 10, 7, 4), (2, 1500, 1, 1500), (256, 200, 2, 199)],
)  # fmt: skip
def test_the_bound_on_a_link_is_met_by_perfect_and_optimal_codes(q, length, dimension, distance):
    assert solver_heaviest(q, dimension, length) == distance
    assert checker_heaviest(q, dimension, length) == distance


@pytest.mark.parametrize("q", [2, 3])
def test_a_long_round_of_random_orders_finds_the_fullest_hyperplane(q):
    rng = np.random.default_rng(q)
    checks = rng.integers(0, q, (14 if q == 2 else 9, 150))
    messages = np.arange(1, q ** len(checks))[:, None] // q ** np.arange(len(checks)) % q
    fullest = int((messages @ checks % q == 0).sum(axis=1).max())
    sources = np.hstack([checks.T, np.eye(150, dtype=int)])
    pair, _ = Pair.of_bank(np.eye(sources.shape[1], dtype=int)[len(checks) :], sources, q)
    known = ProfileBounds(pair)
    for order in pair.random_orders(np.array(known.upper[known.base + 1 :]), 1, 200_000_000)[0]:
        known.record(order[order >= 0])
    assert max(t + u for t, u in enumerate(known.upper) if u < len(checks)) == fullest


@pytest.mark.parametrize("name", CASES)
def test_reference_cases(name):
    case = CASES[name]
    up_to = None if case["complete"] else len(case["weights"])
    result = cf.weights(case["generator"], case.get("subcode"), case["q"], up_to, certificate=True)
    assert list(result.weights) == case["weights"] and result.status == "optimal"
    assert_attained(result, dense(case["generator"]), dense(case.get("subcode", [])), case["q"])
    if result.length <= 48:
        assert cf.check(stored(result)).valid


@pytest.mark.parametrize("q", [2, 3, 4, 5, 8, 9])
def test_weights_and_thresholds_equal_brute_force(q):
    for seed in range(30 if q == 2 else 8):
        draws = np.random.default_rng([seed, q])
        generator = oracle.random_matrix(draws, draws.integers(1, 7), draws.integers(1, 9), q)
        subcode = generator[: draws.integers(0, 3)]
        plain, relative = cf.weights(generator, field=q), cf.weights(generator, subcode, q, sharing=True)
        assert plain.weights == oracle.weights(generator, generator[:0], q)
        assert relative.weights == oracle.weights(generator, subcode, q)
        assert_attained(relative, generator, subcode, q)
        assert plain.dual_weights == cf.weights(generator, field=q, parity_check=True).weights
        # Shares reveal the rank of their columns in the code, less that in the subcode.
        n = generator.shape[1]
        shares = [[j for j in range(n) if mask >> j & 1] for mask in range(2**n)]
        told = [(len(s), oracle.rank(generator[:, s], q) - oracle.rank(subcode[:, s], q)) for s in shares]
        for m, thresholds in enumerate(zip(relative.leaks, relative.recovers, strict=True), 1):
            assert thresholds == (min(size for size, t in told if t >= m), 1 + max(size for size, t in told if t < m))


@pytest.mark.parametrize("length", [63, 64, 65, 127, 128, 129])
def test_lengths_around_machine_words(length):
    generator = np.random.default_rng(length).integers(2, size=(9, length))
    words = (np.arange(1, 512)[:, None] >> np.arange(9) & 1) @ generator % 2
    pairs = (words[:, None] | words).sum(axis=2) + length * np.eye(511, dtype=int)
    result = cf.weights(generator)
    assert result.weights[:2] == (words.sum(axis=1).min(), pairs.min())
    assert cf.weights(generator, parity_check=True).weights == result.dual_weights


@pytest.mark.parametrize(("q", "length", "dimension"), [(2, 25, 13), (2, 27, 15), (2, 22, 15), (3, 15, 8), (7, 9, 5)])
def test_rates_just_over_one_half(monkeypatch, q, length, dimension):
    force(monkeypatch, "dual chains")
    messages = np.arange(1, q**dimension)[:, None] // q ** np.arange(dimension) % q
    for seed in range(25):
        generator = np.random.default_rng(seed).integers(q, size=(dimension, length))
        sizes = np.count_nonzero(messages @ generator % q, axis=1)
        assert cf.weights(generator, field=q, up_to=1).weights == (sizes[sizes > 0].min(),)


@pytest.mark.parametrize("method", ["chains", "dual chains"])
@pytest.mark.parametrize("name", ["golay_24_12", "hamming_15_11", "rm_2_4", "nested_rm_2_4_over_rm_1_4", "rs_q7_7_3"])
def test_symmetries_in_any_column_order_keep_the_answer(monkeypatch, name, method):
    case, found = CASES[name], []
    order = np.random.default_rng(1).permutation(len(case["generator"][0]))
    look = symmetry.SymmetryFinder.step
    monkeypatch.setattr(
        symmetry.SymmetryFinder, "step", lambda self, _: found.append(self) or [look(self, 1e12) for _ in range(40)][-1]
    )
    monkeypatch.setattr(runs.Methods, "estimates", lambda *_: {method: 2e5})
    monkeypatch.setattr(selection, "_EXACT_PER_RANDOM", 1e9)
    subcode = dense(case["subcode"])[:, order] if "subcode" in case else None
    result = cf.weights(dense(case["generator"])[:, order], subcode, case["q"], up_to=4)
    assert list(result.weights) == case["weights"][:4]
    if case["q"] == 2:
        assert not found[0].orbits.any()


@pytest.mark.parametrize("q", [256, 243, 65521])
def test_reed_solomon_codes_over_large_fields(q):
    field, points = field_of(q), np.arange(2, 14)
    rows = [np.ones(12, int)]
    for _ in range(4):
        rows.append(field.multiply(rows[-1], points))
    result = cf.weights(rows, field=q, certificate=True)
    assert result.weights == (8, 9, 10, 11, 12) and cf.check(result).valid


def test_fields_are_numbered_as_in_galois():
    galois = pytest.importorskip("galois")
    from callfront.certify.algebra import Algebra
    from callfront.certify.findings import Findings

    for q, polynomial in CONWAY.items():
        ours, checker, (a, b) = field_of(q), Algebra(q, Findings(None)), np.indices((q, q))
        theirs = galois.GF(q, compile="python-calculate") if q in (8, 9) else None
        assert (ours.multiply(a, b) == checker.multiply(a, b)).all() and (ours.add(a, b) == checker.add(a, b)).all()
        if theirs:
            assert int(theirs.irreducible_poly) == polynomial
            assert (np.array(theirs(a) * theirs(b)) == ours.multiply(a, b)).all()
            assert cf.weights(theirs([[1, 0, 1, 2], [0, 1, 1, 7]])).weights == (3, 4)
            with pytest.raises(cf.InputError, match="use one field"):
                cf.weights(theirs([[1, 0]]), field=2)


def test_sparse_matrices_are_taken_as_they_are():
    assert cf.weights(scipy.sparse.csr_array(dense(HAMMING))).weights == (3, 5, 6, 7)


def test_an_unproved_weight_is_none():
    generator = np.random.default_rng(0).integers(2, size=(100, 200))
    result = cf.weights(generator, up_to=2, time_limit=0.2)
    assert result.weights == (None, None) and result.status == "bounded"
    assert 3 < result.lower[0] < result.upper[0] == len(result.supports[0]) < 42


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((HAMMING, ["1000110", "1000000"]), "subcode row 2"),
        ((HAMMING, None, 6), "field is 6"),
        ((HAMMING, None, 512), "field is 512"),
        ((["102", "013"], None, 3), "row 2, column 3"),
        ((HAMMING, ["101"]), "equally wide"),
        (("1010",), "list of rows"),
    ],
)
def test_bad_codes_are_refused(arguments, message):
    with pytest.raises(cf.InputError, match=message):
        cf.weights(*arguments)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: bump(c["claim"]["weights"], 0, 1), "differs from its bounds"),
        (lambda c: bump(c["claim"]["lower"], 1, 1), "no state rules out"),
        (lambda c: bump(c["claim"]["upper"], 1, -1), "does not have"),
        (lambda c: c["claim"]["supports"].__setitem__(0, [4, 5, 6]), "holds no subcode"),
        (lambda c: bump(c["claim"], "dimension", 1), "dimension is 4"),
        (lambda c: bump(c["claim"], "subcode_dimension", 1), "subcode's dimension"),
        (lambda c: bump(c["proof"]["states"][-1], "rank", -1), "a state is false"),
        (lambda c: c["problem"].update(subcode=["1000000"]), "not inside"),
        (lambda c: c["problem"].update(parity_check=HAMMING), "both"),
    ],
)
def test_a_tampered_hierarchy_is_invalid(change, reason):
    assert reason in reason_after(stored(cf.weights(HAMMING, certificate=True)), change)


def test_the_command(command, tmp_path):
    code, zero, proof = tmp_path / "code.txt", tmp_path / "zero.txt", tmp_path / "proof.json"
    code.write_text("\n".join(HAMMING))
    zero.write_text("0000000\n")
    assert command("weights", code, "--json", "--certificate", proof).json["weights"] == [3, 5, 6, 7]
    assert command("weights", code, "--parity-check", "--up-to", 2, "--json").json["weights"] == [4, 6]
    for title in ("Parity check matrix over GF(2):", "# parity-check matrix", "H ="):
        (checks := tmp_path / "checks.txt").write_text("\n".join([title, *HAMMING]))
        assert command("weights", checks, "--json").json["weights"] == [4, 6, 7]
    assert "always suffice" in command("weights", code, "--subcode", zero, "--sharing").out
    assert "hierarchy is empty" in command("weights", zero).out
    assert [command("check", proof, "--problem", file).status for file in (code, zero)] == [0, 1]
