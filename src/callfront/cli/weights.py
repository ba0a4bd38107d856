"""`callfront weights`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.code_options import CodeOptions
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Field, Output, answer

CodeFile = Annotated[Path, typer.Argument(metavar="FILE", help="A generator matrix or a parity-check matrix.")]
ParityCheck = Annotated[
    bool | None,
    typer.Option(
        "--parity-check/--generator",
        help="What a matrix's rows are. [default: what its titles or its file's name say, else a generator]",
        show_default=False,
        rich_help_panel="Input",
    ),
]


def command(
    file: CodeFile,
    subcode: Annotated[Path | None, typer.Option(metavar="FILE", help="Give weights relative to this code.")] = None,
    up_to: Annotated[int | None, typer.Option(metavar="R", help="Only the first R weights.")] = None,
    parity_check: ParityCheck = None,
    sharing: Annotated[bool, typer.Option("--sharing", help="Add the pair's secret sharing thresholds.")] = False,
    field: Field = None,
    certificate: Certificate = None,
    *,
    lightest: CodeOptions,
    search: Spread,
    output: Output,
) -> None:
    """Find a code's generalized or relative Hamming weights."""
    from callfront.files.load import load_matrix

    code, inner = load_matrix(file, field), None if subcode is None else load_matrix(subcode, field)
    answer(
        lambda: cf.weights(
            code,
            inner,
            field,
            up_to,
            parity_check=parity_check,
            sharing=sharing,
            certificate=certificate is not None,
            **lightest.keywords(),
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )
