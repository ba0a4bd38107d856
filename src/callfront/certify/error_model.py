"""A detector error model as a certificate states it: the detectors and the observables that each error flips."""

from itertools import chain, pairwise
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra, Array
from callfront.certify.bases import own_bases
from callfront.certify.clusters import Clusters
from callfront.certify.columns import Columns
from callfront.certify.cycles import Graph
from callfront.certify.findings import Findings, TooLarge, integer, integers, keyed, listed, require
from callfront.certify.lifting import has_logical, ruled_out
from callfront.certify.symmetries import read_symmetries, spaces_of

_BATCH = 2**14  # Errors that are validated between two looks at the clock.
_MOST_ENTRIES = 2**24
_MOST_BITS = 2**32  # In the basis of `_has_any_logical`.


class ErrorModel:
    HINTS = "symmetries parts"

    def __init__(self, problem: Any, hints: dict[str, Any], findings: Findings) -> None:
        given = keyed(problem, "the problem", "field length detectors observables observable_count")
        integer(given["field"], "an error model's field", 2, 2)
        self._findings, self.length = findings, integer(given["length"], "the length")
        self.logicals = integer(given["observable_count"], "observable_count", 0, 2**63 - 1)
        owners, self._detectors, detectors = self._read(given["detectors"], "detectors", 2**63 - 1)
        flipping, self._observables, observables = self._read(given["observables"], "observables", self.logicals - 1)
        count, entries = len(self._detectors), np.r_[owners, flipping]
        self._errors = Columns.summed(
            self.length, count, len(self._observables), entries, np.r_[detectors, count + observables]
        )
        self._symmetries = listed(hints.get("symmetries", []), "symmetries")
        self._parts = [self._read_part(part) for part in findings.each(listed(hints.get("parts", []), "parts"), 1)]
        self._hinted = bool(self._parts or self._symmetries)
        kept = {observable for part in self._parts for observable in part["observables"]}
        require(not self._parts or kept.issuperset(self._observables.tolist()), "the parts lose an observable")

    def _read(self, value: Any, name: str, most: int) -> tuple[Array, Array, Array]:
        """For lists of numbers: each entry's list, the distinct numbers, and each entry's place among them."""
        rows, entries = listed(value, name, self.length), [np.zeros(0, np.int64)]
        for start in range(0, len(rows), _BATCH):
            self._findings.tick()
            batch = rows[start : start + _BATCH]
            require(set(map(type, batch)) <= {list, tuple}, f"an error's {name} are not a list")
            numbers = integers(list(chain.from_iterable(batch)), name, f"one of an error's {name}", most)
            require(sum(map(len, map(set, batch))) == len(numbers), f"an error repeats one of its {name}")
            entries.append(np.array(numbers, np.int64))
        if sum(map(len, entries)) > _MOST_ENTRIES:
            raise TooLarge
        owners = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.int64))
        return owners, *np.unique(np.concatenate(entries), return_inverse=True)

    def _read_part(self, value: Any) -> dict[str, Any]:
        part = keyed(value, "a part", "detectors observables", "symmetries classes")
        for name in ("detectors", "observables"):
            part[name] = integers(part[name], f"a part's {name}", f"one of a part's {name}", 2**63 - 1)
        if "classes" in part:
            part["classes"] = integers(
                part["classes"], "a part's classes", "a class", 2**63 - 1, len(part["detectors"])
            )
        return part

    def weight_of(self, witness: Any) -> int:
        """The weight of a witness, which must be a logical error."""
        chosen = np.flatnonzero(integers(witness, "the witness", "an entry of the witness", 1, self.length))
        flipped = self._errors.sums(1, 0 * chosen, chosen).targets
        require((flipped >= self._errors.detectors).all(), "the witness flips a detector")
        require(len(flipped), "the witness flips no observable")
        return len(chosen)

    def has_logical(self, limit: int | None) -> bool:
        """Whether a logical error weighs at most `limit`; with None, whether there is any."""
        if not self._errors.observables:
            return False
        if limit is None:
            return self._has_any_logical()
        # A part's light word may flip a detector that the part drops, so then only the whole model can decide.
        if self._parts and not any(self._part_has_logical(part, limit) for part in self._parts):
            return False
        columns = self._errors.merged()[0]
        if not self._hinted and columns.degree > 2 and not (kept := own_bases(columns, self._findings)).all():
            guess = {"detectors": self._detectors[kept], "observables": self._observables}
            if not self._part_has_logical(guess, limit):
                return False
        return has_logical(columns, self._generators(columns, self._symmetries), limit, self._findings)

    def count(self, weight: int) -> int:
        """The number of logical errors of this weight. None may be lighter."""
        if self._errors.degree <= 2:
            return Graph.of_columns(self._errors, self._findings).count(weight)
        columns, places = self._errors.merged()
        clusters = Clusters(Algebra(2, self._findings), columns, weight, self._generators(columns, self._symmetries))
        clusters.copies = np.bincount(places[places >= 0])
        return clusters.count(True) or 0

    def _part_has_logical(self, part: dict[str, Any], limit: int) -> bool:
        detectors = np.isin(self._detectors, np.array(part["detectors"], np.int64))
        kept = np.r_[detectors, np.isin(self._observables, np.array(part["observables"], np.int64))]
        count = int(detectors.sum())
        columns = self._errors.mapped(np.where(kept, np.cumsum(kept) - 1, -1), count, int(kept.sum()) - count)
        self._findings.tick()
        columns = columns.merged()[0]
        generators = self._generators(columns, part.get("symmetries", []))
        if "classes" in part:
            of_detector = dict(zip(part["detectors"], part["classes"], strict=True))
            labels = np.array([of_detector[detector] for detector in self._detectors[detectors].tolist()], np.int64)
            if ruled_out(columns, generators, np.unique(labels, return_inverse=True)[1], limit, self._findings):
                return False
        return has_logical(columns, generators, limit, self._findings)

    def _generators(self, columns: Columns, symmetries: Any) -> list[Array]:
        self._findings.tick()
        return read_symmetries(symmetries, lambda: spaces_of(columns, self._findings))

    def _has_any_logical(self) -> bool:
        """By Gaussian elimination, on integers whose lowest bits are the observables."""
        errors, bits = self._errors, 0
        places = (errors.targets + errors.observables) % (errors.detectors + errors.observables)
        basis: dict[int, int] = {}  # By bit length.
        for start, end in self._findings.each(pairwise(errors.starts), 1):
            column = sum(1 << place for place in self._findings.each(places[start:end].tolist()))
            while pivot := basis.get(column.bit_length()):
                column ^= pivot
            if column >> errors.observables:
                basis[column.bit_length()] = column
                if (bits := bits + column.bit_length()) > _MOST_BITS:
                    raise TooLarge
            elif column:
                return True
        return False
