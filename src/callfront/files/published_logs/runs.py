"""What the reader of each tool's logs returns."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from callfront.core.results import Json
from callfront.files.roles import Roles
from callfront.files.text import parse_json


class Tool(NamedTuple):
    name: str
    world: str  # The tool's own name for a problem's id.
    sources: tuple[str, ...] = ()  # The columns that are surely known before a model answers.
    unique_ids: bool = False  # Whether ids differ between benchmarks too.


@dataclass
class Run:
    """One model's draws on one benchmark."""

    tool: Tool
    path: Path
    model: str
    benchmark: str
    rows: list[Json]  # One for each draw: the problem's id, its scores, and whatever else a role may name.
    scores: list[str]  # The keys that may be the outcome, the tool's main one first.
    checker: str | None = None  # The score that is a public verdict on the first.
    retries: tuple[str, str] | None = None  # An id that retries share, and a time that orders them.
    omits_failures: bool = False
    totals: dict[str, int] = field(default_factory=dict)  # Where failures are omitted: each repository's problems.


def needs_only_scores(roles: Roles) -> bool:
    """Whether no option can name another column. Leaving those out saves most of the time."""
    return roles.given.keys() <= {"outcome"}


def parsed(content: bytes) -> Any:
    """The JSON that a tool wrote. It may be large, so the slower checks run only to explain a fault."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return parse_json(content)


def stem_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def folder_of(path: Path, levels: int = 1) -> str:
    """The name of the folder that is so many levels above a file."""
    return os.path.basename(os.path.abspath(path.joinpath(*[".."] * levels))) or stem_of(path)
