"""Stabilizer codes as people, files and other libraries write them."""

import json
import pickle
import re

import numpy as np
import pytest
import stim
from scipy import io, sparse

import callfront as cf
from callfront.cli.app import main
from callfront.codes.stabilizers.code import stabilizer_code_of
from callfront.codes.stabilizers.paulis import FROM_ONE
from tests.stabilizers.examples import EIGHT, FIVE, bacon_shor

ROWS = [[int(bit) for bit in row] for row in ("1001001100", "0100100110", "1010000011", "0101010001")]
BARRED = [f"{' '.join(map(str, row[:5]))}|{' '.join(map(str, row[5:]))}" for row in ROWS]
SPARSE = ["X0*Z1*Z2*X3", "X1*Z2*Z3*X4", "X0*X2*Z3*Z4", "Z0*X1*X3*Z4"]
TABLES = """Construction of a [[5,1,3]] quantum code:
[1]:  [5, 3, 3] Cyclic Linear Code over GF(2^2)
[2]:  [[5, 1, 3]] quantum code over GF(2^2)
     QuantumCode from [1]

    stabilizer matrix:

{}

last modified: 2005-06-24
"""
MTXE = "%%MatrixMarket matrix coordinate complex general\n{}4 5 16\n{}"


def pairs(one, zero):
    cells = ((i, j, row[j], row[5 + j]) for i, row in enumerate(ROWS) for j in range(5))
    return "".join(f"{i + 1} {j + 1} {one if x else zero} {one if z else zero}\n" for i, j, x, z in cells if x or z)


def loaded(tmp_path, text, **options):
    (tmp_path / "code.txt").write_text(text)
    return cf.load(tmp_path / "code.txt", **options)


@pytest.mark.parametrize(
    "value",
    [
        ["+XZZX_", "-_XZZX", "iXIXZZ", "-iZXIXZ"],
        [row.lower() for row in FIVE],
        [" ".join(row) for row in FIVE],
        [" ⊗ ".join(row) for row in FIVE],
        ["i" + row for row in FIVE],
        np.array(FIVE),
        SPARSE,
        ["X(0)*Z(1)*Z(2)*X(3)", "X(1) Z(2) Z(3) X(4)", *SPARSE[2:]],
        [row.replace("*", " ") for row in SPARSE[:2]] + FIVE[2:],
        [-1j * stim.PauliString(row) for row in SPARSE],
        BARRED,
        [row.replace(" ", "") for row in BARRED],
        sparse.csr_array(ROWS),
    ],
)
def test_python_forms(value):
    assert stabilizer_code_of(value).rows.tolist() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(FIVE),
        "The five-qubit code\n[[5, 1, 3]]\n\n" + "\n".join(f"{row}  # generator" for row in FIVE),
        "\n".join(f"g{at} = +{' '.join(row)}" for at, row in enumerate(FIVE)),
        "\n".join(f"{at + 1}. {row.lower()}" for at, row in enumerate(FIVE)),
        "q0,q1,q2,q3,q4\n" + "\n".join(",".join(row) for row in FIVE),
        "name,stabilizer\n" + "\n".join(f"S{at},{row}" for at, row in enumerate(FIVE)),
        ", ".join(FIVE),
        "Table 1: the smallest XZZX code\n" + "\n".join(f"g{at}: {row}" for at, row in enumerate(FIVE)),
        f"stabilizers = {FIVE}",
        repr([stim.PauliString(row) for row in FIVE]),
        "\n".join(SPARSE),
        json.dumps({"stabilizers": FIVE}),
        "\n".join(BARRED),
        "\n".join(row.replace(" ", "") for row in BARRED),
        TABLES.format("\n".join(f"      [{row}]" for row in BARRED)),
        MTXE.format("", pairs(1, 0)),
    ],
)
def test_file_forms(text, tmp_path):
    code = loaded(tmp_path, text)
    assert (code.rows.tolist(), code.field, code.form) == (ROWS, 2, "symplectic")
    assert pickle.loads(pickle.dumps(code)).to_problem() == code.to_problem()


def test_files_of_qudits_declare_their_field(tmp_path):
    assert loaded(tmp_path, "[[2, 1]] quantum code over GF(3^2)\n[1 2|0 1]").field == 3
    assert loaded(tmp_path, "# field: 5\n1 -1|0 1").rows.tolist() == [[1, 4, 0, 1]]
    code = loaded(tmp_path, MTXE.format("% Field: GF(4)\n", pairs(0, -1)))
    assert (code.rows.tolist(), code.field) == (ROWS, 4)


