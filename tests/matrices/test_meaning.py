"""A matrix is read as its writer meant: its role, its layout and its field's polynomial."""

import multiprocessing
import pickle

import galois
import numpy as np
import pytest
import scipy.sparse

import callfront as cf
from callfront.files.generated import file_text
from callfront.files.load import load_matrix

# As checks these rows give the repetition code, of distance 3. As a generator they give distance 2.
ROWS = "1 1 0\n0 1 1\n"
BRACKETS = "[1 1 0]\n[0 1 1]\n"
MARKET = "%%MatrixMarket matrix coordinate integer general\n{}\n2 3 4\n1 1 1\n1 2 1\n2 2 1\n2 3 1\n"
OCTAVE = "# Created by Octave 9.2.0, Sat Jan 02 16:00:00 2027 UTC\n# name: {}\n# type: {}\n{}\n\n"
TRIPLETS = "# nnz: 4\n# rows: 2\n# columns: 3\n1 1 1\n1 2 1\n2 2 1\n2 3 1"


@pytest.fixture
def file(tmp_path):
    def write(text, name="m.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("gap> Display(CheckMat(C));\n 1 1 .\n . 1 1\ngap>", True),
        ("gap> C := CheckMatCode(H, GF(2));;\ngap> Display(GeneratorMat(C));\n" + ROWS, False),
        ("gap> M := CheckMat(C);;\ngap> N := GeneratorMat(C);;\ngap> Display(M);\n" + ROWS, True),
        ("a cyclic [3,1,3]1 repetition code over GF(2)\ngap> Display(CheckMat(C));\n" + ROWS, True),
        ("gap> CheckMat(C);\n[ [ Z(2)^0, Z(2)^0, 0*Z(2) ], [ 0*Z(2), Z(2)^0, Z(2)^0 ] ]", True),
        ("> ParityCheckMatrix(C);\n" + BRACKETS, True),
        ("> H;\n" + BRACKETS, True),
        ("sage: C.parity_check_matrix()\n" + BRACKETS, True),
        (">>> code.check_matrix\narray([[1, 1, 0],\n [0, 1, 1]])", True),
        (">>> bch.H\nGF([[1, 1, 0],\n [0, 1, 1]], order=2)", True),
        (">>> bch.G\nGF([[1, 1, 0],\n [0, 1, 1]], order=2)", False),
        (">>> print(rep_code(3).toarray())\n[[1 1 0]\n [0 1 1]]", True),
        ("In [3]: print(H.toarray())\n[[1 1 0]\n [0 1 1]]", True),
        ("pcm = np.array([[1, 1, 0], [0, 1, 1]])", True),
        ("self.H = np.array([[1, 1, 0], [0, 1, 1]])", True),
        (MARKET.format("% Hx of a code; Hx * Hz^T = 0"), True),
        ("H_x = [1 1 0; 0 1 1]", True),
        (">> G = null(H)\n\nG =\n\n" + ROWS, False),
        ("H\n" + ROWS, True),
        ("\nParity check matrix in rep.pchk (dense format):\n\n" + ROWS, True),
        ("Single parity-check code\n" + ROWS, False),
        ("From Appendix H\nTable H\n" + ROWS, False),
        ("# h = 3\n" + ROWS, False),
        ("# check matrix\n# generator polynomial x^2+x+1\n" + ROWS, True),
        (ROWS + "# parity checks stored by hand", True),
        (MARKET.format("% check matrix"), True),
        (MARKET.format("%H"), True),
        (MARKET.format("% Field: GF(2)\n% a generator"), False),
        (OCTAVE.format("H", "sparse matrix", TRIPLETS), True),
        (OCTAVE.format("A", "sparse bool matrix", TRIPLETS), False),
        (OCTAVE.format("H", "matrix", "# rows: 2\n# columns: 3\n" + ROWS), True),
        (OCTAVE.format("H", "bool matrix", "# ndims: 2\n 2 3\n 1\n 0\n 1\n 1\n 0\n 1"), True),
    ],
)
def test_the_words_in_a_file_name_its_role(file, text, checks):
    for matrix in (cf.load(file(text)), load_matrix(file(text))):
        assert (matrix.tolist(), matrix.parity_check, matrix.ambiguous) == ([[1, 1, 0], [0, 1, 1]], checks, None)


