"""A folder of codes. Each is one file, or two whose names differ only in an X and a Z, as a_hx.txt and a_hz.txt."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from callfront.codes.css import CssCode
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place
from callfront.core.wrong_type import require_kind
from callfront.files.load import load_matrix, read_file, stim_suffix
from callfront.files.matrix import named_reader
from callfront.files.stabilizers import holds_stabilizers
from callfront.files.text import read_bytes, suffix_of

_NOT_CODES = re.compile(r"\..*|(readme|licen[cs]e|sources?)(\..*)?|.*\.(md|py|ipynb|pdf|png|svg|html)", re.IGNORECASE)
# "hx", "H_x" or "Gx" as a word of the name; a lone "x" between separators; or a capital X that ends it, as in QX.mtx.
_SIDE = re.compile(r"(?:(?<![A-Za-z])[HhGg]_?|(?<=[a-z0-9])[HG]_?|(?<![A-Za-z])|(?=[XZ]\d*\.\w+$))([XxZz])(?![A-Za-z])")


def codes_in(folder: PathLike, field: int | None) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each code's name and a function that reads it, in the order of the names."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds a file for each code")
    names = {path.name for path in Path(folder).iterdir() if path.is_file() and not _NOT_CODES.fullmatch(path.name)}
    if not names:
        raise InputError(f"{folder} holds no files of codes; give the folder that does")
    codes = []
    for name in sorted(names):
        path, sides = Path(folder, name), _both_sides(name)
        if sides is not None and names.issuperset(sides) and not _is_whole_code(Path(folder, sides[0])):
            if name == sides[0]:
                codes.append((name, partial(_read_pair, path, Path(folder, sides[1]), field)))
        else:
            codes.append((name, partial(_read_alone, path, sides, field)))
    return iter(codes)


def read_code(path: PathLike, field: int | None) -> Any:
    kinds = "CssCode", "Matrix", "StabilizerCode", "ErrorModel"
    return require_kind(Path(path), read_file(Path(path), {"field": field}, tasks=False), *kinds)


def _both_sides(name: str) -> tuple[str, str] | None:
    """The names of the X file and the Z file, if `name` looks like one of them."""
    matches = list(_SIDE.finditer(name))
    if not matches:
        return None
    at = matches[-1].start(1)
    x, z = "xz" if name[at].islower() else "XZ"
    return name[:at] + x + name[at + 1 :], name[:at] + z + name[at + 1 :]


def _is_whole_code(path: Path) -> bool:
    """Circuits and Pauli strings need no second file, so memory_x.stim and memory_z.stim are two codes."""
    with place(path):
        content, suffix = read_bytes(path), suffix_of(path)
    return bool(stim_suffix(content, suffix)) or (not named_reader(content, suffix) and holds_stabilizers(content))


def _read_pair(hx: Path, hz: Path, field: int | None) -> CssCode:
    return CssCode(load_matrix(hx, field), load_matrix(hz, field), field)


def _read_alone(path: Path, sides: tuple[str, str] | None, field: int | None) -> Any:
    code = read_code(path, field)
    if sides is not None and hasattr(code, "parity_check"):
        missing = sides[path.name == sides[0]]
        raise InputError(f"this is named like half of a CSS code, but there is no {missing}; add it, or rename this")
    return code