def test_strings_on_qudits(tmp_path):
    strings, rows = ["X(1) Y(2) I", "_ X(2)*Z(1) Z(-1)"], [[1, 2, 0, 0, 2, 0], [0, 2, 0, 0, 1, 2]]
    assert stabilizer_code_of(strings, field=3).rows.tolist() == rows
    assert loaded(tmp_path, "\n".join(strings).replace(" ", ",").replace("*", ""), field=3).rows.tolist() == rows
    code = loaded(tmp_path, "\n".join(["# field: 3", *strings]))
    assert (code.rows.tolist(), code.field) == (rows, 3)
    result = cf.distance(["X(1) X(1) X(1)", "Z(1) Z(1) Z(1)"], field=3, threads=1)
    assert (result.length, result.logicals, result.distance) == (3, 1, 2)
    assert tuple(stabilizer_code_of([result.pauli], field=3).rows[0]) == result.witness


def test_qubits_that_count_from_one_or_are_left_out_are_noted():
    result = cf.distance(["X1 Z2 Z3 X4", "X2 Z3 Z4 X5", "X_1 X_3 Z_4 Z_5", "Z1X2X4Z5"], threads=1)
    assert (result.length, result.distance, result.notes) == (5, 3, (FROM_ONE,))
    assert cf.distance(["X0*X2", "Z0*Z2"], threads=1).notes == ("No generator acts on qubit 1.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("XZZXL\nIXZZX\nXIXZZ", "line 1: 'XZZXL' is no Pauli string"),
        ("XZZXI\nIXZZ\nXIXZZ", "line 2 has 4 qubits but line 1 has 5"),
        ("XZZXI\nIXZZX\nand also\nXIXZZ", "line 3"),
        ("XZZXI\nIXZZX\n# logical operators\nZZZZZ", "line 4 seems to hold a logical"),
        ("XZZXI\nIXZZX\nZ_L = ZZZZZ", "line 3 seems to hold a logical"),
        (" ".join(FIVE), "one generator or several"),
        ("X,X,\n,Z,Z", "line 2 fills other columns than line 1"),
        ("XZZXI\nX0*Z7", "acts on qubit 7"),
        ("X(1) X(1) X(1)\nZ(1) Z(2) I", "line 1.*powers on qudits"),
        ("XZZXI is the first generator\nIXZZX\nXIXZZ", "line 1.*a generator or a title"),
        ("X0*X1 on the upper edge\nX1*X2\nZ0*Z1*Z2", "line 1.*a generator or a title"),
        ("name,stabilizer\ng1,to be added\ng2,IXZZX\ng3,XIXZZ", "line 2.*a generator or a title"),
        ("X0*Z999999999", "past the limit"),
        ("1 0 1|0 1\n1 1|0 1 1", "line 1.*both sides of one bar"),
        ("1 0 0 1\n1 1|0 1\n1 1|1 1", "line 1.*is no row"),
    ],
)
def test_doubtful_files_are_refused(text, message, tmp_path):
    with pytest.raises(cf.InputError, match=message):
        loaded(tmp_path, text)


def test_letters_above_numbers_stay_a_title(tmp_path):
    assert loaded(tmp_path, "X1,X2,Z1,Z2\n1,0,0,1").tolist() == [[1, 0, 0, 1]]
    assert loaded(tmp_path, "1|0\n0|1").tolist() == [[1, 0], [0, 1]]


def test_qldpc_codes():
    codes = pytest.importorskip("qldpc.codes")
    pairs_of_three, one = [[1, 1, 0], [0, 1, 1]], np.eye(3, dtype=int)
    cases = [
        (codes.FiveQubitCode(), "stabilizer", (5, 1, 3)),
        (codes.SurfaceCode(3, field=3), "stabilizer", (9, 1, 3)),
        (codes.ToricCode(4), "stabilizer", (16, 2, 4)),
        (codes.QuditCode(stabilizer_code_of(bacon_shor(3, 4)).rows), "subsystem", (12, 1, 3)),
        (codes.CSSCode(np.kron(pairs_of_three, one), np.kron(one, pairs_of_three), field=4), "subsystem", (9, 1, 3)),
        (codes.HammingCode(3), "classical", (7, 4, 3)),
        (codes.HammingCode(2, field=4), "classical", (5, 3, 3)),
    ]
    for code, kind, parameters in cases:
        result = cf.distance(code, threads=1, certificate=True)
        assert (result.kind, (result.length, result.logicals, result.distance)) == (kind, parameters)
        assert cf.check(result, code).valid
    hamming = codes.HammingCode(3)
    assert cf.distance(hamming, count=True).count == 7
    assert not cf.check(cf.distance(hamming, certificate=True), hamming.dual()).valid
    assert cf.check(cf.distance(hamming, hamming, certificate=True), (hamming, hamming)).valid
    hierarchy = cf.weights(hamming, certificate=True)
    assert hierarchy.weights == (3, 5, 6, 7) and cf.check(hierarchy, hamming).valid
    assert not cf.check(cf.weights(hamming.matrix, certificate=True), hamming).valid
    assert cf.distance(codes.FiveQuditCode(3).get_strings(), field=3).distance == 3


