"""Whatever a table's bytes are, reading gives a result or one line of InputError."""

import csv
import io
import json
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import callfront as cf
from callfront.files import cells
from callfront.tables.columns import number

quick = settings(suppress_health_check=list(HealthCheck))
FRAME = pd.DataFrame(
    {"case": list("ppqq"), "response": list("abab"), "outcome": [1, 0, 0, 1], "cost": 0.5, "source:s": list("uuvv")}
)
NAMES = ["world", "case", "response", "outcome", "weight", "group", "answer", "accept:a", "passes:a", "trials:a"]
NAMES += [
    "cost:a",
    "source:s",
    "passes",
    "trials",
    "cost",
    "model",
    "id",
    "a",
    "A",
    "",
    "*",
    "^a.*$",
    "a.b",
    "target:t",
]
WORDS = ["1", "0", "2", "-1", "0.5", "0,5", "1,000", "1e308", "1e999", "nan", "", " ", "yes", "NA", "Total", "x", '"']
WORDS += ["1/0", "\x00", "\n", "٣", "9" * 30, "1e-400"]
OPTIONS = st.dictionaries(
    st.sampled_from(["answer", "accept", "sources", "world", "weight", "group", "outcome", "passes", "trials", "cost"]),
    st.sampled_from([*NAMES, "3", "0", "a,*", ",", "?"]),
    max_size=2,
)
RULES = st.fixed_dictionaries({}, optional={"missing": st.sampled_from(["fail", "drop"])})
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3) | st.sampled_from([*b'" , \xff [ { 9'.split()])
    ),
    min_size=1,
    max_size=3,
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "b", ""]), inner, max_size=2),
    max_leaves=3,
)


def edited(content, edits):
    for where, cut, added in edits:
        at = int(where * len(content))
        content = content[:at] + added + content[at + (cut or len(added)) :]
    return content


def read(path, **options):
    try:
        found = cf.load(path, **options)
    except cf.InputError as error:
        assert "\n" not in str(error) and "\x00" not in str(error)
    else:
        json.dumps(found.to_json() if hasattr(found, "to_json") else found, allow_nan=False)


def as_csv(rows, separator=",", ending="\n"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=ending).writerows(rows)
    return stream.getvalue()


def test_damaged_files(saved, form):
    content = saved(FRAME, form).read_bytes()

    @settings(quick, max_examples=quick.max_examples // 2)
    @given(EDITS)
    def check(edits):
        read(saved(edited(content, edits), form))

    check()


@pytest.mark.filterwarnings("error")
@settings(quick, max_examples=5 * quick.max_examples)
@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5), st.data(), OPTIONS, RULES, st.sampled_from(",;\t"))
def test_any_header_cells_and_options(saved, names, data, options, rules, separator):
    cell = st.sampled_from("01") | st.sampled_from(WORDS)
    rows = data.draw(st.lists(st.lists(cell, min_size=len(names), max_size=len(names)), max_size=4))
    path = saved(as_csv([names, *rows], separator))
    read(path, **options, **rules)
    read(path, **options, **rules, sources_file=path)
    with suppress(cf.InputError):
        cf.learn(path, noise=0)


@quick
@given(st.lists(st.dictionaries(st.sampled_from(NAMES), JSON, max_size=4), min_size=1, max_size=4), OPTIONS, RULES)
def test_any_records(saved, rows, options, rules):
    read(saved("\n".join(map(json.dumps, rows)), "a.jsonl"), **options, **rules)


def test_damaged_parts_of_a_workbook(saved):
    with zipfile.ZipFile(saved(FRAME, "book.xlsx")) as book:
        parts = {name: book.read(name) for name in book.namelist()}

    @quick
    @given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"]), EDITS)
    def check(part, edits):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as book:
            for name, content in (parts | {part: edited(parts[part], edits)}).items():
                book.writestr(name, content)
        read(saved(stream.getvalue(), "a.xlsx"))

    check()


LABELS = st.text('ab01,;\t|"\n NA.é', min_size=1, max_size=5).filter(lambda label: label == label.strip())


@settings(quick, max_examples=3 * quick.max_examples)
@given(st.lists(st.tuples(LABELS, LABELS), min_size=1), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_labels_survive_any_dialect(saved, rows, separator, ending):
    task = cf.load(saved(as_csv([("world", "answer"), *rows], separator, ending)), letter_case="keep").to_json()
    assert task["worlds"] == [world for world, _ in rows]
    for answer, (_, written) in zip(task["answers"], rows, strict=True):
        # Two spellings of one number, such as 1 and 1,0, are one answer.
        assert answer == written or number(answer) == number(written) is not None


def test_short_and_long_columns_are_coded_alike(saved, monkeypatch):
    path = saved(FRAME.assign(**{"source:t": [None, None, 2.5, 2.5]}))
    short = cf.load(path).to_json()
    monkeypatch.setattr(cells, "_SHORT", 1)
    assert cf.load(path).to_json() == short
