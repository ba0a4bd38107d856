"""Tasks from JSON, and from a table of any form whose columns have been given roles."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from callfront.core.documents import content_of
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.core.spelling import match_names
from callfront.files import cells
from callfront.files.advice import missing_roles
from callfront.files.draws import Draws, long_draws, wide_draws
from callfront.files.forms import read_table
from callfront.files.roles import KEYWORDS, Assignment, Pick, Roles, assign_roles, folded, is_index, is_role, listed
from callfront.files.table import Column, Table
from callfront.files.text import read_bytes, suffix_of
from callfront.tables.columns import CellError, Indices
from callfront.tables.spellings import letter_case_of, merge_spellings
from callfront.tables.task import Task

_READING = ("kinds", "repeat", "false_accept", "false_reject", "least_trials", "letter_case")
OPTIONS = (*_READING, "shared_costs", "cutoff")
_PARTS = ("prior", "accept", "answers", "passes", "trials", "cost", "group", "sources", "worlds", "responses")
_KEYS = (*_PARTS, "checker", "timing", *OPTIONS)
# For each optional role or setting, the ways of giving outcomes that can use it.
_GOES_WITH = {
    "trials": ("passes",),
    "cost": ("accept", "outcome", "passes"),
    "passing": ("accept", "outcome"),
    "checker": ("accept", "outcome"),
}
_TOTALS = ("total", "totals", "sum", "grand total")
_SUMMARIES = (*_TOTALS, "mean", "average", "avg", "median", "std", "overall")


def task_from_json(data: Json, **options: Any) -> Task:
    check_options(options)
    if data.get("format", "callfront-task") != "callfront-task":
        raise InputError(f"the format is {quoted(data['format'])}; a task's is callfront-task")
    content = content_of(data, _KEYS)
    if isinstance(content.get("kinds"), dict) and isinstance(options.get("kinds"), dict):
        options["kinds"] = content["kinds"] | options["kinds"]
    if "format" in data:  # A saved task's labels were settled when it was first read.
        content.setdefault("letter_case", "keep")
    return Task(**(content | options))


def check_options(options: Json) -> None:
    for name in options:
        if name not in OPTIONS:
            takes = ", ".join((*OPTIONS, *KEYWORDS))
            raise InputError(f"the option {quoted(name)} does not apply to a task; it takes {takes}")


def task_from_table(table: Table, roles: Roles, options: Json, second: Table | None = None) -> Task:
    """The task in a table. `second` holds more columns for its worlds, and by default comes from `sources_file`."""
    check_options(options)
    letter_case = letter_case_of(options.get("letter_case"))
    second = second or second_table(roles)
    key = key_column(table, second, roles) if second else None
    assigned = assign_roles(table, roles, [column for column in second if column is not key and not is_index(column)])
    _require_responses(table, assigned, roles)
    worlds = assigned.one("world") or (None if assigned.long else _named_index(table, key is not None))
    if worlds is None and (assigned.long or key is not None):
        raise missing_roles(table, roles, "no column names the worlds")
    draws, rows = None, None  # The rows that stand for the worlds, unless all do.
    if assigned.long and worlds is not None:
        codes, rows = cells.coded(worlds, "world", letter_case)
        draws = long_draws(assigned, roles, worlds, codes, rows, letter_case)
        _keep_constant(assigned, set(table), worlds, rows[codes], letter_case)
    else:
        unused = all(pick.column is not table[0] for picks in assigned.picks.values() for pick in picks)
        _refuse_totals(worlds or (table[0] if unused else None), _SUMMARIES)
        _refuse_totals(assigned.one("answer"), _TOTALS)
        draws = None if assigned.one("answer") else wide_draws(assigned, roles)
    if draws is not None:
        judged = assigned.picks.get("outcome") or assigned.picks.get("accept", [])
        cells.refuse_unused_words([pick.column for pick in judged], roles.passing)
        if roles.passing is not None and not draws.passes.any():
            raise InputError(f"--passing {quoted(roles.passing)} lets no outcome pass; check it against the table")
        draws, kept = draws.complete(roles.missing)
        if kept is not None:
            rows = kept if rows is None else rows[kept]
    if worlds and rows is not None:
        worlds = worlds.take(rows)
    joined = dict.fromkeys(second, _rows_in(key, worlds, letter_case)) if key and worlds else {}
    for picks in assigned.picks.values():
        picks[:] = [_taken(pick, joined.get(pick.column, rows)) for pick in picks]
    return _task(assigned, worlds, draws, options)


def _taken(pick: Pick, rows: Indices | None) -> Pick:
    return pick if rows is None else replace(pick, column=pick.column.take(rows))


def _task(assigned: Assignment, worlds: Column | None, draws: Draws | None, options: Json) -> Task:
    weight, answer, group = (assigned.one(role) for role in ("weight", "answer", "group"))
    picks = [
        pick for pick in assigned.picks.get("sources", []) if not (pick.by_star and cells.is_free_text(pick.column))
    ]
    sources = {pick.name: pick.column for pick in picks}
    stated = options["kinds"] if isinstance(options.get("kinds"), Mapping) else {}
    kinds = {source: str(stated[name]).strip().lower() for name, source in match_names(stated, sources).items()}
    if declared := {name: column.kind for name, column in sources.items() if column.kind and name not in kinds}:
        kinds |= declared
        if isinstance(options.get("kinds", {}), Mapping):  # Any other value is left for `Task` to refuse.
            options = options | {"kinds": declared | dict(stated)}
    try:
        return Task(
            prior=weight and cells.amounts(weight, "weight"),
            answers=answer and cells.labels(answer),
            sources={name: cells.replies(column, kinds.get(name)) for name, column in sources.items()},
            worlds=worlds and cells.labels(worlds),
            group=group and cells.labels(group),
            **({} if draws is None else draws.arguments()),
            **options,
        )
    except CellError as error:
        columns = {f"source:{name}": column for name, column in sources.items()}
        column = (columns | {"weight": weight, "answer": answer, "group": group}).get(error.column)
        if column is not None:
            raise column.fault(error.row, error.fault) from None
        where = worlds.row(error.row) if worlds else f"row {error.row + 1}"
        raise InputError(f"{where}, column {quoted(error.column)}: {error.fault}") from None


def _require_responses(table: Table, assigned: Assignment, roles: Roles) -> None:
    """Refuse a table that does not say in exactly one way which responses are accepted."""
    ways = [role for role in ("answer", "accept", "outcome", "passes") if assigned.picks.get(role)]
    if len(ways) > 1:
        origin = table[0].origin
        raise origin.fault(origin.head, f"the header has both {ways[0]} and {ways[1]} columns; keep one kind")
    if not ways or (assigned.long and ways[0] in ("answer", "accept")):
        raise missing_roles(
            table,
            roles,
            "the table has no responses under a task's header" if not assigned.long else "no column has outcomes",
        )
    if (
        assigned.long
        and not assigned.picks.get("response")
        and (error := missing_roles(table, roles, "no column names the responses")).roles.get("response")
    ):
        raise error
    stated = {role for role, picks in assigned.picks.items() if picks} | set(roles.given)
    if roles.passing:
        stated.add("passing")
    for role, companions in _GOES_WITH.items():
        if role in stated and ways[0] not in companions:
            raise InputError(f"{role} is given, but the table's {ways[0]} has no use for it; leave it out")
    own = set(table)
    for role in ("world", "response", "outcome", "accept", "passes", "trials", "cost", "checker"):
        for pick in assigned.picks.get(role, []):
            if pick.column not in own:
                raise pick.column.header_fault(f"{quoted(pick.column.name)} must be in the first file; move it there")


def _named_index(table: Table, joined: bool) -> Column | None:
    """A data frame's index names the worlds, unless it only counts the rows and no second file goes by it."""
    column = table[0]
    if not is_index(column):
        return None
    numbers = column.cells.cast(int, strict=False)
    counts = not numbers.null_count() and (numbers.to_numpy() == np.arange(len(numbers))).all()
    return None if counts and not joined else column


