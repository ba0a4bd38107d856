"""`callfront spectra`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import Field, Output, answer
from callfront.cli.weights import CodeFile, ParityCheck


def command(
    file: CodeFile,
    subcode: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count only subcodes that share no nonzero word with this code.")
    ] = None,
    field: Field = None,
    up_to: Annotated[int | None, typer.Option(metavar="R", help="Count subcodes up to this dimension.")] = None,
    parity_check: ParityCheck = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Count a code's subcodes by dimension and support size."""
    from callfront.files.load import load_matrix

    code, inner = load_matrix(file, field), None if subcode is None else load_matrix(subcode, field)
    answer(
        lambda: cf.spectra(code, inner, field, up_to, parity_check=parity_check, **search.keywords()),
        output,
    )
