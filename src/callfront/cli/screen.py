"""`callfront screen`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.searching import Search
from callfront.cli.shared import Field, Output, answer, guard_outputs
from callfront.cli.weights import ParityCheck


def command(
    codes: Annotated[Path, typer.Argument(metavar="FOLDER", help="A file for each code, or NAME_hx and NAME_hz.")],
    at_least: Annotated[
        int | None, typer.Option(metavar="D", help="Only decide whether each distance is at least D.")
    ] = None,
    field: Field = None,
    parity_check: ParityCheck = None,
    time_limit_each: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Leave a code with bounds after this.", rich_help_panel="Search"),
    ] = None,
    *,
    search: Search,
    output: Output,
) -> None:
    """Find the distances of many codes."""
    guard_outputs((output.report, output.plot, output.csv), codes.iterdir() if codes.is_dir() else ())
    answer(
        lambda: cf.screen(
            codes,
            at_least=at_least,
            field=field,
            parity_check=parity_check,
            time_limit_each=time_limit_each,
            **search.keywords(),
        ),
        output,
    )
