"""`callfront converse`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer


def command(
    file: tasks.TaskFile,
    verifications: Annotated[int, typer.Option(metavar="N", help="Cap on verifications.")] = 0,
    success: Annotated[str, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")] = "max",
    reference: tasks.Reference = None,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Bound the information that a success needs under a noisy verifier."""

    task = reading.load(file, "Task", "Bank")
    answer(
        lambda: cf.converse(
            task,
            verifications=verifications,
            success=success,
            reference=tasks.weights_of(reference),
            **search.keywords(),
        ),
        output,
    )
