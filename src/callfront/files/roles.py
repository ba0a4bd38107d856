"""The role of each column of a table in a task: from its header, or from the names and patterns that a user gives."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from callfront.core.arguments import choice, path_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.core.spelling import caseless, composed
from callfront.files.table import Column, Table

# The roles that one column fills.
SINGLE = ("world", "weight", "group", "answer", "response", "outcome")
# The roles that many columns may fill, in the order in which their patterns take columns.
SEVERAL = ("passes", "trials", "cost", "checker", "accept", "sources")
SETTINGS = ("passing", "missing", "sources_file", "sheet", "sources_sheet")
KEYWORDS = (*SINGLE, *SEVERAL, *SETTINGS)
_PREFIXED = re.compile(r"(accept|source|passes|trials|cost|checker)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
# The role that each header has by itself, in a table with a row for each world (wide) or for each draw (long).
_WIDE = {word: word for word in ("world", "weight", "group", "answer", "trials")}
_LONG = {word: word for word in ("world", "weight", "group", "response", "outcome", "passes", "trials", "cost")}
_LONG |= {"case": "world", "checker": "checker"}
_INDEX = ("", "unnamed: 0")  # As pandas writes an index, and as it writes one that it read back.
_COLUMNS = "world, weight, group, answer, accept:NAME, passes:NAME, trials:NAME, cost:NAME or source:NAME"

Suggestion = dict[str, list[str]]


class MissingRoles(InputError):
    """A table's columns lack roles. `roles` suggests some, for the message to show as options or keywords."""

    def __init__(self, fault: str, roles: Suggestion | None = None) -> None:
        self.fault, self.roles = fault, roles or {}
        keywords = ", ".join(f"{role}={names[0] if len(names) == 1 else names!r}" for role, names in self.roles.items())
        super().__init__(f"{fault}; give load their roles, such as {keywords}" if roles else fault)


@dataclass(frozen=True)
class Roles:
    """What a user said about a table."""

    given: dict[str, list[str]]  # For each role, its names and patterns as typed.
    passing: str | None = None
    missing: str | None = None
    sources_file: Any = None
    sheet: Any = None
    sources_sheet: Any = None

    def known(self, cell: str) -> bool:
        """Whether a cell is a column name that we expect, which tells the header from a title above it."""
        if self._header_pattern is not None:
            return bool(self._header_pattern.fullmatch(folded(cell)) or _PREFIXED.fullmatch(cell))
        return is_role(cell)

    @cached_property
    def _header_pattern(self) -> re.Pattern[str] | None:
        texts = [text for role, texts in self.given.items() if role != "trials" for text in texts]
        parts = [part for text in texts for part in {text, *text.split(",")} if part.strip("*? ")]
        return re.compile("|".join(map(_expression, parts)), re.DOTALL) if parts else None


@dataclass(frozen=True, eq=False)
class Pick:
    """A column that was picked for a role."""

    column: Column
    name: str  # Of the source or response.
    stem: str | None = None  # What follows a prefix, or what a pattern's stars stood for.
    by_star: bool = False  # Whether a bare `*` chose it.


@dataclass
class Assignment:
    """The columns in each role."""

    long: bool  # Whether the table is a log with a row for each draw, rather than a row for each world.
    named: frozenset[str]  # The roles that options gave.
    picks: dict[str, list[Pick]] = field(default_factory=dict)
    trials: int | None = None  # One number for every row.

    def one(self, role: str) -> Column | None:
        picks = self.picks.get(role, [])
        if len(picks) > 1:
            names = quoted([pick.column.name for pick in picks])
            raise InputError(f"the columns {names} are each the {role}; name one with --{role}")
        return picks[0].column if picks else None


def roles_of(options: Json) -> Roles:
    """Take the keywords about tables out of `options`."""
    given = {role: _texts(role, options.pop(role)) for role in (*SINGLE, *SEVERAL) if role in options}
    settings = {key: options.pop(key) for key in SETTINGS if key in options}
    if "missing" in settings:
        settings["missing"] = choice("missing", settings["missing"], ("fail", "drop"))
    if "passing" in settings:
        settings["passing"] = ",".join(_texts("passing", settings["passing"]))
    if "sources_file" in settings:
        settings["sources_file"] = path_of("sources_file", settings["sources_file"])
    if len(said := [role for role in ("answer", "accept", "outcome", "passes") if role in given]) > 1:
        raise InputError(f"both --{said[0]} and --{said[1]} say what is accepted; keep one")
    return Roles(given, **settings)


