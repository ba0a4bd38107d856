"""Read published logs, or a table for each model, as one task."""

import os
from dataclasses import replace
from pathlib import Path

from callfront.core.errors import InputError, place
from callfront.core.results import Json
from callfront.files.forking import uses_polars
from callfront.files.forms import read_table
from callfront.files.published_logs.combining import task_from_runs
from callfront.files.published_logs.finding import runs_in, runs_under, tables_in
from callfront.files.published_logs.runs import Run, stem_of
from callfront.files.published_logs.stacking import differing_parts, stacked
from callfront.files.roles import Roles, folded
from callfront.files.task_or_matrix import task_in
from callfront.files.text import read_bytes, suffix_of
from callfront.tables.task import Task


@uses_polars
def read_runs(runs: list[Run], roles: Roles, options: Json) -> Task:
    return task_from_runs(runs, roles, options)


@uses_polars
def read_logs(paths: list[Path], roles: Roles, options: Json) -> Task:
    """The task in several files and folders. If there is only one, the caller names it in a message."""
    runs: list[Run] = []
    tables: list[Path] = []
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("a file is given twice; name each once")
    for path in paths:
        if len(paths) == 1:
            found, plain = _contents(path, roles)
        else:
            with place(path):
                found, plain = _contents(path, roles)
        runs += found
        tables += plain
    if runs and tables:
        raise InputError(f"{runs[0].path} is from {runs[0].tool.name} and {tables[0]} is not; give files of one kind")
    return task_from_runs(runs, roles, options) if runs else _task_from_tables(tables, roles, options)


def _contents(path: Path, roles: Roles) -> tuple[list[Run], list[Path]]:
    """The published runs in a file or folder, or else its tables."""
    folder = path.is_dir()
    if runs := runs_under(path, roles) if folder else runs_in(read_bytes(path), path, roles):
        return runs, []
    second = roles.sources_file and os.path.realpath(roles.sources_file)
    tables = [own for own in tables_in(path) if os.path.realpath(own) != second] if folder else [path]
    if not tables:
        raise InputError(
            "this folder lacks description.txt or algorithm_runs.arff, and holds no logs or tables; give a file, "
            "a folder of logs, or one ASlib scenario's folder"
        )
    return [], tables


def _task_from_tables(paths: list[Path], roles: Roles, options: Json) -> Task:
    """Each file is a model's log, unless a column names the responses."""
    tables = []
    for path in paths:
        with place(path):
            tables.append(read_table(read_bytes(path), suffix_of(path), roles.known, roles.sheet))
    names = differing_parts([path.with_name(stem_of(path)) for path in paths])
    if len(set(names)) < len(names):
        raise InputError("two files differ only in their endings; keep one of each model")
    if not all(any(folded(column.name) == "response" for column in table) for table in tables):
        roles = replace(roles, given={"response": ["log file"]} | roles.given)
    return task_in(stacked(list(map(str, paths)), tables, {"log file": names}), roles, options)