def answer(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main([*map(str, arguments), "--json"])
    assert end.value.code == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def test_the_command_takes_every_form(tmp_path, capsys):
    for name, lines in {"eight": EIGHT, "gauge": bacon_shor(3, 3), "plain": map(str, ROWS)}.items():
        (tmp_path / name).write_text("\n".join(lines))
    assert answer(capsys, "distance", tmp_path / "eight", "--count")["count"] == 56
    assert len(answer(capsys, "distance", "--symplectic", tmp_path / "plain", "--list-up-to", 3)["words"]) == 30
    result = answer(capsys, "distance", "--gauge", tmp_path / "gauge", "--certificate", tmp_path / "proof")
    assert (result["distance"], result["gauge_qubits"]) == (3, 4)
    assert answer(capsys, "check", tmp_path / "proof", "--problem", tmp_path / "gauge")["valid"]


@pytest.mark.parametrize(("suffix", "save"), [(".npz", sparse.save_npz), (".mtx", io.mmwrite)])
def test_sparse_files_may_be_too_large_to_be_dense(suffix, save, tmp_path, capsys):
    n = 20_000
    checks = (sparse.eye_array(n - 1, n, dtype=int) + sparse.eye_array(n - 1, n, k=1, dtype=int)).tocsr()
    save(tmp_path / f"checks{suffix}", checks[np.arange(n - 1) % 50 != 49])
    save(tmp_path / f"logicals{suffix}", sparse.eye_array(1, n, dtype=int).tocsr())
    files = "--checks", tmp_path / f"checks{suffix}", "--logicals", tmp_path / f"logicals{suffix}"
    assert answer(capsys, "distance", *files, "--threads", 1)["distance"] == 50


def test_an_error_model_is_searched_as_one_even_as_dense_matrices(shared):
    checks, logicals = (cf.load(shared / "faults" / f"surface_d5_r25_{name}.npz") for name in ("checks", "logicals"))
    result = cf.distance(checks=checks, logicals=logicals, threads=1, certificate=True)
    assert result.distance == 5 and result.reductions and cf.check(result, (checks, logicals)).valid


def test_the_command_prints_the_parameters_and_the_witness(tmp_path, capsys):
    for option, lines, start in [
        ("--symplectic", ["XX", "ZZ"], r"\[\[2, 0, 2\]\]\nStabilizer of weight 2: (XX|YY|ZZ)\nWith no logical qubit"),
        ("--gauge", bacon_shor(3, 3), r"\[\[9, 1, 3\]\] with 4 gauge qubits\nDressed logical .* 3: [IXYZ]{9}\n"),
    ]:
        (tmp_path / "code.txt").write_text("\n".join(lines))
        with pytest.raises(SystemExit):
            main(["distance", option, str(tmp_path / "code.txt")])
        assert re.match(start, capsys.readouterr().out)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("IIIXXXX  IIIZZZZ\nIXXIIXX  IZZIIZZ\nXIXIXIX  ZIZIZIZ", "one generator or several"),
        ("XZZXI IXZZX\nXIXZZ ZXIXZ", "one generator or several"),
        ("XZZX1\n1XZZX\nX1XZZ\nZX1XZ", "line 1: 'XZZX1' is no Pauli string"),
        ("---XXXX\n-XX--XX\nX-X-X-X\n---ZZZZ", "line 1: '---XXXX' is no Pauli string"),
    ],
)
def test_generators_that_could_be_misread_are_named(tmp_path, text, words):
    (path := tmp_path / "code.txt").write_text(text)
    with pytest.raises(cf.InputError, match=words):
        cf.load(path)


def test_qubits_may_be_numbered_by_subscripts(tmp_path):
    (path := tmp_path / "code.txt").write_text("X₁X₂X₃X₄\nZ₁Z₂Z₃Z₄", "utf-8")
    result = cf.distance(cf.load(path))
    assert (result.length, result.logicals, result.distance) == (4, 2, 2)


def test_a_folder_pairs_only_matrices(tmp_path, command):
    model = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1\n"
    files = {"code_x.txt": "XXXX\nZZZZ", "code_z.txt": "XZZXI\nIXZZX\nXIXZZ\nZXIXZ", "memory_x.dem": model}
    for name, text in (files | {"memory_z.dem": "error(0.1) D0 L0", "unnamed.txt": model}).items():
        (tmp_path / name).write_text(text)
    assert [row.distance for row in cf.screen(tmp_path).rows] == [2, 3, 3, None, 3]
    printed = command("screen", tmp_path).out
    assert "and so no distance: 1." in printed and "Undecided" not in printed


def test_the_csv_file_holds_the_listed_words(tmp_path, command):
    (path := tmp_path / "code.txt").write_text("XXXX\nZZZZ")
    command("distance", path, "--list-up-to", 2, "--csv", tmp_path / "words.csv")
    assert len((tmp_path / "words.csv").read_text("utf-8").splitlines()) == 1 + 3 * 6  # XX, YY or ZZ on any two.
