"""Generated problems as text, in the formats that users write themselves."""

from typing import Any

import numpy as np

from callfront.banks.families import Labelled
from callfront.core.documents import document, json_text
from callfront.core.errors import InputError
from callfront.core.numbers import digits
from callfront.files.forking import uses_polars
from callfront.schedules.oracle import Oracle
from callfront.schedules.teachers.teacher import Teacher
from callfront.tables.task import Task


def file_text(problem: Any, as_json: bool, as_csv: bool = False) -> str:
    """CSV for a table, unless `as_json`, and JSON for the rest. A teacher has both forms."""
    if isinstance(problem, Oracle):
        return json_text(document("oracle", **problem.to_json()))
    if isinstance(problem, Teacher):
        return _teacher_csv(problem) if as_csv else json_text(document("teacher", **problem.to_json()))
    if isinstance(problem, Labelled) and as_json:
        raise InputError("labelled examples have no JSON form; write them as CSV")
    if as_json or not isinstance(problem, Task | Labelled):
        return json_text(problem.to_json())
    if isinstance(problem, Labelled):
        roles = ("target:t", problem.targets), ("source:s", problem.labels)
        columns = {f"{stem}{index}": column for stem, rows in roles for index, column in enumerate(rows.T)}
    else:
        columns = _task_columns(problem)
    return _csv(columns)


@uses_polars
def _csv(columns: dict[str, Any]) -> str:
    import polars as pl

    return pl.DataFrame(columns).write_csv()


def _teacher_csv(teacher: Teacher) -> str:
    """The generated teachers' tokens are single letters or digits, or a chain's states."""
    joint = "" if all(len(str(token)) == 1 for token in teacher.table.tokens) else " "
    sequences = [joint.join(map(str, row)) for row in teacher.rows]
    return _csv({"sequence": sequences, "weight": list(map(digits, teacher.table.counts))})


def _task_columns(task: Task) -> dict[str, Any]:
    columns: dict[str, Any] = {"weight": task.weights} if np.ptp(task.weights) else {}
    if task.answers is not None:
        columns["answer"] = [task.responses[code] for code in task.answers.tolist()]
    for role in ("accept", "passes", "trials", "cost"):
        if (cells := getattr(task, role)) is not None:
            numbers = cells.astype(np.uint8) if role == "accept" else cells
            columns |= {f"{role}:{name}": column for name, column in zip(task.responses, numbers.T, strict=True)}
    return columns | {f"source:{source.name}": source.to_json() for source in task.sources}
