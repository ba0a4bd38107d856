"""`callfront price`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Output, PolicyOut, Success, answer


def command(
    file: tasks.TaskFiles,
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications. [default: 0]")] = None,
    success: Success = None,
    budget: Annotated[
        str | None, typer.Option(metavar="COST", help="Find the highest success at this expected cost.")
    ] = None,
    order: tasks.Order = "interleaved",
    designed: Annotated[
        bool, typer.Option("--designed", help="Use the best possible yes/no sources in place of the task's.")
    ] = False,
    costs: tasks.CostPairs = None,
    calls: Annotated[
        int | None, typer.Option(metavar="N", help="Cap on calls. [default: none, or 2 if calls are free]")
    ] = None,
    thresholds: tasks.ThresholdCount = None,
    memory: tasks.Memory = None,
    out: PolicyOut = None,
    certificate: Certificate = None,
    *,
    overfitting: tasks.Overfitting,
    reading: tasks.Reading,
    search: Spread,
    output: Output,
) -> None:
    """Find the fewest expected calls, or the least expected cost, for a success.

    Without --success or --budget it prints the whole curve, and --out saves the policy of its last corner.
    """

    problem = reading.load(file, "Task", "Bank")
    answer(
        lambda: cf.price(
            problem,
            verifications=verifications,
            success=success,
            budget=budget,
            order=order,
            designed=designed,
            costs=tasks.costs_of(costs),
            calls=calls,
            thresholds=thresholds,
            memory=memory,
            certificate=certificate is not None,
            **overfitting.keywords(),
            **search.keywords(),
        ),
        output,
        certificate=certificate,
        out=out,
    )
