"""A column's text as numbers, outcomes and labels. Each error names its row and column."""

import operator
import re
from dataclasses import replace
from typing import Any

import numpy as np

from callfront.core import memory
from callfront.core.errors import InputError, quoted
from callfront.core.spelling import (
    MISSING_WORDS,
    NUMBER_FORMATS,
    THOUSANDS_SPACES,
    VERSION,
    ZERO_ENDED_VERSION,
    caseless,
)
from callfront.files.table import Column
from callfront.tables.columns import CellError, Flags, Floats, Indices, number, outcome
from callfront.tables.responses import MOST_TRIALS
from callfront.tables.sources import MOST_CATEGORIES, Coded
from callfront.tables.spellings import merge_spellings, names_a_version

# Python handles a column of fewer cells faster than Polars starts a query, and a table may have thousands of columns.
_SHORT = 1000
_BYTES_A_STRING, _BYTES_A_CODED_LABEL = 100, 300  # Beside its text. A coded label is also in hash tables.
_SAMPLE = 16  # The first cells of a column, which hint at what it holds.
# The text of a spreadsheet's error cell and of a data frame's missing value. It is missing even among categories.
_ERROR_VALUES = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "<na>")
_MISSING = (*MISSING_WORDS, *_ERROR_VALUES)
_UNFINISHED = r"(?i)^((time|mem)[ _-]?out|[tm]/?o|oom|crash(ed)?|error|fail(ed)?|dnf)$"  # A run without a score.
_BOUND = re.compile(r"\s*([<>]=?)(.*)", re.DOTALL)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def plain_numbers(column: Column) -> Any:
    """A column of numbers such as 0,5 or 1,200.5 as Python spells them; any other column as it is.

    The whole column must follow one convention, so 0,5 settles that 1.200 beside it is twelve hundred.
    """
    cells = column.cells if column.typed is None else column.cells.set(column.typed, None)
    point = "." if column.origin.point_may_group else ""
    if not _any_match(cells, rf"\d[,{THOUSANDS_SPACES}{point}]\d|\u2212\d"):
        return column.cells
    missing, cells = cells.str.to_lowercase().is_in(_MISSING), cells.str.replace_all("\u2212", "-", literal=True)
    readings = [
        cells.str.replace_all(f"[{marks}]", "").str.replace(",", ".", literal=True)
        for marks, pattern in NUMBER_FORMATS
        if (missing | cells.str.contains(pattern)).all()
    ]
    if len(readings) > 1 and len(differing := (readings[0] != readings[1]).arg_true()):
        fault = f"the mark in {quoted(cells[differing[0]])} may set off decimals or thousands; drop it or add a 0"
        raise column.fault(differing[0], fault)
    return readings[0].fill_null(column.cells) if readings else column.cells


def _any_match(cells: Any, pattern: str) -> bool:
    if len(cells) < _SHORT:
        return bool(re.search(pattern, "\n".join(filter(None, cells.to_list())), re.MULTILINE))
    return bool(cells.str.contains(pattern).any())


def numbers(column: Column, what: str, infinite: bool = False) -> Floats:
    """Numbers, with NaN for a missing value."""
    cells = plain_numbers(column)
    values = cells.cast(float, strict=False).to_numpy().copy()
    unparsed = np.flatnonzero((np.isnan(values) if infinite else ~np.isfinite(values)) & cells.is_not_null().to_numpy())
    for row, cell in zip(unparsed.tolist(), cells.gather(unparsed).to_list(), strict=True):
        value = number(cell)  # Such as 1/3.
        if value is None and cell.lower() not in _MISSING:
            raise column.fault(row, f"the {what} is {quoted(cell)}; give a plain number")
        values[row] = np.nan if value is None else value
    return values


def amounts(column: Column, what: str, needed: Any = True) -> Floats:
    """Numbers of 0 or more. A missing value is NaN, and is refused where one is `needed`."""
    values = numbers(column, what)
    if (wrong := (values < 0) | (np.isnan(values) & needed)).any():
        row = int(wrong.argmax())
        raise column.fault(
            row, f"the {what} is {'missing' if np.isnan(values[row]) else column.cells[row]}; give a number, 0 or more"
        )
    return values


