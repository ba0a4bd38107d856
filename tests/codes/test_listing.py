import math
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pytest

from callfront.codes.families import classical, quantum
from callfront.core.fields import field_of
from callfront.linear import listing, listing_searches
from callfront.linear.algebra import basis, null_space
from callfront.linear.listing import OUT_OF_REACH, list_words
from callfront.linear.long_pair import LongPair
from callfront.linear.pair import Pair
from callfront.search.driver import Driver


def listed(pair, lightest, up_to=0, most=0, threads=1, executor=None, **options):
    with Driver(threads=threads, **options) as driver:
        driver.spread(executor, None, "distance", "a code")
        return list_words(pair, lightest, up_to, most, driver, "x")


def of_generator(matrix, q=2):
    return Pair(field_of(q), null_space(matrix.entries, field_of(q)), None, keep_all=True)


def of_css(code):
    field, (hx, hz) = field_of(code.field), (matrix.entries for matrix in code)
    return Pair(field, basis(hz, field), null_space(hx, field), hz, hx, keep_all=True)


def every_word(field, generator, logicals):
    """Brute force: the words that count, lightest first."""
    messages = np.array(list(product(range(field.size), repeat=len(generator))))
    words = field.product(generator.T, messages.T).T
    words = words[words.any(axis=1) if logicals is None else field.product(logicals, words.T).any(axis=0)]
    return words[np.argsort(np.count_nonzero(words, axis=1), kind="stable")]


def compare(pair, words, draws, **options):
    weights = np.count_nonzero(words, axis=1)
    up_to, most = int(weights[0] + draws.integers(4)), int(draws.choice([0, 1, 7, 10**6, 10**6]))
    result = listed(pair, int(weights[0]), up_to, most, **options)
    light = {(tuple(np.flatnonzero(word)), tuple(word[word != 0])) for word in words[weights <= up_to]}
    assert (result.count, result.stopped) == (np.count_nonzero(weights == weights[0]), None)
    assert len(set(result.words)) == min(most, len(light)) and set(result.words) <= light
    assert [len(support) for support, _ in result.words] == weights[: min(most, len(light))].tolist()
    assert result.complete == (most >= len(light))


def prefer_clusters(monkeypatch):
    """Also with tiny slices, and with symmetries from the second slice on."""
    monkeypatch.setattr(listing._Lister, "_estimate", lambda *_: math.inf)
    monkeypatch.setattr(listing, "_FIRST_TURN", 1)
    monkeypatch.setattr(listing_searches, "_SLICE", 3000)
    step = listing.SymmetryFinder.step
    monkeypatch.setattr(listing.SymmetryFinder, "step", lambda finder, _: step(finder, 2e7))


