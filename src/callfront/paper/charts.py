"""A figure of the paper as plain data, so that it reaches JSON and can be drawn anywhere."""

from dataclasses import dataclass
from typing import Literal

from callfront.core.results import Record


@dataclass(frozen=True, kw_only=True)
class Series(Record):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    style: Literal["line", "dashed", "points", "joined"] = "line"
    band: tuple[tuple[float, float], ...] = ()  # An interval at each x.
    theirs: tuple[float, ...] = ()  # The paper's value at each x, where it prints them.


@dataclass(frozen=True, kw_only=True)
class Chart(Record):
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
