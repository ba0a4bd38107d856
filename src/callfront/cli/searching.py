"""The options that say how long a search may take, and where it runs."""

from dataclasses import dataclass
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
class Spread(Search):
    """For a search that is long enough to be worth spreading over machines, or resuming."""
