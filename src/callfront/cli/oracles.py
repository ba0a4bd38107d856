"""The arguments that the verbs on oracles share, and the commands `schedule-table` and `self-test`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import INVALID, Output, answer
from callfront.cli.tasks import whole_numbers
from callfront.core.wrong_type import require_kind

OracleFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="An oracle, or the name of one that `schedule-table` lists.")
]
Rounds = Annotated[int | None, typer.Option(metavar="K", help="Rounds of unmasking, the first included.")]
Pairs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Use this many pairs in place of the oracle's own.", rich_help_panel="Input"),
]


def read_oracle(file: Path, pairs: int | None) -> Any:
    """The oracle in `file`, or the named one if there is no such file."""
    from callfront.files.text import STANDARD_INPUT
    from callfront.schedules.oracle import Oracle

    named = not (file.exists() or file.suffix) and len(file.parts) == 1 and file != STANDARD_INPUT
    oracle = Oracle.named(str(file)) if named else require_kind(file, cf.load(file), "Oracle")
    return oracle if pairs is None else Oracle(pairs, oracle.tau, oracle.weights, oracle.probs)


def schedule_table(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Oracles. [default: the nine named ones]")
    ] = None,
    rounds: Annotated[str, typer.Option(metavar="K,...", help="The numbers of rounds to run.")] = "3,4",
    pairs: Pairs = None,
    bounds: Annotated[bool, typer.Option(help="Add the best mixture and the bound on all policies.")] = True,
    samplers: Annotated[bool, typer.Option("--samplers", help="Add the published samplers.")] = False,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Tabulate the best schedules of several oracles."""
    from callfront.schedules.oracle import NAMED

    oracles = {str(file): read_oracle(file, pairs) for file in files or ()}
    answer(
        lambda: cf.schedule_table(
            oracles or {name: cf.Oracle.named(name, pairs) for name in NAMED},
            whole_numbers("--rounds", rounds),
            bounds=bounds,
            samplers=samplers,
            **search.keywords(),
        ),
        output,
    )


def self_test(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An oracle. [default: the nine named ones]")
    ] = None,
    *,
    output: Output,
) -> None:
    """Test the schedule solver against brute-force probability tables.

    Exits 1 if any comparison fails.
    """

    oracle = None if file is None else read_oracle(file, None)
    if not answer(lambda: cf.self_test(oracle), output).passed:
        raise typer.Exit(INVALID)
