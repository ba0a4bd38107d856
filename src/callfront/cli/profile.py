"""`callfront profile`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import AsJson, Certificate, Field, Threads, TimeLimit, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bank, given or learned.")],
    field: Field = None,
    certificate: Certificate = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show what the best b sources resolve, for every b."""
    from callfront.linear.learning.learned import Learned
    from callfront.report.bank import describe_profile

    bank = cf.load(file, field=field)
    if isinstance(bank, Learned):
        bank = bank.fitted()
    answer(
        lambda: cf.profile(bank, time_limit=time_limit, threads=threads, certificate=certificate is not None),
        lambda result: describe_profile(result, bank),
        as_json,
        inputs=[file],
        certificate=certificate,
    )
