"""`callfront check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.oracles import Pairs, read_oracle, read_teacher_or_oracle
from callfront.cli.portfolio import needs_cutoff
from callfront.cli.shared import INVALID, PARTIAL, Output, answer
from callfront.cli.tasks import Reading
from callfront.core.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate.")],
    problem: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Also confirm that the certificate is about this problem, given as to its verb; "
            "twice for two matrices.",
            rich_help_panel="Input",
        ),
    ] = None,
    pairs: Pairs = None,
    time_limit: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Give the verdict `partial` after this long.", rich_help_panel="Search"),
    ] = 600,
    threads: Annotated[
        int | None,
        typer.Option(metavar="N", help="Threads to use. [default: every usable core]", rich_help_panel="Search"),
    ] = None,
    *,
    reading: Reading,
    output: Output,
) -> None:
    """Confirm a certificate without trusting the solver.

    Exits 0 if it is valid, 1 if it is invalid, and 4 if only part of its claim was proved.
    """
    from callfront.api.check import certificate_in, read_document

    document = read_document(file)
    about = _problem(certificate_in(document).get("kind"), problem or [], pairs, reading)
    result = answer(lambda: cf.check(document, about, time_limit=time_limit, threads=threads), output)
    raise typer.Exit({"valid": 0, "invalid": INVALID, "partial": PARTIAL}[result.verdict])


def _problem(kind: Any, paths: list[Path], pairs: int | None, reading: Reading) -> Any:
    """The problem as the verb that writes this kind of certificate reads it."""
    from callfront.api.stated_problem import CODE_KINDS

    oracle, code = kind in ("schedule", "policy_bound"), kind in CODE_KINDS
    if not paths:
        if pairs is not None or reading != Reading():
            raise InputError("an option says how to read a problem, but there is none; add --problem FILE")
        return None
    if len(paths) > (2 if code else 1):
        raise InputError(f"--problem is given {len(paths)} times; give it once, or twice for a code's two matrices")
    if kind == "teacher":
        return read_teacher_or_oracle(paths[0], pairs, reading.field)
    if (oracle and reading != Reading()) or (not oracle and pairs is not None):
        raise InputError("an option is for another kind of problem than this certificate's; leave it out")
    if oracle:
        return read_oracle(paths[0], pairs)
    if kind == "portfolio" and reading.cutoff is None and needs_cutoff(paths[0]):
        raise InputError("a table of run times needs its cutoff; add the --cutoff that the portfolio was given")
    given = tuple(reading.load(path, tasks=not code) for path in paths)
    return given[0] if len(given) == 1 else given
