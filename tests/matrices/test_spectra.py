import json
import math
from itertools import combinations, product

import numpy as np
import pytest

import callfront as cf
from callfront.codes.spectra import column_sets, polynomials, subcodes
from callfront.codes.spectra.counting import Counting
from callfront.core import memory
from callfront.core.fields import field_of
from callfront.linear import elimination
from callfront.linear.algebra import null_space
from callfront.linear.codes import nested_codes
from callfront.search.driver import Driver
from callfront.show.text import as_text

HAMMING = ["1000110", "0100101", "0010011", "0001111"]


def span(rows, field):
    messages = np.array(list(product(range(field.size), repeat=len(rows))), field.dtype)
    return frozenset(map(tuple, field.product(messages, rows).tolist()))


def brute_force(rows, inner, q):
    """Grow every subcode, as a set of words, one dimension at a time."""
    field, n = field_of(q), rows.shape[1]
    words, avoided = span(rows, field), span(inner, field)
    level, found = {frozenset([(0,) * n]): []}, []
    while level:
        supports = [sum(map(any, zip(*subcode, strict=True))) for subcode in level]
        found.append(tuple(supports.count(w) for w in range(n + 1)))
        grown = {}
        for subcode, generators in level.items():
            left = set(words - subcode)
            while left:
                more = [*generators, left.pop()]
                larger = span(np.array(more), field)
                left -= larger
                if len(larger & avoided) == 1:
                    grown[larger] = more
        level = grown
    return tuple(found)


def drawn(q, n, k, inner, seed):
    """A code with zero, repeated and dependent parts as chance brings them, and a subcode in no special basis."""
    draws, field = np.random.default_rng([q, n, k, seed]), field_of(q)
    rows = (draws.integers(q, size=(k, n)) * (draws.random((k, n)) < 0.8)).astype(field.dtype)
    return rows, field.product(draws.integers(q, size=(inner, k)).astype(field.dtype), rows)


def by_every_method(rows, inner, q, top):
    for method in Counting.of(nested_codes(rows, inner, q, False)).methods(top):
        if method.cost < 1e9:
            yield method.name, tuple(spectrum for _, spectrum in zip(range(top), method.run(Driver()), strict=False))


SMALL = [
    (2, 9, 5),
    (2, 6, 5),
    (2, 4, 4),
    (2, 70, 4),
    (2, 130, 3),
    (3, 8, 4),
    (3, 65, 3),
    (4, 6, 3),
    (5, 5, 3),
    (8, 9, 2),
]


@pytest.mark.parametrize(("q", "n", "k"), [*SMALL, (9, 5, 3), (13, 3, 2), (257, 4, 1), (2, 1, 1)])
@pytest.mark.parametrize("inner", [0, 1, 2])
def test_every_method_matches_brute_force(q, n, k, inner):
    rows, subcode = drawn(q, n, k, inner, 0)
    expected = brute_force(rows, subcode, q)
    assert cf.spectra(rows, subcode, q).spectra == expected
    assert cf.spectra(null_space(rows, field_of(q)), subcode, q, parity_check=True).spectra == expected
    for top in range(1, len(expected)):
        for name, found in by_every_method(rows, subcode, q, top):
            assert found == expected[1 : top + 1], name


@pytest.mark.parametrize(
    ("q", "n", "k", "inner"), [(2, 15, 8, 0), (2, 14, 8, 3), (3, 12, 6, 2), (4, 11, 5, 0), (256, 7, 3, 1)]
)
def test_methods_agree_when_cut_into_tiny_slices(q, n, k, inner, monkeypatch):
    rows, subcode = drawn(q, n, k, inner, 1)
    expected = cf.spectra(rows, subcode, q).spectra[1:]
    monkeypatch.setattr(column_sets, "_WORK_LIMIT", 40)
    monkeypatch.setattr(subcodes, "_SLICE_NANOSECONDS", 1)
    monkeypatch.setattr(polynomials, "STEP_BITS", 200)
    found = dict(by_every_method(rows, subcode, q, len(expected)))
    assert len(found) >= 3 and set(found.values()) == {expected}


def test_published_values():
    golay = cf.spectra(cf.generate("golay"))
    assert {w: a for w, a in enumerate(golay.spectra[1]) if a} == {8: 759, 12: 2576, 16: 759, 24: 1}
    assert golay.weights == (8, 12, 14, 15, 16, 18, 19, 20, 21, 22, 23, 24)
    # Two octads that share four points span a subcode of three octads.
    assert golay.spectra[2][12] == 759 * 280 // 6
    # The two examples in the documentation of GHWs.
    solomon = cf.spectra(cf.generate("reed-solomon", length=7, dimension=4, field=7)).spectra
    assert [row[4:] for row in solomon[1:]] == [(35, 63, 168, 134), (0, 21, 357, 2472), (0, 0, 7, 393), (0, 0, 0, 1)]
    relative = cf.spectra(["100011", "010110", "001010"], ["001010"]).spectra
    assert relative[1:] == ((0, 0, 0, 4, 1, 0, 1), (0, 0, 0, 0, 0, 2, 2))


