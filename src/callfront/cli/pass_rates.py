"""`callfront pass-rates`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import Output, answer
from callfront.cli.tasks import Reading, whole_numbers


def command(
    file: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Logs of samples or their folder, or a table of pass counts."),
    ],
    sizes: Annotated[
        str | None,
        typer.Option(
            metavar="K,K,...",
            help="The values of k in pass@k, which are also the sizes of the groups. [default: powers of 2]",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Break the rates down by this source. May be repeated. [default: all]"),
    ] = None,
    *,
    reading: Reading,
    output: Output,
) -> None:
    """Estimate pass@k, and how often a group of rollouts earns no reward."""

    wanted = None if sizes is None else whole_numbers("--sizes", sizes)
    answer(
        lambda: cf.pass_rates(reading.load(file, "Task"), wanted, by or None),
        output,
    )
