"""The options with which commands read a task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.shared import Field
from callfront.core.errors import InputError, quoted

TaskFile = Annotated[Path, typer.Argument(metavar="FILE", help="A task, or a small bank.")]
PolicyFile = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy, as saved with --out.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option(metavar="SOURCE=KIND", help="Read a task's source as categorical or numeric. May be repeated."),
]
NoRepeat = Annotated[bool, typer.Option("--no-repeat", help="Call each noisy source at most once.")]
FalseAccept = Annotated[str | None, typer.Option(metavar="P", help="The chance that a wrong response is accepted.")]
FalseReject = Annotated[str | None, typer.Option(metavar="P", help="The chance that a right response is rejected.")]
Order = Annotated[str, typer.Option("--order", metavar="ORDER", help="interleaved or source-first.")]
ThresholdCount = Annotated[
    int | None,
    typer.Option(metavar="N", help="Most thresholds for each numeric source. [default: as many as are quick]"),
]
Memory = Annotated[str | None, typer.Option(metavar="GB", help="Cap on a task's memo. [default: 2]")]
CostPairs = Annotated[
    list[str] | None,
    typer.Option(
        "--costs",
        "--cost",
        metavar="NAME=COST,...",
        help="The cost of a source, of any other call (1), or of a verification (0). May be repeated.",
    ),
]
Reference = Annotated[
    str | None, typer.Option(metavar="W,W,...", help="Weights of the reference prior, one for each world.")
]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a verb's problem."""

    kind: Kinds = None
    no_repeat: NoRepeat = False
    false_accept: FalseAccept = None
    false_reject: FalseReject = None
    field: Field = None

    def load(self, file: Path) -> Any:
        repeat = False if self.no_repeat else None
        rates = {"false_accept": self.false_accept, "false_reject": self.false_reject}
        return cf.load(file, field=self.field, kinds=kinds_of(self.kind), repeat=repeat, **rates)

    def inputs(self, file: Path) -> list[Path]:
        """Every path that `load` reads, and that no output may replace."""
        return [file]


def kinds_of(pairs: list[str] | None) -> dict[str, str] | None:
    named = _pairs("--kind", pairs or [], "a source and its kind, such as age=numeric")
    return {name.removeprefix("source:"): kind.lower() for name, kind in named.items()} or None


def costs_of(given: list[str] | None) -> dict[str, str] | None:
    # A lone pair stays whole, so that a source's name may hold a comma.
    pairs = [pair for text in given or [] for pair in (text.split(",") if text.count("=") > 1 else [text])]
    return _pairs("--costs", pairs, "a name and its cost, such as verification=5") or None


def weights_of(text: str | None) -> list[str] | None:
    return None if text is None else text.replace(",", " ").split()


def _pairs(option: str, pairs: list[str], form: str) -> dict[str, str]:
    named = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.rpartition("="))
        if not equals or name in named:
            raise InputError(f"{option} is {quoted(pair)}; write {form}, once for each")
        named[name] = value
    return named
