"""The options that the verbs which train or score a learner share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from callfront.cli.tasks import number_or_word
from callfront.core.errors import place

BankFile = Annotated[Path, typer.Argument(metavar="FILE", help="A binary bank.")]
Sources = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="The sources whose labels the learner sees: names or indices, with commas. [default: those of `plan`]",
        rich_help_panel="Sources",
    ),
]
Curriculum = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="How to choose the sources: planner, greedy, random or none.", rich_help_panel="Sources"
    ),
]
Calls = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="How many sources the curriculum may choose. [default: that of `plan`]",
        rich_help_panel="Sources",
    ),
]
Fresh = Annotated[
    bool,
    typer.Option("--fresh", help="Give each problem its own bank, of this one's shape.", rich_help_panel="Fresh banks"),
]
Degree = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The largest XOR degree of each problem's target bits.", rich_help_panel="Fresh banks"
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The random seed.")]
PromptFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A template in place of the default prompt.")]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as cpu or cuda. [default: a GPU, if any]", rich_help_panel="Search"),
]
Folder = Annotated[
    Path, typer.Option(metavar="DIR", help="Where the trained models are kept.", rich_help_panel="Training")
]
Secrets = Annotated[
    int | None,
    typer.Option(metavar="N", help="Score each model on at most this many secrets.", rich_help_panel="Training"),
]
Steps = Annotated[
    int | None, typer.Option(metavar="N", help="Training steps. [default: the paper's]", rich_help_panel="Training")
]
Batch = Annotated[
    int | None,
    typer.Option(metavar="N", help="Sequences in a step. [default: the paper's]", rich_help_panel="Training"),
]


def listed_sources(text: str | None, bank: Any) -> list[int | str] | None:
    """The value of --sources. A number is read as an index, unless a source has that name."""
    if text is None:
        return None
    names = getattr(bank, "names", None) or ()
    items = filter(None, map(str.strip, text.split(",")))
    return [item if item in names else number_or_word(item) for item in items]


def read_prompt(path: Path | None) -> str | None:
    from callfront.files.text import decode, read_bytes

    if path is None:
        return None
    with place(path):
        return "\n".join(decode(read_bytes(path)).splitlines())