@pytest.mark.parametrize(
    ("stem", "checks"),
    [
        ("rep3_check_matrix", True),
        ("H_3_1", True),
        ("h", True),
        ("bb_hx", True),
        ("code_h", False),
        ("check_me", False),
    ],
)
def test_a_file_s_name_counts_in_every_format_but_after_its_words(file, tmp_path, stem, checks):
    rows = np.array([[1, 1, 0], [0, 1, 1]])
    np.save(tmp_path / f"{stem}.npy", rows)
    scipy.sparse.save_npz(tmp_path / f"{stem}.npz", scipy.sparse.csr_array(rows))
    for text, suffix in [(ROWS, "txt"), (MARKET.format("%"), "mtx"), ('["110", "011"]', "json")]:
        file(text, f"{stem}.{suffix}")
    assert [cf.load(path).parity_check for path in tmp_path.iterdir()] == [checks] * 5
    np.savez(tmp_path / f"{stem}.npz", G=rows)
    assert not cf.load(tmp_path / f"{stem}.npz").parity_check
    assert not cf.load(file('{"rows": ["110"], "parity_check": false}', f"{stem}.json")).parity_check


def test_the_output_says_what_was_taken_and_an_option_overrides_the_file(file, command):
    path = file("H =\n" + ROWS)
    for verb in ("weights", "spectra"):
        assert "Read as a parity-check matrix over GF(2)." in command(verb, path).out
        results = [command(verb, path, "--json", *option).json for option in ([], ["--generator"])]
        assert [(one["read_as"], one["weights"][0]) for one in results] == [("parity_check", 3), ("generator", 2)]
    both = file("G := CheckMat(C);\n" + ROWS)
    assert command("weights", both).refused("--parity-check or --generator")
    assert command("weights", both, "--parity-check", "--json").json["weights"] == [3]


def test_an_alist_is_read_in_either_order(file):
    by_rows = "3 3 3 3", "1 2 3\n1 4 5\n2 4 6\n3 5 6"
    by_columns = "2 2 2 2 2 2", "1 2\n1 3\n1 4\n2 3\n2 4\n3 4"
    for sizes, first, second in [("4 6\n3 2", by_rows, by_columns), ("6 4\n2 3", by_columns, by_rows)]:
        result = cf.spectra(cf.load(file("\n".join([sizes, first[0], second[0], first[1], second[1]]), "k4.alist")))
        assert (result.length, result.dimension, result.weights[0]) == (6, 3, 3)  # The cycles of K4.


