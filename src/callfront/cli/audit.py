"""`callfront audit`."""

from dataclasses import replace
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.portfolio import needs_cutoff
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer
from callfront.core.errors import InputError


def command(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    verifications: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Compare with the bounds for success within this many verifications. [default: all]"
        ),
    ] = None,
    reference: tasks.Reference = None,
    costs: tasks.CostPairs = None,
    slack: Annotated[
        bool, typer.Option(help="Compare the information with its lower bounds, which takes a search.")
    ] = True,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Measure a policy's success, calls, verifications and information."""

    if str(file) == str(policy) == "-":
        raise InputError("standard input can hold only one file; write - for one file at most")
    loaded = tasks.load_policy(policy)
    if loaded.kind == "portfolio" and reading.cutoff is None and needs_cutoff(file):
        reading = replace(reading, cutoff=str(loaded.cutoff))
    problem = reading.load(file, "Task", "Bank")
    answer(
        lambda: cf.audit(
            problem,
            loaded,
            verifications=verifications,
            reference=tasks.weights_of(reference),
            costs=tasks.costs_of(costs),
            slack=slack,
            **search.keywords(),
        ),
        output,
    )