@pytest.mark.parametrize("method", ["information sets", "long", "clusters", "cycles"])
@pytest.mark.parametrize("q", [2, 3, 4, 5])
def test_counts_and_lists_equal_brute_force(monkeypatch, method, q):
    field, tried = field_of(q), 0
    if method in ("clusters", "cycles"):
        monkeypatch.setattr(Pair, "sparse_checks", property(lambda pair: pair._sparse))
    if method == "clusters":
        prefer_clusters(monkeypatch)
        monkeypatch.setattr(Pair, "graph", None)
    for seed in range(80):
        draws = np.random.default_rng([q, seed])
        n = draws.integers(6, 15)
        checks = (draws.random((draws.integers(n // 2, n), n)) < 0.3) * draws.integers(1, q, n)
        if method == "cycles":
            ends, rows = draws.integers(len(checks) + 1, size=(2, n)), np.arange(len(checks))[:, None]
            checks = field.add(1 * (rows == ends[0]), field.negative(1 * (rows == ends[1])))
            checks = field.multiply(field.multiply(checks, draws.integers(1, q, n)), draws.integers(1, q, rows.shape))
        elif seed % 3 == 0:
            checks = np.array([np.roll(checks[0], 2 * shift) for shift in range(n // 2)])
        checks, logicals = checks.astype(np.uint8), draws.integers(q, size=(2, n), dtype=np.uint8) if seed % 2 else None
        generator = basis(null_space(checks, field), field)
        if not 1 < q ** len(generator) <= 5000 or not len(words := every_word(field, generator, logicals)):
            continue
        pair = Pair(field, basis(checks, field), logicals, checks if method != "information sets" else None, None, True)
        if method == "long":
            subcode = None if logicals is None else basis(null_space(np.vstack((checks, logicals)), field), field)
            pair = LongPair(field, generator, subcode)
        compare(pair, words, draws)
        tried += 1
    assert tried > 40


@pytest.mark.parametrize(
    ("code", "q", "weight", "count"),
    [
        (classical.golay(24), 2, 8, 759),
        (classical.golay(11), 3, 5, 132),
        (classical.reed_muller(2, 6), 2, 16, 2604),
        (classical.hamming(7), 2, 3, 127 * 126 // 6),
    ],
)
def test_published_counts(code, q, weight, count):
    assert listed(of_generator(code, q), weight).count == count


def test_an_mds_code_is_counted_by_formula_and_still_listed():
    pair = of_generator(classical.reed_solomon(63, 40, 64), 64)
    result = listed(pair, 24, 24, 100)
    assert (result.count, len(set(result.words)), result.stopped) == (63 * math.comb(63, 24), 100, None)
    assert not any(pair.field.product(pair.checks[:, at], np.array([entries]).T).any() for at, entries in result.words)


@pytest.mark.parametrize(("code", "weight"), [(quantum.surface(7), 7), (quantum.toric(6, field=3), 6)])
def test_paths_and_clusters_agree(monkeypatch, code, weight):
    by_paths = listed(of_css(code), weight, weight, 10**6)
    monkeypatch.setattr(Pair, "graph", None)
    prefer_clusters(monkeypatch)
    by_clusters = listed(of_css(code), weight, weight, 10**6)
    assert by_paths.count == by_clusters.count == len(by_paths.words) and set(by_paths.words) == set(by_clusters.words)


def test_a_count_beyond_64_bits():
    """Each of the 50 steps from boundary to boundary has three equal columns."""
    checks = np.repeat(np.eye(49, 50, dtype=np.uint8) + np.eye(49, 50, 1, dtype=np.uint8), 3, axis=1)
    pair = Pair(field_of(2), checks, 1 * (np.arange(150)[None] < 3), checks, keep_all=True)
    result = listed(pair, 50, 50, 5)
    assert result.count == 3**50 and len(set(result.words)) == 5


def test_the_gross_code_on_any_threads_and_when_orbits_overflow(monkeypatch):
    pair = of_css(quantum.bivariate_bicycle(144))
    one = listed(pair, 12, 12, 50)
    assert one.count == 1884 and one == listed(pair, 12, 12, 50, threads=2)
    monkeypatch.setattr(listing_searches, "_MOST_SEEN", 10)
    assert listed(pair, 12).count == 1884


def test_workers_give_the_same_words():
    sparse, dense = of_css(quantum.bivariate_bicycle(288)), of_generator(classical.reed_muller(2, 7))
    alone = listed(sparse, 18, 18, 5), listed(dense, 32, 32, 5)
    with ProcessPoolExecutor(1) as executor:
        assert alone == (listed(sparse, 18, 18, 5, executor=executor), listed(dense, 32, 32, 5, executor=executor))
    assert alone[1].count == 10668


def test_a_hopeless_count_does_no_work(monkeypatch):
    monkeypatch.delattr(listing_searches.WordSearch, "run")
    result = listed(of_generator(classical.reed_muller(4, 9)), 32, 32, 5)
    assert (result.count, result.stopped, result.complete) == (None, OUT_OF_REACH, False)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_stopped_count_resumes(monkeypatch, tmp_path, sparse):
    monkeypatch.setattr(listing_searches, "_SLICE", 20_000)
    pair, weight = of_generator(classical.reed_muller(2, 6)), 16
    if sparse:
        prefer_clusters(monkeypatch)
        pair, weight = of_css(quantum.bivariate_bicycle(108)), 10
    whole, kind = (
        listed(pair, weight, weight, 10**6),
        listing_searches.ByClusters if sparse else listing_searches.ByInformationSets,
    )
    merge, merges, stops = kind.merge, [], 0

    def merge_and_stop(search, found):
        merge(search, found)
        merges.append(search)
        if len(merges) in (3, 6, 40):
            driver.stopped = "time limit"

    monkeypatch.setattr(kind, "merge", merge_and_stop)
    while True:
        with Driver(threads=1) as driver:
            driver.spread(None, tmp_path / "saved", "distance", "a code")
            result = list_words(pair, weight, weight, 10**6, driver, "x")
        if result.stopped is None:
            break
        assert result.count is None and not result.complete
        stops += 1
    assert stops >= 2 and result == whole
