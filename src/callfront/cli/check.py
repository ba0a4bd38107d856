"""`callfront check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.shared import INVALID, PARTIAL, Field, Output, answer


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate.")],
    problem: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Also confirm that the certificate is about this problem; twice for two matrices."
        ),
    ] = None,
    field: Field = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Give the verdict `partial` after this long.")
    ] = 120,
    *,
    output: Output,
) -> None:
    """Confirm a certificate without trusting the solver.

    Exits 0 if it is valid, 1 if it is invalid, and 4 if only part of its claim was proved.
    """
    given = tuple(cf.load(path, field=field) for path in problem or ())
    about = None if not given else given[0] if len(given) == 1 else given
    result = answer(
        lambda: cf.check(file, about, time_limit=time_limit), _describe, output, inputs=[file, *(problem or ())]
    )
    raise typer.Exit({"valid": 0, "invalid": INVALID, "partial": PARTIAL}[result.verdict])


def _describe(result: Any) -> str:
    lines = [f"{result.verdict}: {result.reason}"]
    lines += [f"  proved: {item}" for item in result.proved]
    lines += [f"  not proved: {item}" for item in result.unproved]
    return "\n".join(lines)