def _texts(role: str, given: Any) -> list[str]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | dict) else [given]
    if not all(isinstance(item, str | int) for item in items) or (role in SINGLE and len(items) != 1):
        raise InputError(f"{role} is {quoted(given)}; give a column's name" + ("" if role in SINGLE else ", or a list"))
    return list(map(str, items))


def folded(name: str) -> str:
    """A name as it is looked up: without regard to letter case, accents' encoding, or `_` in place of a space."""
    return " ".join(caseless(name).split()).replace("_", " ")


def is_role(name: str) -> bool:
    return folded(name) in _WIDE or folded(name) in _LONG or bool(_PREFIXED.fullmatch(name))


def is_index(column: Column) -> bool:
    return column.place == 1 and folded(column.name) in _INDEX


def listed(table: Table, most: int = 40) -> str:
    names = [repr(column.name[:60]) for column in table if column.name]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def assign_roles(table: Table, roles: Roles, second: Table) -> Assignment:
    """Give the columns of `table`, and of the `second` table that is joined to it, their roles.

    A column that an option names has that role. Next comes the role in its own header, then a pattern, and a bare `*`
    takes the columns that are left.
    """
    given, columns = dict(roles.given), table + second
    words = {folded(column.name) for column in table}
    wide = given.keys() & {"answer", "accept"} or ("passes" in given and "response" not in words)
    long = bool(given.keys() & {"response", "outcome"}) or (
        not wide
        and ("response" in words or "case" in words)
        and bool(words & {"outcome", "passes"} or "passes" in given)
    )
    assigned = Assignment(long, frozenset(given))
    if len(given.get("trials", ())) == 1 and re.fullmatch("[0-9]{1,9}", given["trials"][0].strip()):
        assigned.trials, given["trials"] = int(given["trials"][0]), []
    own = {column: role for column in columns if (role := _own_role(column, long))}
    if _overruled("trials", given):
        own = {column: role for column, role in own.items() if folded(column.name) != "trials"}
    index = _by_name(columns)
    patterns: list[tuple[str, str]] = []
    for role, texts in given.items():
        assigned.picks[role] = []
        for text in _parts(texts, index):
            found = index.get(text.strip()) or index.get(folded(text), [])
            if len(found) > 1:
                raise found[1].header_fault(f"the name {quoted(found[1].name)} is repeated; rename or remove one")
            if found:
                assigned.picks[role].append(_pick(found[0]))
            else:
                patterns.append((role, text))
    taken = {pick.column for picks in assigned.picks.values() for pick in picks}
    for column, role in own.items():
        if role not in given and column not in taken and not _overruled(role, given):
            assigned.picks.setdefault(role, []).append(_pick(column))
    for role, text in sorted(patterns, key=lambda item: (item[1].strip() == "*", (*SINGLE, *SEVERAL).index(item[0]))):
        # Only sources, weights and groups may come from the second table.
        picks = list(_matches(role, text, columns if role in ("sources", "weight", "group") else table, own, taken))
        if not picks and not (role == "sources" and text.strip() == "*"):
            raise InputError(
                f"--{role} {quoted(text)} names no column{_hint(role, text)}; choose from {listed(columns)}"
            )
        assigned.picks[role] += picks
        taken.update(pick.column for pick in picks)
    if second and "sources" not in given and not any(own.get(column) == "sources" for column in second):
        picks = list(_matches("sources", "*", second, own, taken))
        assigned.picks["sources"] = assigned.picks.get("sources", []) + picks
    _check(assigned)
    if not long and not given.keys() & {"answer", "accept", "passes", "sources"} and _has_responses(assigned):
        _refuse_unknown(column for column in table if column not in taken and column not in own)
    return assigned


def _own_role(column: Column, long: bool) -> str | None:
    if prefixed := _PREFIXED.fullmatch(column.name):
        role = prefixed[1].lower()
        return "sources" if role == "source" else role
    return (_LONG if long else _WIDE).get(folded(column.name))


