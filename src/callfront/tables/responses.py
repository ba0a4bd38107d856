"""What a task says of its responses: which are accepted or how often they pass, and what a draw costs."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.core.spelling import match_names
from callfront.tables.columns import (
    CellError,
    Codes,
    Flags,
    Floats,
    Indices,
    Label,
    as_array,
    as_column,
    converted,
    encoded,
    frozen,
    named_columns,
    non_negative,
    number,
    outcomes,
    spelt,
)
from callfront.tables.spellings import merge_spellings

MOST_TRIALS = 10**9
DEAREST = 10**30  # The largest cost; its inverse is the smallest that is not 0.


def read_accept(accept: Any, names: Sequence[Label] | None) -> tuple[Sequence[Label], Flags]:
    columns = named_columns(accept, "accept")
    if columns is not None and names is not None and tuple(columns) != names:
        raise InputError("accept and responses name the responses differently; leave responses out")
    if columns is None:
        matrix = as_array(accept, "accept")
        if matrix.ndim == 1 and all(isinstance(row, str) for row in matrix):
            matrix = _digit_rows(matrix.tolist())
        if matrix.ndim != 2:
            raise InputError(f"accept has the shape {matrix.shape}; give a row of 0s and 1s for each world")
        if names is not None and len(names) != matrix.shape[1]:
            raise InputError(f"accept has {matrix.shape[1]} columns but responses has {len(names)} names")
        if matrix.dtype == bool and matrix.size:
            return names or range(matrix.shape[1]), frozen(np.array(matrix, order="C"))
        columns = dict(zip(names or range(matrix.shape[1]), matrix.T, strict=True))
    if not columns:
        raise InputError("accept has no responses; give a column of 0s and 1s for each")
    read = {f"accept:{name}": column for name, column in columns.items()}
    read = {where: outcomes(as_column(column, where), where) for where, column in read.items()}
    common_length(read)
    return tuple(columns), frozen(np.ascontiguousarray(np.array(list(read.values())).T))


def _digit_rows(rows: list[str]) -> Any:
    """Rows written as strings such as "0110", as a matrix. Other characters are kept, for the caller to refuse."""
    for row, digits in enumerate(rows):
        if len(digits) != len(rows[0]):
            raise CellError(row, "accept", f"{len(digits)} digits, but row 1 has {len(rows[0])}; match them")
    cells = np.array(list("".join(rows))).reshape(len(rows), len(rows[0]) if rows else 0)
    return cells == "1" if np.isin(cells, ("0", "1")).all() else cells


def read_answers(answers: Any, names: Sequence[Label] | None, letter_case: str | None) -> tuple[Sequence[Label], Codes]:
    """The responses, and each world's index among them. `names` lists the responses, if the user did."""
    labels, codes = encoded(as_column(answers, "answers"))
    if names is None or not set(labels) <= set(names):  # Two spellings that are both listed are two responses.
        labels, codes = merge_spellings(labels, codes, "answer", letter_case)
    places = {name: place for place, name in enumerate(labels if names is None else names)}
    if names is not None and letter_case != "keep":
        texts = [item for item in labels if isinstance(item, str)]
        listed = [name for name in names if isinstance(name, str)]
        places |= {text: places[name] for text, name in match_names(texts, listed).items()}
    for code, item in enumerate(labels):
        if item is None or item not in places:
            fault = f"{quoted(item)} is not among the responses; give one of them"
            if item is None:
                fault = "is missing; fill it in, or remove the row"
            raise CellError(int(np.argmax(codes == code)), "answer", f"the answer {fault}")
    if names is None:
        return labels, frozen(codes)
    return names, frozen(np.array([places[item] for item in labels], dtype=np.int32)[codes])


