"""The error for a table whose columns lack roles, with options that would read it. Nothing here is applied unasked.

A suggestion is right or absent: where a table could be grouped in more than one way, the error only says why.
"""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from callfront.core.errors import quoted
from callfront.files import cells
from callfront.files import guesses as guess
from callfront.files.roles import MissingRoles, Roles, Suggestion, folded, is_index, is_role, listed
from callfront.files.table import Column, Table
from callfront.tables.sources import MOST_CATEGORIES

# Outcomes that usually mean a pass. "c" is Inspect's grade for a correct answer.
_SUCCESSES = ("ok", "solved", "resolved", "success", "pass", "passed", "accepted", "c")
_MOST_NAMES, _LONGEST_NAME = 100, 80


class _NoAdviceError(Exception):
    """The table is a log, but no roles would read it rightly. The message says why."""


def missing_roles(table: Table, roles: Roles, fault: str) -> MissingRoles:
    """The error that states `fault`, lists the columns and suggests the roles that the user has not given."""
    columns = [column for column in table if column.name and not column.nested and not is_index(column)]
    for column in columns:
        if re.match(r"target\s*:", column.name, re.IGNORECASE):
            raise column.header_fault(
                f"{column.name[:60]!r} belongs to labelled examples, not to a task; "
                "fit a bank with `callfront learn FILE --out BANK`, and plan from that"
            )
    origin = table[0].origin
    fault = str(origin.fault(origin.head, f"{fault}; the columns are {listed(table)}"))
    try:
        found = _log_roles(columns, roles) or _wide_roles(columns, roles)
    except _NoAdviceError as reason:
        return MissingRoles(f"{fault}; {reason}")
    settled = {*roles.given, *(setting for setting in ("passing", "missing") if getattr(roles, setting))}
    found = {role: names for role, names in found.items() if names and role not in settled}
    if not found:
        return MissingRoles(f"{fault}; name the one that is missing, with --answer, --accept, --outcome or --world")
    if any(len(names) > _MOST_NAMES for names in found.values()):
        found = {role: names[:_MOST_NAMES] for role, names in found.items()}
        fault += f"; only {_MOST_NAMES} of a role are named below, so use a pattern for all"
    if "missing" in found:
        fault += "; some outcomes are missing, and may count as failures (fail) or take their worlds out (drop)"
    return MissingRoles(fault, found)


def _log_roles(columns: Table, roles: Roles) -> Suggestion:
    """The roles of a log with a row for each draw, if the table looks like one."""
    if roles.given.keys() & {"answer", "accept"}:
        return {}
    filled = [column for column in columns if not column.cells.null_count()]
    world = _given("world", columns, roles) or guess.world_of_log(filled)
    response = _given("response", columns, roles) or guess.response_of_log(_without(filled, world))
    rest = _without(columns, world, response)
    binary = [column for column in rest if guess.is_outcome(column) and not guess.numbers_draws(column)]
    outcome = _given("outcome", columns, roles) or guess.by_name("outcome", binary)
    passes, trials = (_given(role, rest, roles) or guess.amount_by_name(role, rest) for role in ("passes", "trials"))
    if outcome or not (passes and trials):
        outcome, passes, trials = outcome or guess.by_name("outcome", rest), None, None
    if (outcome or len(binary) == 1) and not (world and response):
        world, response = guess.grid(_without(filled, outcome, *binary), world, response) or (world, response)
    if world and response and binary and not passes:
        outcome = outcome or binary[0]
    scored = outcome or passes
    if world is None or scored is None or world.cells.null_count():
        return {}
    if not guess.repeats(world) and not roles.given.keys() & {"outcome", "response"}:
        # With a row for each world, only a column called `passed` or the like makes the table one model's log.
        if not (passes or (scored in binary and guess.is_named("verdict", scored))):
            return {}
        if response and response.cells.n_unique() > 1:
            raise _NoAdviceError(f"no {quoted(world.name)} has a row for a second {quoted(response.name)}")
    if world is not _given("world", columns, roles) and (content := guess.varying_content(filled, world)):
        raise _NoAdviceError(
            f"rows of one {quoted(world.name)} differ in {quoted(content.name)}, so they may be different problems; "
            "give --world a column that names each problem, and --outcome"
        )
    named = {"world": world, "response": response, "outcome": outcome, "passes": passes, "trials": trials}
    named["cost"] = guess.amount_by_name("cost", _without(columns, *named.values()))
    response = named["response"] = _response_of_repeats(_without(filled, *named.values(), *binary), world, response)
    if guess.has_copied_rows(columns):
        raise _NoAdviceError(
            "some rows are equal down to their times, so a draw may be there twice; "
            "keep one row for each draw, and give --world and --outcome"
        )
    found = {role: _names([column], columns) for role, column in named.items() if column}
    found["passing"] = _passing(outcome) if outcome else []
    complete = _complete_worlds(world, response, scored.cells.is_not_null())
    if scored.cells.null_count() or complete < world.cells.n_unique():
        found["missing"] = ["drop" if complete else "fail"]
    codes, first_rows = cells.coded(world, "world", "keep")
    constant = [
        column.take(first_rows)
        for column in _without(columns, *named.values())
        if not is_role(column.name) and column.cells.equals(column.cells.gather(first_rows[codes]))
    ]
    passed = guess.passes_by_world(scored, roles.passing or ",".join(found["passing"]) or None, codes)
    responses = response.cells.unique().to_list() if response else []
    return found | {"sources": _names(guess.fair_sources(constant, responses, passed), columns)}


