"""`callfront frontier`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Certificate, Output, Success, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task or a bank.")],
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications.")] = None,
    success: Success = None,
    bits: Annotated[str | None, typer.Option(metavar="B", help="The information that a source gives.")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points of the curve. [default: 50]")] = None,
    gap: Annotated[
        str,
        typer.Option(
            metavar="BITS", help="Stop when the lower and upper bounds are this close.", rich_help_panel="Search"
        ),
    ] = "1e-7",
    sample: Annotated[
        str | None,
        typer.Option(
            metavar="WORLD", help="Draw a list of responses from the optimal source in this world, or for this target."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The random seed for --sample.")] = None,
    certificate: Certificate = None,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Find the least information that any source must give.

    --verifications (0 by default) alone prints the whole curve; with --success, one point; with --bits,
    the best success. --bits without --verifications finds the fewest verifications that reach --success,
    which is max by default.
    """

    task = reading.load(file, "Task", "Bank")
    answer(
        lambda: cf.frontier(
            task,
            verifications=verifications,
            success=success,
            bits=bits,
            points=points,
            gap=gap,
            sample=sample,
            seed=seed,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )
