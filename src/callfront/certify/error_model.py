"""A detector error model as a certificate states it: the detectors and the observables that each error flips."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any

from callfront.certify.findings import Findings, TooLarge, decide, integer, integers, keyed, listed, require
from callfront.certify.light_errors import Column, any_logical, light_logical

_BATCH = 2**14  # Errors that are validated between two looks at the clock.
_MOST_SEARCHED = 2**21  # Errors. A search keeps several hundred bytes for each.
_MOST_MASK_BITS = 2**31


class ErrorModel:
    def __init__(self, problem: Any, findings: Findings) -> None:
        given = keyed(problem, "the problem", "field length detectors observables observable_count")
        integer(given["field"], "an error model's field", 2, 2)
        self._findings, self.length = findings, integer(given["length"], "the length")
        self.logicals = integer(given["observable_count"], "observable_count")
        self._detectors = self._read(given["detectors"], "detectors", 2**63 - 1)
        self._observables = self._read(given["observables"], "observables", self.logicals - 1)

    def _read(self, value: Any, name: str, most: int) -> list[list[int]]:
        rows = listed(value, name, self.length)
        for start in range(0, len(rows), _BATCH):
            self._findings.tick()
            batch = rows[start : start + _BATCH]
            require(set(map(type, batch)) <= {list, tuple}, f"an error's {name} are not a list")
            entries = integers(list(chain.from_iterable(batch)), name, f"one of an error's {name}", most)
            require(sum(map(len, map(set, batch))) == len(entries), f"an error repeats one of its {name}")
        return rows

    def weight_of(self, witness: Any) -> int:
        """The weight of a witness, which must be a logical error."""
        chosen = integers(witness, "the witness", "an entry of the witness", 1, self.length)
        detectors, observables = set[int](), set[int]()
        for error in self._findings.each(compress(range(self.length), chosen)):
            detectors.symmetric_difference_update(self._detectors[error])
            observables.symmetric_difference_update(self._observables[error])
        require(not detectors, "the witness flips a detector")
        require(observables, "the witness flips no observable")
        return sum(chosen)

    def has_logical(self, limit: int | None) -> bool:
        """Whether a logical error weighs at most `limit`; with None, whether there is any."""
        if not any(self._observables):
            return False
        if self.length > _MOST_SEARCHED or self.length * self.logicals > _MOST_MASK_BITS:
            raise TooLarge
        if limit is None:
            return any_logical(self._columns(), self._findings)
        return decide({"clusters": light_logical(self._columns(), limit, self._findings)}, self._findings)

    def _columns(self) -> Iterator[Column]:
        for detectors, observables in zip(self._detectors, self._observables, strict=True):
            yield tuple(sorted(detectors)), sum(1 << observable for observable in observables)
