import gzip
import io
import json

import pandas as pd
import pytest


def _bytes_of(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def _decimal_commas(frame):
    return ("\ufeffResults; March\n\n" + frame.to_csv(index=False, sep=";", decimal=",")).replace("\n", "\r\n").encode()


def _titled_workbook(frame, stream):
    with pd.ExcelWriter(stream, engine="openpyxl") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        frame.to_excel(book, sheet_name="runs", index=False, startrow=3, startcol=1)
        book.sheets["runs"]["A1"] = "Results, March"


WRITERS = {
    "plain.csv": lambda frame: frame.to_csv(index=False).encode(),
    "indexed.csv": lambda frame: frame.to_csv().encode(),
    "german.csv": _decimal_commas,
    "tabs.tsv": lambda frame: frame.to_csv(index=False, sep="\t").replace("\n", "\r").encode(),
    "packed.csv.gz": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "lines.jsonl": lambda frame: "".join(json.dumps(row) + "\n" for row in frame.to_dict("records")).encode(),
    "lines.jsonl.gz": lambda frame: gzip.compress(WRITERS["lines.jsonl"](frame)),
    "records.json": lambda frame: json.dumps(frame.to_dict("records"), indent=1).encode(),
    "frame.parquet": lambda frame: _bytes_of(frame.to_parquet),
    "book.xlsx": lambda frame: _bytes_of(lambda stream: frame.to_excel(stream, engine="xlsxwriter")),
    "titled.xlsx": lambda frame: _bytes_of(lambda stream: _titled_workbook(frame, stream)),
}


@pytest.fixture
def saved(tmp_path):
    """Write text, bytes, or a data frame in the form that its name has in WRITERS."""

    def save(content, name="plain.csv"):
        if isinstance(content, pd.DataFrame):
            content = WRITERS[name](content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(params=WRITERS)
def form(request):
    return request.param


@pytest.fixture
def piped(monkeypatch):
    def pipe(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        return "-"

    return pipe