def counts(passes: Column, trials: Column | int) -> tuple[Indices, Indices]:
    """Passes and trials, both 0 where either is missing."""
    passed = _whole(passes, "passes")
    tried = _whole(trials, "trials") if isinstance(trials, Column) else np.full(len(passed), float(trials))
    if (excess := passed > tried).any():
        row = int(excess.argmax())
        raise passes.fault(row, f"{passed[row]:.0f} passes in {tried[row]:.0f} trials; give no more passes than trials")
    known = ~np.isnan(passed + tried)
    return np.where(known, passed, 0).astype(np.int64), np.where(known, tried, 0).astype(np.int64)


def _whole(column: Column, what: str) -> Floats:
    values = amounts(column, f"number of {what}", needed=False)
    if (wrong := (values % 1 > 0) | (values > MOST_TRIALS)).any():
        row = int(wrong.argmax())
        raise column.fault(
            row, f"the number of {what} is {column.cells[row]}; give a whole number up to 10^9, not a rate"
        )
    return values


def outcome_of(cell: str) -> float | None:
    """1 or 0 for a pass or a fail, NaN for a missing value, and None for anything else."""
    return np.nan if cell.lower() in _MISSING else outcome(cell)


def unfinished(column: Column) -> Any:
    """Which cells say that a run has no score, as `timeout` does."""
    return column.cells.str.contains(_UNFINISHED).fill_null(False)


def scores(column: Column) -> Floats:
    """Numbers, with NaN for a missing value and for an unfinished run."""
    return numbers(replace(column, cells=column.cells.set(unfinished(column), None)), "score", infinite=True)


def checker_scores(column: Column) -> Floats:
    """A checker's scores, or its verdicts as 1 and 0. NaN where it gave neither."""
    codes, _, distinct = _coded(column.cells)
    verdicts = []
    for word in distinct:
        if (verdict := outcome_of(word or "")) is None:
            return numbers(replace(column, cells=column.cells.set(unfinished(column), None)), "checker's score")
        verdicts.append(verdict)
    return np.array(verdicts, dtype=np.float64)[codes]


def outcomes(column: Column, passing: str | None) -> tuple[Flags, Flags]:
    """Which cells are passes, and which are filled. `passing` lists the words that pass, or is a bound."""
    if passing is not None and (bound := _BOUND.fullmatch(passing)):
        limit = number(bound[2].strip())
        if limit is None:
            raise InputError(f"--passing is {quoted(passing)}; give a bound such as '>=0.5', or the words that pass")
        values = scores(column)
        return _COMPARE[bound[1]](values, limit), ~np.isnan(values) | unfinished(column).to_numpy()
    codes, first, distinct = _coded(column.cells)
    words = [word or "" for word in distinct.to_list()]
    wanted = None if passing is None else set(map(_meaning, passing.split(",")))
    meanings = np.empty(len(words))
    for code, word in enumerate(words):
        if wanted is not None:
            meanings[code] = 1 if word and _meaning(word) in wanted else np.nan if word.lower() in _MISSING else 0
        elif (meaning := outcome_of(word)) is not None:
            meanings[code] = meaning
        else:
            example = "WORD" if number(word.replace(",", ".")) is None else "'>=0.5' for scores, '<300' for times"
            fault = f"the cell is {quoted(word)}, which is not pass or fail; write 1 or 0, or add --passing {example}"
            raise column.fault(int(first[code]), fault)
    return (meanings == 1)[codes], ~np.isnan(meanings)[codes]


def refuse_unused_words(columns: list[Column], passing: str | None) -> None:
    """Refuse a word in `passing` that no outcome has. If it is misspelt, its passes would count as failures."""
    if passing is None or _BOUND.fullmatch(passing):
        return
    outcomes = dict.fromkeys(
        word for column in columns for word in column.cells.drop_nulls().unique(maintain_order=True)
    )
    meanings = set(map(_meaning, outcomes))
    for word in filter(str.strip, passing.split(",")):
        if _meaning(word) not in meanings:
            raise InputError(
                f"--passing names {quoted(word.strip())}, which is no outcome; correct it to one of "
                f"{quoted(list(outcomes))}, or leave it out"
            )


def _meaning(word: str) -> str | float:
    value = number(word.strip())
    return caseless(word) if value is None else value