def common_length(parts: Mapping[str, Any]) -> int:
    """The number of worlds, on which all the `parts` that are not None must agree."""
    lengths = [(name, len(part)) for name, part in parts.items() if part is not None]
    if not lengths or not lengths[0][1]:
        raise InputError("the task has no worlds; give a prior, accept, answers or passes with one or more rows")
    first, size = lengths[0]
    for name, length in lengths:
        if length != size:
            raise InputError(
                f"{quoted(name)} has {length} rows but {quoted(first)} has {size}; give a row for each world"
            )
    return size


def read_counts(
    passes: Any, trials: Any, names: Sequence[Label] | None, untried: bool
) -> tuple[Sequence[Label], Indices, Indices]:
    """The responses, and their passes and trials as worlds × responses. `untried` allows 0 trials."""
    if passes is None or trials is None:
        raise InputError("passes and trials go together; give both, where trials may be one number")
    columns = named_columns(passes, "passes")
    if columns is None:
        matrix = as_array(passes, "passes")
        if matrix.ndim != 2:
            raise InputError(f"passes has the shape {matrix.shape}; give a row of counts for each world")
        names = names or range(matrix.shape[1])
        columns = dict(zip(names, _by_response(matrix, "passes", names), strict=True))
    elif names is not None and tuple(columns) != names:
        raise InputError("passes and responses name the responses differently; leave responses out")
    if not columns:
        raise InputError("passes has no responses; give a column of counts for each")
    names = names or tuple(columns)
    passed_by_column = {f"passes:{name}": _counts(column, f"passes:{name}") for name, column in columns.items()}
    size = common_length(passed_by_column)
    tried = np.empty((size, len(names)), dtype=np.int64)
    for place, (name, given) in enumerate(zip(names, _by_response(trials, "trials", names), strict=True)):
        where, passed = f"trials:{name}", passed_by_column[f"passes:{name}"]
        tried[:, place] = column = _counts(_as_full_column(given, where, size), where)
        if not (untried or column.all()):
            fault = "the response has no trials, so its chance here is unknown"
            raise CellError(int(column.argmin()), where, f"{fault}; give least_trials=1 to leave out such rows")
        if (excess := passed > column).any():
            row = int(excess.argmax())
            fault = f"{passed[row]} passes are more than the {column[row]} trials; correct one of them"
            raise CellError(row, f"passes:{name}", fault)
    return names, frozen(np.column_stack(list(passed_by_column.values()))), frozen(tried)


def usual_trials(trials: Indices) -> Indices:
    """For each response, the trials that at least half of the rows have."""
    return np.asarray(np.quantile(trials, 0.5, axis=0, method="higher"))


def short_rows(trials: Indices, least: int) -> Flags:
    """The rows in which some response has fewer than `least` trials, and also fewer than its median number."""
    return np.asarray((trials < usual_trials(trials).clip(1, min(least, MOST_TRIALS))).any(axis=1))


def read_cost(cost: Any, names: Sequence[Label], size: int) -> Floats:
    """The cost of one draw, as worlds × responses. Constant costs are a view of one row."""
    columns = []
    for name, given in zip(names, _by_response(cost, "cost", names), strict=True):
        where = f"cost:{name}"
        try:
            values = non_negative(_as_full_column(given, where, 1 if _is_scalar(given) else size), where, "cost")
            if (extreme := (values > DEAREST) | ((values > 0) & (values < 1 / DEAREST))).any():
                row = int(extreme.argmax())
                raise CellError(row, where, f"the cost is {values[row]:g}; give 0, or a number from 1e-30 to 1e30")
        except CellError as error:
            if not _is_scalar(given):
                raise
            raise InputError(f"{quoted(where)}: {error.fault}") from None
        columns.append(values[:1] if (values == values[0]).all() else values)
    return np.broadcast_to(np.column_stack(np.broadcast_arrays(*columns)), (size, len(names)))


