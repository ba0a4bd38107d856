"""The commands that each evaluate one theorem of *Verification with Transfer*."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Output, PolicyOut, answer


def separation(
    flip: Annotated[str, typer.Argument(metavar="FLIP", help="The chance that the verdict is flipped.")],
    error: Annotated[
        str | None, typer.Option(metavar="P", help="The error allowed. [default: a curve over all errors]")
    ] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points of the curve. [default: 11]")] = None,
    *,
    output: Output,
) -> None:
    """Show that interleaving can need less information than calling first.

    The task is to guess a fair bit, with one verification whose verdict may be flipped.
    """

    answer(lambda: cf.separation(flip, error=error, points=points), output)


def converse(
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


def graph_entropy(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A graph's adjacency matrix.")],
    prior: Annotated[
        str | None, typer.Option(metavar="W,W,...", help="A weight for each vertex. [default: equal]")
    ] = None,
    *,
    output: Output,
) -> None:
    """Compare a small graph's entropy with its chromatic entropy."""
    from callfront.files.load import load_matrix

    adjacency = load_matrix(file)
    answer(lambda: cf.graph_entropy(adjacency, tasks.weights_of(prior)), output)


def source_first(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    out: PolicyOut = None,
    *,
    reading: tasks.Reading,
    output: Output,
) -> None:
    """Move a policy's calls before its verifications, losing no success."""

    problem, loaded = reading.load(file, "Task", "Bank"), tasks.load_policy(policy)
    answer(
        lambda: cf.source_first(problem, loaded),
        output,
        names=getattr(problem, "worlds", None),
        out=out,
    )