def _overruled(role: str, given: Json) -> bool:
    """Whether an option already says what is accepted, in another way than this header does."""
    if role == "trials":
        return bool(given.keys() & {"answer", "accept", "outcome"})
    ways = {"answer", "accept", "outcome", "passes"}
    return role in ways and bool(given.keys() & ways)


def _by_name(columns: Table) -> dict[str, Table]:
    """Columns by their name as written, by that name folded, and by what follows a prefix."""
    exact: dict[str, Table] = {}
    loose: dict[str, Table] = {}
    bare: dict[str, Table] = {}
    for column in columns:
        exact.setdefault(column.name, []).append(column)
        loose.setdefault(folded(column.name), []).append(column)
        if (prefixed := _PREFIXED.fullmatch(column.name)) and prefixed[1].lower() in ("source", "accept", "passes"):
            bare.setdefault(folded(prefixed[2]), []).append(column)
    return bare | loose | exact


def _parts(texts: list[str], index: dict[str, Table]) -> Iterator[str]:
    """The names and patterns in an option's values. A value is split at commas, unless it is a column's whole name."""
    for text in texts:
        if folded(text) in index:
            yield text
        else:
            yield from filter(str.strip, text.split(","))


def _pick(column: Column, stem: str | None = None, by_star: bool = False) -> Pick:
    prefixed = _PREFIXED.fullmatch(column.name)
    return Pick(column, prefixed[2], prefixed[2], by_star) if prefixed else Pick(column, column.name, stem, by_star)


def _expression(pattern: str) -> str:
    """A pattern as a regular expression, in which `*` is any text and `?` any character.

    Each star but the last is an atomic group that takes its shortest match, so matching never takes exponential time.
    """
    first, *pieces = (re.escape(piece).replace(r"\?", ".") for piece in re.split(r"\*+", folded(pattern)))
    if not pieces:
        return first
    *middle, last = pieces
    return first + "".join(f"(?>(.*?){piece})" for piece in middle) + f"(.*){last}"


def _matches(role: str, text: str, columns: Table, own: dict[Column, str], taken: set[Column]) -> Iterator[Pick]:
    pattern = re.compile(_expression(text), re.DOTALL)
    # In a table that was not written for us, a column called `weight` or `group` may well be a feature.
    foreign = set(own.values()) <= {"weight", "group"}
    for column in columns:
        found = pattern.fullmatch(folded(column.name))
        if not found or column in taken or column.nested or not column.name or is_index(column):
            continue
        if own.get(column, role) == role:
            yield _pick(column, "".join(found.groups()), text.strip() == "*")
        elif foreign and role == "sources":
            raise column.header_fault(
                f"{quoted(column.name)} may be a source or the rows' {own[column]}; "
                f"name it in --sources, or with --{own[column]}"
            )


def _hint(role: str, text: str) -> str:
    if role == "cost" and "=" in text:
        return " (the costs of calls go after --costs)"
    return " (a file of sources goes after --sources-file)" if role == "sources" and os.path.isfile(text) else ""


def _has_responses(assigned: Assignment) -> bool:
    return any(assigned.picks.get(role) for role in ("answer", "accept", "passes"))


def _check(assigned: Assignment) -> None:
    """Keep each column once in a role, and refuse those that cannot be used."""
    for role, picks in assigned.picks.items():
        named: dict[str, Pick] = {}
        for pick in picks:
            if pick.column.nested:
                raise pick.column.header_fault(f"{quoted(pick.name)} holds lists or objects; give a row for each value")
            name = folded(pick.name) if role in SINGLE else composed(pick.name)
            if named.setdefault(name, pick).column is not pick.column:
                raise pick.column.header_fault(f"the name {quoted(pick.column.name)} is repeated; rename or remove one")
        assigned.picks[role] = list(named.values())


def _refuse_unknown(columns: Iterable[Column]) -> None:
    """Where headers alone give the roles, refuse any other column: it may be a misspelt role."""
    for column in columns:
        if not is_index(column):
            fault = f"{quoted(column.name)} is unknown" if column.name else "has no name"
            raise column.header_fault(
                f"the column {fault}; name it {_COLUMNS}, or remove it, or say with --sources which columns are sources"
            )
