"""`callfront environment`."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.decoding import (
    BankFile,
    Calls,
    Curriculum,
    Degree,
    Fresh,
    PromptFile,
    Seed,
    Sources,
    listed_sources,
    read_prompt,
)
from callfront.cli.searching import Search
from callfront.cli.shared import STOPPED_EARLY, as_far_as_it_gets
from callfront.cli.tasks import load_bank
from callfront.core.arguments import choice
from callfront.core.errors import InputError

FORMS = ("trl", "trl-chat", "reasoning-gym")


def command(
    file: BankFile,
    form: Annotated[
        str, typer.Option(metavar="NAME", help="trl, trl-chat or reasoning-gym.", rich_help_panel="Output")
    ] = "trl",
    size: Annotated[int, typer.Option(metavar="N", help="Problems to write.")] = 500,
    seed: Seed = 0,
    sources: Sources = None,
    curriculum: Curriculum = None,
    calls: Calls = None,
    fresh: Fresh = False,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="train or test. [default: train]", rich_help_panel="Fresh banks")
    ] = None,
    degree: Degree = None,
    interactive: Annotated[
        bool,
        typer.Option(
            "--interactive", help="Let the model call sources and verify, by tools.", rich_help_panel="Sources"
        ),
    ] = False,
    verifications: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="With --interactive, the most guesses to verify. [default: enough for a plan that is always right]",
            rich_help_panel="Sources",
        ),
    ] = None,
    prompt: PromptFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write here, not to standard output.")
    ] = None,
    *,
    search: Search,
) -> None:
    """Write seeded training problems about a bank, as JSON Lines."""
    from callfront.core.documents import writing
    from callfront.core.numbers import counted, readable

    form = choice("form", form, FORMS)
    if interactive and form == "reasoning-gym":
        raise InputError("reasoning-gym has no tools; give --form trl-chat, or leave out --interactive")
    bank, template = load_bank(file), read_prompt(prompt)
    problems = as_far_as_it_gets(
        lambda: cf.environment(
            bank,
            listed_sources(sources, bank),
            curriculum=curriculum,
            calls=calls,
            fresh=fresh,
            split=split,
            degree=degree,
            interactive=interactive,
            verifications=verifications,
            size=size,
            seed=seed,
            prompt=template,
            **search.keywords(),
        )
    )
    optima = 0.0
    with nullcontext(sys.stdout) if out is None else writing(out) as stream:
        for item in problems:
            print(json.dumps(item if form == "reasoning-gym" else problems.row(item, form == "trl-chat")), file=stream)
            optima += item["metadata"]["optimum"]
    if out is not None and len(problems):
        wrote = f"Wrote {counted(len(problems), 'problem')}"
        if problems.distinct_prompts is None:
            mean = optima / len(problems)
            print(f"{wrote}, each with its own bank. The best policy's expected reward on them is {mean:.3g}.")
        else:
            print(f"{wrote}. No policy's expected reward is above {readable(problems.optimum)}.")
            print(f"This bank has {counted(problems.distinct_prompts, 'distinct prompt')}; --fresh varies the bank.")
    if problems.stopped is not None:
        kept = "the sources are the best found"
        if fresh or interactive:
            kept = f"{len(problems):,} of {counted(size, 'problem')} had been planned"
        print(f"Stopped early ({problems.stopped}); {kept} by then.", file=sys.stderr)
        raise typer.Exit(STOPPED_EARLY)
