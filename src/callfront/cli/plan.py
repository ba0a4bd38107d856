"""`callfront plan`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import AsJson, Certificate, Field, PolicyOut, Threads, TimeLimit, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bank or a task.")],
    calls: Annotated[int | None, typer.Option(metavar="N", help="Cap on source calls.")] = None,
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications.")] = None,
    total: Annotated[int | None, typer.Option(metavar="N", help="Cap on calls plus verifications.")] = None,
    success: Annotated[
        str | None, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")
    ] = None,
    order: Annotated[str, typer.Option(metavar="ORDER", help="interleaved or source-first.")] = "interleaved",
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="How to search. [default: exact]")
    ] = None,
    field: Field = None,
    out: PolicyOut = None,
    certificate: Certificate = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Find which sources to call and what to verify.

    Caps ask for the highest success, and --calls alone means no verifications. --verifications alone asks
    for the fewest calls that reach the highest success. --success asks for the least of whichever count is
    left open. With none of these, a bank gets the least total that never errs.
    """
    from callfront.report.bank import describe_plan

    problem = cf.load(file, field=field)
    answer(
        lambda: cf.plan(
            problem,
            calls=calls,
            verifications=verifications,
            total=total,
            success=success,
            order=order,
            method=method,
            time_limit=time_limit,
            threads=threads,
            certificate=certificate is not None,
        ),
        describe_plan,
        as_json,
        inputs=[file],
        certificate=certificate,
        out=out,
    )
