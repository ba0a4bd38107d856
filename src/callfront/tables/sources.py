"""The three kinds of source, and how a column's kind is inferred."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from callfront.core.arguments import choice
from callfront.core.errors import InputError, quoted
from callfront.core.spelling import MISSING_WORDS, ZERO_ENDED_VERSION
from callfront.policies.replies import SourceType
from callfront.policies.tree import KINDS
from callfront.tables.columns import (
    CellError,
    Codes,
    Floats,
    Indices,
    Label,
    as_array,
    as_column,
    encoded,
    frozen,
    named_columns,
    non_negative,
    number,
)
from callfront.tables.spellings import holds_versions, may_be_versions, merge_spellings, names_a_version

MOST_CATEGORIES = 16  # A column of more distinct integers than this holds measurements.
_SUM_TOLERANCE = 1e-6
# A measurement that is not a plain number: 5%, $3, 12 ms, 1,200.5, 3/7, 0:41 or a date.
_WITH_UNITS = re.compile(r"[-+$€£]*\d[\d.,:/' ]*(%|[^\W\d]+)?|\d{4}-\d\d-\d\d.*")


@dataclass(frozen=True, eq=False)
class Categorical:
    """World i replies `replies[codes[i]]`. A missing reply is the reply None."""

    kind: ClassVar[str] = "categorical"
    name: Label
    replies: tuple[Label, ...] = field(repr=False)
    codes: Codes = field(repr=False)
    nearest: bool = False  # Whether the replies are quantities, so that an unseen number counts as the nearest one.

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Indices) -> Self:
        return replace(self, codes=frozen(self.codes[rows]))

    def to_json(self) -> Any:
        return [self.replies[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False)
class Numeric:
    """World i measures `values[i]`, which is NaN where the reply is missing."""

    kind: ClassVar[str] = "numeric"
    name: Label
    values: Floats = field(repr=False)
    # The cells as text, kept only where they may be versions such as 3.10, which a float cannot tell from 3.1.
    written: Categorical | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices) -> Self:
        return replace(self, values=frozen(self.values[rows]), written=self.written and self.written.take(rows))

    def as_categorical(self) -> Categorical:
        """The column with each distinct cell as a reply, for a policy that was planned on it as categorical."""
        return self.written or Categorical(self.name, *encoded(self.values))

    def to_json(self) -> Any:
        return np.where(np.isnan(self.values), np.array(None), self.values).tolist()


@dataclass(frozen=True, eq=False)
class Noisy:
    """Each call in world i draws `replies[j]` afresh, with chance `probabilities[i, j]`."""

    kind: ClassVar[str] = "noisy"
    name: Label
    replies: tuple[Label, ...] = field(repr=False)
    probabilities: Floats = field(repr=False)

    def __len__(self) -> int:
        return len(self.probabilities)

    def take(self, rows: Indices) -> Self:
        return replace(self, probabilities=frozen(self.probabilities[rows]))

    def to_json(self) -> Any:
        if self.replies == tuple(range(len(self.replies))):
            return self.probabilities.tolist()
        return dict(zip(map(str, self.replies), self.probabilities.T.tolist(), strict=True))


Source = Categorical | Numeric | Noisy


def source_type(source: Source) -> SourceType:
    """What a policy that calls `source` remembers of it."""
    if isinstance(source, Numeric):
        return SourceType(source.kind)
    return SourceType(source.kind, source.replies, isinstance(source, Categorical) and source.nearest)


@dataclass(frozen=True, eq=False)
class Coded:
    """A column that a file's reader has already grouped: row i holds `distinct[codes[i]]`."""

    distinct: NDArray[Any]
    codes: Indices


