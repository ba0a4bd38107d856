"""The arguments that the verbs on oracles share."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.core.wrong_type import require_kind

OracleFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="An oracle, or the name of one that `schedule-table` lists.")
]
Rounds = Annotated[int | None, typer.Option(metavar="K", help="Rounds of unmasking, the first included.")]
Pairs = Annotated[int | None, typer.Option(metavar="N", help="Use this many pairs in place of the oracle's own.")]


def read_oracle(file: Path, pairs: int | None) -> Any:
    """The oracle in `file`, or the named one if there is no such file."""
    from callfront.files.text import STANDARD_INPUT
    from callfront.schedules.oracle import Oracle

    named = not (file.exists() or file.suffix) and len(file.parts) == 1 and file != STANDARD_INPUT
    oracle = Oracle.named(str(file)) if named else require_kind(file, cf.load(file), "Oracle")
    return oracle if pairs is None else Oracle(pairs, oracle.tau, oracle.weights, oracle.probs)
