"""`callfront self-test`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.oracles import read_oracle
from callfront.cli.shared import INVALID, Output, answer


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An oracle. [default: the nine named ones]")
    ] = None,
    *,
    output: Output,
) -> None:
    """Test the schedule solver against literal tables.

    Exits 1 if any comparison fails.
    """

    oracle = None if file is None else read_oracle(file, None)
    if not answer(lambda: cf.self_test(oracle), output).passed:
        raise typer.Exit(INVALID)
