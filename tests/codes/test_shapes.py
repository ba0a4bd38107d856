"""Codes and banks that are long, large or made of parts."""

import numpy as np
import pytest
from scipy.linalg import block_diag

import callfront as cf
from callfront.core.fields import field_of
from callfront.linear import direct_sums, elimination, pair
from callfront.linear.algebra import basis, null_space, reduced
from tests.banks import oracle
from tests.banks.test_certificates import bump, reason_after, stored
from tests.banks.test_profile import force
from tests.codes.test_weights import assert_attained


def hold_by_generator(monkeypatch):
    monkeypatch.setattr(pair, "_LONG", 0)
    monkeypatch.setattr(pair, "_LOW_RATE", 0)


def nested(draws, q, rows, columns):
    """A code that often has words of weight 1, zero and repeated columns, and a subcode in another basis."""
    generator = oracle.random_matrix(draws, draws.integers(1, rows), draws.integers(1, columns), q)
    return generator, field_of(q).product(draws.integers(q, size=(draws.integers(3), len(generator))), generator)


@pytest.mark.parametrize("method", [None, "dual flats", "dual chains"])
@pytest.mark.parametrize("q", [2, 3, 4])
def test_a_code_held_by_its_generator_has_the_same_weights(monkeypatch, method, q):
    cases = [nested(np.random.default_rng([seed, q]), q, 7, 17) for seed in range(60)]
    expected = [(cf.weights(code, field=q), cf.weights(code, subcode, q)) for code, subcode in cases]
    hold_by_generator(monkeypatch)
    if method:
        force(monkeypatch, method)
    for (code, subcode), results in zip(cases, expected, strict=True):
        for inner, known in zip((None, subcode), results, strict=True):
            result = cf.weights(code, inner, q, threads=1, certificate=True)
            assert (result.weights, result.subcode_dimension) == (known.weights, known.subcode_dimension)
            assert_attained(result, code, code[:0] if inner is None else inner, q)
            assert cf.check(stored(result)).valid


def test_a_code_too_long_for_its_parity_checks():
    generator = np.random.default_rng(0).integers(2, size=(6, 20_000))
    words = (np.arange(64)[:, None] >> np.arange(6) & 1) @ generator % 2
    result = cf.weights(generator, certificate=True)
    assert result.weights[0] == words[1:].sum(axis=1).min() and cf.check(result).valid
    assert result.weights[4] == generator.any(axis=0).sum() - np.bincount(2 ** np.arange(6) @ generator)[1:].max()
    shared = cf.weights(generator, generator[:2], sharing=True)
    assert shared.weights[0] == words[4:].sum(axis=1).min() and shared.leaks == (1, 2, 3, 4)


@pytest.mark.parametrize("by_generator", [False, True])
@pytest.mark.parametrize("q", [2, 3])
def test_parts_give_what_the_whole_gives(monkeypatch, q, by_generator):
    cases = []
    for seed in range(50):
        draws = np.random.default_rng([seed, q])
        code, subcode = (block_diag(*rows) for rows in zip(*(nested(draws, q, 4, 8) for _ in range(3)), strict=True))
        order = draws.permutation(code.shape[1])
        cases.append((code[:, order], subcode[:, order] if seed % 2 else None, q, None if seed % 3 else 2))
    monkeypatch.setattr(direct_sums, "EASY", 99)
    expected = [cf.weights(*case).weights for case in cases]
    monkeypatch.setattr(direct_sums, "EASY", 0)
    monkeypatch.setattr(direct_sums, "_FIRST_WORK", 0)
    if by_generator:
        hold_by_generator(monkeypatch)
    results = [cf.weights(*case, certificate=True) for case in cases]
    assert [result.weights for result in results] == expected
    assert sum("direct sum" in result.methods for result in results) > 10
    for result in results:
        assert cf.check(stored(result)).valid
        for index, state in enumerate(result.certificate["proof"]["states"]):
            if state["method"] == "direct sum" and state["rank"] > state["dimension"]:
                false = stored(result)
                bump(false["proof"]["states"][index], "dimension", 1)
                bump(false["proof"]["states"][index], "rank", 1)
                assert cf.check(false).verdict == "invalid"


def test_a_sum_too_large_to_search_whole():
    hamming = cf.generate("hamming", redundancy=3)
    result = cf.weights(block_diag(*[hamming] * 20), certificate=True)
    assert result.weights == tuple(7 * block + weight for block in range(20) for weight in (3, 5, 6, 7))
    assert cf.check(result).valid
    assert "a state is false" in reason_after(stored(result), lambda c: bump(c["proof"]["states"][9], "rank", -1))


