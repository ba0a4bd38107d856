"""NumPy's .npy and .npz files, and SciPy's sparse ones. Nothing is unpickled, and every header's sizes are checked."""

import io
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from callfront.codes.css import CssCode
from callfront.core import memory
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.matrices import MOST_ENTRIES, Matrix, matrix_of, matrix_of_entries, refuse_if_large
from callfront.files.matrix_titles import with_role
from callfront.files.text import LARGEST_FILE

_SPARSE_PARTS = {"format", "shape", "data"}
_MOST_PARTS = 8
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, RuntimeError, OSError, ArithmeticError, SyntaxError)


def read_npy(content: bytes, field: int | None, names: Sequence[str]) -> Matrix:
    with _damaged(".npy", "numpy.save"):
        return with_role(matrix_of(_dense(_array(io.BytesIO(content))), field), names)


def read_npz(content: bytes, field: int | None, names: Sequence[str], keep_sparse: bool = False) -> Any:
    """A `Matrix` or a `CssCode`. With `keep_sparse`, a binary sparse matrix stays one of SciPy's."""
    with _damaged(".npz", "numpy.savez or scipy.sparse.save_npz"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.namelist()
        keys = [member.removesuffix(".npy").lower() for member in members]
        if not members or not all(member.endswith(".npy") for member in members):
            raise InputError("this archive does not hold NumPy arrays; export a spreadsheet as CSV, or unpack it")
        sparse = _SPARSE_PARTS.issubset(keys) and len(keys) <= _MOST_PARTS
        if len(keys) > 1 and not sparse and sorted(keys) != ["hx", "hz"]:
            raise InputError(f"the file holds the arrays {quoted(keys)}; save one alone, or two named hx and hz")
        parts = archive.infolist()
        # zipfile does not bound the memory that it uses to unpack bzip2 or LZMA.
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise InputError("the archive is not packed as NumPy packs one; save it with numpy.savez_compressed")
        if sum(part.file_size for part in parts) > LARGEST_FILE:
            raise InputError("the arrays are past the limit of 2 GiB, unpacked; save a smaller matrix")
        arrays = {key: _array(archive.open(member)) for key, member in zip(keys, members, strict=True)}
        if sparse:
            entries = _sparse_entries(content, arrays, keep_sparse)
            if keep_sparse and (binary := binary_sparse(*entries, field)) is not None:
                return binary
            refuse_if_large("the matrix", *entries[0])
            return with_role(matrix_of_entries(*entries, field), names)
        if len(arrays) == 2:
            return CssCode(_dense(arrays["hx"]), _dense(arrays["hz"]), field)
        return with_role(matrix_of(_dense(arrays[keys[0]]), field), [*keys, *names])


def binary_sparse(shape: tuple[int, int], rows: Array, columns: Array, values: Array, field: int | None) -> Any:
    """SciPy's matrix with these entries, if they are over GF(2); else None."""
    if field not in (None, 2) or max(shape) > MOST_ENTRIES or not np.isin(values, (0, 1)).all():
        return None
    from scipy.sparse import coo_array

    return coo_array((values.astype(np.uint8), (rows, columns)), shape)


@contextmanager
def _damaged(kind: str, writer: str) -> Iterator[None]:
    """Turn whatever NumPy, SciPy or zipfile raises on a damaged file into one line."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # NumPy's, about an odd header.
            yield
    except InputError:
        raise
    except (*_DAMAGE, AttributeError, TokenError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"this is not a whole {kind} file; save it again with {writer}") from None


def _array(stream: IO[bytes]) -> Array:
    """`numpy.load` would allocate what the header declares; this reads only the bytes that are there."""
    formats = np.lib.format
    read_header = (
        formats.read_array_header_1_0 if formats.read_magic(stream) == (1, 0) else formats.read_array_header_2_0
    )
    shape, by_columns, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            "the array holds pickled Python objects, which are never loaded; "
            "save numpy.asarray(matrix, int), or a sparse matrix with scipy.sparse.save_npz"
        )
    if len(shape) == 2:
        refuse_if_large("the matrix", *shape)
    size = math.prod(shape)
    if not 0 <= size <= MOST_ENTRIES or dtype.itemsize > 16:
        raise InputError(f"an array has shape {quoted(shape)} and type {dtype.name}; save a smaller matrix of integers")
    # The bytes are held twice while an archive unpacks them, and the check of floats makes a third copy.
    memory.require(size * (3 * dtype.itemsize + 2), "the array", "save it as numpy.uint8, or as a sparse matrix")
    array = np.frombuffer(stream.read(size * dtype.itemsize), dtype).reshape(shape, order="F" if by_columns else "C")
    if stream.read(1):  # Reading to the end also tests an archive's checksum.
        raise InputError("more data follows the array than its header declares; save one array alone, again")
    return array


def _dense(array: Array) -> Array:
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"the array has shape {quoted(array.shape)} and type {array.dtype.name}; "
            "save a two-dimensional array of integers"
        )
    return array


def _sparse_entries(
    content: bytes, arrays: dict[str, Array], keep_sparse: bool
) -> tuple[tuple[int, int], Array, Array, Array]:
    from scipy.sparse import load_npz

    rows, columns = map(int, arrays["shape"])
    if not keep_sparse or max(rows, columns) > MOST_ENTRIES:
        refuse_if_large("the matrix", rows, columns)
    for name, array in arrays.items():  # SciPy would round a fraction, and let a large index wrap around.
        if name not in ("format", "data", "_is_array") and (array.dtype.kind not in "iu" or _too_far(array)):
            raise ValueError(name)
    matrix = load_npz(io.BytesIO(content))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy's conversions trust the indices.
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the sparse matrix has type {matrix.dtype.name}; save one of integers")
    matrix = matrix.tocoo()
    if matrix.dtype.kind in "iu":
        matrix.data = matrix.data.astype(np.int64)  # Repeated entries add up, and must not wrap around.
    matrix.sum_duplicates()
    return (rows, columns), matrix.row, matrix.col, matrix.data * 1  # The product turns booleans into integers.


def _too_far(indices: Array) -> bool:
    return max(int(indices.max(initial=0)), -int(indices.min(initial=0))) > MOST_ENTRIES
