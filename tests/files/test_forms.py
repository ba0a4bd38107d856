import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import callfront as cf
from callfront.files import table, text

EXAMPLES = Path(__file__).parents[2] / "examples"
HAMMING = [[1, 0, 0, 0, 1, 1, 0], [0, 1, 0, 0, 1, 0, 1], [0, 0, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 1]]


def workbook(hidden=(), **sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(at, 0, row)
            if name in hidden:
                sheet.hide()
    return stream.getvalue()


def rewritten(book, old, new):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as before, zipfile.ZipFile(stream, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("verb", "name", "options"),
    [
        ("profile", "bank.json", []),
        ("plan", "portfolio.csv", ["--calls", 0]),
        ("weights", "pentagon.txt", []),
        ("schedule", "oracle.json", ["--rounds", 3, "--batches", "6,6"]),
        ("learn", "labels.csv", ["--noise", 0]),
    ],
)
def test_verbs_read_standard_input_and_gzip(command, saved, piped, verb, name, options):
    content = (EXAMPLES / name).read_bytes()
    clean = command(verb, EXAMPLES / name, *options, "--json").json
    assert command(verb, saved(gzip.compress(content), f"{name}.gz"), *options, "--json").json == clean
    assert command(verb, piped(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")), *options, "--json").json == clean
    assert command(verb, piped(gzip.compress(content)), *options, "--json").json == clean


def test_policies_and_certificates_come_through_a_pipe(command, piped, tmp_path):
    bank, policy, proof = EXAMPLES / "bank.json", tmp_path / "plan.json", tmp_path / "proof.json"
    assert command("plan", bank, "--out", policy, "--certificate", proof).status == 0
    assert command("check", piped(gzip.compress(proof.read_bytes()))).status == 0
    assert cf.load(piped(policy.read_bytes())).to_json() == cf.load(policy).to_json()
    assert command("audit", piped(bank.read_bytes()), "-").refused("one file at most")


def test_examples_in_every_form(saved, form):
    clean = cf.learn(EXAMPLES / "labels.csv", noise=0).to_json()
    assert cf.learn(saved(pd.read_csv(EXAMPLES / "labels.csv"), form), noise=0).to_json() == clean


def test_matrices_in_workbooks_and_parquet(saved, command):
    stream = io.BytesIO()
    np.save(stream, HAMMING)
    paths = [
        saved(workbook(code=[["The generator, over GF(2)"], [], *HAMMING]), "titled.xlsx"),
        saved(workbook(code=np.array(HAMMING, bool).tolist()), "book.xlsx"),
        saved(pd.DataFrame(HAMMING, index=[5, 1, 2, 9], columns=list("abcdefg"), dtype=float), "frame.parquet"),
        saved(gzip.compress(stream.getvalue()), "code.npy.gz"),
    ]
    for path in paths:
        assert cf.load(path).tolist() == HAMMING
        assert command("weights", path, "--json").json["weights"] == [3, 5, 6, 7]


def test_the_sheet_is_the_only_one_that_can_be_meant(saved):
    first, second = [["answer"], ["a"]], [["answer"], ["b"]]
    assert cf.load(saved(workbook(notes=[["Read", "me"]], runs=first), "a.xlsx")).responses == ("a",)
    assert cf.load(saved(workbook(hidden=["old"], runs=first, old=second), "a.xlsx")).responses == ("a",)
    path = saved(workbook(May=first, June=second), "a.xlsx")
    with pytest.raises(cf.InputError, match=r"the sheets \['May', 'June'\] .* --sheet NAME"):
        cf.load(path)
    assert cf.load(path, sheet="june").responses == cf.load(path, sheet=2).responses == ("b",)
    with pytest.raises(cf.InputError, match="--sheet is 'July'"):
        cf.load(path, sheet="July")


def test_sources_on_another_sheet_and_faults_by_the_sheets_row(saved):
    sheets = {
        "runs": [["Title"], [], ["world", "accept:a"], [1, 1], [2, "?!"]],
        "more": [["world", "s"], [2, 0], [1, 5]],
    }
    path = saved(workbook(**sheets), "a.xlsx")
    with pytest.raises(cf.InputError, match=r"row 2 \(sheet row 5\), column 'accept:a'"):
        cf.load(path, sheet="runs")
    task = cf.load(path, sheet="runs", passing=1, sources_file=path, sources_sheet="more")
    assert task.to_json()["sources"] == {"s": ["5", "0"]}


SMALL = workbook(runs=[["answer", "source:s"], ["a", 1]])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv.gz", gzip.compress(b"answer\na\n")[:-3], "cut short"),
        ("a.parquet", b"PAR1\x15" + bytes(40), "cut short"),
        ("a.xlsx", SMALL[:900], "cut short"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        ("a.xlsx", rewritten(SMALL, b'r="B2"', b'r="XFD1048576"'), "30,000,000 cells"),
        ("a.xlsx", rewritten(SMALL, b'uniqueCount="3"', b'uniqueCount="99999999999999"'), "damaged"),
        ("a.xlsx", workbook(a=[["answer", "weight", "source:s"], ["a", "1.200", "0,5"]]), "decimals or thousands"),
        ("a.json", b'{"prior": ' + b"[" * 100 + b"]" * 100 + b"}", "64 levels"),
        ("a.jsonl", b'{"a": ' * 5000 + b"1" + b"}" * 5000, "64 levels"),
        ("a.csv", b"answer" + b",x" * 100_000 + b"\n", "100,000 columns"),
        ("a.csv", b"answer" + b",x" * 50_000 + b"\n" * 10_000, "250,000,000 cells"),
        ("a.csv", b"case,response,outcome\n" + b"".join(b"%d,%d,1\n" % (i, i) for i in range(20_000)), "pairs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_and_excess_are_refused(saved, name, content, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(saved(content, name))


def test_the_limit_holds_for_what_is_unpacked_or_piped(saved, piped, monkeypatch):
    monkeypatch.setattr(text, "LARGEST_FILE", 1000)
    monkeypatch.setattr(text, "_TRUSTED", 100)
    assert len(cf.load(saved(gzip.compress(b"answer\n" + b"a\n" * 400)))) == 400
    for path in (saved(gzip.compress(b"answer\n" + b"a\n" * 500)), piped(b"answer\n" + b"a\n" * 500)):
        with pytest.raises(cf.InputError, match="past the limit"):
            cf.load(path)


def test_typed_tables_have_the_limit_on_cells(saved, monkeypatch, form):
    path = saved(pd.DataFrame({"answer": range(30), "source:s": range(30)}), form)
    monkeypatch.setattr(table, "MOST_CELLS", 50)
    with pytest.raises(cf.InputError, match="past the limit"):
        cf.load(path)


def test_a_column_of_bits_without_a_name_is_no_index(saved):
    with pytest.raises(cf.InputError, match="column 1: the column has no name"):
        cf.learn(saved(",target:a,source:s\n0,0,0\n1,1,1\n1,0,0\n"))


def test_a_css_code_comes_through_a_pipe(command, piped):
    checks = ["1010101", "0110011", "0001111"]
    code = gzip.compress(json.dumps({"hx": checks, "hz": checks}).encode())
    assert command("distance", piped(code), "--json").json["distance"] == 3


def test_formulas_are_read_only_once_calculated(tmp_path):
    path = tmp_path / "formulas.xlsx"

    def written(*values):
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet("notes").write_formula("A1", "=1+1")
            sheet = book.add_worksheet("runs")
            sheet.write_row("A1", ["answer", "source:large"])
            for row, value in enumerate(values, 1):
                sheet.write(row, 0, f"a{row}")
                sheet.write_formula(row, 1, f"=ROW()-{row}", None, value)
        return path

    assert cf.load(written(0, 1)).to_json()["sources"] == {"large": ["0", "1"]}
    with pytest.raises(cf.InputError, match="sheet 'runs', cell B2: the formula was never calculated"):
        cf.load(written(0, 0))
    openpyxl.load_workbook(written(0, 1)).save(path)  # It keeps the formulas and drops their values.
    with pytest.raises(cf.InputError, match="sheet 'runs', cell B2: the formula was never calculated"):
        cf.load(path)
