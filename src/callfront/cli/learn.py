"""`callfront learn`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with columns target:NAME and source:NAME.")],
    noise: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="The chance that a label is flipped; 0 fits the labels exactly. [default: estimated]",
            rich_help_panel="Noise",
        ),
    ] = None,
    nuisance: Annotated[
        int | None, typer.Option(metavar="H", help="Hidden dimensions besides the target's. [default: estimated]")
    ] = None,
    max_nuisance: Annotated[
        int | None, typer.Option(metavar="H", help="Give no bank if the fit needs more nuisance dimensions than this.")
    ] = None,
    confidence: Annotated[
        str, typer.Option(metavar="P", help="Report how many examples this confidence needs.")
    ] = "0.99",
    repeat: Annotated[
        bool | None,
        typer.Option(
            "--repeat/--no-repeat",
            help="Whether asking a source again gives an independent reply. [default: as far as the examples show]",
            show_default=False,
            rich_help_panel="Noise",
        ),
    ] = None,
    offsets: Annotated[
        bool | None,
        typer.Option(
            "--offsets/--no-offsets",
            help="Whether columns may be inverted. [default: where the examples show it]",
            show_default=False,
            rich_help_panel="Noise",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "--save",
            metavar="FILE",
            help="Save the bank and its evidence for `callfront plan`.",
            readable=False,
        ),
    ] = None,
    *,
    search: Search,
    output: Output,
) -> None:
    """Learn a bank from labelled examples, noisy or not.

    A source that was measured several times has that many columns of the same name.
    """

    answer(
        lambda: cf.learn(
            file,
            noise=noise,
            nuisance=nuisance,
            max_nuisance=max_nuisance,
            confidence=confidence,
            repeat=repeat,
            offsets=offsets,
            **search.keywords(),
        ),
        output,
        out=out,
    )