def _refuse_totals(column: Column | None, words: tuple[str, ...]) -> None:
    """Refuse a last row that is labelled with one of `words`: a spreadsheet's summary would count as a world."""
    if column is None or (last := len(column.cells) - 1) < 2:
        return
    word = (column.cells[last] or "").lower()
    if word.removesuffix(":") in words and (column.cells.str.to_lowercase() == word).sum() == 1:
        raise InputError(f"{column.row(last)} looks like a row of totals; remove it, or move a real row up")


def _keep_constant(
    assigned: Assignment, own: set[Column], worlds: Column, firsts: Indices, letter_case: str | None
) -> None:
    """Refuse a log's weight, group or source that varies within a world, or drop it if a bare `*` chose it.

    `own` holds the log's columns, and `firsts` gives for each row the first row of its world.
    """
    for role in ("weight", "group", "sources"):
        kept = []
        for pick in assigned.picks.get(role, []):
            row = _first_difference(pick.column, firsts, letter_case) if pick.column in own else None
            if row is None:
                kept.append(pick)
            elif not pick.by_star:
                values, first = pick.column.cells, int(firsts[row])
                here, there = ("empty" if values[at] is None else quoted(values[at]) for at in (row, first))
                raise pick.column.fault(
                    row,
                    f"the cell is {here} but {there} in {pick.column.row(first)}, of the same world "
                    f"{quoted(worlds.cells[row])}; make them agree, or leave the column out",
                )
        assigned.picks[role] = kept


