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
    prompt: PromptFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write here, not to standard output.")
    ] = None,
    *,
    search: Search,
) -> None:
    """Write seeded training problems about a bank, as JSON Lines."""
    from callfront.core.documents import writing
    from callfront.core.numbers import readable
    from callfront.show.cells import counted

    form = choice("form", form, FORMS)
    bank, template = load_bank(file), read_prompt(prompt)
    problems = as_far_as_it_gets(
        lambda: cf.environment(
            bank,
            listed_sources(sources, bank),
            curriculum=curriculum,
            calls=calls,
            size=size,
            seed=seed,
            prompt=template,
            **search.keywords(),
        )
    )
    with nullcontext(sys.stdout) if out is None else writing(out) as stream:
        for item in problems:
            print(json.dumps(item if form == "reasoning-gym" else problems.row(item, form == "trl-chat")), file=stream)
    if out is not None:
        print(f"Wrote {counted(size, 'problem')}. No policy's expected reward is above {readable(problems.optimum)}.")
    if problems.stopped is not None:
        print(f"Stopped early ({problems.stopped}); the sources are the best found by then.", file=sys.stderr)
        raise typer.Exit(STOPPED_EARLY)
