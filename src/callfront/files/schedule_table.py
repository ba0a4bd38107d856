"""The full enumeration of schedules, written a row at a time."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path

from callfront.core.documents import VERSION, PathLike, document, writing
from callfront.schedules.oracle import Oracle
from callfront.schedules.results import Score

_DISTANCES = ("fixed_tv", "fixed_tv_float", "permuted_tv", "permuted_tv_float")


def write_table(path: PathLike, oracle: Oracle, rounds: int, rows: Iterable[Score]) -> None:
    """JSON if `path` ends in .json, tab-separated if in .tsv, else CSV. If `rows` raises, `path` stays as it was."""
    suffix = Path(path).suffix.lower()
    with writing(path) as stream:
        if suffix == ".json":
            header = json.dumps(document("schedule-table", problem=oracle.to_json(), rounds=rounds))
            stream.write(f'{header.removesuffix("}")}, "table": [')
            for index, row in enumerate(rows):
                data = {key: value for key, value in row.to_json().items() if value is not None}
                stream.write(f"{',' if index else ''}\n{json.dumps(data)}")
            stream.write("\n]}\n")
        else:
            writer = csv.writer(stream, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
            writer.writerow([*(f"batch_{j}" for j in range(1, rounds)), *_DISTANCES, "version"])
            for row in rows:
                data = row.to_json()
                writer.writerow([*row.batches, *(_cell(data[key]) for key in _DISTANCES), VERSION])


def _cell(value: str | float) -> str | float:
    """A spreadsheet would read 1/8 as a date. It leaves 100000/800000 alone, which a program still reads exactly."""
    top, slash, bottom = str(value).partition("/")
    return f"{top}00000/{bottom}00000" if slash and len(bottom) < 5 else value
