"""`callfront environment`."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.decoding import BankFile, Calls, Curriculum, PromptFile, Seed, Sources, listed_sources, read_prompt
from callfront.cli.shared import guard_outputs
from callfront.core.errors import InputError, quoted

FORMS = ("trl", "trl-chat", "reasoning-gym")


def command(
    file: BankFile,
    form: Annotated[str, typer.Option(metavar="NAME", help="trl, trl-chat or reasoning-gym.")] = "trl",
    size: Annotated[int, typer.Option(metavar="N", help="Problems to write.")] = 500,
    seed: Seed = 0,
    sources: Sources = None,
    curriculum: Curriculum = None,
    calls: Calls = None,
    prompt: PromptFile = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
) -> None:
    """Write seeded training problems about a bank, as JSON Lines."""
    from callfront.core.documents import writing

    if form not in FORMS:
        raise InputError(f"form is {quoted(form)}; give one of {', '.join(FORMS)}")
    bank, template = cf.load(file), read_prompt(prompt)
    guard_outputs([out], [file, prompt])
    chosen = listed_sources(sources, bank)
    problems = cf.environment(bank, chosen, curriculum=curriculum, calls=calls, size=size, seed=seed, prompt=template)
    with nullcontext(sys.stdout) if out is None else writing(out) as stream:
        for item in problems:
            print(json.dumps(item if form == "reasoning-gym" else problems.row(item, form == "trl-chat")), file=stream)
    if out is not None:
        print(f"Wrote {size:,} problems. No policy's expected reward is above {problems.optimum}.")
