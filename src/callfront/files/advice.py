"""When a table's roles are missing: its columns, and options that would read it. Nothing here is applied unasked."""

import os
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from callfront.core.errors import InputError
from callfront.files import cells
from callfront.files.roles import MissingRoles, Roles, Suggestion, folded, is_index, is_role, listed
from callfront.files.table import Column, Table
from callfront.tables.sources import MOST_CATEGORIES, read_source

_HINTS = {
    "world": r"world|case|(task|problem|question|instance|doc|example|item|prompt|case|test|q)[ _.]?(id|idx|name)|"
    r"task|problem|instance|question|item|id|name|idx|index",
    "response": r"(model|solver|algorithm|system|agent|method|policy|config)([ _.]?(name|id|name_or_path))?|response",
    "outcome": r"(.*[ _.])?(outcome|passed|pass|correct|success|solved|resolved|exact_match|acc|"
    r"score|reward|result|status)",
    "passes": r"(n|num)?[ _]?(passes|correct|passed)",
    "trials": r"(n|num)[ _]?(samples|trials)?|samples|trials|attempts",
    "cost": r"(.*[ _.])?(cost|usd|dollars|price|seconds|runtime|time|latency|tokens)([ _.].*)?",
    "weight": r"count|frequency|freq|prior|probability|weights",
    "answer": r"class|label|target|diagnosis|category|y|truth|species",
}
_SUCCESSES = ("ok", "solved", "resolved", "success", "pass", "passed", "accepted", "c")
_MOST_NAMES = 60


def missing_roles(table: Table, roles: Roles, fault: str) -> MissingRoles:
    origin = table[0].origin
    said = {folded(text) for texts in roles.given.values() for text in texts}
    columns = [column for column in table if column.name and not column.nested and not is_index(column)]
    for column in (column for column in columns if re.match(r"target\s*:", column.name, re.IGNORECASE)):
        raise column.header_fault(
            f"{column.name[:60]!r} belongs to labelled examples, not to a task; "
            "fit a bank with `callfront learn FILE --out BANK`, and plan from that"
        )
    found = _long(columns, roles) or _wide([column for column in columns if folded(column.name) not in said], roles)
    found = {role: names for role, names in found.items() if names and role not in roles.given}
    fault = str(origin.fault(origin.head, f"{fault}; the columns are {listed(table)}"))
    return MissingRoles(fault if found else f"{fault}; add one that does, or a column answer", found)


def _hinted(role: str, columns: Iterable[Column], roles: Roles, fits: Callable[[Column], object]) -> Column | None:
    """The column that the user named for a role; else, of those that fit, one whose name usually has it."""
    columns = list(columns)
    if role in roles.given:
        return next(
            (column for column in columns if [folded(column.name)] == list(map(folded, roles.given[role]))), None
        )
    for hint in (role, _HINTS[role]):
        for column in columns:
            if re.fullmatch(hint, folded(column.name)[:200]) and fits(column):
                return column
    return None


def _is_outcome(column: Column) -> bool:
    words = column.cells.drop_nulls().unique()
    meanings = [cells.outcome(word) for word in words.head(12)]
    return len(words) <= 12 and None not in meanings and not np.isnan(np.array(meanings, float)).all()


def _is_amount(column: Column) -> bool:
    try:
        cells.amounts(column, "")
    except InputError:
        return False
    return True


def _is_text(column: Column) -> bool:
    return column.cells.str.replace(",", ".").cast(float, strict=False).null_count() * 2 > len(column.cells)


def _passing(column: Column) -> list[str]:
    """What passes among outcomes that are not plainly pass or fail."""
    words = column.cells.drop_nulls().unique(maintain_order=True).head(MOST_CATEGORIES).to_list()
    if _is_outcome(column) or not words:
        return []
    return [next((word for word in words if word.lower() in _SUCCESSES), words[0]) if _is_text(column) else ">=1"]


