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
    """JSON if `path` ends in .json, else CSV. If `rows` raises, `path` stays as it was."""
    with writing(path) as stream:
        if Path(path).suffix.lower() == ".json":
            header = json.dumps(document("schedule-table", problem=oracle.to_json(), rounds=rounds))
            stream.write(f'{header.removesuffix("}")}, "table": [')
            for index, row in enumerate(rows):
                stream.write(f"{',' if index else ''}\n{json.dumps(row.to_json())}")
            stream.write("\n]}\n")
        else:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow([*(f"batch_{j}" for j in range(1, rounds)), *_DISTANCES, "version"])
            for row in rows:
                data = row.to_json()
                writer.writerow([*row.batches, *(data[key] for key in _DISTANCES), VERSION])
