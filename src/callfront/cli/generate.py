"""`callfront generate`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf


def command(
    family: Annotated[str, typer.Argument(metavar="FAMILY", help="One of the families above.")],
    target: Annotated[
        int | None, typer.Option("--target", "-k", metavar="K", help="Target dimensions.")
    ] = None,
    nuisance: Annotated[int | None, typer.Option(metavar="H", help="Nuisance dimensions.")] = None,
    sources: Annotated[
        int | None, typer.Option("--sources", "-J", metavar="J", help="Number of sources.")
    ] = None,
    degree: Annotated[int | None, typer.Option(metavar="R", help="A Reed–Muller code's degree.")] = None,
    variables: Annotated[
        int | None, typer.Option(metavar="M", help="A Reed–Muller code's variables.")
    ] = None,
    field: Annotated[int | None, typer.Option(metavar="Q", help="The field's size. [default: 2]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="[default: 0]")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    _: Annotated[bool, typer.Option("--json", help="The output is JSON in any case.")] = False,
) -> None:
    """Write an example problem.

    \b
    independent       random sources         --target --nuisance --sources --field --seed
    clustered         most share a subspace  --target --nuisance --sources --field --seed
    coded             Hamming code and pads  --seed
    spanning          nonzero, full rank     --target --nuisance --sources --seed
    reed-muller-bank  a generator's columns  --degree --variables --target
    """
    from callfront.core.documents import json_text

    problem = cf.generate(
        family,
        target=target,
        nuisance=nuisance,
        sources=sources,
        degree=degree,
        variables=variables,
        field=field,
        seed=seed,
    )
    if out is None:
        print(json_text(problem.to_json()), end="")
    else:
        problem.save(out)
