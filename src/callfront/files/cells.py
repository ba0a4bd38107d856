"""A column's text as numbers, outcomes and labels. Each fault names its row and column."""

import operator
import re
from dataclasses import replace
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.files.table import Column
from callfront.policies.replies import GAPS
from callfront.tables.columns import FAILS, PASSES, Flags, Floats, Indices, number
from callfront.tables.responses import MOST_TRIALS
from callfront.tables.sources import MOST_CATEGORIES, Coded

_SHORT, _SAMPLE = 1000, 16
_SPACES = " '\xa0\u202f\u2019"
_NUMBER = r"^[+-]?(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{point}]\d+)?([eE][+-]?\d+)?$"
# What a spreadsheet's error cell and a data frame's gap become in text.
_BLANKS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "<na>")
_GAPS = (*GAPS, *_BLANKS)
_UNFINISHED = r"(?i)^((time|mem)[ _-]?out|[tm]/?o|oom|crash(ed)?|error|fail(ed)?|dnf)$"  # A run without a score.
_TRUTHS = "true|false|yes|no|pass|fail"
_SPELT = re.compile(rf"(-?(?:0|[1-9][0-9]*))(?:\.0+)?|{_TRUTHS}", re.IGNORECASE)
_BOUND = re.compile(r"\s*([<>]=?)(.*)", re.DOTALL)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORDS = dict.fromkeys((*PASSES, "correct"), 1.0) | dict.fromkeys((*FAILS, "incorrect"), 0.0)


def plain_numbers(column: Column) -> Any:
    """A column of numbers such as 0,5 or 1,200.5 as Python spells them; any other column as it is."""
    cells = column.cells if column.typed is None else column.cells.set(column.typed, None)
    marks = rf"\d[,{_SPACES}{'.' * column.origin.continental}]\d|\u2212\d"
    if not _holds(cells, marks):
        return column.cells
    gaps, cells = cells.str.to_lowercase().is_in(_GAPS), cells.str.replace_all("\u2212", "-", literal=True)
    readings = [
        cells.str.replace_all(f"[{groups}{_SPACES}]", "").str.replace(",", ".", literal=True)
        for groups, point in (",.", ".,")
        if (gaps | cells.str.contains(_NUMBER.format(groups=groups + _SPACES, point=point))).all()
    ]
    for row in (readings[0] != readings[1]).arg_true()[:1] if len(readings) > 1 else ():
        raise column.fault(
            row, f"the mark in {quoted(cells[row])} may set off decimals or thousands; drop it or add a 0"
        )
    return readings[0].fill_null(column.cells) if readings else column.cells


def _holds(cells: Any, pattern: str) -> bool:
    if len(cells) < _SHORT:
        return bool(re.search(pattern, "\n".join(filter(None, cells.to_list()))))
    return bool(cells.str.contains(pattern).any())


def numbers(column: Column, what: str, infinite: bool = False) -> Floats:
    """Numbers, with NaN for a gap."""
    cells = plain_numbers(column)
    values = cells.cast(float, strict=False).to_numpy().copy()
    odd = np.flatnonzero((np.isnan(values) if infinite else ~np.isfinite(values)) & cells.is_not_null().to_numpy())
    for row, cell in zip(odd.tolist(), cells.gather(odd).to_list(), strict=True):
        value = number(cell)  # Such as 1/3.
        if value is None and cell.lower() not in _GAPS:
            raise column.fault(row, f"the {what} is {quoted(cell)}; give a plain number")
        values[row] = np.nan if value is None else value
    return values


def amounts(column: Column, what: str, needed: Any = True) -> Floats:
    """Numbers of 0 or more. A gap is NaN, and is refused where one is `needed`."""
    values = numbers(column, what)
    for row in np.flatnonzero((values < 0) | (np.isnan(values) & needed))[:1].tolist():
        raise column.fault(
            row, f"the {what} is {'missing' if np.isnan(values[row]) else column.cells[row]}; give a number, 0 or more"
        )
    return values


def counts(passes: Column, trials: Column | int) -> tuple[Indices, Indices]:
    """Passes and trials, both 0 where either is missing."""
    passed = _whole(passes, "passes")
    tried = _whole(trials, "trials") if isinstance(trials, Column) else np.full(len(passed), float(trials))
    for row in np.flatnonzero(passed > tried)[:1].tolist():
        raise passes.fault(row, f"{passed[row]:.0f} passes in {tried[row]:.0f} trials; give no more passes than trials")
    known = ~np.isnan(passed + tried)
    return np.where(known, passed, 0).astype(np.int64), np.where(known, tried, 0).astype(np.int64)


def _whole(column: Column, what: str) -> Floats:
    values = amounts(column, f"number of {what}", needed=False)
    for row in np.flatnonzero((values % 1 > 0) | (values > MOST_TRIALS))[:1].tolist():
        raise column.fault(
            row, f"the number of {what} is {column.cells[row]}; give a whole number up to 10^9, not a rate"
        )
    return values


def outcome(cell: str) -> float | None:
    """1 or 0 for a pass or a fail, NaN for a gap, and None for anything else."""
    word = cell.lower()
    value = np.nan if word in _GAPS else _WORDS.get(word, number(re.sub(r"^([01]),(0{1,2}|0{4,})$", r"\1", word)))
    return value if value is None or value in (0, 1) or np.isnan(value) else None