def test_long_codes_on_either_side():
    checks = np.arange(1, 128) >> np.arange(7)[:, None] & 1
    hamming = cf.spectra(checks, parity_check=True)
    assert hamming.spectra[1][3] == 127 * 126 // 6
    assert hamming.weights == tuple(w for w in range(1, 128) if w & (w - 1))
    assert sum(hamming.spectra[2]) == (2**120 - 1) * (2**119 - 1) // 3
    q, n = 65521, 300
    words = cf.spectra(cf.generate("reed-solomon", length=n, dimension=3, field=q)).spectra[1]
    assert words[n - 2 : n] == (math.comb(n, 2), n * (q + 2 - n))


def test_the_first_spectrum_is_the_weight_distribution():
    rows, _ = drawn(2, 40, 14, 0, 2)
    weights = np.count_nonzero(np.array(list(span(rows, field_of(2)))), axis=1)
    assert cf.spectra(rows, up_to=1).spectra[1][1:] == tuple(np.bincount(weights, minlength=41)[1:])


def test_the_last_spectrum_counts_complements():
    rows, subcode = drawn(2, 8, 4, 2, 3)
    words, inner = span(rows, field_of(2)), span(subcode, field_of(2))
    pairs = [(a, b) for a, b in combinations(words - inner, 2) if tuple(np.bitwise_xor(a, b)) not in inner]
    assert sum(cf.spectra(rows, subcode).spectra[2]) == len(pairs) // 3 == 16


def test_nothing_to_count():
    for result in (cf.spectra(["000"]), cf.spectra(HAMMING, HAMMING)):
        assert (result.status, len(result.spectra), result.weights) == ("optimal", 1, ())
    assert cf.spectra(HAMMING, up_to=99).weights == (3, 5, 6, 7)


def test_a_spectrum_cut_short_is_none():
    code = cf.generate("random", length=40, dimension=20)
    result = cf.spectra(code, time_limit=0)
    assert (result.status, result.stopped) == ("bounded", "time limit")
    assert result.spectra[1:] == result.weights == (None,) * 20


def test_the_identities_stop_within_a_step(monkeypatch):
    monkeypatch.setattr(polynomials, "STEP_BITS", 20_000)
    spend, spent = polynomials.Arithmetic.spend, []

    def spending(arithmetic, bits):
        spent.append(bits)
        arithmetic._driver.stopped = "time limit"
        spend(arithmetic, bits)

    monkeypatch.setattr(polynomials.Arithmetic, "spend", spending)
    result = cf.spectra([[1] * 1000], parity_check=True, up_to=1, threads=1)
    assert (result.status, result.weights, result.dimension) == ("bounded", (None,), 999)
    assert sum(spent[:-1]) < 20_000 <= sum(spent)  # It ended at the first step that was full.


@pytest.mark.parametrize("subcode", [None, ["1" + "0" * 599]])
def test_a_stop_before_the_rank_is_known(monkeypatch, subcode):
    monkeypatch.setattr(elimination, "_GRACE_SECONDS", -1)
    rows = np.random.default_rng(0).integers(257, size=(600, 600))
    result = cf.spectra(rows, subcode, 257, time_limit=0)
    assert (result.status, result.dimension, result.weights) == ("bounded", None, ())
    assert "rank is not known" in as_text(result)


def test_a_count_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**8)
    with pytest.raises(cf.InputError, match="more memory than is free"):
        cf.spectra([[1] * 16_000], parity_check=True, up_to=1)


def test_hopeless_sizes_are_refused():
    with pytest.raises(cf.InputError, match="take days to count; give up_to of at most 1"):
        cf.spectra(cf.generate("random", length=80, dimension=40))
    with pytest.raises(cf.InputError, match="take days to count; `weights`"):
        cf.spectra(cf.generate("random", length=300, dimension=150), up_to=1)
    with pytest.raises(cf.InputError, match="256 MiB"):
        cf.spectra([[1] * 2000], parity_check=True)


def test_counts_too_long_for_a_json_number_are_strings():
    result = cf.spectra([[1] * 70], field=65521, parity_check=True, up_to=20)
    counts = json.loads(json.dumps(result.to_json()))["spectra"]
    assert counts[1][2] == math.comb(70, 2) and len(counts[20][70]) > 4300
    assert len(repr(result)) < 400


def test_command(command, tmp_path):
    (code := tmp_path / "code.txt").write_text("\n".join(HAMMING))
    (inner := tmp_path / "inner.txt").write_text("1111111")
    assert command("spectra", code, "--json").json == cf.spectra(HAMMING).to_json()
    relative = command("spectra", code, "--subcode", inner, "--up-to", 1, "--json").json
    assert relative["spectra"][1] == [0, 0, 0, 7, 7, 0, 0, 0]
    assert command("spectra", code, "--parity-check", "--json").json["weights"] == [4, 6, 7]
    assert command("spectra", code, "--time-limit", 0).status == 3
    assert command("spectra", inner, "--subcode", code).refused("subcode row 1")
    assert command("spectra", code, "--up-to", -1).refused("up_to")
