"""Scenarios of ASlib, the algorithm selection library (Bischl and others, Artificial Intelligence 237, 2016)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from callfront.core.errors import InputError, place, quoted, warn
from callfront.core.results import Json
from callfront.files import cells
from callfront.files.arff import read_arff
from callfront.files.forking import uses_polars
from callfront.files.roles import Roles
from callfront.files.run_times import keep_repeated_runs, outcome_and_cost
from callfront.files.table import Column, Table
from callfront.files.task import task_from_table
from callfront.files.text import decode, read_bytes
from callfront.tables.columns import Flags, Floats, Indices, number
from callfront.tables.task import Task
from callfront.tables.timing import FeatureStep, Timing, read_cutoff

DESCRIPTION, RUNS, FEATURES = "description.txt", "algorithm_runs.arff", "feature_values.arff"
COSTS, FOLDS = "feature_costs.arff", "cv.arff"
LARGEST_DESCRIPTION = 2**20

# For each feature step: the features that it provides, and the steps that it requires.
Steps = dict[str, tuple[list[str], list[str]]]
_NO_STEP: tuple[list[str], list[str]] = ([], [])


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
    options = {"letter_case": "keep"} | options  # Instances are file names, which a program wrote.
    limit, options = _cutoff(description, options)
    passed, times = _outcomes_and_times(runs, description, roles.passing, limit)
    status = runs["runstatus"]
    table = [runs["instance_id"], runs["algorithm"]]
    table += outcome_and_cost(status, "", passed, status.cells.is_not_null().to_numpy(), times)
    given = {role: [column.name] for role, column in zip(("world", "response", "outcome", "cost"), table, strict=False)}
    steps = _steps(description)
    features: Table = []
    if roles.sources_file is None and (folder / FEATURES).is_file():
        features = list(_first_repetition(folder, FEATURES).values())
        default = {name for step in _words(description.get("default_steps")) for name in steps.get(step, _NO_STEP)[0]}
        everything = not steps or "default_steps" not in description
        given["sources"] = [column.name for column in features[1:] if everything or column.name in default]
    elif roles.sources_file is None and any(provides for provides, _ in steps.values()):
        warn(f"{DESCRIPTION} lists features, but the folder lacks {FEATURES}, so the scenario has none.")
    task = task_from_table(table, replace(roles, given=given | roles.given, passing=None), options, features)
    if task.timing is not None and times is not None:
        counted = status.cells.is_not_null().to_numpy() | (roles.missing == "fail")
        keep_repeated_runs(task, table[0], table[1], np.where(passed, times, np.inf), counted, options["letter_case"])
        task.timing = replace(task.timing, feature_steps=_timed_steps(folder, task, steps), folds=_folds(folder, task))
        task.shared_costs = task.shared_costs or _shared_costs(task, task.timing)
    return task


def _cutoff(description: Json, options: Json) -> tuple[float, Json]:
    """The longest that a run may last, and the options with the task's cutoff, if it has one."""
    own = number("".join(_words(description.get("algorithm_cutoff_time")))) or np.inf
    if "cutoff" not in options:
        timed = _words(description.get("performance_type"))[:1] == ["runtime"] and own < np.inf
        return own, options | ({"cutoff": own} if timed else {})
    if own < (asked := read_cutoff(options["cutoff"])) < np.inf:
        raise InputError(f"cutoff is {asked:g}, but the runs were stopped at {own:g}; give at most that")
    return min(own, asked), options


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


def _steps(description: Json) -> Steps:
    """What each feature step provides and requires, the default ones first."""
    steps, default = description.get("feature_steps"), _words(description.get("default_steps"))
    if not isinstance(steps, dict):
        return {}
    return {
        name: (_words(steps[name].get("provides")), _words(steps[name].get("requires")))
        for name in sorted(steps, key=lambda name: name not in default)
        if isinstance(steps[name], dict)
    }


