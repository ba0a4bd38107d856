"""The options that the ruler's verbs share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from callfront.core.errors import place

BankFile = Annotated[Path, typer.Argument(metavar="FILE", help="A binary bank.")]
Sources = Annotated[
    str | None, typer.Option(metavar="LIST", help="Names or indices, with commas. [default: those of `plan`]")
]
Curriculum = Annotated[str | None, typer.Option(metavar="NAME", help="planner, greedy, random or none.")]
Calls = Annotated[int | None, typer.Option(metavar="N", help="The curriculum's budget. [default: that of `plan`]")]
Seed = Annotated[int, typer.Option(metavar="N")]
PromptFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A template in place of the default prompt.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cpu or cuda. [default: a GPU, if any]")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="Where the trained models are kept.")]
Secrets = Annotated[int | None, typer.Option(metavar="N", help="Score at most this many secrets.")]
Steps = Annotated[int | None, typer.Option(metavar="N", help="Training steps. [default: the paper's]")]
Batch = Annotated[int | None, typer.Option(metavar="N", help="Sequences in a step. [default: the paper's]")]


def listed_sources(text: str | None, bank: Any) -> list[int | str] | None:
    """A source's name goes before an index that looks the same."""
    if text is None:
        return None
    names = getattr(bank, "names", None) or ()
    items = filter(None, map(str.strip, text.split(",")))
    return [item if item in names else number_or_word(item) for item in items]


def number_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 19 else text


def read_prompt(path: Path | None) -> str | None:
    from callfront.files.text import decode, read_bytes

    if path is None:
        return None
    with place(path):
        return "\n".join(decode(read_bytes(path)).splitlines())