def read_checker(checker: Any, names: Sequence[Label], size: int, trials: Indices | None) -> Floats:
    """A checker's score of each draw, as worlds × responses × draws. A verdict is 1 or 0, and NaN is no score."""
    drawn = np.ones((size, len(names)), dtype=np.int64) if trials is None else trials
    require(16 * drawn.size * int(drawn.max()), "the checker's scores", "give fewer draws")
    table = np.full((*drawn.shape, int(drawn.max())), np.nan)
    for place, (name, given) in enumerate(zip(names, _by_response(checker, "checker", names), strict=True)):
        where, needed = f"checker:{name}", drawn[:, place]
        try:
            scores = np.array(given, dtype=np.float64).reshape(len(given), -1)
        except (TypeError, ValueError):
            raise InputError(
                f"{quoted(where)} is {quoted(given)}; give each row a number, true, false or None, or a list of "
                "them with one for each draw, filled up with None to one length"
            ) from None
        common_length({"the task": needed, where: scores})
        spare = ~np.isnan(scores) & (np.arange(scores.shape[1]) >= needed[:, None])
        if (wrong := spare.any(axis=1) | (needed > scores.shape[1])).any():
            row = int(wrong.argmax())
            raise CellError(row, where, f"there are {needed[row]} draws; give one verdict or score for each")
        if (infinite := np.isinf(scores).any(axis=1)).any():
            raise CellError(int(infinite.argmax()), where, "the score is infinite; give a finite number, or None")
        table[:, place, : scores.shape[1]] = scores[:, : table.shape[2]]
    return frozen(table)


def read_group(group: Any, letter_case: str | None) -> tuple[Label, ...]:
    labels, codes = merge_spellings(*encoded(as_column(group, "group")), "group", letter_case)
    if None in labels:
        row = int(np.argmax(codes == labels.index(None)))
        raise CellError(row, "group", "the group is missing; give one, of its own if the row is related to no other")
    return tuple(labels[code] for code in codes.tolist())


def _by_response(given: Any, what: str, names: Sequence[Label]) -> list[Any]:
    """A number or a column for each response, from one number, a row, a matrix or named columns."""
    if _is_scalar(given):
        return [given] * len(names)
    columns = named_columns(dict(given) if hasattr(given, "iloc") and given.ndim == 1 else given, what)
    if columns is None:
        matrix = as_array(given, what)
        if matrix.ndim > 2 or matrix.shape[-1] != len(names):
            raise InputError(f"{what} has the shape {matrix.shape}; give a column for each of {len(names)} responses")
        return list(matrix.T)
    meant = match_names(columns, names)
    if unknown := [str(name) for name in columns if name not in meant]:
        raise InputError(f"{what} names {quoted(unknown[0])}, which is no response; use those of {quoted(list(names))}")
    columns = {str(meant[name]): column for name, column in columns.items()}
    for name in map(str, names):
        if name not in columns:
            free = ", 0 if it is free" if what == "cost" else ""
            raise InputError(f"{what} leaves out the response {quoted(name)}; give {what}:{name} too{free}")
    return [columns[str(name)] for name in names]


def _is_scalar(given: Any) -> bool:
    return isinstance(given, Number | str | np.generic)


def _as_full_column(given: Any, where: str, size: int) -> Any:
    column = np.repeat(as_column([given], where), size) if _is_scalar(given) else as_column(given, where)
    if len(column) != size:
        raise InputError(f"{quoted(where)} has {len(column)} rows but the task has {size}; give a row for each world")
    return column


def _counts(given: Any, where: str) -> Indices:
    column = as_column(given, where)
    values = column.astype(np.float64) if column.dtype.kind in "biuf" else converted(column, number)
    valid = (values >= 0) & (values <= MOST_TRIALS) & (values == np.floor(values))
    if not valid.all():
        row = int(valid.argmin())
        cell = column[row].item() if isinstance(column[row], np.generic) else column[row]
        raise CellError(row, where, f"the count is {spelt(cell)}; give a whole number from 0 to {MOST_TRIALS:,}")
    return values.astype(np.int64)