def _response_of_repeats(others: Table, world: Column, response: Column | None) -> Column | None:
    """The response's column, once it is clear that rows of one world and response are separate draws.

    A harness may score one draw under several filters, or run each problem at several temperatures. Such a setting
    becomes the response of a log that has none.
    """
    pairs = guess.row_keys(world, response)
    if pairs.n_unique() == len(pairs):
        return response
    settings = [column for column in others if guess.is_setting(column, pairs)]
    if settings and response is None:
        return _response_of_repeats(_without(others, settings[0]), world, settings[0])
    within = " and ".join(quoted(column.name) for column in (world, response) if column)
    if settings:
        raise _NoAdviceError(
            f"rows of one {within} differ in {quoted(settings[0].name)}, so they are not repeated draws; "
            "keep the rows of one such value, and give --world, --response and --outcome"
        )
    numbering = [column for column in others if guess.numbers_draws(column)]
    if numbering and guess.row_keys(world, response, *numbering).n_unique() < len(pairs):
        raise _NoAdviceError(
            f"some rows of one {within} have the same {quoted(numbering[0].name)}, so a draw may be there twice; "
            "keep one row for each draw, and give --world and --outcome"
        )
    return response


def _wide_roles(columns: Table, roles: Roles) -> Suggestion:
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
        leading = columns[0] if len(rest) > 1 and columns[0] in distinct and guess.is_text(columns[0]) else None
        world = guess.by_name("world", distinct) or guess.by_name("sample", distinct) or leading
    if (headers | roles.given.keys()) & {"answer", "accept", "passes"}:
        return {"world": _names([world], columns)}
    if world is None and (repeated := guess.by_name("identifier", rest)) and guess.repeats(repeated):
        raise _NoAdviceError(
            f"{quoted(repeated.name)} repeats, as in a log; give --world, --response and --outcome, or for a table "
            "with a row for each world, --answer or --accept"
        )
    weight = guess.amount_by_name("weight", rest)
    rest = _without(rest, world, weight)
    answer, accept, passing = guess.responses_of_table(rest)
    if not accept and not answer:
        return {}
    found = {
        role: _names([column], columns) for role, column in (("world", world), ("weight", weight), ("answer", answer))
    }
    found["accept"] = _names(accept, columns)
    found["passing"] = [passing] if passing else []
    rest = _without(rest, answer, *accept)
    if answer:
        return found | {"sources": _names(guess.fair_features(rest, answer), columns)}
    costs = guess.costs_of(accept, rest)
    found["cost"] = _names(costs, columns, pattern=False)  # Plain names pair up with the responses in order.
    passed, known = map(np.array, zip(*(cells.outcomes(column, passing) for column in accept), strict=True))
    sources = guess.fair_sources(_without(rest, *costs), guess.response_names(accept), [*passed, passed.sum(axis=0)])
    found["sources"] = _names(sources, columns)
    if not known.all():
        found["missing"] = ["drop" if known.all(axis=0).any() else "fail"]
    return found


def _given(role: str, columns: Table, roles: Roles) -> Column | None:
    names = list(map(folded, roles.given.get(role, ())))
    return next((column for column in columns if folded(column.name) in names), None)


def _without(columns: Table, *others: Column | None) -> Table:
    gone = set(others)
    return [column for column in columns if column not in gone]


def _passing(column: Column) -> list[str]:
    """What passes, among outcomes that are not plainly pass or fail."""
    words = column.cells.drop_nulls().unique(maintain_order=True).head(MOST_CATEGORIES).to_list()
    if guess.is_outcome(column) or not words:
        return []
    if not guess.is_text(column):
        return [f">={column.cells.str.replace(',', '.').cast(float, strict=False).max()}"]
    successes = [word for word in words if word.lower() in _SUCCESSES or cells.outcome_of(word) == 1]
    if not successes:
        raise _NoAdviceError(
            f"give --world, --response and --outcome, and say with --passing which of {quoted(words)} is a pass"
        )
    return successes


def _complete_worlds(world: Column, response: Column | None, scored: Any) -> int:
    """How many worlds have a scored row for every response."""
    pairs = world.cells.alias("world").to_frame().with_columns(response=response.cells if response else 0)
    tried = pairs.filter(scored).unique()["world"].unique_counts()
    return int((tried == pairs["response"].n_unique()).sum())


def _names(chosen: Iterable[Column | None], columns: Table, pattern: bool = True) -> list[str]:
    """Names, or one pattern that matches just these columns. A `?` stands for a character that cannot be shown."""
    names = [column.name for column in chosen if column]
    start = os.path.commonprefix(names)  # noqa: RUF071
    alike = sum(folded(column.name).startswith(folded(start)) for column in columns)
    if pattern and alike == len(names) > 3 and start and "," not in start:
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
