"""`callfront distance`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Field, Output, answer
from callfront.core.wrong_type import require_kind


def command(
    hx: Annotated[Path | None, typer.Argument(metavar="HX", help="The X checks, or a file with both kinds.")] = None,
    hz: Annotated[Path | None, typer.Argument(metavar="HZ", help="The Z checks.")] = None,
    checks: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of HX and HZ: checks to pass.")] = None,
    logicals: Annotated[Path | None, typer.Option(metavar="FILE", help="With --checks: logicals to flip.")] = None,
    sides: Annotated[bool, typer.Option("--sides", help="Prove the X and the Z distance each.")] = False,
    at_least: Annotated[int | None, typer.Option(metavar="D", help="Only decide whether it is at least D.")] = None,
    field: Field = None,
    certificate: Certificate = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Find a CSS code's distance, or the lightest undetected error."""
    from callfront.files.load import read_file

    paths = {"hx": hx, "hz": hz, "checks": checks, "logicals": logicals}

    def read(path: Path) -> Any:
        kinds = ("CssCode", "Matrix") if path is hx and hz is None else ("Matrix",)
        return require_kind(path, read_file(path, {"field": field}, tasks=False), *kinds)

    matrices: dict[str, Any] = {name: read(path) for name, path in paths.items() if path is not None}
    answer(
        lambda: cf.distance(
            **matrices,
            field=field,
            sides=sides,
            at_least=at_least,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )
