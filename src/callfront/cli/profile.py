"""`callfront profile`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Field, Output, answer
from callfront.core.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bank, given or learned.")],
    field: Field = None,
    certificate: Certificate = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Show what the best b sources resolve, for every b."""
    from callfront.linear.learning.learned import Learned
    from callfront.report.bank import describe_profile

    bank = cf.load(file, field=field)
    if isinstance(bank, Learned):
        bank = bank.fitted()
    if not isinstance(bank, cf.Bank):
        raise InputError(f"{file} holds no bank; give a JSON file with target and sources. Codes take `weights`")
    answer(
        lambda: cf.profile(bank, certificate=certificate is not None, **search.keywords()),
        lambda result: describe_profile(result, bank),
        output,
        inputs=[file, search.checkpoint],
        certificate=certificate,
    )
