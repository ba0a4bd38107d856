"""Matrix files: which reader a file gets, and the JSON forms."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from callfront.codes.css import CssCode
from callfront.codes.stabilizers.code import Form, StabilizerCode, holds_bars, holds_paulis, stabilizer_code_of
from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.matrices import Matrix, agreed_field, matrix_of, refuse_if_large
from callfront.core.numbers import count
from callfront.core.results import Json
from callfront.files.matrix_lists import read_alist, read_market, read_octave
from callfront.files.matrix_numpy import read_npy, read_npz
from callfront.files.matrix_text import read_text
from callfront.files.matrix_titles import EXPORT, file_label, with_role
from callfront.files.stabilizers import holds_stabilizers, read_stabilizers

# A reader takes the file's content, the field that was asked for, and the labels that the file's name gives.
Reader = Callable[[bytes, int | None, Sequence[str]], Matrix | CssCode | StabilizerCode]
_MARKET = re.compile(rb"(?:\xef\xbb\xbf)?\s*%%?\s*matrixmarket", re.IGNORECASE)
_BY_SUFFIX: dict[str, Reader] = {".alist": read_alist, ".mtx": read_market, ".npy": read_npy, ".npz": read_npz}
_OCTAVE = re.compile(rb"(?:\xef\xbb\xbf)?(?:[#%].*\s+){0,3}[#%] name: .*\s+[#%] type: ")
_GENERATOR_KEYS: dict[str, Form] = {"stabilizers": "symplectic", "symplectic": "symplectic", "gauge": "gauge"}
_UNREAD = {
    b"MATLAB ": "a MAT-file",
    b"Octave-1-": "a binary file of Octave",
    b"\x80P\0\0": "Radford Neal's binary .pchk file",
}


def named_reader(content: bytes, suffix: str) -> Reader | None:
    """The reader that a file's first bytes name, or else its suffix."""
    if content.startswith(b"\x93NUMPY"):
        return read_npy
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return read_npz
    if _OCTAVE.match(content):
        return read_octave
    return read_market if _MARKET.match(content) else _BY_SUFFIX.get(suffix)


def read_matrix(
    content: bytes, suffix: str, names: Sequence[str] = (), /, field: int | None = None, **others: Any
) -> Matrix | CssCode | StabilizerCode:
    """The matrix in a file of any format but JSON. `names` are those of its sheet and its file."""
    _refuse_options(others)
    for start, kind in _UNREAD.items():
        if content.startswith(start) and b"\0" in content[:200]:
            raise InputError(f"this is {kind}, which is not read; {EXPORT}")
    reader = named_reader(content, suffix)
    if reader is None and holds_stabilizers(content):
        return read_stabilizers(content, agreed_field(None, field))
    return (reader or read_text)(content, agreed_field(None, field), list(map(file_label, names)))


def matrix_from_json(
    data: Json, names: Sequence[str] = (), /, field: int | None = None, **others: Any
) -> Matrix | CssCode | StabilizerCode:
    _refuse_options(others)
    field = agreed_field(data.get("field"), field)
    if data.keys() & {"hx", "hz"}:
        content = _content(data, "css", ("hx", "hz"), ("field",))
        return CssCode(content["hx"], content["hz"], field)
    for key, form in _GENERATOR_KEYS.items():
        if key in data:
            return stabilizer_code_of(_content(data, "stabilizers", (key,), ("field",))[key], form, field)
    if data.keys() == {"rows"} and (holds_paulis(data["rows"]) or holds_bars(data["rows"])):
        return stabilizer_code_of(data["rows"], None, field)
    content = _content(data, "matrix", ("rows",), ("field", "parity_check", "columns"))
    rows, parity_check = content["rows"], content.get("parity_check", False)
    if not isinstance(parity_check, bool):
        raise InputError(f"parity_check is {quoted(parity_check)}; give true or false")
    columns = count("columns", content["columns"]) if "columns" in content else None
    if rows == [] and columns is not None:
        refuse_if_large("the matrix", 0, columns)
        rows = np.zeros((0, columns), np.uint8)
    matrix = matrix_of(rows, field, parity_check)
    if columns not in (None, matrix.shape[1]):
        raise InputError(f"columns is {quoted(columns)} but the rows have {matrix.shape[1]} entries; correct one")
    return matrix if "parity_check" in content else with_role(matrix, list(map(file_label, names)))


def _content(data: Json, kind: str, needed: tuple[str, ...], optional: tuple[str, ...]) -> Json:
    if data.get("format", f"callfront-{kind}") != f"callfront-{kind}":
        raise InputError(
            f"the format is {quoted(data['format'])}; a callfront-matrix has rows, and a callfront-css has hx and hz"
        )
    content = content_of(data, needed + optional)
    for key in needed:
        if key not in content:
            raise InputError(f'the key "{key}" is missing; add it, as a list of rows')
    return content


def _refuse_options(options: Json) -> None:
    if options:
        raise InputError(
            f"this is a matrix, which takes no {' or '.join(options)}; leave that out, "
            "or give a task's table a header such as answer,source:NAME"
        )