def replies(column: Column, kind: Any) -> Any:
    """A source's column as `Task` takes it: floats where it is clearly numeric, and otherwise text."""
    as_floats = kind == "numeric" or (kind != "categorical" and not _may_hold_versions(column))
    pointed = not column.origin.point_may_group and _any_match(column.cells[:_SAMPLE], r"\.\d")
    if as_floats and pointed and (values := _measurements(column.cells)) is not None:
        return values
    codes, first, cells = _coded(column.cells)
    typed = None if column.typed is None else column.typed.gather(first)
    distinct = replace(column, cells=cells, rows=first if column.rows is None else column.rows[first], typed=typed)
    try:
        words = plain_numbers(distinct)
    except InputError:
        if kind != "categorical":  # A category need not be read as any number.
            raise
        words = cells
    if as_floats and (values := _measurements(words)) is not None:
        return values[codes]
    texts = [None if word is None or word.lower() in _ERROR_VALUES else word for word in words.to_list()]
    return Coded(np.array(texts, dtype=object), codes)


def _may_hold_versions(column: Column) -> bool:
    """Whether `Task` must see a column's text, to tell versions such as 3.10 from numbers."""
    if names_a_version(column.name):
        return True
    head = set(column.cells[: 4 * _SAMPLE].to_list()) - {None}
    if not all(re.match(VERSION, cell) or cell.lower() in _MISSING for cell in head):
        return False
    return len(head) <= MOST_CATEGORIES or _any_match(column.cells, ZERO_ENDED_VERSION)


def _measurements(cells: Any) -> Floats | None:
    """The cells as floats, if all are finite numbers, and some are fractions or many differ."""
    cast = cells.cast(float, strict=False)
    if cast.null_count() > cells.null_count():
        return None
    values: Floats = cast.to_numpy()
    numeric = (np.floor(values) < values).any() or len(np.unique(values[~np.isnan(values)])) > MOST_CATEGORIES
    return values if numeric and not np.isinf(values).any() else None


def spelling_codes(column: Column, letter_case: str | None) -> tuple[Indices, Indices]:
    """Each row's value as a number from 0, in order of appearance, and the first row of each value.

    Two spellings of one value get one number.
    """
    codes, first, distinct = _coded(column.cells)
    try:
        kept, merged = merge_spellings(distinct.to_list(), np.arange(len(first)), column.name, letter_case)
    except CellError as error:
        raise column.fault(int(first[error.row]), error.fault) from None
    if len(kept) == len(first):
        return codes, first
    return merged.astype(np.int64)[codes], first[np.unique(merged, return_index=True)[1]]


def is_free_text(column: Column) -> bool:
    """Whether a column, with a cell for each world, holds prose or identifiers. They predict nothing on new rows."""
    words = column.cells.drop_nulls().unique()
    many = len(words) > max(MOST_CATEGORIES, len(column.cells) // 2)
    return many and 2 * words.str.contains(r"^[-+$€£.]*\d[\d.,:/' eE+-]*\D{0,9}$").sum() < len(words)


def coded(column: Column, what: str, letter_case: str | None) -> tuple[Indices, Indices]:
    """As `spelling_codes`, for a column in which every row must name its `what`."""
    if column.cells.null_count():
        raise column.fault(column.cells.is_null().arg_max(), f"the {what} is missing; give every row one")
    return spelling_codes(column, letter_case)


def labels(column: Column) -> Any:
    """A column as an array of Python strings, with None for an empty cell."""
    _require_memory(column.cells, _BYTES_A_STRING)
    return column.cells.to_numpy()


def _require_memory(texts: Any, overhead: int) -> None:
    """Refuse labels that would not fit as objects. The estimate for a whole table assumes that most labels repeat."""
    if len(texts) >= _SHORT:
        size = overhead * len(texts) + 3 * texts.str.len_bytes().cast(int).sum()
        memory.require(size, f"a column of {len(texts):,} labels", "leave it out, or give fewer rows")


def _coded(cells: Any) -> tuple[Indices, Indices, Any]:
    """Each cell's label as a number, the first row of each label, and the labels."""
    import polars as pl

    if len(cells) < _SHORT:
        words = cells.to_list()
        index = {word: code for code, word in enumerate(dict.fromkeys(words))}
        codes = np.fromiter(map(index.__getitem__, words), np.int64, len(words))
        first = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(index)))
        return codes, first, pl.Series(values=list(index), dtype=pl.String)
    filled = cells.fill_null("") if cells.null_count() else cells  # No trimmed cell is empty.
    for rows in (filled[:_SHORT], filled):  # The first rows usually hold every label, which saves hashing the rest.
        first = np.sort(rows.arg_unique().to_numpy()).astype(np.int64)
        _require_memory(filled.gather(first), _BYTES_A_CODED_LABEL)
        known = filled.cast(pl.Enum(filled.gather(first)), strict=False)
        if not known.null_count():
            break
    return known.to_physical().to_numpy().astype(np.int64), first, cells.gather(first)
