"""`callfront price`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import AsJson, Certificate, Field, PolicyOut, Threads, TimeLimit, answer


def command(
    file: tasks.TaskFile,
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications. [default: 0]")] = None,
    success: Annotated[
        str | None, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")
    ] = None,
    order: tasks.Order = "interleaved",
    designed: Annotated[bool, typer.Option("--designed", help="Design yes/no sources in place of the task's.")] = False,
    costs: tasks.CostPairs = None,
    calls: Annotated[int | None, typer.Option(metavar="N", help="Cap on calls; a noisy source needs one.")] = None,
    kind: tasks.Kinds = None,
    no_repeat: tasks.NoRepeat = False,
    false_accept: tasks.FalseAccept = None,
    false_reject: tasks.FalseReject = None,
    field: Field = None,
    thresholds: tasks.ThresholdCount = None,
    memory: tasks.Memory = None,
    out: PolicyOut = None,
    certificate: Certificate = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Find the fewest expected calls, or the least expected cost, for a success.

    Without --success it prints the whole curve, and --out saves the policy of its last corner.
    """
    from callfront.report.price import describe_price

    problem = tasks.load_problem(file, kind, no_repeat, false_accept, false_reject, field)
    answer(
        lambda: cf.price(
            problem,
            verifications=verifications,
            success=success,
            order=order,
            designed=designed,
            costs=tasks.costs_of(costs),
            calls=calls,
            thresholds=thresholds,
            memory=memory,
            time_limit=time_limit,
            threads=threads,
            certificate=certificate is not None,
        ),
        lambda result: describe_price(result, getattr(problem, "worlds", None)),
        as_json,
        inputs=[file],
        certificate=certificate,
        out=out,
    )
