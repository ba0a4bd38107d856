"""Time and memory of `load` on logs and tables, beside pandas: `python -m benchmarks.files [logs|tables]`.

Each figure comes from a fresh process, after its imports. Memory is that process's peak.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import duration, print_header, print_row

MODELS, SAMPLES, FEATURES = 12, 8, 20
ROLES = {"world": "task_id", "response": "model", "outcome": "passed", "cost": "seconds", "sources": "f*"}


def log(rows, features):
    random = np.random.default_rng(0)
    case = np.arange(rows) // (MODELS * SAMPLES)
    flags = random.random((features, case[-1] + 1)) < 0.5
    return pl.DataFrame(
        {
            "task_id": "problem/" + pl.Series(case).cast(str),
            "model": "model-" + pl.Series(np.arange(rows) // SAMPLES % MODELS).cast(str),
            "passed": random.random(rows) < 0.4,
            "seconds": random.random(rows).round(4),
            **{f"f{at}": flag[case] for at, flag in enumerate(flags)},
        }
    )


def wide(rows, columns):
    random = np.random.default_rng(0)
    accept = {f"accept:r{at}": random.integers(2, size=rows) for at in range(columns // 2)}
    sources = {f"source:s{at}": random.random(rows).round(3 * (at % 2)) for at in range(columns // 2)}
    return pl.DataFrame(accept | sources)


def write(frame, path):
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(frame.write_csv().encode(), 1))
    else:
        writers = {".csv": "write_csv", ".jsonl": "write_ndjson", ".parquet": "write_parquet", ".xlsx": "write_excel"}
        getattr(frame, writers[path.suffix])(path)


def with_pandas(path, long):
    """What a user would write by hand, with no checks."""
    import pandas as pd

    readers = {".jsonl": lambda: pd.read_json(path, lines=True), ".parquet": lambda: pd.read_parquet(path)}
    frame = readers.get(path.suffix, lambda: pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path))()
    if long:
        totals = {"passes": ("passed", "sum"), "trials": ("passed", "size"), "cost": ("seconds", "mean")}
        frame.groupby(["task_id", "model"]).agg(**totals).unstack()
        frame.filter(regex="^f|task_id").groupby("task_id").first()


def measure(reader, path, long):
    if reader == "pandas":
        import pandas  # noqa: F401
    else:
        import callfront.files.task
    start = time.perf_counter()
    if reader == "pandas":
        with_pandas(Path(path), long)
    else:
        callfront.load(path, **(ROLES if long else {}))
    seconds = time.perf_counter() - start
    # The peak that getrusage gives would include the parent's.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(json.dumps([seconds, int(peak.split()[1]) // 1024]))


def compare(name, frame, path, long):
    write(frame, path)
    cells = []
    for reader in ("callfront", "pandas"):
        code = f"from benchmarks.files import measure; measure({reader!r}, {str(path)!r}, {long})"
        seconds, peak = json.loads(subprocess.run([sys.executable, "-c", code], stdout=-1, check=True).stdout)
        cells += [duration(seconds), f"{peak:,} MB"]
    print_row(name, f"{frame.height:,} × {frame.width:,}", f"{path.stat().st_size / 1e6:.1f} MB", *cells)


def main(parts):
    print_header("File", "Rows × columns", "Size", "`load`", "Peak", "pandas", "Peak")
    with tempfile.TemporaryDirectory() as folder:
        if "logs" in parts:
            for form in ("csv", "csv.gz", "parquet", "jsonl"):
                compare(f"log.{form}", log(1_000_032, 4), Path(folder, f"log.{form}"), True)
            for rows, form in ((250_080, "csv"), (1_000_032, "csv"), (250_080, "jsonl")):
                compare(f"log.{form}", log(rows, FEATURES), Path(folder, f"log.{form}"), True)
        if "tables" in parts:
            for rows, columns in ((250_000, 20), (1_000_000, 20), (200, 2_500), (200, 10_000)):
                compare("table.csv", wide(rows, columns), Path(folder, "table.csv"), False)
            compare("table.xlsx", wide(10_000, 20), Path(folder, "table.xlsx"), False)


if __name__ == "__main__":
    main(sys.argv[1:] or ["logs", "tables"])
