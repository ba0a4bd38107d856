"""`callfront distance`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.code_options import CodeOptions
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Field, Output, answer
from callfront.core.wrong_type import require_kind


def _input(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Input")


def command(
    hx: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="A .stim or .dem file, Pauli strings, a CSS code, or its X checks."),
    ] = None,
    hz: Annotated[Path | None, typer.Argument(metavar="HZ", help="The Z checks, after the X checks.")] = None,
    checks: Annotated[Path | None, _input("In place of FILE: checks to pass.")] = None,
    logicals: Annotated[Path | None, _input("With --checks: logicals to flip.")] = None,
    symplectic: Annotated[Path | None, _input("In place of FILE: a stabilizer code's rows [X|Z].")] = None,
    gauge: Annotated[Path | None, _input("In place of FILE: a subsystem code's gauge generators.")] = None,
    sides: Annotated[bool, typer.Option("--sides", help="Prove the X and the Z distance each.")] = False,
    field: Field = None,
    certificate: Certificate = None,
    *,
    options: CodeOptions,
    search: Spread,
    output: Output,
) -> None:
    """Find the distance of a quantum code or of a Stim circuit."""
    from callfront.files.load import load_sparse, read_file

    def read(name: str, path: Path) -> Any:
        if name in ("checks", "logicals"):
            return load_sparse(path, field)
        kinds: tuple[str, ...] = ("Matrix",)
        if name in ("symplectic", "gauge"):
            kinds = ("StabilizerCode", "CssCode", "Matrix")
        elif hz is None:
            kinds = ("CssCode", "StabilizerCode", "ErrorModel", "Matrix")
        return require_kind(path, read_file(path, {"field": field}, tasks=False), *kinds)

    paths = {"hx": hx, "hz": hz, "checks": checks, "logicals": logicals, "symplectic": symplectic, "gauge": gauge}
    given = {name: read(name, path) for name, path in paths.items() if path is not None}
    keywords = given | options.keywords() | search.keywords()
    answer(
        lambda: cf.distance(**keywords, field=field, sides=sides, certificate=certificate is not None),
        output,
        certificate=certificate,
    )
