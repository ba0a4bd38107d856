"""`callfront train`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.decoding import BankFile, Batch, Device, Steps
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer
from callfront.cli.tasks import load_bank


def command(
    file: BankFile,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write, or to resume.", readable=False)],
    learner: Annotated[
        str,
        typer.Option(metavar="NAME", help="in-context, in-weight, scratchpad or posterior.", rich_help_panel="Model"),
    ] = "in-context",
    steps: Steps = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed.", rich_help_panel="Training")] = 0,
    width: Annotated[
        int | None,
        typer.Option(metavar="N", help="The model's width, a multiple of 64. [default: 128]", rich_help_panel="Model"),
    ] = None,
    layers: Annotated[
        int | None, typer.Option(metavar="N", help="Transformer layers. [default: 2]", rich_help_panel="Model")
    ] = None,
    batch: Batch = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="The learning rate before its cosine decay.", rich_help_panel="Training"),
    ] = None,
    changes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="For an ablation: apply only the first N of the posterior learner's design changes.",
            rich_help_panel="Model",
        ),
    ] = None,
    contexts: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The in-weight learner's known contexts. [default: 64]", rich_help_panel="Model"
        ),
    ] = None,
    device: Device = None,
    precision: Annotated[
        str | None,
        typer.Option(metavar="TYPE", help="float32 or bfloat16. [default: the faster]", rich_help_panel="Training"),
    ] = None,
    *,
    search: Search,
    output: Output,
) -> None:
    """Train a transformer to decode a bank.

    The same command resumes a run that was stopped.
    """

    bank = load_bank(file)
    answer(
        lambda: cf.train(
            bank,
            learner,
            steps=steps,
            seed=seed,
            out=out,
            width=width,
            layers=layers,
            batch=batch,
            learning_rate=learning_rate,
            changes=changes,
            contexts=contexts,
            device=device,
            precision=precision,
            **search.keywords(),
        ),
        output,
        names=[out],
    )
