"""A user's error model: its mechanisms as sparse columns, numbered as the user knows them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.stim_text import read_errors
from callfront.codes.results import Kind
from callfront.core import memory
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.core.results import Json

_BYTES_PER_ERROR = 400  # At the peak of reading and reducing a typical model.


@dataclass(frozen=True, eq=False, repr=False)
class ErrorModel:
    """What `load` makes of a .stim or .dem file, and what `distance` takes."""

    columns: Columns  # One for each error, in order. An error of probability 0 flips nothing here.
    labels: Array  # For each target of `columns`, the user's number of that detector or observable.
    possible: Array  # For each error, whether its probability is above 0.
    detector_count: int
    observable_count: int
    kind: Kind
    circuit: Any = field(default=None)  # The `stim.Circuit` that it came from, if any.

    def __repr__(self) -> str:
        sizes = f"errors={self.length}, detectors={self.detector_count}, observables={self.observable_count}"
        return f"ErrorModel({sizes})"

    @property
    def length(self) -> int:
        return self.columns.length

    def flipped_by(self, error: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The detectors and the observables that an error flips."""
        targets = self.columns.of(error)
        detectors, observables = np.split(self.labels[targets], [np.searchsorted(targets, self.columns.detectors)])
        return tuple(detectors.tolist()), tuple(observables.tolist())

    def fingerprint(self) -> str:
        """A digest of all that a search depends on, which ties a checkpoint to this model."""
        return self.columns.digest() + self.columns.take(np.flatnonzero(self.possible)).digest()[:8]

    def to_problem(self) -> Json:
        """The model as a certificate holds it."""
        memory.require(200 * self.length + 50 * len(self.columns.targets), "this certificate", "leave it out")
        starts, labels = self.columns.starts, self.labels[self.columns.targets].tolist()
        spans = list(zip(pairwise(starts.tolist()), (starts[:-1] + self.columns.degrees()).tolist(), strict=True))
        return {
            "field": 2,
            "length": self.length,
            "detectors": [labels[start:middle] for (start, _), middle in spans],
            "observables": [labels[middle:end] for (_, end), middle in spans],
            "observable_count": self.observable_count,
        }


def error_model_of(value: Any) -> ErrorModel:
    """The model of a `stim.Circuit`, a `stim.DetectorErrorModel` or an `ErrorModel`."""
    if isinstance(value, ErrorModel):
        return value
    import stim

    circuit = value.copy() if isinstance(value, stim.Circuit) else None
    what = "error model" if circuit is None else "circuit"
    if not value.num_observables:
        fix = "name one, such as L0, in the errors that flip it" if circuit is None else "add OBSERVABLE_INCLUDE"
        raise InputError(f"this {what} has no observable, so no error is a logical one; {fix}")
    model = value if circuit is None else _analysed(circuit)
    memory.require(model.num_errors * _BYTES_PER_ERROR, f"this {what}, unrolled,", "use fewer rounds")
    starts, targets, possible = read_errors(model)
    if not possible.any():
        fix = "add errors of probability above 0" if circuit is None else "add noise, such as DEPOLARIZE1(0.001)"
        raise InputError(f"this {what} has no noise that flips a detector or an observable; {fix}")
    detectors, observables = model.num_detectors, max(model.num_observables, value.num_observables)
    targets = np.where(targets < 0, detectors - 1 - targets, targets)
    columns, labels = _numbered(starts, targets, detectors, observables)
    kind: Kind = "error_model" if circuit is None else "circuit"
    return ErrorModel(columns, labels, possible, detectors, observables, kind, circuit)


def sparse_model(checks: Any, logicals: Any) -> ErrorModel:
    """The model of two binary matrices, SciPy's sparse ones or arrays, with a column for each error."""
    from scipy import sparse

    blocks = []
    for name, matrix in ("checks", checks), ("logicals", logicals):
        block = sparse.csc_array(matrix if len(matrix.shape) == 2 else matrix.reshape((1, -1)), copy=True)
        block.sum_duplicates()
        block.eliminate_zeros()
        if (wrong := np.flatnonzero(block.data != 1)).size:
            row, column = block.indices[wrong[0]] + 1, np.searchsorted(block.indptr, wrong[0], "right")
            entry = block.data[wrong[0]].item()
            raise InputError(f"{name} row {row}, column {column} is {entry}, not 0 or 1; reduce it, or give field=")
        blocks.append(block.astype(np.uint8))
    (detectors, length), (observables, other) = (block.shape for block in blocks)
    if length != other:
        raise InputError(f"checks has {length} columns but logicals has {other}; give both a column for each error")
    both = sparse.vstack(blocks, format="csc")
    columns, labels = _numbered(both.indptr.astype(np.int64), both.indices, detectors, observables)
    return ErrorModel(columns, labels, np.ones(length, bool), detectors, observables, "checks")


def first_line(error: Exception) -> str:
    """What one of Stim's errors says, without its advice and its stack trace."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:200]


def _analysed(circuit: Any) -> Any:
    try:
        return circuit.detector_error_model(approximate_disjoint_errors=True)
    except (ValueError, IndexError) as error:
        if "non-deterministic" not in str(error):
            where = re.findall(r"at (?:block's )?instruction #(\d+)", str(error))
            place = "".join(f"instruction {number}: " for number in where)
            raise InputError(f"{place}{first_line(error)}; correct the circuit") from None
        named = re.search(r"^\s+([DL])(\d+)", str(error), re.MULTILINE)
        what = (
            "a detector" if named is None else f"{'detector' if named[1] == 'D' else 'observable'} {named[0].strip()}"
        )
        raise InputError(
            f"{what} is non-deterministic: it is random even without noise; check the measurements that it includes"
        ) from None


def _numbered(starts: Array, targets: Array, detectors: int, observables: int) -> tuple[Columns, Array]:
    """Columns of `targets` in any order and with repeats, and the user's number of each target."""
    labels = np.arange(detectors + observables) if detectors + observables <= len(targets) else None
    if labels is None:  # A model may name D1000000000000 and little else.
        labels, targets = np.unique(targets, return_inverse=True)
    used = int(np.searchsorted(labels, detectors))
    columns = Columns(starts, targets.astype(np.int32, copy=False), used, len(labels) - used)
    return columns.take(np.arange(columns.length)), np.append(labels[:used], labels[used:] - detectors)
