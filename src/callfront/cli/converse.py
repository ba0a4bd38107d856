"""`callfront converse`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import AsJson, answer


def command(
    file: tasks.TaskFile,
    verifications: Annotated[int, typer.Option(metavar="N", help="Cap on verifications.")] = 0,
    success: Annotated[str, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")] = "max",
    reference: tasks.Reference = None,
    kind: tasks.Kinds = None,
    false_accept: tasks.FalseAccept = None,
    false_reject: tasks.FalseReject = None,
    as_json: AsJson = False,
) -> None:
    """Bound the information that a success needs under a noisy verifier."""
    from callfront.report.noisy import describe_converse

    task = tasks.load_problem(file, kind, False, false_accept, false_reject)
    answer(
        lambda: cf.converse(task, verifications=verifications, success=success, reference=tasks.weights_of(reference)),
        describe_converse,
        as_json,
    )
