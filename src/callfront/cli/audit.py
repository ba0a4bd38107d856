"""`callfront audit`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import AsJson, Field, Threads, TimeLimit, answer


def command(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    verifications: Annotated[
        int | None, typer.Option(metavar="N", help="Give the slack for success within this many. [default: all]")
    ] = None,
    reference: tasks.Reference = None,
    costs: tasks.CostPairs = None,
    no_slack: Annotated[bool, typer.Option("--no-slack", help="Skip the bounds, which take a search.")] = False,
    kind: tasks.Kinds = None,
    no_repeat: tasks.NoRepeat = False,
    false_accept: tasks.FalseAccept = None,
    false_reject: tasks.FalseReject = None,
    field: Field = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Measure a policy's success, calls, verifications and information."""
    from callfront.report.audit import describe_audit

    problem, loaded = tasks.load_problem(file, kind, no_repeat, false_accept, false_reject, field), cf.load(policy)
    answer(
        lambda: cf.audit(
            problem,
            loaded,
            verifications=verifications,
            reference=tasks.weights_of(reference),
            costs=tasks.costs_of(costs),
            slack=not no_slack,
            time_limit=time_limit,
            threads=threads,
        ),
        describe_audit,
        as_json,
    )
