"""`callfront portfolio`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli import tasks
from callfront.cli.searching import Search
from callfront.cli.shared import Certificate, Output, PolicyOut, answer
from callfront.core.errors import InputError


def needs_cutoff(file: Path) -> bool:
    """Whether it is a plain table. A scenario and a saved task state their own cutoffs."""
    return not file.is_dir() and ".json" not in [suffix.lower() for suffix in file.suffixes]


def command(
    file: Annotated[
        Path,
        typer.Argument(metavar="RUNS", help="An ASlib scenario's folder, or a table of run times with --cutoff."),
    ],
    features: Annotated[bool, typer.Option(help="Fit the schedule to each instance by its features.")] = True,
    feature_time: Annotated[
        str | None,
        typer.Option(
            metavar="SECONDS|COLUMN", help="The time that a table's features take: a number, or the source that has it."
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="K", help="Folds for held-out figures; 0 for none. [default: the scenario's, else 10]"),
    ] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Search for the optimal fixed schedule however long that takes.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed for the folds and the forest.")] = 0,
    out: PolicyOut = None,
    certificate: Certificate = None,
    *,
    reading: tasks.Reading,
    search: Search,
    output: Output,
) -> None:
    """Share one cutoff among solvers, with a schedule for each instance.

    A table has a column of seconds for each solver, or a row for each run. Its features are the columns source:NAME,
    or those of --sources or --sources-file.
    """
    if reading.cutoff is None and needs_cutoff(file):
        raise InputError(f"{file} is no scenario's folder; give one, or add --cutoff SECONDS for a table of run times")
    runs = reading.load(file, "Task")
    answer(
        lambda: cf.portfolio(
            runs,
            features=features,
            folds=folds,
            seed=seed,
            feature_time=feature_time,
            thorough=thorough,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
        out=out,
    )
