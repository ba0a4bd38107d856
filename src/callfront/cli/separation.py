"""`callfront separation`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import Output, answer


def command(
    flip: Annotated[str, typer.Argument(metavar="FLIP", help="The chance that the verdict is flipped.")],
    error: Annotated[str | None, typer.Option(metavar="P", help="The error allowed. [default: the curve]")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points of the curve. [default: 11]")] = None,
    *,
    output: Output,
) -> None:
    """Compare the information that each order needs beside one noisy verdict on a fair bit."""

    answer(lambda: cf.separation(flip, error=error, points=points), output)
