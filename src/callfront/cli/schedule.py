"""`callfront schedule`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.oracles import Pairs, Rounds, read_teacher_or_oracle
from callfront.cli.searching import Spread
from callfront.cli.shared import Certificate, Output, answer
from callfront.cli.tasks import entries, whole_numbers
from callfront.core.errors import InputError

_SAMPLER, _OWN, _ORACLE = "Score a sampler", "Score your own sampler", "An oracle's schedules"


def _option(panel: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel, **more)


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A teacher, an oracle, or an oracle that `schedule-table` names.")
    ],
    rounds: Rounds = None,
    pairs: Pairs = None,
    field: Annotated[int | None, _option("Input", "Q", "The file's rows generate a code over GF(Q).")] = None,
    sampler: Annotated[
        str | None, _option(_SAMPLER, "NAME", "A published sampler, such as llada or fast-dllm:0.8, or all.")
    ] = None,
    temperature: Annotated[str, _option(_SAMPLER, "T", "Draw in proportion to p^(1/T); 0 is greedy.")] = "1",
    block: Annotated[
        int | None, _option(_SAMPLER, "N", "Fill blocks of this length from left to right. They share the rounds.")
    ] = None,
    exact: Annotated[
        bool | None,
        typer.Option(
            "--exact/--no-exact", help="Compute in fractions. [default: if it is small]", rich_help_panel=_SAMPLER
        ),
    ] = None,
    tokens: Annotated[str | None, _option(_OWN, "COUNTS", "The tokens of each round, such as 4,2,2.")] = None,
    order: Annotated[
        str | None,
        _option(
            _OWN,
            "NAME",
            "Which positions --tokens takes: uniform, confidence, entropy, margin, left-to-right, halton, dilated.",
        ),
    ] = None,
    rate: Annotated[str | None, _option(_OWN, "RATES", "Each round's chance of revealing a position.")] = None,
    groups: Annotated[
        str | None, _option(_OWN, "POSITIONS", "The positions of each round, from 0, such as '0,2;1,3'.")
    ] = None,
    batches: Annotated[
        str | None,
        _option(
            _ORACLE,
            "SIZES",
            "Score one schedule: sizes such as 2,4,6, or geometric, equal, llada-sizes, dream-sizes, maskgit-sizes.",
        ),
    ] = None,
    mixture: Annotated[
        bool, typer.Option("--mixture", help="Also find the best random mixture of schedules.", rich_help_panel=_ORACLE)
    ] = False,
    table: Annotated[
        Path | None,
        _option(_ORACLE, "FILE", "Write every schedule's exact distances, as CSV or .json.", readable=False),
    ] = None,
    bound: Annotated[Path | None, _option(_ORACLE, "FILE", "Check against this certificate of `policy-bound`.")] = None,
    certificate: Certificate = None,
    *,
    search: Spread,
    output: Output,
) -> None:
    """Find the best unmasking schedule, or score a sampler, exactly.

    A teacher is any distribution over sequences: a list with optional weights, a Markov chain or a linear code.
    An oracle is a solvable model of an imperfect denoiser, for pairs of bits. --json has every digit.
    """

    problem = read_teacher_or_oracle(file, pairs, field)
    named = batches is None or batches.strip()[:1].isalpha()
    answer(
        lambda: cf.schedule(
            problem,
            rounds,
            batches=batches if named else whole_numbers("--batches", batches or ""),
            sampler=_sampler(sampler, tokens, order, rate, groups),
            temperature=temperature,
            block=block,
            exact=exact,
            mixture=mixture,
            table=table,
            bound=bound,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )


def rows_of(text: str) -> list[str]:
    """A list of lists as people type it: 0,2;1,3 or [[0, 2], [1, 3]]."""
    return re.split(r"\s*;\s*|[\])]\s*,?\s*[\[(]", text.strip("[]();, "))


def _sampler(name: str | None, tokens: str | None, order: str | None, rate: str | None, groups: str | None) -> Any:
    if tokens is None and order is None and rate is None and groups is None:
        return name
    if name is not None:
        raise InputError("--sampler has its own rules; leave out --tokens, --order, --rate and --groups")
    return cf.Sampler(
        tokens=None if tokens is None else whole_numbers("--tokens", tokens),
        rate=None if rate is None else entries(rate),
        groups=None if groups is None else [whole_numbers("--groups", row) for row in rows_of(groups)],
        order=order or "uniform",
    )
