"""`callfront profile`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Field, Output, answer
from callfront.cli.tasks import load_bank


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bank, given or learned.")],
    field: Field = None,
    certificate: Certificate = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Show how many target dimensions the best b sources determine, for every b."""

    bank = load_bank(file, field)
    answer(
        lambda: cf.profile(bank, certificate=certificate is not None, **search.keywords()),
        output,
        certificate=certificate,
    )
