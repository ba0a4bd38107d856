"""Reading beside the rest of the system: in forked workers, with little memory, and from damaged files."""

import datetime
import multiprocessing
import pickle
import random

import pandas as pd
import polars as pl
import pytest

import callfront as cf
from callfront.core import memory

FRAME = pd.DataFrame({"accept:a": [1, 0, 1], "source:s": ["u", "v", None]})


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.linux
def test_every_reader_works_in_a_forked_child(saved):
    tables = [saved(FRAME, name) for name in ("plain.csv", "lines.jsonl", "frame.parquet", "book.xlsx")]
    tables += [FRAME, pl.DataFrame({"accept:a": [1, 0, 1], "source:s": ["u", "v", None]})]
    expected = [cf.load(table).to_json() for table in tables]
    bad = saved("accept:a\nmaybe\n", "bad.csv")

    def child(results):
        results.put([cf.load(table).to_json() for table in tables])
        for refused in (lambda: cf.load(bad), lambda: cf.Task(accept={"a": ["maybe"]})):
            with pytest.raises(cf.InputError) as refusal:
                refused()
            results.put(refusal.value)

    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=child, args=(results,), daemon=True).start()
    assert results.get(timeout=120) == expected
    assert all("'maybe'" in str(results.get(timeout=120)) for _ in range(2))


def test_advice_survives_pickling():
    with pytest.raises(cf.InputError) as refusal:
        cf.load(pd.DataFrame({"a": [1, 0]}))
    again = pickle.loads(pickle.dumps(refusal.value))
    assert (str(again), again.roles) == (str(refusal.value), {"accept": ["a"]})


def test_a_table_that_would_not_fit_is_refused(saved, form, monkeypatch):
    path = saved(FRAME, form)
    monkeypatch.setattr(memory, "fits", lambda size: size < 100)
    with pytest.raises(cf.InputError, match="MB are free"):
        cf.load(path)


def test_a_damaged_parquet_file_prints_nothing(saved, capfd):
    content, coins, refused = saved(FRAME, "frame.parquet").read_bytes(), random.Random(0), 0
    for _ in range(200):
        damaged = bytearray(content)
        damaged[coins.randrange(5, 600)] = coins.randrange(256)
        try:
            cf.load(saved(bytes(damaged), "damaged.parquet"))
        except cf.InputError as error:
            refused += "damaged or cut short" in str(error)
    assert refused > 20 and capfd.readouterr().err == ""


def test_typed_columns_of_a_frame_read_as_from_parquet(tmp_path):
    columns = {
        "accept:a": [True, False],
        "cost:a": [datetime.timedelta(seconds=1.5), datetime.timedelta(minutes=2)],
        "turns": [[1], []],
        "size": [0.25, None],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "frame.parquet")
    expected = cf.Task(accept={"a": [1, 0]}, cost={"a": [1.5, 120]}, sources={"size": [0.25, None]}).to_json()
    for table in (pl.DataFrame(columns), pd.DataFrame(columns), tmp_path / "frame.parquet"):
        assert cf.load(table, sources="*").to_json() == expected


def test_a_pandas_pivot_is_read_by_the_level_that_is_named():
    log = pd.DataFrame({"task": list("ppqq"), "model": list("abab"), "ok": [1, 0, 0, 1]})
    task = cf.load(log.pivot(index="task", columns="model", values=["ok"]), world="task", accept="a,b").to_json()
    assert (task["worlds"], task["accept"]) == (["p", "q"], ["10", "01"])