def read_source(name: Label, given: Any, kind: str | None, letter_case: str | None = None) -> Source:
    """The source that `given` describes, of the stated `kind` or else the inferred one."""
    where = f"source:{name}"
    kind = None if kind is None else choice(f"the kind of {quoted(name)}", kind, KINDS)
    if isinstance(given, Coded) and kind != "noisy":
        labels, merged = encoded(given.distinct)
        return _noiseless(name, labels, merged[given.codes], kind, letter_case)
    if isinstance(given, Coded):
        given = given.distinct
    columns = named_columns(given, where)
    if columns is None:
        array = as_array(given, where)
        if array.ndim == 1 or (array.shape[1:] == (1,) and kind != "noisy"):
            if kind == "noisy":
                raise InputError(f"{where} has one value a row; a noisy source needs a row of probabilities")
            if array.dtype.kind == "f" and kind != "categorical" and _are_measurements(array):
                return Numeric(name, frozen(array.reshape(-1).astype(np.float64) + 0.0))  # -0.0 + 0.0 is 0.0.
            return _noiseless(name, *encoded(array.reshape(-1)), kind, letter_case)
        columns = dict(enumerate(array.swapaxes(0, 1)))
    if kind not in (None, "noisy"):
        raise InputError(f"{where} has a row of values for each world, so it is noisy and cannot be {kind}")
    return _noisy(name, columns)


def _are_measurements(values: Floats) -> bool:
    """Whether floats are clearly a numeric source: all are finite or missing, and some are not whole."""
    return bool((np.floor(values) < values).any() and not np.isinf(values).any())


def _noiseless(
    name: Label, labels: tuple[Label, ...], codes: Codes, kind: str | None, letter_case: str | None
) -> Source:
    """The categorical or numeric source whose row i holds `labels[codes[i]]`."""

    def categorical(nearest: bool = False) -> Categorical:
        replies, merged = merge_spellings(labels, codes, f"source:{name}", letter_case)
        return Categorical(name, replies, frozen(merged), nearest)

    if kind == "categorical":
        return categorical()
    # "1/2" is as likely a date or a grade as a number.
    values = np.array([None if "/" in str(item) else number(item) for item in labels], dtype=np.float64)
    numbers = np.unique(values[~np.isnan(values)])
    words = [
        code
        for code in np.flatnonzero(np.isnan(values))
        if labels[code] is not None and str(labels[code]).strip().lower() not in MISSING_WORDS
    ]
    many = len(numbers) > MOST_CATEGORIES
    dotted = any(type(item) is str and "." in item for item in labels)
    if kind is None and dotted and holds_versions(name, labels, codes, few=not many):
        return categorical()
    if kind is None and not many and len(words) > MOST_CATEGORIES:
        with_units = [code for code in words if _WITH_UNITS.fullmatch(str(labels[code]))]
        if 2 * len(with_units) > len(words):
            words, many = with_units, True
    # Where fractions outnumber the words, the column holds measurements and the words are mistakes in it.
    measured = _are_measurements(numbers) and len(numbers) > len(words)
    if kind is None and not many and not measured:
        return categorical(nearest=len(numbers) > 0 and _are_quantities(name, labels, values))
    if words:
        fault = (
            f"{quoted(labels[words[0]])} is not a finite number, but the source is numeric; "
            "correct it, leave it empty, or give the source the kind categorical"
        )
        raise CellError(int(np.argmax(codes == words[0])), f"source:{name}", fault)
    written = Categorical(name, labels, frozen(codes)) if dotted and may_be_versions(labels) else None
    return Numeric(name, frozen(values[codes]), written)


def _are_quantities(name: Label, labels: tuple[Label, ...], values: Floats) -> bool:
    """Whether the labels that are numbers can be near one another. Versions, truth values and codes like 007 cannot."""
    numbers = [item for item, value in zip(labels, values, strict=True) if not np.isnan(value)]
    return not names_a_version(name) and not any(
        isinstance(item, bool) or re.match(rf"0\d|{ZERO_ENDED_VERSION}", str(item)) for item in numbers
    )


def _noisy(name: Label, columns: dict[Any, Any]) -> Noisy:
    where = f"source:{name}"
    chances = [non_negative(as_column(column, where), where, "probability") for column in columns.values()]
    if len({len(column) for column in chances}) != 1:
        raise InputError(f"{where} needs one or more replies, each with a probability for every world")
    probabilities = np.column_stack(chances)
    sums = probabilities.sum(axis=1)
    if (wrong := np.abs(sums - 1) > _SUM_TOLERANCE).any():
        row = int(wrong.argmax())
        raise CellError(row, where, f"the probabilities sum to {sums[row]:.9g}; make them sum to 1")
    # Rows that are right to rounding stay as given, so that saving and loading a task changes nothing.
    probabilities /= np.where(np.abs(sums - 1) > 1e-13, sums, 1)[:, None]
    return Noisy(name, tuple(columns), frozen(probabilities))
