"""Processor seconds to read the samples of lm-evaluation-harness, beside conversion scripts in pandas and Polars.

The log is as large as MMLU for four models: 57 files of 250 problems each. `--quick` has one model.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import polars as pl

import callfront as cf


def write_logs(folder: Path, models: int) -> None:
    coins = random.Random(0)
    for model in range(models):
        (folder / f"model{model}").mkdir()
        for task in range(57):
            with (folder / f"model{model}/samples_task{task}_2025-01-02T03-04-05.jsonl").open("w") as stream:
                for problem in range(250):
                    replies = [[str(-coins.random()), "False"] for _ in range(4)]
                    sample = {
                        "doc_id": problem,
                        "doc": {"question": "word " * 60, "choices": list("abcd"), "answer": problem % 4},
                        "arguments": {f"gen_args_{at}": {"arg_0": "word " * 100, "arg_1": " A"} for at in range(4)},
                        "resps": [[reply] for reply in replies],
                        "filtered_resps": replies,
                        "filter": "none",
                        "metrics": ["acc"],
                        "doc_hash": f"{problem:064}",
                        "acc": float(coins.random() < 0.6),
                    }
                    stream.write(json.dumps(sample) + "\n")


def with_callfront(folder: Path) -> int:
    return int(cf.load(folder).accept.sum())


def with_pandas(folder: Path) -> int:
    parts = [
        pd.read_json(path, lines=True)[["doc_id", "acc"]].assign(model=path.parent.name, task=path.name)
        for path in folder.glob("*/*.jsonl")
    ]
    return int(pd.concat(parts).pivot(index=["task", "doc_id"], columns="model", values="acc").to_numpy().sum())


def with_polars(folder: Path) -> int:
    parts = [
        pl.read_ndjson(path, schema={"doc_id": pl.Int64, "acc": pl.Float64}).with_columns(
            model=pl.lit(path.parent.name), task=pl.lit(path.name)
        )
        for path in folder.glob("*/*.jsonl")
    ]
    return int(pl.concat(parts).pivot("model", index=["task", "doc_id"]).drop("task", "doc_id").to_numpy().sum())


def timed(read: Callable[[Path], int], folder: Path) -> tuple[int, float]:
    start = time.process_time()
    return read(folder), time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_logs(folder := Path(name), 1 if "--quick" in sys.argv else 4)
        print(f"{sum(path.stat().st_size for path in folder.glob('*/*')) / 1e6:.0f} MB")
        cf.load(next(folder.glob("*/*")))  # Importing is not timed.
        for read in (with_callfront, with_pandas, with_polars):
            passes, seconds = timed(read, folder)
            print(f"{read.__name__}: {seconds:.2f} s, {passes:,} passes")


if __name__ == "__main__":
    main()
