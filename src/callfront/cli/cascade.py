"""`callfront cascade`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Output, PolicyOut, Success, answer


def command(
    file: Annotated[
        list[Path],
        typer.Argument(
            metavar="LOG", help="Which models solved which problems: files or a folder; - is standard input."
        ),
    ],
    success: Success = None,
    budget: Annotated[
        str | None, typer.Option(metavar="COST", help="Find the highest success at this mean cost for a problem.")
    ] = None,
    confidence: Annotated[
        str | None,
        typer.Option(metavar="P", help="Keep the goal with this chance, such as 0.9. [default: keep it on average]"),
    ] = None,
    attempts: Annotated[
        int | None, typer.Option(metavar="N", help="The most models to try on one problem. [default: any number]")
    ] = None,
    costs: Annotated[
        list[str] | None,
        typer.Option(
            "--costs",
            metavar="NAME=COST,...",
            help="NAME is a model, a feature, or verification for one check. Features and checks are free by default.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed for the folds and the forest.")] = 0,
    out: PolicyOut = None,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Choose which models to try on new problems, for a success or a budget.

    Without --success or --budget it prints the whole curve, and --out saves the policy of its last point.
    """
    log = reading.load(file, "Task")
    answer(
        lambda: cf.cascade(
            log,
            success=success,
            budget=budget,
            confidence=confidence,
            attempts=attempts,
            costs=tasks.costs_of(costs),
            seed=seed,
            **search.keywords(),
        ),
        output,
        out=out,
    )
