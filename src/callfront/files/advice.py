"""When a table's roles are missing: its columns, and options that would read it. Nothing here is applied unasked."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.files import cells
from callfront.files.roles import MissingRoles, Roles, Suggestion, folded, is_index, is_role, listed
from callfront.files.table import Column, Table
from callfront.tables.sources import MOST_CATEGORIES, read_source

# The names that each role's column usually has, the likeliest first, as `folded` spells them.
_USUAL = {
    "world": (
        "world|case",
        "(task|problem|question|instance|doc|example|item|prompt|case|test|q)[ .]?(id|idx|name)",
        "task|problem|instance|question|item|id|name|idx|index",
    ),
    "response": ("(model|solver|algorithm|system|agent|method|policy|config)[ .]?(name|id|name or path)?", "response"),
    "outcome": (
        "outcome",
        r"(.*[ .])?(passed|pass|correct|success|solved|resolved|exact match)",
        r"(.*[ .])?(acc|score|reward|result|status|runstatus)",
    ),
    "passes": ("(n|num)? ?(passes|correct|passed)",),
    "trials": ("(n|num) ?(samples|trials)?|samples|trials|attempts",),
    "cost": (r"(.*[ .])?(cost|usd|dollars|price)([ .].*)?", r"(.*[ .])?(seconds|runtime|time|latency|tokens)([ .].*)?"),
    "weight": ("count|frequency|freq|prior|probability|weights",),
    "answer": ("class|label|target|diagnosis|category|y|truth|species|outcome",),
}
_SUCCESSES = ("ok", "solved", "resolved", "success", "pass", "passed", "accepted", "c")
_MOST_NAMES, _LONGEST_NAME, _LONGEST_REPLY = 100, 80, 40


def missing_roles(table: Table, roles: Roles, fault: str) -> MissingRoles:
    columns = [column for column in table if column.name and not column.nested and not is_index(column)]
    for column in (column for column in columns if re.match(r"target\s*:", column.name, re.IGNORECASE)):
        raise column.header_fault(
            f"{column.name[:60]!r} belongs to labelled examples, not to a task; "
            "fit a bank with `callfront learn FILE --out BANK`, and plan from that"
        )
    found = _long(columns, roles) or _wide(columns, roles)
    settled = {*roles.given, roles.passing and "passing", roles.missing and "missing"}
    found = {role: names for role, names in found.items() if names and role not in settled}
    origin = table[0].origin
    fault = str(origin.fault(origin.head, f"{fault}; the columns are {listed(table)}"))
    if any(len(names) > _MOST_NAMES for names in found.values()):
        found = {role: names[:_MOST_NAMES] for role, names in found.items()}
        fault += f"; only {_MOST_NAMES} of a role are named below, so use a pattern for all"
    if "missing" in found:
        fault += "; some outcomes are missing, and may count as failures (fail) or take their worlds out (drop)"
    return MissingRoles(fault if found else f"{fault}; add the one that is missing", found)


def _long(columns: Table, roles: Roles) -> Suggestion:
    """The roles of a log, if the table looks like one."""
    if roles.given.keys() & {"answer", "accept"}:
        return {}
    labels = [column for column in columns if _repeats(column)]
    world = _named("world", columns, roles) or _usual("world", labels)
    response = _named("response", columns, roles) or _usual("response", _without(labels, world))
    rest = _without(columns, world, response)
    binary = list(filter(_is_outcome, rest))
    outcome = _named("outcome", columns, roles) or _usual("outcome", binary)
    passes, trials = (_named(role, rest, roles) or _usual(role, rest, amount=True) for role in ("passes", "trials"))
    if outcome or not (passes and trials):
        outcome, passes, trials = outcome or _usual("outcome", rest), None, None
    if outcome or len(binary) == 1:  # Two labels that fill a grid are the pair, whatever their names.
        spare = _without(labels, world, response, outcome, *binary)
        first = world or next(iter(spare), None)
        second = response or next(filter(_is_text, _without(spare, first)), None)
        if first and second and _complete_worlds(first, second) == first.cells.n_unique():
            world, response = first, second
    if world and response and binary and not passes:
        outcome = outcome or binary[0]
    if world is None or not (outcome or passes):
        return {}
    named = {"world": world, "response": response, "outcome": outcome, "passes": passes, "trials": trials}
    named["cost"] = _usual("cost", _without(columns, *named.values()), amount=True)
    found = {role: _names([column], columns) for role, column in named.items() if column}
    found["passing"] = _passing(outcome) if outcome else []
    scored = (outcome or passes or world).cells.is_not_null()
    complete = _complete_worlds(world, response, scored)
    if not scored.all() or complete < world.cells.n_unique():
        found["missing"] = ["drop" if complete else "fail"]
    codes, first_rows = cells.coded(world, "world")
    constant = [
        column.take(first_rows)
        for column in _without(columns, *named.values())
        if not is_role(column.name) and column.cells.equals(column.cells.gather(first_rows[codes]))
    ]
    return found | {"sources": _names((column for column in constant if _is_source(column)), columns)}


def _wide(columns: Table, roles: Roles) -> Suggestion:
    """The roles of a table with a row for each world."""
    headers = {re.split("[: ]", folded(column.name))[0] for column in columns if is_role(column.name)}
    said = {folded(name) for texts in roles.given.values() for text in texts for name in (text, *text.split(","))}
    said |= {"world", "weight", "group"}
    rest = [
        column
        for column in columns
        if folded(column.name) not in said and not (":" in column.name and is_role(column.name))
    ]
    world = None
    if "world" not in headers | roles.given.keys():
        distinct = [column for column in rest if column.cells.n_unique() == len(column.cells)]
        leading = columns[0] if len(rest) > 1 and columns[0] in distinct and _is_text(columns[0]) else None
        world = _usual("world", distinct) or leading
    if (headers | roles.given.keys()) & {"answer", "accept", "passes"}:
        return {"world": _names([world], columns)}
    weight = _usual("weight", rest, amount=True)
    rest = _without(rest, world, weight)
    filled = [column for column in rest if not column.cells.null_count()]
    answer = _usual("answer", filled)
    accept = [] if answer else list(filter(_is_outcome, rest))
    # Beside columns of 0/1 or pass/fail, those of yes/no tend to be features.
    accept = [column for column in accept if not column.cells.str.contains("(?i)^(yes|no|y|n)$").any()] or accept
    passing = None
    if not accept and not answer and (timed := {column: times for column in rest if (times := _run_times(column))}):
        accept, passing = list(timed), f"<={max(map(max, timed.values()))}"
    if not accept and not (answer := answer or next(reversed(filled), None)):
        return {}
    found = {
        role: _names([column], columns) for role, column in (("world", world), ("weight", weight), ("answer", answer))
    }
    found["accept"] = _names(accept, columns)
    found["passing"] = [passing] if passing else []
    found["sources"] = _names((column for column in _without(rest, answer, *accept) if _is_source(column)), columns)
    known = np.all([cells.outcomes(column, passing)[1] for column in accept], axis=0)
    return found | {"missing": [] if known.all() else ["drop" if known.any() else "fail"]}


def _named(role: str, columns: Table, roles: Roles) -> Column | None:
    names = list(map(folded, roles.given.get(role, ())))
    return next((column for column in columns if folded(column.name) in names), None)


def _usual(role: str, columns: Table, amount: bool = False) -> Column | None:
    for names in _USUAL[role]:
        for column in columns:
            if re.fullmatch(names, folded(column.name[:200])) and (not amount or _is_amount(column)):
                return column
    return None


def _without(columns: Table, *others: Column | None) -> Table:
    gone = set(others)
    return [column for column in columns if column not in gone]


def _repeats(column: Column) -> bool:
    return not column.cells.null_count() and column.cells.n_unique() < len(column.cells)


def _is_outcome(column: Column) -> bool:
    words = column.cells.drop_nulls().unique()
    if len(words) > MOST_CATEGORIES:
        return False
    meanings = set(map(cells.outcome, words))
    return None not in meanings and bool(meanings & {0, 1})


def _is_amount(column: Column) -> bool:
    try:
        cells.amounts(column, "amount")
    except InputError:
        return False
    return True


def _run_times(column: Column) -> list[float]:
    """The times of the finished runs, if the column has only those and some word such as `timeout`."""
    if not cells.unfinished(column).any():
        return []
    try:
        times = cells.scores(column)
    except InputError:
        return []
    return list(map(float, times[np.isfinite(times)]))


def _is_text(column: Column) -> bool:
    return 2 * column.cells.str.contains(r"[^-+\d.,eE]").sum() > len(column.cells)


def _is_source(column: Column) -> bool:
    if column.cells.n_unique() < 2 or _usual("world", [column]) or cells.is_free_text(column):
        return False
    try:
        read_source(column.name, cells.replies(column, None), None)
    except InputError:
        return False
    return bool(column.cells.str.len_chars().mean() <= _LONGEST_REPLY)


def _passing(column: Column) -> list[str]:
    """What passes, among outcomes that are not plainly pass or fail."""
    words = column.cells.drop_nulls().unique(maintain_order=True).head(MOST_CATEGORIES).to_list()
    if _is_outcome(column) or not words:
        return []
    if not _is_text(column):
        return [f">={column.cells.str.replace(',', '.').cast(float, strict=False).max()}"]
    word = next((word for word in words if word.lower() in _SUCCESSES), words[0])
    return [word] if word.isprintable() else []


def _complete_worlds(world: Column, response: Column | None, scored: Any = True) -> int:
    """How many worlds have a scored row for every response."""
    pairs = world.cells.alias("world").to_frame().with_columns(response=response.cells if response else 0)
    tried = pairs.filter(scored).unique()["world"].unique_counts()
    return int((tried == pairs["response"].n_unique()).sum())


def _names(chosen: Iterable[Column | None], columns: Table) -> list[str]:
    """Names, or one pattern that matches just these columns. A `?` stands for a character that cannot be shown."""
    names = [column.name for column in chosen if column]
    start = os.path.commonprefix(names)  # noqa: RUF071
    alike = sum(folded(column.name).startswith(folded(start)) for column in columns)
    if alike == len(names) > 3 and start and "," not in start:
        names = [f"{start}*"]
    return ["".join(c if c.isprintable() else "?" for c in _short(name, columns)) for name in names]


def _short(name: str, columns: Table) -> str:
    """A long name as a pattern of its two ends, if no other column has both."""
    name = " ".join(name.split())
    if len(name) <= _LONGEST_NAME:
        return name
    start, end = (re.sub("[, ]", "?", part) for part in (name[:40], name[-20:]))
    pattern = Roles({"sources": [f"{start}*{end}"]})
    return f"{start}*{end}" if sum(pattern.known(column.name) for column in columns) == 1 else name
