from itertools import product

import galois
import numpy as np
import pytest

import callfront as cf
from callfront.core.fields import field_of
from callfront.linear.algebra import basis, null_space


def rank(rows, q):
    return len(basis(np.asarray(rows), field_of(q)))


@pytest.mark.parametrize(
    ("family", "parameters", "q", "n", "k", "d"),
    [
        ("hamming", {}, 2, 7, 4, 3),
        ("hamming", {"redundancy": 6}, 2, 63, 57, 3),
        ("hamming", {"redundancy": 3, "field": 3}, 3, 13, 10, 3),
        ("hamming", {"redundancy": 2, "field": 9}, 9, 10, 8, 3),
        ("golay", {}, 2, 24, 12, 8),
        ("golay", {"length": 23}, 2, 23, 12, 7),
        ("golay", {"field": 3}, 3, 12, 6, 6),
        ("golay", {"length": 11}, 3, 11, 6, 5),
        ("Reed–Muller", {"degree": 2, "variables": 5}, 2, 32, 16, 8),
        ("reed_muller", {"degree": 2, "variables": 2, "field": 5}, 5, 25, 6, 15),
        ("reed-muller", {"degree": 4, "variables": 2, "field": 4}, 4, 16, 13, 3),
        ("reed-muller", {"degree": 99, "variables": 2}, 2, 4, 4, 1),
        ("reed-solomon", {}, 8, 7, 3, 5),
        ("reed-solomon", {"length": 10, "dimension": 4}, 11, 10, 4, 7),
        ("reed-solomon", {"length": 10, "dimension": 4, "field": 9}, 9, 10, 4, 7),
        ("reed-solomon", {"length": 3, "dimension": 1, "field": 2}, 2, 3, 1, 3),
        ("bch", {"length": 31, "dimension": 16}, 2, 31, 16, 7),
        ("bch", {"length": 23, "distance": 5}, 2, 23, 12, 7),
        ("bch", {"length": 47}, 2, 47, 24, 11),
        ("bch", {"length": 15, "distance": 5, "field": 4}, 4, 15, 9, 5),
        ("bch", {"length": 6, "distance": 4, "field": 7}, 7, 6, 3, 4),
        ("bch", {"length": 10, "distance": 4, "field": 9}, 9, 10, 4, 5),
        ("bch", {"length": 8, "distance": 4, "field": 9}, 9, 8, 5, 4),
    ],
)
def test_classical_parameters(family, parameters, q, n, k, d):
    code = cf.generate(family, **parameters)
    found = cf.spectra(code, up_to=1)
    assert (code.field, code.shape, found.dimension, found.weights) == (q, (k, n), k, (d,))


def test_bch_has_the_published_generator_polynomials():
    # Lin and Costello's table, in octal.
    for n, k, octal in [(15, 7, "721"), (31, 16, "107657"), (255, 239, "267543")]:
        row = cf.generate("bch", length=n, dimension=k)[0, : n - k + 1]
        assert "".join(map(str, row[::-1])) == f"{int(octal, 8):b}"


def test_reed_solomon_numbers_elements_as_galois_does():
    field = galois.GF(16, compile="python-calculate")
    points = field.primitive_element ** np.arange(15)
    assert cf.generate("reed-solomon", field=16, dimension=4).tolist() == [(points**i).tolist() for i in range(4)]


def test_reed_muller_rows_come_in_order_of_degree():
    rows = ["1111", "0101", "0011", "0001"]
    assert cf.generate("reed-muller", degree=2, variables=2).to_json()["rows"] == rows


@pytest.mark.parametrize(
    ("family", "parameters", "n", "k"),
    [
        *[("bivariate-bicycle", {"length": n}, n, k) for n, k in [(72, 12), (90, 8), (108, 8), (144, 12), (288, 12)]],
        ("bivariate-bicycle", {"x_order": 3, "y_order": 4, "a": "1 + 2x", "b": "y**-1 - 1", "field": 3}, 24, 2),
        *[("surface", {"rows": r, "columns": c, "field": q}, r * c, 1) for r, c, q in product((2, 5), (3, 4), (2, 9))],
        *[("toric", {"distance": d, "field": q}, 2 * d * d, 2) for d, q in [(2, 2), (4, 5), (3, 4)]],
    ],
)
def test_css_checks_commute_and_leave_the_right_qubits(family, parameters, n, k):
    code = cf.generate(family, shuffle=True, **parameters)
    hx, hz = code
    assert not field_of(code.field).product(hx.entries, hz.entries.T).any()
    assert (hx.shape[1], n - rank(hx, code.field) - rank(hz, code.field)) == (n, k)