def unfinished(column: Column) -> Any:
    """Which cells say that a run has no score, as `timeout` does."""
    return column.cells.str.contains(_UNFINISHED).fill_null(False)


def scores(column: Column) -> Floats:
    """Numbers, with NaN for a gap and for an unfinished run."""
    return numbers(replace(column, cells=column.cells.set(unfinished(column), None)), "score", infinite=True)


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
            meanings[code] = 1 if word and _meaning(word) in wanted else np.nan if word.lower() in _GAPS else 0
        elif (meaning := outcome(word)) is not None:
            meanings[code] = meaning
        else:
            example = "WORD" if number(word.replace(",", ".")) is None else "'>=0.5' for scores, '<300' for times"
            fault = f"the cell is {quoted(word)}, which is not pass or fail; write 1 or 0, or add --passing {example}"
            raise column.fault(int(first[code]), fault)
    return (meanings == 1)[codes], ~np.isnan(meanings)[codes]


def refuse_unused_words(columns: list[Column], passing: str | None) -> None:
    """A misspelt word would turn its passes into failures."""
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
    return word.strip().casefold() if value is None else value


def replies(column: Column, kind: Any) -> Any:
    """A source's column as `Task` takes it: floats where it is plainly numeric, and otherwise text."""
    plain = kind != "categorical" and not column.origin.continental
    if plain and _holds(column.cells[:_SAMPLE], r"\.\d") and (values := _measurements(column.cells)) is not None:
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
    if kind != "categorical" and (values := _measurements(words)) is not None:
        return values[codes]
    labels = [None if word is None or word.lower() in _BLANKS else word for word in words.to_list()]
    return Coded(np.array(_respelt(labels), dtype=object), codes)


def _measurements(cells: Any) -> Floats | None:
    """The cells as floats, if all are finite numbers, and some are fractions or many differ."""
    cast = cells.cast(float, strict=False)
    if cast.null_count() > cells.null_count():
        return None
    values: Floats = cast.to_numpy()
    numeric = (np.floor(values) < values).any() or len(np.unique(values[~np.isnan(values)])) > MOST_CATEGORIES
    return values if numeric and not np.isinf(values).any() else None


def one_spelling(cells: Any) -> Any:
    """Labels in which 1 and 1.0, or Yes and yes, are one, as after joining the files of two programs."""
    if not cells.str.contains(rf"(?i)\.0+$|^({_TRUTHS})$").any():
        return cells
    words = cells.drop_nulls().unique(maintain_order=True).to_list()
    spelt = _respelt(words)
    return cells if spelt == words else cells.replace(words, spelt)


def _respelt(words: list[Any]) -> list[Any]:
    """Each label as it was first spelt, if all are whole numbers or truth values. Beside 1.1, a label 1.0 is not 1."""
    first: dict[Any, Any] = {}
    spelt = []
    for word in words:
        found = _SPELT.fullmatch(word or "")
        if not found and (word or "").lower() not in GAPS:
            return words
        spelt.append(first.setdefault(found[1] or word.lower(), word) if found else word)
    return spelt


def is_free_text(column: Column) -> bool:
    """Whether a column, with a cell for each world, holds prose or identifiers. They predict nothing on new rows."""
    words = column.cells.drop_nulls().unique()
    many = len(words) > max(MOST_CATEGORIES, len(column.cells) // 2)
    return many and 2 * words.str.contains(r"^[-+$€£.]*\d[\d.,:/' eE+-]*\D{0,9}$").sum() < len(words)


def coded(column: Column, what: str) -> tuple[Indices, Indices]:
    """Each row's label as a number from 0, in order of appearance, and the first row of each label."""
    if column.cells.null_count():
        raise column.fault(column.cells.is_null().arg_max(), f"the {what} is missing; give every row one")
    codes, first, labels = _coded(column.cells)
    spelt = one_spelling(labels).str.normalize("NFC")
    if spelt.equals(labels):
        return codes, first
    merged, kept, _ = _coded(spelt)
    return merged[codes], first[kept]


def _coded(cells: Any) -> tuple[Indices, Indices, Any]:
    """Each cell's label as a number, the first row of each label, and the labels."""
    import polars as pl

    if len(cells) < _SHORT:  # Each query of Polars costs more than this, and a table may have thousands.
        words = cells.to_list()
        index = {word: code for code, word in enumerate(dict.fromkeys(words))}
        codes = np.fromiter(map(index.__getitem__, words), np.int64, len(words))
        first = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(index)))
        return codes, first, pl.Series(values=list(index), dtype=pl.String)
    filled = cells.fill_null("") if cells.null_count() else cells  # No trimmed cell is empty.
    for rows in (filled[:_SHORT], filled):  # Most columns have shown all their labels early.
        first = np.sort(rows.arg_unique().to_numpy()).astype(np.int64)
        known = filled.cast(pl.Enum(filled.gather(first)), strict=False)
        if not known.null_count():
            break
    return known.to_physical().to_numpy().astype(np.int64), first, cells.gather(first)
