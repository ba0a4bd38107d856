"""The pages, figures and CSV files that a result's methods ask for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from callfront.core.arguments import path_of
from callfront.core.documents import PathLike, write_bytes
from callfront.core.errors import InputError, quoted
from callfront.show.registry import has_view, view_of
from callfront.show.view import Figure, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Part = TypeVar("Part", Figure, Table)


def plot(result: Any, ax: "Axes | None", name: str | None) -> "Axes":
    from callfront.show.drawing import on_axes

    return on_axes(_picked(view_of(result).figures, name, "figure"), ax)


def plot_format(path: PathLike) -> str:
    form = path_of("the file to write", path).suffix.lower().removeprefix(".")
    if form not in ("svg", "png", "pdf"):
        raise InputError(f"{path} names no format of figure; end the name in .svg, .png or .pdf")
    return form


def save_plot(result: Any, path: PathLike, name: str | None) -> None:
    from callfront.show.drawing import rendered

    write_bytes(path, rendered(_picked(view_of(result).figures, name, "figure"), plot_format(path))[0])


def to_html(result: Any, path: PathLike | None, command: Sequence[str] | None = None) -> str | None:
    from callfront.show.page import page

    return _delivered(page(view_of(result), command), path, "utf-8")


def to_csv(result: Any, path: PathLike | None, name: str | None) -> str | None:
    from callfront.show.sheet import csv_text

    text = csv_text(_picked(view_of(result).tables, name, "table"))
    # Without a byte-order mark, Excel reads a file in the machine's old code page.
    return _delivered(text, path, "utf-8" if text.isascii() else "utf-8-sig")


def for_notebook(result: Any) -> str | None:
    from callfront.show.page import fragment

    return fragment(view_of(result)) if has_view(result) else None


def _delivered(text: str, path: PathLike | None, encoding: str) -> str | None:
    if path is None:
        return text
    write_bytes(path, text.encode(encoding))
    return None


def _picked(parts: Sequence[Part], name: str | None, kind: str) -> Part:
    for part in parts:
        if name is None or str(name).strip().lower().replace("_", "-") == part.name:
            return part
    if not parts:
        raise InputError(f"this result has no {kind}; ask for its page or its JSON")
    raise InputError(f"this result has no {kind} {quoted(name)}; give one of {', '.join(part.name for part in parts)}")
