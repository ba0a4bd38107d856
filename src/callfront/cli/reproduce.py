"""`callfront reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.decoding import Batch, Device, Folder, Secrets, Steps
from callfront.cli.searching import Spread
from callfront.cli.shared import INVALID, Output, answer


def command(
    items: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ITEM]...", help="Such as table-5, theorem-2 or figures. [default: all]"),
    ] = None,
    *,
    quick: Annotated[bool, typer.Option("--quick", help="Draw fewer instances, and finish within a minute.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Only list the items.")] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the random instances.")] = 0,
    neural: Annotated[
        bool, typer.Option("--neural", help="Train the networks too. That takes days, and can be resumed.")
    ] = False,
    folder: Folder = Path("models"),
    steps: Steps = None,
    batch: Batch = None,
    secrets: Secrets = None,
    device: Device = None,
    search: Spread,
    output: Output,
) -> None:
    """Recompute the papers' results, and compare them with the printed values.

    The exit status is 1 if an exact value is wrong. Shortened neural runs are shown, but not compared.
    """

    result = answer(
        lambda: cf.reproduce(
            *items or (),
            quick=quick,
            list=listing,
            seed=seed,
            neural=neural,
            folder=folder,
            steps=steps,
            batch=batch,
            secrets=secrets,
            device=device,
            **search.keywords(),
        ),
        output,
    )
    if result.wrong:
        raise typer.Exit(INVALID)
