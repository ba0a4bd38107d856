"""`callfront schedule`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.oracles import OracleFile, Pairs, Rounds, read_oracle
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Output, answer
from callfront.cli.tasks import entries, whole_numbers
from callfront.core.errors import InputError


def command(
    file: OracleFile,
    rounds: Rounds = None,
    pairs: Pairs = None,
    batches: Annotated[
        str | None,
        typer.Option(
            metavar="SIZES",
            help="Score one schedule: sizes such as 2,4,6, or geometric, equal, llada-sizes, dream-sizes, "
            "maskgit-sizes.",
            rich_help_panel="Score a given schedule or sampler",
        ),
    ] = None,
    sampler: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Score a published sampler, such as llada or fast-dllm:0.8, or all.",
            rich_help_panel="Score a given schedule or sampler",
        ),
    ] = None,
    tokens: Annotated[
        str | None,
        typer.Option(
            metavar="COUNTS",
            help="Score your own sampler, by its tokens per step.",
            rich_help_panel="Score a given schedule or sampler",
        ),
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Which positions --tokens takes: uniform, confidence, entropy, margin.",
            rich_help_panel="Score a given schedule or sampler",
        ),
    ] = None,
    rate: Annotated[
        str | None,
        typer.Option(
            metavar="RATES",
            help="Score your own sampler, by each step's chance of revealing a position.",
            rich_help_panel="Score a given schedule or sampler",
        ),
    ] = None,
    mixture: Annotated[bool, typer.Option("--mixture", help="Also find the best random mixture of schedules.")] = False,
    table: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every schedule's exact distances, as CSV or .json.", readable=False),
    ] = None,
    bound: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check against this certificate of `policy-bound`.")
    ] = None,
    certificate: Certificate = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Find the best unmasking schedule, or score one, exactly.

    The oracle is a solvable model of masked diffusion, not a trained network. Distances are total variation
    from the teacher's output; --json has all their digits.
    """

    oracle = read_oracle(file, pairs)
    named = batches is None or batches.strip()[:1].isalpha()
    answer(
        lambda: cf.schedule(
            oracle,
            rounds,
            batches=batches if named else whole_numbers("--batches", batches or ""),
            sampler=_sampler(sampler, tokens, order, rate),
            mixture=mixture,
            table=table,
            bound=bound,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )


def _sampler(name: str | None, tokens: str | None, order: str | None, rate: str | None) -> Any:
    if tokens is None and order is None and rate is None:
        return name
    if name is not None:
        raise InputError("--sampler has its own rules; leave out --tokens, --order and --rate")
    return cf.Sampler(
        tokens=None if tokens is None else whole_numbers("--tokens", tokens),
        rate=None if rate is None else entries(rate),
        order=(order or "uniform").lower(),
    )