def _first_difference(column: Column, firsts: Indices, letter_case: str | None) -> int | None:
    """The first row whose value, however it is spelt, is not that of the row `firsts[row]`."""
    differing = column.cells.ne_missing(column.cells.gather(firsts)).arg_true()
    if not len(differing):
        return None
    row: int = differing[0]
    pair = column.cells[row], column.cells[int(firsts[row])]
    if len(merge_spellings(pair, np.arange(2), column.name, "merge")[0]) > 1:
        return row  # This spares comparing the spellings of a whole column of free text.
    codes = cells.spelling_codes(column, "merge")[0]
    if (codes == codes[firsts]).all():
        codes = cells.spelling_codes(column, letter_case)[0]
    differs = codes != codes[firsts]
    return int(differs.argmax()) if differs.any() else None


def second_table(roles: Roles) -> Table:
    if (path := roles.sources_file) is None:
        return []
    with place(path):
        second = read_table(
            read_bytes(path),
            suffix_of(path),
            lambda cell: roles.known(cell) or is_role(cell),
            roles.sources_sheet,
            "--sources-sheet",
        )
    origin = replace(second[0].origin, file=str(path))
    return [replace(column, origin=origin) for column in second]


def key_column(table: Table, second: Table, roles: Roles) -> Column:
    """The second table's worlds: the column named as in the first, or `world`, or an index."""
    for name in (*map(folded, roles.given.get("world", ())), "world", "case"):
        for column in second:
            if folded(column.name) == name:
                return column
    shared = {folded(column.name) for column in table}
    both = [column.name for column in second if folded(column.name) in shared and not is_index(column)]
    if is_index(second[0]) and not both:  # Beside a shared column, two indexes may only count differently sorted rows.
        return second[0]
    fix = f"add --world {quoted(both[0])}" if both else "call it world"
    raise second[0].origin.fault("", f"none of the columns {listed(second)} is known to name the worlds; {fix}")


def _rows_in(key: Column, worlds: Column, letter_case: str | None) -> Indices:
    """For each of the `worlds`, the row of the second table whose `key` names it."""
    codes, first = cells.coded(key, "world", letter_case or "keep")
    if (repeated := first[codes] != np.arange(len(codes))).any():
        row = int(repeated.argmax())
        raise key.fault(
            row, f"the world {quoted(key.cells[row])} is also in {key.row(first[codes[row]])}; keep one row"
        )
    # Numbering the keys and then the worlds as one column gives a world its key's row, or else a larger number.
    both = replace(key, cells=key.cells.clone().append(worlds.cells))
    codes, first = cells.spelling_codes(both, letter_case or "keep")
    rows = first[codes[len(key.cells) :]]
    if (absent := rows >= len(key.cells)).any():
        world = worlds.cells[int(absent.argmax())]
        remedy = "add a row for each, with empty cells where its replies are unknown"
        if alike := match_names([world], key.cells.to_list()):
            remedy = f"if it is {quoted(alike[world])}, add --letter-case merge; if not, add its row"
        raise key.origin.fault(
            "", f"{absent.sum():,} of {len(rows):,} worlds have no row here, such as {quoted(world)}; {remedy}"
        )
    return rows
