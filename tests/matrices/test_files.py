import io
import zipfile
from pathlib import Path

import galois
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import callfront as cf
from callfront.core.matrices import Matrix, matrix_of
from callfront.files.load import load_matrix

SAMPLES = sorted((Path(__file__).parent / "samples").iterdir())
GENERATOR = [[int(digit) for digit in row] for row in ("1000110", "0100101", "0010011", "0001111")]
CHECKS = [[int(digit) for digit in row] for row in ("1101100", "1011010", "0111001")]
SMALL = [[1, 0, 1], [0, 1, 1]]
BANNER = "%%MatrixMarket matrix coordinate integer general\n"


@pytest.fixture
def load(tmp_path):
    def read(content, name="matrix.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cf.load(tmp_path / name, **options)

    return read


def saved(writer, *arguments, **named):
    writer(stream := io.BytesIO(), *arguments, **named)
    return stream.getvalue()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_samples(path):
    matrix, is_alist = cf.load(path), path.suffix == ".alist"
    declares = any(word in path.name for word in ("codetables", "galois", "gap_print", "magma", "gf2"))
    assert matrix.tolist() == load_matrix(path).tolist() == (CHECKS if is_alist else GENERATOR)
    assert (matrix.field, matrix.parity_check) == (4 if "gf4" in path.name else 2 if declares else None, is_alist)
    assert cf.spectra(matrix).weights == (3, 5, 6, 7)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_damaged_sample_is_read_or_refused(path, load):
    content, draws = path.read_bytes(), np.random.default_rng(0)
    refused = 0
    for at in draws.integers(len(content), size=15):
        for damaged in (content[:at], content[:at] + bytes([draws.choice(list(b"9-[],\n x"))]) + content[at + 1 :]):
            try:
                assert isinstance(load(damaged, path.name), Matrix)
            except cf.InputError:
                refused += 1
    assert refused


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1;0;1;\r\n;;;\r\n0;1;1;\r\n",
        "1\t0\t1\r0\t1\t1",
        ',"1","0","1"\n,"0","1","1"',
        "1|0|1\n0|1|1",
        "My code of 2027, final\n\nc1,c2,c3\n1, 0, 1\n\n0, 1, 1\n# the end",
        "[3,2,2] code, with roots in GF(4)\n101\n011",
        "V1 V2 V3\n  1  0  1\n  0  1  1",
        "TRUE,FALSE,TRUE\nFALSE,TRUE,TRUE",
        "[[ True False  True]\n [False  True  True]]",
        "[[1. 0.\n  1.]\n [0. 1.\n  1.]]",
        "G = np.array([[1, 0, 1],\n [0, 1, 1],\n], dtype=np.uint8)",
        "G = [1 0 1; 0 1 1];",
        "G =\n\n 1 0 1\n 0 1 1",
        "G = matrix(GF(2), [[1,0,1],[0,1,1]])",
        '{"Rows": ["101", "011"]}',
        "%%matrixmarket MATRIX Coordinate Real General\r\n\r\n2 3 4\r\n1 1 1.0\r\n1 3 1e0\r\n\r\n2 2 1\r\n2 3 1",
    ],
)
def test_forms_that_people_save(load, text):
    matrix = load(text)
    assert matrix.tolist() == SMALL and matrix.field == (2 if "GF(2)" in text else None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (str(np.eye(100, dtype=int)), "leaves entries out.*savetxt"),
        (repr(np.eye(100)), "leaves entries out.*savetxt"),
        ("40 x 70 dense matrix over Finite Field of size 2", "savetxt"),
        ("[1 a a + 1]\n[0 1 a]", "line 1, column 2: 'a'.*savetxt"),
        ("[2, 1] Linear Code over GF(2^2)\n[1 w^2]", "line 2, column 2"),
        ("[1 0|0 1]\n[0 1|1 0]", "holds a stabilizer code"),
        ("[[1 0]]\n[[0 1]]", "not one matrix"),
        ("array([[1, 0], [1, 1]]).T", "not one matrix"),
        ("Matrix(GF(2), 2, 2, [1, 0, 1, 1])", "savetxt"),
        ("[1 0 1\n 0 1 1]", "where rows end"),
        ("{{1, 0}, {0, 1}}", "savetxt"),
        ("[4,1,4] code over GF(2)\n[1 1 1]", r"names a \[4, 1\] code"),
        ("[1]: [3,1,3] code over GF(2)\n[2]: Dual of [1]\n[1 1 1]", "several steps"),
        ("1 O 1\n0 1 1", "line 1, column 2"),
        ("#DIV/0!,0,1\n0,1,1", "title or a row"),
        ("1,0,1\n#N/A,1,1", "line 2, column 1"),
        ("1,oops,1\n0,1,1", "title or a row"),
        ("first 1000110\n0100101", "title or a row"),
        ("1,,1\n0,1,1", "line 1, column 2: the entry is missing"),
        ("1 0.5\n0 1", "line 1, column 2"),
        ("01 00\n00 01", "line 1, column 1"),
        ("1 0 1\n# hz\n0 1 1", "line 2"),
        ("2 3\n1 0 1\n0 1 1", "line 2 has 3 entries but line 1 has 2"),
        (",0,1,2\n0,1,0,1\n1,0,1,1", "line 1, column 1"),
        ("0,1,2\n1,0,1\n0,1,1", "number the columns"),
        ("id,a,b\n1,0,1\n2,1,1\n3,1,0", "number the rows"),
        ("1 0\n0 -1", "row 2, column 2: -1"),
        ("# over GF(3)\n1 0\n0 3", r"row 2, column 2: 3 is not in GF\(3\)"),
        ("GF([[1, 0]], order=6)", "prime power"),
        ('{"rows": ["10"], "feild": 3}', "unknown"),
        ('{"rows": ["10"], "columns": 3}', "columns is 3"),
        ('{"format": "callfront-css", "hx": ["11"]}', '"hz" is missing'),
        ('{"format": "callfront-matrix", "version": 2, "rows": []}', "upgrade"),
        (BANNER.replace("integer", "complex") + "1 2 1\n1 1 1 0", "holds a stabilizer code"),
        (BANNER + "1000000 1000000 0", "past the limit"),
        (BANNER + "2 2 99999999999\n1 1 1", "promises"),
        (BANNER + "2 2 1\n0 1 1", "row 0, column 1 is outside"),
        (BANNER + "2 2 2\n1 2 1\n1 2 1", "row 1, column 2 is given twice"),
        (BANNER + "2 2 1\n1 2 1.5", "line 3: '1.5'"),
        (BANNER + "% Field: GF(16) PrimitiveP(x): x^4+x^3+x^2+x+1\n1 1 1\n1 1 1", "not primitive"),
        (BANNER + "% Field: GF(16) PrimitiveP(x): x^2+x+1\n1 1 1\n1 1 1", "not primitive"),
        (BANNER + "% Field: Z(4)\n1 1 1\n1 1 1", "Field line"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(tmp_path, text, words):
    (path := tmp_path / "matrix.txt").write_text(text)
    with pytest.raises(cf.InputError, match=words):
        load_matrix(path)
    if "stabilizer code" in words:
        assert isinstance(cf.load(path), cf.StabilizerCode)
    else:
        with pytest.raises(cf.InputError):
            cf.load(path)


def test_the_field(load):
    assert (load("1 12\n3 0").field, load("1 12\n3 0", field=13).field) == (None, 13)
    assert cf.spectra(load("1 300\n3 0"), field=307).weights == (1, 2)
    with pytest.raises(cf.InputError, match="row 1, column 2: 12 is not in GF"):
        load("1 12\n3 0", field=11)
    with pytest.raises(cf.InputError, match=r"declares GF\(8\) but field 2"):
        load("GF([[1, 0]], order=2^3)", field=2)
    with pytest.raises(cf.InputError, match="takes no repeat"):
        load("1 0", repeat=False)


def test_a_table_is_a_task_only_by_its_header(load):
    assert isinstance(load("Answer;source:a\n0;1\n1;0", "t.csv"), cf.Task)
    assert load("Weights of my code\n1,0,1\n0,1,1", "t.csv").tolist() == SMALL
    with pytest.raises(cf.InputError, match="task's header"):
        load("name,colour\nfig,purple", "t.csv")


def test_gap_elements_of_subfields(load):
    field = galois.GF(16, compile="python-calculate")
    matrix = load("[ [ Z(2)^0, 0*Z(2), Z(2^2), Z(2^2)^2,\n  Z(2^4)^1\\\n1 ] ]")
    assert (matrix.field, matrix.tolist()) == (
        16,
        [[1, 0, *(field.primitive_element ** np.array([5, 10, 11])).tolist()]],
    )
    assert load("[ [ Z(7), Z(7)^3 ] ]").tolist() == [[3, 6]]
    assert load("[ [ Z(2^2) ] ]", field=16).tolist() == [[6]]
    with pytest.raises(cf.InputError, match=r"not in GF\(8\)"):
        load("[ [ Z(2^2) ] ]", field=8)


def one_row(field_line, values):
    entries = "".join(f"1 {at} {value}\n" for at, value in enumerate(values, 1))
    return f"{BANNER}{field_line}\n1 {len(values)} {len(values)}\n{entries}"


def test_qdistrnd_entries(load):
    assert load(one_row("% Field: GF(7)", [1, -1, 0, 9])).tolist() == [[1, 6, 0, 2]]
    assert load(one_row("%", [1, -1]), field=5).tolist() == [[1, 4]]
    assert load(one_row("% Field: GF(2^3)", [-1, 0, 1, 3, 7])).tolist() == [[0, 1, 2, 3, 1]]
    assert load(one_row("% Field: GF(25) PrimitiveP(x): x^2-x+2 Format: PowerInt", [1, 2])).tolist() == [[5, 8]]
    assert load(one_row("% Field: GF(9) Format: VectorInt", [7, -1])).tolist() == [[7, 2]]
    with pytest.raises(cf.InputError, match="exponents"):
        load(one_row("%", [0, 1]), field=4)


def test_entries_are_powers_of_a_root_of_the_file_s_own_polynomial(load):
    field, line = galois.GF(32, compile="python-calculate"), "% Field: GF(32) PrimitiveP(x): x^5+x^4+x^3+x^2+1"
    powers = field(load(one_row(line, range(31)))[0])
    assert powers[5] + powers[4] + powers[3] + powers[2] + powers[0] == 0
    assert (powers == powers[1] ** np.arange(31)).all() and len(set(powers.tolist())) == 31
    assert load(one_row(line + " Format: VectorInt", [6])).tolist() == [[int(powers[2] + powers[1])]]


@pytest.mark.parametrize("rows", [SMALL, [[1, 2, 0], [2, 0, 1], [0, 1, 1]], [[0, 1, -2], [-1, 0, 1], [2, -1, 0]]])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
def test_what_scipy_writes(load, rows, form):
    assert load(saved(scipy.io.mmwrite, form(np.array(rows))), field=5).tolist() == (np.array(rows) % 5).tolist()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("kind", [bool, np.uint8, float])
def test_sparse_files(load, layout, kind):
    matrix = scipy.sparse.coo_array(np.array(SMALL, kind)).asformat(layout)
    assert load(saved(scipy.sparse.save_npz, matrix)).tolist() == SMALL


def test_numpy_files_are_not_trusted(load):
    huge = saved(np.lib.format.write_array_header_1_0, {"descr": "<i8", "fortran_order": False, "shape": (9999, 9999)})
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.npy", huge)
    sparse = {"format": b"csr", "data": [1], "indices": [0], "indptr": [0, 1], "shape": [1, 2]}
    for content, words in [
        (huge, "not a whole .npy"),
        (zipped.getvalue(), "not a whole .npz"),
        (saved(np.save, np.array([[1, None]])), "never loaded"),
        (saved(np.savez, a=np.array([[1, None]])), "never loaded"),
        (saved(np.save, np.ones(3)), "two-dimensional"),
        (saved(np.savez, a=SMALL, b=SMALL), "save one alone"),
        (saved(np.savez, **sparse | {"indices": [10**6]}), "not a whole"),
        (saved(np.savez, **sparse | {"shape": [1, 10**12]}), "past the limit"),
        (saved(np.savez, **sparse | {"data": [0.5]}), "row 1, column 1"),
    ]:
        with pytest.raises(cf.InputError, match=words):
            load(content)
    hx, hz = load(saved(np.savez, Hz=[[1, 1, 0]], Hx=[[1, 1, 1]]))
    assert (hx.tolist(), hz.tolist()) == ([[1, 1, 1]], [[1, 1, 0]])


def test_alist(load):
    assert load("3 1\n1 2\n1 0 1\n2\n1\n\n1\n1 3\n", "h.ALIST").tolist() == [[1, 0, 1]]
    for text, words in [
        ("3 1\n1 2\n1 0 1\n2\n1\n\n1\n1 2\n", "row 1, column 2 is in only one"),
        ("3 1\n1 2\n1 0 1\n2\n1\n\n1\n1\n", "promise 4"),
        ("3 1 4\n1 2\n", "nonbinary"),
        ("99999999999 99999999999\n1 1\n", "lacks"),
    ]:
        with pytest.raises(cf.InputError, match=words):
            load(text, "h.alist")


@pytest.mark.parametrize(
    "matrix", [matrix_of(SMALL), matrix_of(SMALL, 3, True), matrix_of([[256], [12]], 257), matrix_of(np.zeros((0, 5)))]
)
def test_a_saved_matrix_loads_as_it_was(matrix, tmp_path):
    matrix.save(tmp_path / "m.json")
    again = cf.load(tmp_path / "m.json")
    assert np.array_equal(again, matrix) and (again.field, again.parity_check) == (matrix.field, matrix.parity_check)


def test_load_matrix_refuses_other_things(tmp_path):
    for family, words in [("toric", "two matrices"), ("coded", "holds a bank; give a matrix")]:
        cf.generate(family).save(tmp_path / "other.json")
        with pytest.raises(cf.InputError, match=words):
            load_matrix(tmp_path / "other.json")
