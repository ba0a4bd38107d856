"""Scenarios of ASlib, the algorithm selection library (Bischl and others, Artificial Intelligence 237, 2016)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.files import cells
from callfront.files.forking import uses_polars
from callfront.files.roles import Roles
from callfront.files.table import Column, Origin, Table, as_text, refuse_if_large, table_of, trimmed
from callfront.files.task import task_from_table
from callfront.files.text import decode, read_bytes
from callfront.tables.columns import number
from callfront.tables.task import Task

DESCRIPTION, RUNS, FEATURES = "description.txt", "algorithm_runs.arff", "feature_values.arff"
LARGEST_DESCRIPTION = 2**20


@uses_polars
def read_scenario(folder: Path, roles: Roles, options: Json) -> Task:
    """Instances are worlds, algorithms responses, features sources, and run times costs."""
    if not all((folder / name).is_file() for name in (DESCRIPTION, RUNS)):
        raise InputError(f"this folder lacks {DESCRIPTION} or {RUNS}; give a file, or one ASlib scenario's folder")
    if fixed := roles.given.keys() - {"sources", "weight", "group"}:
        raise InputError(f"an ASlib scenario says itself which column is which; leave --{min(fixed)} out")
    with place(DESCRIPTION):
        description = _description(folder / DESCRIPTION)
    runs = _arff(folder, RUNS, ("instance_id", "algorithm", "runstatus"))
    table = [runs["instance_id"], runs["algorithm"], *_outcomes_and_costs(runs, description, roles.passing)]
    given = {"world": ["instance_id"], "response": ["algorithm"], "outcome": ["runstatus"]}
    if len(table) > 3:
        given["cost"] = [table[3].name]
    features: Table = []
    if roles.sources_file is None and (folder / FEATURES).is_file():
        columns = _arff(folder, FEATURES, ("instance_id",))
        # A call sees one repetition of an instance's features, not their mean, so take the first.
        first = cells.coded(columns["instance_id"], "instance", "keep")[1]
        features = [column.take(first) for name, column in columns.items() if name != "repetition"]
        default = _default_features(description)
        given["sources"] = [column.name for column in features[1:] if default is None or column.name in default]
    options = {"letter_case": "keep"} | options  # Instances are file names, which a program wrote.
    return task_from_table(table, replace(roles, given=given | roles.given, passing=None), options, features)


def _description(path: Path) -> Json:
    import yaml

    content = read_bytes(path)
    if len(content) > LARGEST_DESCRIPTION:
        raise InputError("the file is past the limit of 1 MiB; remove what the scenario does not need")
    try:
        description = yaml.load(decode(content), yaml.BaseLoader)  # Text only, so that a feature `no` keeps its name.
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML; correct it") from None
    if not isinstance(description, dict) or not _words(description.get("performance_measures")):
        raise InputError("performance_measures is missing; add it, as the ASlib format asks")
    return description


def _words(entry: Any) -> list[str]:
    """A YAML entry as a list of text. Scenarios often write a list of one without brackets."""
    return [item for item in (entry if isinstance(entry, list) else [entry]) if isinstance(item, str)]


def _default_features(description: Json) -> set[str] | None:
    steps = description.get("feature_steps")
    if not isinstance(steps, dict) or "default_steps" not in description:
        return None
    chosen = [steps.get(name) for name in set(_words(description["default_steps"]))]
    return {name for step in chosen if isinstance(step, dict) for name in _words(step.get("provides"))}


def _outcomes_and_costs(runs: dict[str, Column], description: Json, passing: str | None) -> Table:
    """Each run's outcome, and its cost if the scenario measures time."""
    import polars as pl

    measures, types = (_words(description.get(f"performance_{key}")) for key in ("measures", "type"))
    if len(measures) != len(types) or not runs.keys() >= set(measures):
        raise InputError(f"{DESCRIPTION}: give each of {quoted(measures)} a performance_type, and a column in {RUNS}")
    status = runs["runstatus"]
    passed = (status.cells.str.to_lowercase() == "ok").to_numpy().astype(bool)
    if passing is not None:
        cells.refuse_unused_words([runs[measures[0]]], passing)
        passed &= cells.outcomes(runs[measures[0]], passing)[0]
        if not passed.any():
            raise InputError(f"--passing {quoted(passing)} lets no run pass; give a bound on {quoted(measures[0])}")
    elif types[0] != "runtime":
        raise InputError(
            f"the scenario measures the quality {quoted(measures[0])}, not whether a run succeeds; "
            "say what is good enough, such as --passing '>=0.9' or --passing '<=0'"
        )
    costs = []
    if "runtime" in types:
        column = runs[measures[types.index("runtime")]]
        times = cells.amounts(column, "run time", needed=passed)
        cutoff = number("".join(_words(description.get("algorithm_cutoff_time")))) or np.inf
        if types[0] == "runtime":
            passed &= times <= cutoff
        # A penalised time such as PAR10 is not time spent: no run lasts beyond the cutoff.
        costs = [replace(column, cells=as_text(pl.Series(np.fmin(times, cutoff))))]
    return [replace(status, cells=as_text(pl.Series(passed)).set(status.cells.is_null(), None)), *costs]


def _arff(folder: Path, name: str, needed: tuple[str, ...]) -> dict[str, Column]:
    import arff
    import polars as pl

    with place(name):
        lines = decode(read_bytes(folder / name)).splitlines()
        refuse_if_large(len(lines), sum(line.lstrip()[:10].lower() == "@attribute" for line in lines))
        try:
            data = arff.load(lines)
        except arff.ArffException as error:
            raise InputError(f"line {error.line} is not valid ARFF; correct it") from None
        except (ValueError, LookupError, OverflowError):
            raise InputError("it is not valid ARFF; export it again") from None
        names = [title for title, _ in data["attributes"]]
        if absent := [title for title in needed if title not in names]:
            raise InputError(f"the attribute {absent[0]} is missing; add it, as the ASlib format asks")
        columns = zip(*data["data"], strict=True)
        frame = pl.DataFrame({str(at): as_text(pl.Series(values, strict=False)) for at, values in enumerate(columns)})
        table = table_of(names, trimmed(frame), Origin(file=name))
    return {column.name: column for column in table}
