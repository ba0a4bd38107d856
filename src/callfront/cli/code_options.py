"""The options that `distance` and `weights` share."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

import typer

_option = partial(typer.Option, rich_help_panel="Question")


@dataclass(frozen=True, kw_only=True)
class CodeOptions:
    """What to find out about the lightest words."""

    at_least: Annotated[int | None, _option(metavar="D", help="Only decide whether the distance is at least D.")] = None
    upper_only: Annotated[
        bool, _option("--upper-only", help="Only look for a light witness, for 10 s or the --time-limit.")
    ] = False
    seed: Annotated[int, _option(metavar="N", help="Seed of the search for witnesses.")] = 0
    count: Annotated[bool, _option("--count", help="Count the logicals or codewords of least weight.")] = False
    list_up_to: Annotated[
        int | None, _option(metavar="W", help="Count them, and list all those of weight up to W.")
    ] = None
    most_listed: Annotated[int, _option(metavar="N", help="List no more than this many.")] = 10_000

    def keywords(self) -> dict[str, Any]:
        return asdict(self)
