"""`callfront schedule-table`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.lists import whole_numbers
from callfront.cli.oracles import Pairs, read_oracle
from callfront.cli.searching import Spread
from callfront.cli.shared import Output, answer


def command(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Oracles. [default: the nine named ones]")
    ] = None,
    rounds: Annotated[str, typer.Option(metavar="K,...", help="The numbers of rounds to run.")] = "3,4",
    pairs: Pairs = None,
    bounds: Annotated[bool, typer.Option(help="Add the best mixture and the all-policy bound.")] = True,
    samplers: Annotated[bool, typer.Option("--samplers", help="Add the published samplers.")] = False,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Run a set of oracles into one table of schedules."""
    from callfront.schedules.oracle import NAMED

    oracles = {str(file): read_oracle(file, pairs) for file in files or ()}
    answer(
        lambda: cf.schedule_table(
            oracles or {name: cf.Oracle.named(name, pairs) for name in NAMED},
            whole_numbers("--rounds", rounds),
            bounds=bounds,
            samplers=samplers,
            **search.keywords(),
        ),
        output,
    )
