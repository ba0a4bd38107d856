"""Tables of run times under a cutoff: a column for each solver, or a row for each run."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files import cells
from callfront.files.roles import Assignment, Roles, assign_roles, folded, is_index, is_role, listed
from callfront.files.table import Column, Table, as_text
from callfront.files.task import task_from_table
from callfront.tables.columns import Flags, Floats, Indices, Label
from callfront.tables.task import Task
from callfront.tables.timing import read_cutoff, run_numbers

# The usual headers of a table with a row for each run, as `folded` spells them.
_HEADERS = {
    "world": re.compile(r"(instance|problem|benchmark|file|case|world)( ?(id|name))?|id|name"),
    "response": re.compile(r"(solver|algorithm|response)( ?(id|name))?"),
    "cost": re.compile(r"(((run|cpu|wall|solve) ?)?time|seconds|cost)( ?[(\[]?s(ec(ond)?s?)?[)\]]?)?"),
    "outcome": re.compile(r"(run ?)?status|result|outcome|solved|(exit|return|status) ?(code|status)"),
}
_EXIT_STATUS = re.compile(r"status|result|code")  # Under such a header, 0 may mean success.
# Words in the header of a column that may say which runs failed.
_FAILURE = re.compile(r"\b(err|exit|signal|fail|crash|time ?d? ?out|verdict|state\b|success|ok\b|pass|correct)")
_SOLVED = re.compile(r"(?i)ok|solved|success|(un)?sat(isfiable)?|optimal|optimum")
_UNSOLVED = re.compile(r"(?i)unsolved|unknown|other|not[ _]applicable")
_FEWEST_TO_DOUBT = 20  # In a table of fewer rows, anything may be a solver's column.


def timed_task(table: Table, roles: Roles, options: Json, second: Table | None = None) -> Task:
    """The task in a table, under the cutoff in `options`. Roles that the user left open follow from the headers."""
    cutoff, given = read_cutoff(options["cutoff"]), dict(roles.given)
    if cutoff == np.inf or given.keys() & {"answer", "passes"}:
        return task_from_table(table, roles, options, second)
    usual = {
        role: [column.name for column in table if pattern.fullmatch(folded(column.name))]
        for role, pattern in _HEADERS.items()
    }
    if "accept" not in given and ("response" in given or usual["response"]):
        given = {role: _one(role, names) for role, names in usual.items() if names and role not in given} | given
    elif "world" not in given and (usual["world"] or _holds_names(table[0])):
        given["world"] = usual["world"][:1] or [table[0].name]
    # Sources, weights and groups may lie in a second table, so they are left for later unless they are here.
    elsewhere = ("sources", "weight", "group") if second or roles.sources_file else ()
    own = {role: names for role, names in given.items() if role not in elsewhere}
    assigned = assign_roles(table, Roles(own), [])
    read = _from_rows if assigned.long else _from_columns
    return read(table, assigned, replace(roles, given=given), cutoff, options, second)


def _one(role: str, names: list[str]) -> list[str]:
    if len(names) > 1:
        raise InputError(f"each of the columns {quoted(names)} may be the {role}; name one with --{role}")
    return names


def _holds_names(column: Column) -> bool:
    if is_index(column) or ":" in column.name:
        return False
    numeric = column.cells.str.contains(r"^[-+.,\d\s]+([eE][-+]?\d+)?$|(?i)^(inf|nan?)$")
    words = ~numeric & ~cells.unfinished(column)
    return bool(2 * words.sum() > len(words))


def _spare(table: Table, assigned: Assignment) -> Table:
    """The columns that have no role."""
    taken = {pick.column for picks in assigned.picks.values() for pick in picks}
    return [column for column in table if column not in taken and not is_role(column.name)]


def _from_columns(
    table: Table, assigned: Assignment, roles: Roles, cutoff: float, options: Json, second: Table | None
) -> Task:
    accept, cost = (assigned.picks.get(role, []) for role in ("accept", "cost"))
    apart = cost and accept and [pick.column for pick in cost] != [pick.column for pick in accept]
    if apart or assigned.picks.get("passes") or assigned.picks.get("answer"):  # Outcomes have columns of their own.
        return task_from_table(table, roles, options, second)
    solvers = {pick.name: pick.column for pick in accept or cost}
    if guessed := not solvers:
        solvers = {column.name: column for column in _spare(table, assigned) if not is_index(column)}
    if not solvers:
        raise InputError(f"none of the columns {listed(table)} is left for run times; name the solvers' with --accept")
    times = np.column_stack([_times(column, guessed) for column in solvers.values()])
    _refuse_doubtful(times, list(solvers.values()) if guessed else [], cutoff)
    added = []
    for (name, column), own in zip(solvers.items(), times.T, strict=True):
        if roles.missing is None and np.isnan(own).any():
            raise column.fault(
                int(np.isnan(own).argmax()),
                "the run time is missing; write timeout, give --missing fail or drop, or name a feature with --sources",
            )
        passed = own < cutoff if roles.passing is None else cells.outcomes(column, roles.passing)[0]
        added += outcome_and_cost(column, f":{name}", passed, ~np.isnan(own), np.fmin(own, cutoff))
    given = {role: names for role, names in roles.given.items() if role not in ("accept", "cost")}
    given = given | {"accept": [column.name for column in added[::2]]}
    kept = [column for column in table if column not in solvers.values()]
    return task_from_table(kept + added, replace(roles, given=given, passing=None), options, second)


def _from_rows(
    table: Table, assigned: Assignment, roles: Roles, cutoff: float, options: Json, second: Table | None
) -> Task:
    for role, what in (("world", "instances"), ("response", "solvers"), ("cost", "run times")):
        if assigned.one(role) is None:
            raise InputError(f"no column of {listed(table)} is known to hold the {what}; name it with --{role}")
    worlds, solvers, column = (assigned.picks[role][0].column for role in ("world", "response", "cost"))
    times, status = _times(column), assigned.one("outcome")
    if status is None:
        _refuse_unread_failures(table, assigned)
    if status is None or (status is column and roles.passing is None):
        _refuse_doubtful(times[:, None], [], cutoff)
        passed, filled = times < cutoff, ~np.isnan(times)
        if roles.passing is not None:
            passed &= cells.outcomes(column, roles.passing)[0]
    else:
        cells.refuse_unused_words([status], roles.passing)
        passed, filled = _statuses(status, roles.passing)
        if (untimed := passed & np.isnan(times)).any():
            raise column.fault(int(untimed.argmax()), "the run time is missing; give a number, 0 or more")
        passed = passed & (times <= cutoff)
    added = outcome_and_cost(column, " of the run", passed, filled, np.fmin(times, cutoff))
    given = roles.given | {"outcome": [added[0].name], "cost": [added[1].name]}
    kept = [other for other in table if other not in (column, status)]
    task = task_from_table(kept + added, replace(roles, given=given, passing=None), options, second)
    runs = np.where(passed, times, np.inf)
    keep_repeated_runs(task, worlds, solvers, runs, filled | (roles.missing == "fail"), options.get("letter_case"))
    return task


def keep_repeated_runs(
    task: Task, worlds: Column, solvers: Column, times: Floats, counted: Flags, letter_case: str | None
) -> None:
    """Give a task that was read from these rows the time of each run, where it has only their means."""
    if task.trials is None or task.timing is None:
        return
    rows, places = _places(worlds, task.worlds, letter_case), _places(solvers, task.responses, letter_case)
    kept, shape = counted & (rows >= 0), task.trials.shape
    pairs = (rows * shape[1] + places)[kept]
    counts = np.bincount(pairs, minlength=task.trials.size)
    # A pair without any run points past the last time, to a failure.
    starts = np.where(counts, np.cumsum(counts) - counts, len(pairs)).reshape(shape)
    ordered = np.append(times[kept][np.argsort(pairs, kind="stable")], np.inf)
    runs = ordered[starts[:, None] + run_numbers(np.maximum(counts, 1).reshape(shape))]
    task.timing = replace(task.timing, run_times=runs)


def _times(column: Column, guessed: bool = False) -> Floats:
    """Infinite for a word such as `timeout`, and NaN for an empty cell."""
    try:
        times = np.where(cells.unfinished(column).to_numpy(), np.inf, cells.scores(column))
    except InputError as error:
        hint = " of seconds, or timeout" + (", or name the solvers' columns with --accept" if guessed else "")
        raise InputError(str(error).replace("the score is", "the run time is") + hint) from None
    if (times < 0).any():
        row = int((times < 0).argmax())
        raise column.fault(row, f"the run time is {column.cells[row]}; give a number, 0 or more, or write timeout")
    return times


def _statuses(column: Column, passing: str | None) -> tuple[Flags, Flags]:
    """As `cells.outcomes`, where the words that solvers report need no `passing`."""
    if passing is None:
        numbers = column.cells.str.contains(r"^-?\d+$")
        if _EXIT_STATUS.search(folded(column.name)) and numbers.any() and numbers.all():
            raise column.header_fault(
                f"{quoted(column.name)} holds numbers, which may be exit statuses; "
                "say which mean solved, such as --passing 0, --passing 1 or --passing 10,20"
            )
        solved, unsolved = (column.cells.str.contains(f"^(?:{words.pattern})$") for words in (_SOLVED, _UNSOLVED))
        text = column.cells.set(solved.fill_null(False), "1").set(
            unsolved.fill_null(False) | cells.unfinished(column), "0"
        )
        column = replace(column, cells=text)
    return cells.outcomes(column, passing)


def outcome_and_cost(column: Column, suffix: str, passed: Flags, filled: Flags, cost: Floats | None) -> Table:
    """Columns of outcomes and, if there are any, of costs, whose errors point to the cells of `column`."""
    import polars as pl

    plain = replace(column, origin=replace(column.origin, point_may_group=False), typed=None)
    outcomes = replace(plain, name=f"accept{suffix}", cells=as_text(pl.Series(passed)).set(pl.Series(~filled), None))
    if cost is None:
        return [outcomes]
    return [outcomes, replace(plain, name=f"cost{suffix}", cells=as_text(pl.Series(cost)))]


def _refuse_unread_failures(table: Table, assigned: Assignment) -> None:
    """With no column of outcomes every quick run counts as solved, which is wrong if a spare column says it crashed."""
    for column in _spare(table, assigned):
        if _FAILURE.search(folded(column.name)):
            raise column.header_fault(
                f"{quoted(column.name)} may tell which runs failed; name it with --outcome and --passing, "
                "or remove it and write timeout as the time of each failed run"
            )


def _refuse_doubtful(times: Floats, guessed: Table, cutoff: float) -> None:
    """Refuse outcomes or a shorter cutoff in place of times, and a `guessed` solver that looks like a feature."""
    values, counts = np.unique(times[np.isfinite(times)], return_counts=True)
    if values.tolist() == [0, 1] and cutoff > 1:
        raise InputError("the cells are all 0 or 1, which are outcomes; give each solver's run times with --cost")
    if len(times) < _FEWEST_TO_DOUBT:
        return
    if len(values) > 5 and values[-1] < cutoff and counts[-1] >= max(5, 3 * counts[:-1].max()):
        raise InputError(
            f"{counts[-1]:,} runs took exactly {values[-1]:g} and none longer, as if they were stopped there; "
            f"give --cutoff {values[-1]:g}, or a column of outcomes"
        )
    never_fails = (times < cutoff).all(axis=0)
    overruns = np.array([len(set(own[own > 1.1 * cutoff])) > 3 for own in times.T])
    for odd, why in ((never_fails, "never reaches the cutoff"), (overruns, "goes far past the cutoff")):
        if guessed and odd.any() and not odd.all():
            column = guessed[int(odd.argmax())]
            raise column.header_fault(
                f"{quoted(column.name)} {why}, unlike other columns, so it may be a feature; "
                "name the features with --sources, or the solvers with --accept"
            )


def _places(column: Column, names: Sequence[Label], letter_case: str | None) -> Indices:
    """For each row, the index of its name among the task's `names`; −1 if the task left it out."""
    codes, first = cells.spelling_codes(column, letter_case)
    index = {name: at for at, name in enumerate(names)}
    return np.array([index.get(name, -1) for name in column.cells.gather(first).to_list()])[codes]
