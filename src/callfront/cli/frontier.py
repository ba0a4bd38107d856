"""`callfront frontier`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Certificate, Output, Success, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task.")],
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications.")] = None,
    success: Success = None,
    bits: Annotated[str | None, typer.Option(metavar="B", help="The information that a source gives.")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points of the curve. [default: 50]")] = None,
    gap: Annotated[float, typer.Option(metavar="BITS", help="How close the bounds must come.")] = 1e-7,
    sample: Annotated[
        str | None, typer.Option(metavar="WORLD", help="Draw a list from the best source in this world.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the coins of --sample.")] = None,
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

    task = reading.load(file, "Task")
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
