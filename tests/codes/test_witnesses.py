"""The randomised search for light words, against brute force and codes of known distance."""

import itertools
import math

import numpy as np
import pytest

import callfront as cf
from callfront.codes.families.quantum import toric
from callfront.core.fields import field_of
from callfront.linear.algebra import basis, null_space
from callfront.linear.pair import Pair
from callfront.linear.symmetry import automorphisms
from callfront.linear.witnesses import trials
from callfront.linear.witnesses.search import WitnessSearch
from callfront.search.driver import Driver
from callfront.search.packing import packed, unpacked

BINARY = field_of(2)


def words_found(pair, generators=(), seed=0, work=1e8, threads=1, enough=0):
    """Each word that the search returns, when it is always asked to beat the last."""
    search, found, to_beat = WitnessSearch(pair, seed), [], pair.length + 1
    with Driver(threads=threads) as driver:
        while to_beat > enough:
            support = search.run(driver, generators, to_beat, work - search.spent, str)
            if support is None:
                break
            assert len(set(support.tolist())) == len(support) < to_beat
            found.append(support.tolist())
            to_beat = len(support)
    return found


def holds_a_word(field, checks, logicals, support):
    words = null_space(checks.take(support, axis=1), field)
    return len(words) > 0 and (logicals is None or field.product(logicals[:, support], words.T).any())


def shuffled_side(hx, hz, field=BINARY):
    """The pair whose checks are `hz`, its symmetries if it is binary, and a test of a support."""
    order = np.random.default_rng(1).permutation(hx.shape[1])
    hx, hz = (np.asarray(h).astype(field.dtype).take(order, axis=1) for h in (hx, hz))
    logicals = null_space(hx, field)
    pair = Pair(field, basis(hz, field), logicals, hz, hx)
    generators = tuple(automorphisms(hz, hx)) if field.size == 2 else ()
    return pair, generators, lambda support: holds_a_word(field, hz, logicals, pair.kept[support])


def circulants(rng, q, rows, columns, size):
    firsts = rng.integers(q, size=(rows, columns, size)) * (rng.random((rows, columns, size)) < 0.6)
    return np.vstack([np.roll(firsts, shift, axis=2).reshape(rows, -1) for shift in range(size)])


@pytest.mark.parametrize("q", [2, 3, 4, 9])
@pytest.mark.parametrize("with_logicals", [False, True])
def test_it_reaches_the_least_weight_of_small_symmetric_codes(q, with_logicals):
    field, rng, compared = field_of(q), np.random.default_rng(q), 0
    for seed in range(25):
        size, blocks = (int(rng.integers(2, 7)), 4) if q == 2 else (int(rng.integers(2, 5)), 3)
        # The last column is fixed by the shift, so orbits differ in size.
        checks, logicals = (
            np.hstack((circulants(rng, q, rows, blocks, size), np.ones((rows * size, 1), int))).astype(field.dtype)
            for rows in (2, 1)
        )
        n, logicals, words = checks.shape[1], logicals if with_logicals else None, null_space(checks, field)
        if q ** len(words) > 7000:
            continue
        every = field.product(np.array(list(itertools.product(range(q), repeat=len(words))), field.dtype), words)
        counting = every.any(axis=1) if logicals is None else field.product(every, logicals.T).any(axis=1)
        least = min(np.count_nonzero(every[counting], axis=1), default=0)
        pair = Pair(field, basis(checks, field), logicals, checks, keep_all=True)
        shift = np.append(np.roll(np.arange(n - 1).reshape(blocks, size), 1, axis=1), n - 1)
        found = words_found(pair, (shift,), seed, enough=least)
        assert all(holds_a_word(field, checks, logicals, support) for support in found)
        assert (len(found[-1]) if found else 0) == least
        compared += 1
    assert compared >= 8


