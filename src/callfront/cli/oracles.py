"""The arguments that the verbs on oracles share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.core.errors import InputError, quoted

OracleFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="An oracle, or the name of one that `schedule-table` lists.")
]
Rounds = Annotated[int | None, typer.Option(metavar="K", help="Rounds of unmasking, the first included.")]
Pairs = Annotated[int | None, typer.Option(metavar="N", help="Use this many pairs in place of the oracle's own.")]


def read_oracle(file: Path, pairs: int | None) -> Any:
    """The oracle in `file`, or the named one if there is no such file."""
    from callfront.schedules.oracle import Oracle

    named = not (file.exists() or file.suffix) and len(file.parts) == 1
    oracle = Oracle.named(str(file)) if named else cf.load(file)
    if not isinstance(oracle, Oracle):
        raise InputError(f"{file} holds no oracle; give a JSON file with pairs, tau, weights and probs")
    return oracle if pairs is None else Oracle(pairs, oracle.tau, oracle.weights, oracle.probs)


def entries(text: str) -> list[str]:
    """A list as people type it: 2,4,6 or "2 4 6" or [2, 4, 6]."""
    return re.split(r"\s*[,;]\s*|\s+", text.strip("[]() "))


def whole_numbers(option: str, text: str) -> list[int]:
    if not all(re.fullmatch(r"[0-9]{1,9}", entry) for entry in entries(text)):
        raise InputError(f"{option} is {quoted(text)}; give whole numbers, 0 or more, such as 2,4,6")
    return [int(entry) for entry in entries(text)]
