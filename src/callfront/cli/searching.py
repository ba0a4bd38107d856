"""The options that say how long a search may take, and where it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Stop after this long, with what is proved or done so far.")
]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Threads to use. [default: every usable core]")]


@dataclass(frozen=True, kw_only=True)
class Search:
    time_limit: TimeLimit = None
    threads: Threads = None

    def keywords(self) -> dict[str, Any]:
        """These options as a verb's function takes them."""
        return {"time_limit": self.time_limit, "threads": self.threads}


@dataclass(frozen=True, kw_only=True)
class Clustered(Search):
    """For work that can also be distributed over a cluster."""

    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"executor": self.cluster}


@dataclass(frozen=True, kw_only=True)
class Spread(Clustered):
    """For a search that can also be resumed."""

    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Save the search here as it goes, and resume from here.",
            readable=False,
            rich_help_panel="Search",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"checkpoint": self.checkpoint}