def _timed_steps(folder: Path, task: Task, steps: Steps) -> dict[str, FeatureStep]:
    """The steps with their times. An unknown time counts as 0, as it does in the field's scores."""
    costs = _by_instance(folder, COSTS, task)
    timed = {}
    for name, (provides, requires) in steps.items():
        if unknown := set(requires) - steps.keys():
            raise InputError(f"{DESCRIPTION}: the step {quoted(name)} requires {quoted(min(unknown))}; add that step")
        seconds = cells.amounts(costs[name], "time", needed=False) if name in costs else np.zeros(len(task))
        timed[name] = FeatureStep(tuple(provides), tuple(requires), np.nan_to_num(seconds))
    return timed


def _shared_costs(task: Task, timing: Timing) -> dict[str, Json]:
    """For `price`: each step's mean time, which a branch pays at its first call to a feature that needs the step."""
    needs = {str(source.name): timing.steps_for([source.name]) for source in task.sources}
    shared = {
        name: {
            "sources": [source for source in needs if name in needs[source]],
            "cost": float(step.seconds @ task.prior),
        }
        for name, step in timing.feature_steps.items()
    }
    used = {name: entry for name, entry in shared.items() if entry["sources"]}
    return used if any(entry["cost"] for entry in used.values()) else {}


def _folds(folder: Path, task: Task) -> Indices | None:
    columns = _by_instance(folder, FOLDS, task, "fold")
    return cells.coded(columns["fold"], "fold", "keep")[0] if columns else None


def _by_instance(folder: Path, name: str, task: Task, *needed: str) -> dict[str, Column]:
    """The columns of an optional file, with a row for each of the task's instances."""
    if not (folder / name).is_file():
        return {}
    columns = _first_repetition(folder, name, *needed)
    row_of = {instance: row for row, instance in enumerate(columns["instance_id"].cells.to_list())}
    if absent := [world for world in task.worlds if world not in row_of]:
        raise InputError(f"{name}: {len(absent):,} instances have no row, such as {quoted(absent[0])}; add their rows")
    rows = np.array([row_of[world] for world in task.worlds])
    return {title: column.take(rows) for title, column in columns.items()}


def _first_repetition(folder: Path, name: str, *needed: str) -> dict[str, Column]:
    """A file's first row for each instance. A policy sees one repetition of the features, and not their mean."""
    columns = _arff(folder, name, ("instance_id", *needed))
    first = cells.coded(columns["instance_id"], "instance", "keep")[1]
    return {title: column.take(first) for title, column in columns.items() if title != "repetition"}


def _outcomes_and_times(
    runs: dict[str, Column], description: Json, passing: str | None, cutoff: float
) -> tuple[Flags, Floats | None]:
    """Whether each run passed, and how long it lasted if the scenario measures time."""
    measures, types = (_words(description.get(f"performance_{key}")) for key in ("measures", "type"))
    if len(measures) != len(types) or not runs.keys() >= set(measures):
        raise InputError(f"{DESCRIPTION}: give each of {quoted(measures)} a performance_type, and a column in {RUNS}")
    passed = (runs["runstatus"].cells.str.to_lowercase() == "ok").to_numpy().astype(bool)
    if passing is not None:
        cells.refuse_unused_words([runs[measures[0]]], passing)
        passed &= cells.outcomes(runs[measures[0]], passing)[0]
        if not passed.any():
            raise InputError(f"--passing {quoted(passing)} lets no run pass; give a bound on {quoted(measures[0])}")
    elif types[0] != "runtime":
        raise InputError(
            f"the scenario measures the quality {quoted(measures[0])}, not time; use plan, price or cascade, and "
            "say what is good enough, such as --passing '>=0.9' or --passing '<=0'"
        )
    if "runtime" not in types:
        return passed, None
    times = cells.amounts(runs[measures[types.index("runtime")]], "run time", needed=passed)
    # A penalised time such as PAR10 is not time spent: no run lasts beyond the cutoff.
    return passed & (times <= cutoff) if types[0] == "runtime" else passed, np.fmin(times, cutoff)


def _arff(folder: Path, name: str, needed: tuple[str, ...]) -> dict[str, Column]:
    with place(name):
        columns = {column.name: column for column in read_arff(read_bytes(folder / name), file=name)}
        if absent := [title for title in needed if title not in columns]:
            raise InputError(f"the attribute {absent[0]} is missing; add it, as the ASlib format asks")
    return columns