@pytest.mark.parametrize(
    ("q", "polynomial", "title"),
    [
        (64, "x^6+x+1", "G =\nGF(2^6) array. Primitive Polynomial = D^6+D+1 (decimal 67)\n\nArray elements = "),
        (128, "x^7+x^3+1", "G = GF(2^7) array. Primitive polynomial = D^7+D^3+1 (137 decimal)\nArray elements ="),
        (256, "x^8+x^4+x^3+x+1", "# over GF(256), modulus: 0x11b"),
        (8, "x^3+x^2+1", "# GF(8) with x^3+x^2+1"),
        (8, "x^3+x^2+1", "# over GF(8), polynomial p(x) = x^3+x^2+1\n# generator polynomial x^2+3x+2"),
        (9, "x^2+1", '# over GF(9), irreducible_poly="x^2 + 1"'),
        (8, "x^3+x^2+1", "# field: GF(8) = GF(2)[a]/(a^3 + a^2 + 1)"),
    ],
)
def test_another_polynomial_is_converted_by_an_isomorphism(file, q, polynomial, title):
    theirs = galois.GF(q, irreducible_poly=polynomial, compile="python-calculate")
    ours = galois.GF(q, compile="python-calculate")
    a, b = theirs(np.random.default_rng(0).integers(q, size=(2, 12)))
    rows = "\n".join(" ".join(map(str, row.tolist())) for row in (a, b, a * b, a + b))
    a, b, product, total = ours(np.array(cf.load(file(f"{title}\n{rows}"))))
    assert product.any() and (a * b == product).all() and (a + b == total).all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Transpose of parity check matrix in a.pchk (dense format):\n\n1 0\n1 1\n0 1", "transpose"),
        (">>> H.T\n[[1 0]\n [1 1]\n [0 1]]", "transpose"),
        ("Parity check matrix in a.pchk (sparse format):\n\n0: 0 1\n1: 1 2", "each row's positions"),
        ("H =\n   (1,1)        1\n   (1,2)        1", "sparse matrix's entries"),
        ("row,col,value\n1,1,1\n1,2,1\n2,2,1", "list of .row, column, value"),
        ("H =\n Columns 1 through 2:\n1 1\n0 1\n Column 3:\n0\n1", "blocks of columns"),
        ("z = Z(4)\n z^1   .\n   1 z^2", "GAP's Display"),
        (OCTAVE.format("G", "diagonal matrix", "# rows: 2\n# columns: 2\n1\n1"), "'diagonal matrix'"),
        (2 * OCTAVE.format("H", "sparse matrix", TRIPLETS), "several variables"),
        ("(4, 4, 4) Linear Code over IntegerRing(4)\n[1 1 3 1]", "modulo 4"),
        ("# over GF(8), primitive polynomial x^4+x+1\n1 5", r"x\^4\+x\+1.*does not define GF\(8\)"),
        ("# over GF(8), primitive polynomial x^3+1\n1 5", "not irreducible"),
        ("# primitive polynomial x^3+x^2+1\n1 5", "but no field"),
        ("# over GF(8), irreducible_poly=[1, 1, 0, 1]\n1 5", "the field's polynomial"),
        ("# over GF(8); entries are exponents of alpha\n0 5", "are exponents"),
        (OCTAVE.format("G", "matrix", "# rows: 3\n# columns: 3\n" + ROWS), "header's sizes"),
        ("MATLAB 5.0 MAT-file\0", "MAT-file"),
    ],
)
def test_what_is_not_converted_is_refused_by_name(file, text, words):
    with pytest.raises(cf.InputError, match=words):
        load_matrix(file(text))


def test_minus_one_is_an_entry_of_a_prime_field_that_is_named(file):
    market = "%%MatrixMarket matrix coordinate integer general\n% Field: GF(3) Source: mine\n1 2 2\n1 1 1\n1 2 -1"
    for text in (market, "1 -1", "[[ 1 -1]]", '{"rows": [[1, -1]]}', '{"rows": ["1 -1"]}'):
        assert cf.load(file(text), field=3).tolist() == [[1, 2]]
    for rows in ([[1, -1], [-1, 1]], np.array([[1, -1], [-1, 1]], np.int8)):
        assert cf.spectra(rows, field=257).dimension == 1
        for field, words in [(None, "give the prime field"), (4, r"not in GF\(4\)")]:
            with pytest.raises(cf.InputError, match=words):
                cf.spectra(rows, field=field)


def test_matrices_and_results_pickle():
    hamming, toric = cf.generate("hamming"), cf.generate("toric")
    assert pickle.loads(pickle.dumps(toric)).to_json() == toric.to_json()
    for result in (cf.weights(hamming, threads=1), cf.spectra(pickle.loads(pickle.dumps(hamming)), threads=1)):
        again = pickle.loads(pickle.dumps(result))
        assert again == result and again.to_csv() == result.to_csv()


def _count_and_write():
    code = cf.generate("random", length=24, dimension=12)
    return cf.spectra(code, up_to=2, threads=2).spectra, file_text(cf.generate("portfolio"), as_json=False)


@pytest.mark.linux
def test_a_forked_child_counts_and_writes_as_its_parent_did():
    expected = _count_and_write()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_count_and_write).get(timeout=300) == expected


def test_a_line_of_sizes_above_strings_of_digits_is_named(file):
    with pytest.raises(cf.InputError, match="line 1 has separated numbers"):
        cf.load(file("4,2,2\n11110000\n00001111\n", "code.txt"))
