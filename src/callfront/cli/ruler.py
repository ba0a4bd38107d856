"""`callfront ruler`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import callfront as cf
from callfront.cli.decoding import (
    Calls,
    Curriculum,
    Degree,
    Device,
    Fresh,
    PromptFile,
    Seed,
    Sources,
    listed_sources,
    read_prompt,
)
from callfront.cli.searching import Search
from callfront.cli.shared import Output, answer, guard_outputs
from callfront.cli.tasks import load_bank, number_or_word
from callfront.core.errors import InputError


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="A binary bank; several are pooled.")],
    learners: Annotated[
        list[str],
        typer.Option(
            "--learner",
            metavar="NAME",
            help="exact, a model file, or a Hugging Face model's name or folder. Give one, or one for each bank.",
        ),
    ],
    sources: Sources = None,
    curriculum: Curriculum = None,
    calls: Calls = None,
    fresh: Fresh = False,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="train or test. [default: test]", rich_help_panel="Fresh banks")
    ] = None,
    degree: Degree = None,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="Problems to score. [default: 200]", rich_help_panel="Fresh banks")
    ] = None,
    curricula: Annotated[
        bool, typer.Option("--curricula", help="Also compare the four curricula.", rich_help_panel="Sources")
    ] = False,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also score every number of sources.", rich_help_panel="Sources")
    ] = False,
    secrets: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="Score a sample of this many secrets, or all. [default: all, where that is cheap]"
        ),
    ] = None,
    seed: Seed = 0,
    bayes_loss: Annotated[
        bool, typer.Option("--bayes-loss", help="Also give the least possible training loss.")
    ] = False,
    prompt: PromptFile = None,
    chat: Annotated[bool, typer.Option(help="Use a language model's chat template, if it has one.")] = True,
    acquisition: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the in-weight learner: sft, grpo or grpo-kl.")
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(metavar="N", help="Then train further on each of N secrets, and count the verifier's calls."),
    ] = None,
    device: Device = None,
    *,
    search: Search,
    output: Output,
) -> None:
    """Measure how many of the delivered bits a learner uses."""

    if len(learners) not in (1, len(files)):
        raise InputError(f"there are {len(learners)} learners for {len(files)} banks; give one, or one for each bank")
    if fresh and len(files) > 1:
        raise InputError(f"--fresh draws banks of one file's shape, but there are {len(files)} files; give one")
    guard_outputs((output.report, output.plot, output.csv), map(Path, learners))
    banks, template = [load_bank(file) for file in files], read_prompt(prompt)
    scores: list[Any] = []

    def solve() -> Any:
        for index, bank in enumerate(banks):
            try:
                result = cf.ruler(
                    bank,
                    learners[index % len(learners)],
                    listed_sources(sources, bank),
                    curriculum=curriculum,
                    calls=calls,
                    fresh=fresh,
                    split=split,
                    degree=degree,
                    size=size,
                    curricula=curricula,
                    sweep=sweep,
                    secrets=secrets and number_or_word(secrets),
                    seed=seed,
                    bayes_loss=bayes_loss,
                    prompt=template,
                    chat=chat,
                    acquisition=acquisition,
                    runs=runs,
                    device=device,
                    time_limit=search.time_limit and search.time_limit / len(banks),
                    threads=search.threads,
                )
            except cf.Interrupted as interrupted:
                scores.append(interrupted.result)
                break
            scores.append(result)
        return scores[0] if len(banks) == 1 else cf.pool(scores)

    answer(solve, output, names=files)
