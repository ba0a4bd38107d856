"""The arguments that the verbs on oracles share, and the commands `schedule-table` and `self-test`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import INVALID, Output, answer
from callfront.cli.tasks import whole_numbers
from callfront.core.errors import InputError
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
    return _resized(
        cf.Oracle.named(str(file)) if _is_name(file) else require_kind(file, cf.load(file), "Oracle"), pairs
    )


def read_teacher_or_oracle(file: Path, pairs: int | None, field: int | None) -> Any:
    """As `read_oracle`, but the file may also hold a teacher. With a `field`, its rows generate a code."""
    from callfront.files.load import load_matrix

    found: Any
    if field is not None:
        found = load_matrix(file, field)
    else:
        found = cf.Oracle.named(str(file)) if _is_name(file) else cf.load(file, teacher=True)
    if isinstance(found, cf.Matrix):
        if found.field is None and not found.parity_check:
            raise InputError(f"{file} holds a matrix; add --field Q for the code that it generates, or list sequences")
        found = cf.Teacher.code(found)
    return _resized(require_kind(file, found, "Oracle", "Teacher"), pairs)


def _is_name(file: Path) -> bool:
    from callfront.files.text import STANDARD_INPUT

    return not (file.exists() or file.suffix) and len(file.parts) == 1 and file != STANDARD_INPUT


def _resized(oracle: Any, pairs: int | None) -> Any:
    if pairs is not None and not isinstance(oracle, cf.Oracle):
        raise InputError("--pairs resizes an oracle, but this is a teacher; leave it out")
    return oracle if pairs is None else cf.Oracle(pairs, oracle.tau, oracle.weights, oracle.probs)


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
