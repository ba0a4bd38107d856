"""`callfront graph-entropy`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import Output, answer
from callfront.cli.tasks import weights_of


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A graph's adjacency matrix.")],
    prior: Annotated[
        str | None, typer.Option(metavar="W,W,...", help="A weight for each vertex. [default: equal]")
    ] = None,
    *,
    output: Output,
) -> None:
    """Compare a small graph's entropy with its chromatic entropy."""
    from callfront.files.load import load_matrix

    adjacency = load_matrix(file)
    answer(lambda: cf.graph_entropy(adjacency, weights_of(prior)), output)
