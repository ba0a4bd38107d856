"""Frozen results whose attributes are the keys of their JSON form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from callfront.core.arguments import PathLike
from callfront.core.numbers import ratio_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


Json = dict[str, Any]
Status = Literal["optimal", "bounded"]
_SCALARS = frozenset((int, float, str, bool, type(None)))


@dataclass(frozen=True, kw_only=True)
class Record:
    """A result or a part of one. A field whose name starts with `_` stays out of the JSON."""

    def to_json(self) -> Json:
        """The object that `--json` prints: a fraction is "a/b", with a float under its key + `_float`."""
        data = {}
        for item in fields(self):
            if not item.name.startswith("_"):
                value = getattr(self, item.name)
                data[item.name] = plain(value)
                if isinstance(value, Fraction):
                    data[f"{item.name}_float"] = float(value)
        return data

    def plot(self, ax: "Axes | None" = None, *, figure: str | None = None) -> "Axes":
        """Draw the main figure, or the one named, on `ax` or on new Matplotlib axes, and return them."""
        return _outputs().plot(self, ax, figure)

    def save_plot(self, path: PathLike, *, figure: str | None = None) -> None:
        """Write the main figure, or the one named, as SVG, PNG or PDF by the end of `path`."""
        _outputs().save_plot(self, path, figure)

    def to_html(self, path: PathLike | None = None) -> str | None:
        """Write the page that `--report` writes, or return it if there is no `path`."""
        return _outputs().to_html(self, path)

    def to_csv(self, path: PathLike | None = None, *, table: str | None = None) -> str | None:
        """Write the whole of the main table, or of the one named, or return it if there is no `path`."""
        return _outputs().to_csv(self, path, table)

    def _repr_html_(self) -> str | None:
        return _outputs().for_notebook(self)

    if not TYPE_CHECKING:  # If a type checker saw `__getattr__`, it would accept any attribute.

        def __getattr__(self, name: str) -> float:
            exact = vars(self).get(name.removesuffix("_float"))
            if isinstance(exact, Fraction):
                return float(exact)
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


@dataclass(frozen=True, kw_only=True)
class SearchResult(Record):
    """What every search reports. Subclasses add `lower` and `upper` in their own type."""

    status: Status
    stopped: str | None = None  # Why the result is only bounded.
    certificate: Json | None = field(default=None, repr=False, compare=False)
    _problem: Any = field(default=None, repr=False, compare=False)  # The input, for views that draw it.

    def claim(self, *names: str) -> Json:
        """The named fields, as a certificate repeats them."""
        return {name: getattr(self, name) for name in names}


def _outputs() -> Any:
    """The module that renders results. It is a higher layer, so it is imported only when a result is shown."""
    from callfront.show import outputs

    return outputs


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Fraction):
        return ratio_text(value)
    if isinstance(value, tuple | list):
        return list(value) if _SCALARS.issuperset(map(type, value)) else [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "to_json"):
        return value.to_json()
    return value.tolist()  # NumPy's arrays and scalars.
