"""`callfront plan`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Output, PolicyOut, Success, answer

_METHODS = (
    "For a bank: exact, lookahead-1, -2 or -4 (each also with -restarts), random-bases, one-exchange, "
    "two-exchange or whole-basis. For one with noise: exact or likelihood. [default: exact, where it is in reach]"
)


def command(
    file: tasks.TaskFiles,
    calls: Annotated[int | None, typer.Option(metavar="N", help="Cap on source calls.")] = None,
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications.")] = None,
    total: Annotated[int | None, typer.Option(metavar="N", help="Cap on calls plus verifications.")] = None,
    success: Success = None,
    order: tasks.Order = "interleaved",
    method: Annotated[str | None, typer.Option(metavar="NAME", help=_METHODS, rich_help_panel="Search")] = None,
    thresholds: tasks.ThresholdCount = None,
    leaf_penalty: Annotated[
        float | None,
        typer.Option(metavar="P", help="The success that each further leaf of a task's plan must gain."),
    ] = None,
    grid: Annotated[bool, typer.Option("--grid", help="Add a task's success under every smaller cap.")] = False,
    thorough: Annotated[
        bool,
        typer.Option(
            "--thorough",
            help="Also prove which fixed subset of a task's sources is best, however long it takes.",
            rich_help_panel="Search",
        ),
    ] = False,
    memory: tasks.Memory = None,
    out: PolicyOut = None,
    certificate: Certificate = None,
    *,
    overfitting: tasks.Overfitting,
    reading: tasks.Reading,
    search: Spread,
    output: Output,
) -> None:
    """Find which sources to call and what to verify.

    Caps ask for the highest success, and --calls alone means no verifications. --verifications alone asks
    for the fewest calls that reach the highest success. --success asks for the least of whichever count is
    not given. With none of these, a bank gets the least total that always succeeds.
    """
    problem = reading.load(file, "Bank", "Learned", "Task")
    answer(
        lambda: cf.plan(
            problem,
            calls=calls,
            verifications=verifications,
            total=total,
            success=success,
            order=order,
            method=method,
            thresholds=thresholds,
            leaf_penalty=leaf_penalty,
            grid=grid,
            thorough=thorough,
            memory=memory,
            certificate=certificate is not None,
            **overfitting.keywords(),
            **search.keywords(),
        ),
        output,
        certificate=certificate,
        out=out,
    )
