"""`callfront frontier`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import AsJson, Certificate, Threads, TimeLimit, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A task.")],
    verifications: Annotated[int | None, typer.Option(metavar="N", help="Cap on verifications.")] = None,
    success: Annotated[
        str | None, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")
    ] = None,
    bits: Annotated[str | None, typer.Option(metavar="B", help="The information that a source gives.")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points of the curve. [default: 50]")] = None,
    gap: Annotated[float, typer.Option(metavar="BITS", help="How close the bounds must come.")] = 1e-7,
    sample: Annotated[
        str | None, typer.Option(metavar="WORLD", help="Draw a list from the best source in this world.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the coins of --sample.")] = None,
    kind: tasks.Kinds = None,
    certificate: Certificate = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Find the least information that any source must give.

    --verifications (0 by default) alone prints the whole curve; with --success, one point; with --bits,
    the best success. --bits without --verifications finds the fewest verifications that reach --success,
    which is max by default.
    """
    from callfront.report.frontier import describe_frontier

    task = cf.load(file, kinds=tasks.kinds_of(kind) if kind else None)
    answer(
        lambda: cf.frontier(
            task,
            verifications=verifications,
            success=success,
            bits=bits,
            points=points,
            gap=gap,
            sample=sample,
            seed=seed,
            time_limit=time_limit,
            threads=threads,
            certificate=certificate is not None,
        ),
        lambda result: describe_frontier(result, task),
        as_json,
        inputs=[file],
        certificate=certificate,
    )