def test_a_bank_of_unrelated_banks(tmp_path):
    banks = [cf.generate("independent", target=4, nuisance=4, sources=14, seed=seed) for seed in range(8)]
    best = np.zeros(1, int)
    for bank in banks:
        own = np.array(cf.profile(bank).resolved)
        sums = np.add.outer(best, own)[::-1]
        best = np.array([sums.diagonal(shift).max() for shift in range(1 - len(best), len(own))])
    whole = cf.Bank(block_diag(*(bank.target for bank in banks)), block_diag(*(bank.sources for bank in banks)))
    assert cf.profile(whole, time_limit=0, checkpoint=tmp_path / "saved").status == "bounded"
    result = cf.profile(whole, checkpoint=tmp_path / "saved", certificate=True)
    assert result.resolved == tuple(best) and cf.check(result).valid
    plan = cf.plan(whole, calls=30, verifications=0, certificate=True)
    assert (plan.status, plan.resolved) == ("optimal", best[30]) and cf.check(plan).valid


@pytest.mark.parametrize("density", [0.003, 0.5])
def test_large_matrices_are_reduced_as_small_ones_are(monkeypatch, density):
    rows = (np.random.default_rng(0).random((1100, 1050)) < density).astype(np.uint8)
    rows[500:520] = rows[:20]
    monkeypatch.setattr(elimination, "_MANY_VECTORS", 10**6)
    expected = reduced(rows, field_of(2))
    monkeypatch.undo()
    assert all(map(np.array_equal, reduced(rows, field_of(2)), expected))


def test_a_large_code_has_a_witness_at_once():
    generator, field = np.random.default_rng(0).integers(2, size=(2500, 5000), dtype=np.uint8), field_of(2)
    result = cf.weights(generator, up_to=1, time_limit=0)
    (word,) = result.subcodes[0]
    assert 0 < sum(word) == result.upper[0] < 1250
    assert not (null_space(basis(generator, field), field)[:, np.flatnonzero(word)].sum(axis=1) % 2).any()


def test_the_wrong_file_or_option_is_named(command, tmp_path):
    cf.generate("golay").save(code := tmp_path / "golay.json")
    assert command("profile", code).refused("holds a matrix; give a bank")
    assert command("schedule", "stradling", "--rounds", 3).refused("straddling")
    for verb in ("weights", "spectra"):
        assert command(verb, code, "--up-to", 0).refused("up_to is 0")


@pytest.mark.parametrize("q", [3, 4, 9, 25, 127, 131, 243, 256])
def test_packed_digits_reduce_as_single_entries_do(monkeypatch, q):
    field = field_of(q)
    rows = np.random.default_rng(q).integers(q, size=(80, 131)).astype(field.dtype)
    rows[5], rows[:, 7], rows[:20, :30] = rows[2], 0, 0
    expected = reduced(rows, field)
    monkeypatch.setattr(elimination, "_MANY_OPERATIONS", 0)
    assert all(map(np.array_equal, reduced(rows, field), expected))


@pytest.mark.parametrize("q", [2, 3, 4])
def test_a_large_pair_gives_the_weights_of_a_small_one(monkeypatch, q):
    cases = [(*nested(np.random.default_rng([seed, q]), q, 7, 15), q) for seed in range(40)]
    cases += [(code, None, q) for code, _, _ in cases]
    expected = [cf.weights(*case).weights for case in cases]
    monkeypatch.setattr(pair, "LONGEST_STEP", -1)
    results = [cf.weights(*case, certificate=True) for case in cases]
    assert [result.weights for result in results] == expected
    assert all(cf.check(result.certificate).valid for result in results)


def test_a_stop_ends_a_row_reduction_within_a_few_steps(monkeypatch):
    steps, step = [], elimination.eliminate_from
    monkeypatch.setattr(elimination, "eliminate_from", lambda *given: steps.append(1) or step(*given))
    monkeypatch.setattr(elimination, "_GRACE_SECONDS", 0)
    matrix = np.random.default_rng(0).integers(65521, size=(700, 1400))
    result = cf.weights(matrix, field=65521, time_limit=0)
    assert (result.status, result.lower, result.upper, result.dimension) == ("bounded", (1,), (1400,), None)
    result = cf.distance(checks=matrix[1:], logicals=matrix[:1], field=65521, time_limit=0)
    assert (result.status, result.lower, result.upper, result.logicals) == ("bounded", 1, None, None)
    assert len(steps) == 2 and "time limit" in result.to_html()


def test_a_method_that_does_not_fit_is_skipped(monkeypatch):
    generator = np.random.default_rng(0).integers(2, size=(70, 140))
    monkeypatch.setattr("callfront.core.memory.fits", lambda _: False)
    result = cf.weights(generator, up_to=1)
    assert (result.status, result.stopped) == ("bounded", "no exact method fits in memory")
    assert result.lower[0] < result.upper[0] == sum(result.subcodes[0][0])
