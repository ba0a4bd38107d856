"""`callfront run`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.shared import Output, answer, guard_outputs
from callfront.core.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(metavar="PLAN", help="A plan saved with --out.")],
    call: Annotated[str, typer.Option(metavar="CMD", help="Gets a source's name and prints its reply.")],
    verify: Annotated[str, typer.Option(metavar="CMD", help="Gets a response; exits 0 to accept, 1 to reject.")],
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Log each reply here, and resume after those it holds."),
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Treat a command that runs longer as an error.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fix the coins of a randomised plan.")] = None,
    *,
    output: Output,
) -> None:
    """Follow a saved plan against real commands.

    The name goes in place of a word {} in the command, or else after it. No shell is involved.
    """
    from callfront.policies.commands import Program
    from callfront.policies.policy import Policy
    from callfront.report.run import describe_run

    policy = cf.load(file)
    if not isinstance(policy, Policy):
        raise InputError(f"{file} is not a plan; save one with `callfront plan FILE --out PLAN`")
    guard_outputs([log], [file])
    source, verifier = Program("--call", call, timeout), Program("--verify", verify, timeout)
    answer(
        lambda: policy.run(source.reply, verifier.accepts, log=log, seed=seed), describe_run, output, inputs=[file, log]
    )