def _long(columns: Table, roles: Roles) -> Suggestion:
    height = len(columns[0].cells) if columns else 0
    repeated = [column for column in columns if not column.cells.null_count() and column.cells.n_unique() < height]
    world = _hinted("world", columns if "world" in roles.given else repeated, roles, bool)
    few = [column for column in repeated if column is not world]
    response = _hinted("response", few, roles, lambda column: column.cells.n_unique() <= max(2, height // 2))
    rest = [column for column in columns if column not in (world, response)]
    binary = list(filter(_is_outcome, rest))
    outcome = _hinted("outcome", binary, roles, bool)
    passes, trials = (_hinted(role, rest, roles, _is_amount) for role in ("passes", "trials"))
    if outcome or not (passes and trials):
        outcome, passes, trials = outcome or _hinted("outcome", rest, roles, bool), None, None
    if not (world and response) and (outcome or len(binary) == 1):  # Two labels that fill a grid are the pair.
        labels = [column for column in repeated if column not in binary and column is not outcome]
        labels = [column for column in labels if column not in (world, response)]
        first = world or next(iter(labels), None)
        other = response or next((column for column in labels if column is not first), None)
        if (
            first
            and other
            and other is not first
            and (response or world or _is_text(other))
            and _fill_a_grid(first, other)
        ):
            world, response = first, other
    outcome = outcome or (binary[0] if binary and world and response and not passes else None)
    if world is None or not (outcome or passes) or roles.given.keys() & {"answer", "accept"}:
        return {}
    if response and not _hinted("response", [response], roles, bool) and not _is_text(response):
        response = None  # Such as the number of the sample.
    rest = [column for column in rest if column not in (world, response, outcome, passes, trials)]
    cost = _hinted("cost", rest, roles, _is_amount)
    codes, first_rows = cells.coded(world, "world")
    firsts = first_rows[codes]
    rest = [column for column in rest if column is not cost and column.cells.equals(column.cells.gather(firsts))]
    named = {"world": world, "response": response, "outcome": outcome, "passes": passes, "trials": trials, "cost": cost}
    found = {role: _names([column], columns) for role, column in named.items() if column}
    if outcome and roles.passing is None:
        found["passing"] = _passing(outcome)
    gaps = outcome is not None and outcome.cells.null_count()
    if roles.missing is None and (gaps or (response and not _fill_a_grid(world, response))):
        found["missing"] = ["drop"]
    sources = [column for column in rest if not is_role(column.name) and _is_source(column.take(first_rows))]
    return found | {"sources": _names(sources, columns)}


def _fill_a_grid(first: Column, second: Column) -> bool:
    pairs = first.cells.alias("a").to_frame().with_columns(b=second.cells).n_unique()
    return pairs == first.cells.n_unique() * second.cells.n_unique()


def _wide(columns: Table, roles: Roles) -> Suggestion:
    has_world = "world" in roles.given or any(folded(column.name) == "world" for column in columns)
    rest = [
        column
        for column in columns
        if not is_role(column.name) or folded(column.name) in ("case", "outcome", "response")
    ]
    distinct = [column for column in rest if column.cells.n_unique() == len(column.cells) and not has_world]
    world = _hinted("world", distinct, roles, bool) or next(
        (column for column in distinct[:1] if column is columns[0] and _is_text(column) and len(rest) > 1), None
    )
    rest = [column for column in rest if column is not world]
    if roles.given.keys() & {"answer", "accept", "passes"} or any(
        is_role(column.name) and re.match("answer|accept|passes", folded(column.name)) for column in columns
    ):
        return {"world": _names([world] if world else [], columns)}
    weight = _hinted("weight", rest, roles, _is_amount)
    rest = [column for column in rest if column is not weight]
    filled = [column for column in rest if not column.cells.null_count()]
    answer = _hinted("answer", filled, roles, bool)
    accept = [] if answer else list(filter(_is_outcome, rest))
    if not accept and not answer and filled:
        answer = filled[-1]
    digits = [column for column in accept if not column.cells.str.contains("(?i)^(yes|no|y|n)$").any()]
    accept = digits or accept  # Beside 0/1 or pass/fail, yes/no columns tend to be features.
    used = {answer, *accept}
    found: dict[str, Sequence[Column | None]] = {
        "world": [world],
        "weight": [weight],
        "answer": [answer],
        "accept": accept,
    }
    found["sources"] = [column for column in rest if column not in used and _is_source(column)]
    gaps = roles.missing is None and any(column.cells.null_count() for column in accept)
    named = {role: _names(list(filter(None, chosen)), columns) for role, chosen in found.items()}
    return named | {"missing": ["drop"] if gaps else []} if answer or accept else {}


def _is_source(column: Column) -> bool:
    """Free text and identifiers would tell every world apart, and predict nothing."""
    distinct, text = column.cells.n_unique(), _is_text(column)
    long = (column.cells.str.len_chars().mean() or 0) > 40
    if (
        distinct < 2
        or re.fullmatch(_HINTS["world"], folded(column.name)[:200])
        or (text and (long or distinct > max(MOST_CATEGORIES, len(column.cells) // 2)))
    ):
        return False
    try:
        read_source(column.name, cells.with_points(column).unique().to_numpy(), None)
    except InputError:
        return False
    return True


def _names(chosen: Table, columns: Table) -> list[str]:
    """Names, or one pattern that matches just these columns. A `?` stands for a character that cannot be shown."""
    names = [column.name for column in chosen]
    start = os.path.commonprefix(names)  # noqa: RUF071
    alike = sum(folded(column.name).startswith(folded(start)) for column in columns)
    if alike == len(names) > 3 and start and "," not in start:
        names = [f"{start}*"]
    names = ["".join(c if c.isprintable() else "?" for c in " ".join(name.split())) for name in names[:_MOST_NAMES]]
    return names
