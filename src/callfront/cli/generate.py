"""`callfront generate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.schedule import rows_of
from callfront.cli.tasks import entries
from callfront.core.errors import InputError


def command(
    family: Annotated[str, typer.Argument(metavar="FAMILY", help="One of the families above.")],
    target: Annotated[
        int | None,
        typer.Option("--target", "-k", metavar="K", help="Target dimensions.", rich_help_panel="Banks and labels"),
    ] = None,
    nuisance: Annotated[
        int | None, typer.Option(metavar="H", help="Nuisance dimensions.", rich_help_panel="Banks and labels")
    ] = None,
    sources: Annotated[
        int | None,
        typer.Option("--sources", "-J", metavar="J", help="Number of sources.", rich_help_panel="Banks and labels"),
    ] = None,
    length: Annotated[
        int | None,
        typer.Option(
            "--length", "-n", metavar="N", help="A code's or a teacher's length.", rich_help_panel="Several families"
        ),
    ] = None,
    dimension: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="A code's dimension, or that of a bank's cluster (half the nuisance by default).",
            rich_help_panel="Several families",
        ),
    ] = None,
    distance: Annotated[
        int | None,
        typer.Option(
            "--distance",
            "-d",
            metavar="D",
            help="A code's distance; for BCH, the designed one.",
            rich_help_panel="Codes",
        ),
    ] = None,
    redundancy: Annotated[
        int | None, typer.Option(metavar="R", help="A Hamming code's parity checks.", rich_help_panel="Codes")
    ] = None,
    degree: Annotated[
        int | None, typer.Option(metavar="R", help="A Reed–Muller code's degree.", rich_help_panel="Codes")
    ] = None,
    variables: Annotated[
        int | None, typer.Option(metavar="M", help="A Reed–Muller code's variables.", rich_help_panel="Codes")
    ] = None,
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="The height of a grid that is not square.", rich_help_panel="Codes")
    ] = None,
    columns: Annotated[
        int | None, typer.Option(metavar="N", help="The width of that grid.", rich_help_panel="Codes")
    ] = None,
    x_order: Annotated[
        int | None, typer.Option(metavar="L", help="The order of a bicycle code's shift x.", rich_help_panel="Codes")
    ] = None,
    y_order: Annotated[
        int | None, typer.Option(metavar="M", help="The order of its shift y.", rich_help_panel="Codes")
    ] = None,
    a: Annotated[
        str | None,
        typer.Option(
            "--a", metavar="POLY", help="A bicycle code's polynomial A, such as x^3+y+y^2.", rich_help_panel="Codes"
        ),
    ] = None,
    b: Annotated[
        str | None, typer.Option("--b", metavar="POLY", help="Its polynomial B.", rich_help_panel="Codes")
    ] = None,
    worlds: Annotated[int | None, typer.Option(metavar="M", help="A task's rows.", rich_help_panel="Tasks")] = None,
    responses: Annotated[
        int | None, typer.Option(metavar="N", help="A task's solvers or models.", rich_help_panel="Tasks")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Samples of each model on each row.", rich_help_panel="Tasks")
    ] = None,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="Labelled examples.", rich_help_panel="Banks and labels")
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(metavar="P", help="The chance that a label is flipped.", rich_help_panel="Banks and labels"),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="One of the nine oracles.", rich_help_panel="Teachers and oracles"),
    ] = None,
    pairs: Annotated[
        int | None,
        typer.Option(metavar="N", help="The number of pairs of bits.", rich_help_panel="Teachers and oracles"),
    ] = None,
    tau: Annotated[
        str | None,
        typer.Option(metavar="P", help="The chance that a pair's bits differ.", rich_help_panel="Teachers and oracles"),
    ] = None,
    transition: Annotated[
        str | None,
        typer.Option(
            metavar="ROWS", help="A chain's matrix, such as '0.9,0.1;0.3,0.7'.", rich_help_panel="Teachers and oracles"
        ),
    ] = None,
    field: Annotated[
        int | None,
        typer.Option(
            metavar="Q", help="The field's size. [default: 2, where it fits]", rich_help_panel="Several families"
        ),
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Put a code's columns in a random order.", rich_help_panel="Codes")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The random seed. [default: 0]", rich_help_panel="Several families")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.", readable=False)
    ] = None,
    hx: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSS code's X checks here.", readable=False)
    ] = None,
    hz: Annotated[Path | None, typer.Option(metavar="FILE", help="Write its Z checks here.", readable=False)] = None,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json",
            help="Write a task as JSON, not as CSV. A teacher is JSON unless --out ends in .csv.",
            rich_help_panel="Output",
        ),
    ] = False,
) -> None:
    """Write an example problem.

    \b
    Banks
      independent        random sources         --target --nuisance --sources --field --seed
      clustered          most share a subspace  the same, and --dimension
      coded              Hamming code and pads  --seed
      spanning           nonzero, full rank     --target --nuisance --sources --seed
      reed-muller-bank   a generator's columns  --degree --variables --target
      low-degree, high-degree  by XOR degree  --target --nuisance --sources --seed
    Codes, all with --field, --shuffle and --seed
      hamming            --redundancy
      golay              --length (23, 24, 11 or 12)
      reed-muller        --degree --variables
      reed-solomon       --length --dimension
      bch                --length, and --dimension or --distance
      random             --length --dimension
      surface, toric     --distance, or --rows --columns
      bivariate-bicycle  --length (72, 90, 108, 144 or 288), or --x-order --y-order --a --b
    Tasks
      portfolio          pass or fail           --worlds --responses --sources --seed
      evaluation         pass counts and costs  --worlds --responses --sources --trials --seed
      zipf               weighted answers       --worlds
    Teachers, for `schedule`
      shuffles           all orders of letters  --length
      parity             even strings of bits   --length
      sudoku             the 4 × 4 grids        --length (the first cells)
      chain              a Markov chain         --length --transition
      pairs              an oracle's teacher    --pairs --tau
    Others
      labels             for `learn`            --examples --target --nuisance --sources --noise --seed
      oracle             for `schedule`         --name --pairs
      cycle              for `graph-entropy`    --length
    """
    from callfront.codes.css import CssCode
    from callfront.core.documents import writing
    from callfront.files.generated import file_text

    problem = cf.generate(
        family,
        target=target,
        nuisance=nuisance,
        sources=sources,
        length=length,
        dimension=dimension,
        distance=distance,
        redundancy=redundancy,
        degree=degree,
        variables=variables,
        rows=rows,
        columns=columns,
        x_order=x_order,
        y_order=y_order,
        a=a,
        b=b,
        worlds=worlds,
        responses=responses,
        trials=trials,
        examples=examples,
        noise=noise,
        name=name,
        pairs=pairs,
        tau=tau,
        transition=None if transition is None else [entries(row) for row in rows_of(transition)],
        field=field,
        shuffle=shuffle or None,
        seed=seed,
    )
    if hx is not None or hz is not None:
        if not isinstance(problem, CssCode):
            raise InputError(f"--hx and --hz are for CSS codes, and {family} is not one; use --out")
        for checks, path in zip(problem, (hx, hz), strict=True):
            if path is not None:
                checks.save(path)
        if out is None:
            return
    suffix = "" if out is None else out.suffix.lower()
    text = file_text(problem, as_json or suffix == ".json", suffix == ".csv" and not as_json)
    with nullcontext(sys.stdout) if out is None else writing(out) as stream:
        stream.write(text)