@pytest.mark.parametrize(("q", "distance"), [(2, 24), (3, 12)])
def test_it_finds_a_shortest_cycle_of_a_toric_code(q, distance):
    pair, generators, valid = shuffled_side(*toric(distance, field=q), field_of(q))
    found = words_found(pair, generators, work=3e9, enough=distance)
    assert len(found[-1]) == distance
    assert all(map(valid, found))


def test_collisions_find_a_word_planted_in_a_dense_code():
    """A random information set shows this word about once in 10^8 tries, and the work allows under 10^7."""
    rng = np.random.default_rng(0)
    checks, planted = rng.integers(2, size=(150, 300), dtype=np.uint8), np.sort(rng.permutation(300)[:26])
    checks[:, planted[0]] = checks[:, planted[1:]].sum(axis=1) % 2
    assert words_found(Pair(BINARY, basis(checks, BINARY), None), work=6e9, enough=26)[-1] == planted.tolist()


def test_the_columns_left_out_of_large_checks_do_not_shift_the_numbering(monkeypatch):
    monkeypatch.setattr(trials, "_MOST_ENTRIES", 600)
    monkeypatch.setattr(trials, "_COSTLY_REDUCTION", 0)
    checks = basis(np.random.default_rng(0).integers(2, size=(40, 120), dtype=np.uint8), BINARY)
    found = words_found(Pair(BINARY, checks, None))
    assert found
    assert not any((checks[:, support].sum(axis=1) % 2).any() for support in found)


def test_a_seed_gives_the_same_words_on_any_number_of_threads():
    pair = Pair(BINARY, basis(np.random.default_rng(0).integers(2, size=(120, 240), dtype=np.uint8), BINARY), None)
    alone = words_found(pair, work=4e8)
    assert len(alone) > 1
    assert words_found(pair, work=4e8, threads=3) == alone
    assert words_found(pair, seed=1, work=4e8) != alone


def test_it_keeps_to_its_work_stops_when_told_and_resumes():
    pair, generators, _ = shuffled_side(*toric(6))
    search, resumed = WitnessSearch(pair, 0), WitnessSearch(pair, 0)
    with Driver(threads=1) as driver:
        assert search.run(driver, (), 6, 2e7, str) is None
        assert 2e7 <= search.spent < 3e7
        assert search.run(driver, generators, 6, 2e7, str) is None
        resumed.restore(unpacked(packed(search.saved())))
        assert resumed.spent == search.spent
        driver.stopped = "time limit"
        assert search.run(driver, generators, 6, math.inf, str) is None
        assert search.spent == resumed.spent


@pytest.mark.parametrize(
    ("name", "weight"),
    [("BB_756", 34), ("BB_1080", 56), ("BB_2160", 62), ("LP_1428", 24), ("LP_3230", 24), ("CH_390-82-38", 39)],
)
def test_it_finds_light_logicals_of_public_codes(shared, name, weight):
    with np.load(shared / "data" / "codes" / f"{name}.npz") as code:
        pair, generators, valid = shuffled_side(code["hx"], code["hz"])
    lightest = words_found(pair, generators, work=6e9, enough=weight)[-1]
    assert len(lightest) <= weight
    assert valid(lightest)


def test_a_plain_run_turns_to_witnesses_when_a_proof_is_hopeless(shared):
    with np.load(shared / "data" / "codes" / "BB_2160.npz") as code:
        hx, hz = code["hx"], code["hz"]
    result = cf.distance(hx, hz, at_least=65, time_limit=120, threads=1)
    assert result.holds is False
    assert result.lower < result.upper == np.count_nonzero(result.witness) <= 64


def test_the_seed_of_weights_decides_the_witness():
    checks = np.random.default_rng(0).integers(2, size=(120, 240), dtype=np.uint8)

    def witness(seed, threads=1):
        result = cf.weights(checks, parity_check=True, upper_only=True, seed=seed, at_least=37, threads=threads)
        word = np.asarray(result.subcodes[0][0])
        assert 0 < word.sum() < 37
        assert not (checks @ word % 2).any()
        return word.tolist()

    assert witness(1) == witness(1, threads=2) != witness(2)
