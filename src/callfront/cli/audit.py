"""`callfront audit`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer


def command(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    verifications: Annotated[
        int | None, typer.Option(metavar="N", help="Give the slack for success within this many. [default: all]")
    ] = None,
    reference: tasks.Reference = None,
    costs: tasks.CostPairs = None,
    no_slack: Annotated[bool, typer.Option("--no-slack", help="Skip the bounds, which take a search.")] = False,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Measure a policy's success, calls, verifications and information."""

    problem, loaded = reading.load(file, "Task", "Bank"), tasks.load_policy(policy)
    answer(
        lambda: cf.audit(
            problem,
            loaded,
            verifications=verifications,
            reference=tasks.weights_of(reference),
            costs=tasks.costs_of(costs),
            slack=not no_slack,
            **search.keywords(),
        ),
        output,
    )
