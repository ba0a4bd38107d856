"""A CSS code."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from callfront.core.documents import PathLike, document, write_json
from callfront.core.fields import field_of
from callfront.core.matrices import Matrix, read_matrices, stored_rows
from callfront.core.results import Json


@dataclass(frozen=True, eq=False, init=False, repr=False)
class CssCode:
    """The X and Z checks of a quantum code, as two equally wide matrices that declare their field.

    It unpacks as `hx, hz = code`. Whether the checks commute is tested by the verb that takes them.

    >>> CssCode(["1111"], ["1100", "0011"])
    <CssCode over GF(2): 1 X and 2 Z checks, of length 4>
    """

    hx: Matrix
    hz: Matrix
    field: int

    def __init__(self, hx: Any, hz: Any, field: int | None = None) -> None:
        common, hx, hz = read_matrices({"hx": hx, "hz": hz}, field)
        vars(self).update(hx=Matrix(hx, common.size), hz=Matrix(hz, common.size), field=common.size)

    def __iter__(self) -> Iterator[Matrix]:
        return iter((self.hx, self.hz))

    def to_json(self) -> Json:
        hx, hz = (stored_rows(checks.entries, field_of(self.field)) for checks in self)
        return document("css", field=self.field, hx=hx, hz=hz)

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())

    def __repr__(self) -> str:
        return (
            f"<CssCode over GF({self.field}): {len(self.hx)} X and {len(self.hz)} Z checks, "
            f"of length {self.hx.entries.shape[1]}>"
        )