@pytest.mark.parametrize(
    ("family", "parameters", "sides"),
    [
        ("surface", {"distance": 5}, [5, 5]),
        ("surface", {"rows": 3, "columns": 4, "field": 3}, [3, 4]),
        ("toric", {"rows": 3, "columns": 4}, [3, 3]),
    ],
)
def test_css_distances(family, parameters, sides):
    hx, hz = code = cf.generate(family, **parameters)
    kernels = [(null_space(one.entries, field_of(code.field)), other) for one, other in ((hx, hz), (hz, hx))]
    assert sorted(cf.spectra(*pair, up_to=1).weights[0] for pair in kernels) == sides


def test_the_gross_code_has_its_published_first_checks():
    hx, hz = cf.generate("bivariate-bicycle", length=144)
    assert hx[0].nonzero()[0].tolist() == [1, 2, 18, 75, 78, 84]
    assert hz[0].nonzero()[0].tolist() == [3, 60, 66, 76, 77, 126]


def test_seeds():
    plain, one, again, other = (
        cf.generate("golay", shuffle=shuffle, seed=seed)
        for shuffle, seed in [(False, 1), (True, 1), (True, 1), (True, 2)]
    )
    assert plain.tolist() != one.tolist() == again.tolist() != other.tolist()
    assert sorted(plain.entries.T.tolist()) == sorted(one.entries.T.tolist())
    squares = [cf.generate("random", length=5, dimension=5, seed=seed) for seed in (0, 0, 1, 2, 3)]
    assert {rank(code, 2) for code in squares} == {5} and len({str(code.tolist()) for code in squares}) == 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("goley", "no family"),
        ("golay --field 5", "no such Golay"),
        ("golay --degree 2", "no parameter degree"),
        ("coded --shuffle", "no parameter shuffle"),
        ("hamming --redundancy 1000000000", "at most 21"),
        ("hamming --redundancy 15", "past the limit"),
        ("reed-solomon --length 10 --field 8", "larger field"),
        ("reed-solomon --field 6", "prime power"),
        ("bch --length 16", "no factor in common"),
        ("bch --length 31 --dimension 15", "[6, 11, 16, 21, 26]"),
        ("bch --length 1019", "roots of unity"),
        ("random --length 4 --dimension 5", "at most the length"),
        ("surface --rows 3", "both rows and columns"),
        ("surface --distance 100000", "past the limit"),
        ("bivariate-bicycle --length 100", "72, 90"),
        ("bivariate-bicycle --x-order 3 --y-order 3 --a x+z --b y", "polynomial in x and y"),
        ("bivariate-bicycle --x-order 3 --y-order 3 --a x3 --b y", "polynomial in x and y"),
        ("hamming --hx hx.json", "for CSS codes"),
        ("toric --hx same.json --hz same.json", "would replace"),
    ],
)
def test_bad_parameters(command, arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("generate", *arguments.split()).refused(words)
    assert not list(tmp_path.iterdir())


def test_command_writes_what_loads(command, tmp_path):
    both, hx, hz = (tmp_path / name for name in ("both.json", "hx.json", "hz.json"))
    assert command("generate", "toric", "--field", 3, "--out", both, "--hx", hx, "--hz", hz).status == 0
    code = cf.generate("toric", field=3)
    assert cf.load(both).to_json() == code.to_json()
    assert [cf.load(path).to_json() for path in (hx, hz)] == [checks.to_json() for checks in code]
    assert command("generate", "bch", "-n", 31, "-d", 7).json == cf.generate("bch", length=31, dimension=16).to_json()
