"""`callfront run`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from callfront.cli.shared import INVALID, Output, answer
from callfront.cli.tasks import load_policy, whole_numbers
from callfront.core.errors import InputError, quoted


def command(
    file: Annotated[Path, typer.Argument(metavar="PLAN", help="A plan saved with --out.")],
    call: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="Gets a source's name and prints its reply.", rich_help_panel="Commands"),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A source's reply, in place of --call. Repeat it.", rich_help_panel="Commands"
        ),
    ] = None,
    route: Annotated[
        bool, typer.Option("--route", help="Only print the responses to try, in order.", rich_help_panel="Running")
    ] = False,
    produce: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Gets a response and prints an artefact for --verify.", rich_help_panel="Commands"
        ),
    ] = None,
    verify: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="Gets a response or an artefact; exits 0 to accept, 1 to reject.",
            rich_help_panel="Commands",
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="In place of --verify, for a cascade with thresholds: prints the checker's score.",
            rich_help_panel="Commands",
        ),
    ] = None,
    verify_last: Annotated[
        bool,
        typer.Option(
            "--verify-last", help="Verify the last guess too, and exit 1 if nothing passed.", rich_help_panel="Running"
        ),
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the artefact here.", readable=False)] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Log each reply here, and resume after those it holds.",
            readable=False,
            rich_help_panel="Resuming",
        ),
    ] = None,
    case: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The case that --log is about. [default: identified by its commands and features]",
            rich_help_panel="Resuming",
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Treat a command that runs longer as an error.", rich_help_panel="Commands"
        ),
    ] = None,
    all_features: Annotated[
        str | None,
        typer.Option(
            "--features",
            metavar="CMD",
            help="For a portfolio: prints all features at once, as JSON or as lines of NAME=VALUE.",
            rich_help_panel="Commands",
        ),
    ] = None,
    solved: Annotated[
        str | None,
        typer.Option(
            metavar="N,N",
            help="For a portfolio: the exit statuses of a solver that has finished, such as 10,20. [default: 0]",
            rich_help_panel="Commands",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The random seed for a randomised plan.", rich_help_panel="Running")
    ] = None,
    *,
    output: Output,
) -> None:
    """Follow a saved plan against real commands.

    The name goes in place of a word {} in the command, or else after it. No shell is involved. With --produce,
    --verify reads the artefact on standard input, and its {} names a file that holds it.

    A portfolio runs each solver as --verify, or as --produce if that is given, and kills it when its slice ends. It
    exits 1 if no solver finishes.
    """
    from callfront.policies.commands import Program

    policy = load_policy(file)
    if call is not None and feature:
        raise InputError("--call and --feature both give the replies; keep one")
    features: Any = _features(feature or []) if call is None else Program("--call", call, timeout).reply
    if policy.kind != "portfolio" and (all_features is not None or solved is not None):
        raise InputError("--features and --solved are for a portfolio; leave them out")
    if all_features is not None and (call is not None or feature or route):
        raise InputError("--features gives all the replies, in a real run; leave out --call, --feature and --route")
    if policy.kind == "portfolio" and not route:
        from callfront.policies.solver_commands import FeatureCommand

        if score is not None or verify_last or seed is not None:
            raise InputError("--score, --verify-last and --seed do not apply to a portfolio; leave them out")
        if all_features is not None:
            features = FeatureCommand(Program("--features", all_features, timeout), timeout or policy.cutoff)
        solver = _solver(produce, verify, solved, timeout)
        if not answer(_keeping(lambda: policy.solve(solver, features, log=log, case=case), out), output).verified:
            raise typer.Exit(INVALID)
        return
    if route:
        if verify_last or any(option is not None for option in (produce, verify, score, out, log, case)):
            raise InputError(
                "--route runs no response; leave out --produce, --verify, --verify-last, --out, --log and --case"
            )
        answer(lambda: policy.routing(features, seed=seed), output)
        return
    if getattr(policy, "scored", False) and (score is None or verify is not None):
        raise InputError("the policy stops at a threshold of the checker's score; give --score CMD, and no --verify")
    if score is not None and not getattr(policy, "scored", False):
        raise InputError("--score is for a cascade with thresholds, and this policy has none; give --verify CMD")
    if verify is None and score is None and (verify_last or not _never_verifies(policy)):
        raise InputError("a run needs a verifier; give --verify CMD, or --route to see what would be tried")
    if out is not None and produce is None:
        raise InputError("--out writes an artefact; add --produce CMD")
    accepts_response: Any = None
    if verify is not None:
        verifier = Program("--verify", verify, timeout)
        accepts_response = verifier.accepts if produce is None else verifier.accepts_artefact
    elif score is not None:
        scorer = Program("--score", score, timeout)
        accepts_response = scorer.score if produce is None else scorer.score_artefact
    producer = None if produce is None else Program("--produce", produce, timeout).artefact

    def run() -> Any:
        return policy.run(
            features, accepts_response, produce=producer, verify_last=verify_last, log=log, seed=seed, case=case
        )

    result = answer(_keeping(run, out), output)
    if verify_last and not result.verified:
        raise typer.Exit(INVALID)


def _never_verifies(policy: Any) -> bool:
    from callfront.policies.tree import TreePolicy, VerifyNode

    if isinstance(policy, TreePolicy):
        return not any(isinstance(node, VerifyNode) for node in policy.nodes)
    return getattr(policy, "verifications", None) == 0


def _keeping(run: Callable[[], Any], out: Path | None) -> Callable[[], Any]:
    """`run`, which writes its artefact before anything is printed, so that no other failure loses it."""
    from callfront.core.documents import write_bytes
    from callfront.policies.commands import as_bytes

    def keep() -> Any:
        result = run()
        if out is not None and result.artefact is not None:
            write_bytes(out, as_bytes(result.artefact))
        return result

    return keep


def _solver(produce: str | None, verify: str | None, solved: str | None, timeout: float | None) -> Any:
    """A portfolio's solver. With both commands, the second checks what the first printed."""
    from callfront.policies.commands import Program
    from callfront.policies.solver_commands import SolverCommand

    statuses = whole_numbers("--solved", "0" if solved is None else solved)
    checker = None if verify is None else Program("--verify", verify, timeout)
    if produce is not None:
        return SolverCommand(Program("--produce", produce, None), statuses, checker)
    if checker is None:
        raise InputError(
            "a portfolio needs a command that runs a solver; give --verify CMD, or --route to see the slices"
        )
    return SolverCommand(checker, statuses, None)


def _features(pairs: list[str]) -> dict[str, str]:
    features = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name in features:
            raise InputError(f"--feature is {quoted(pair)}; write a name and its value, such as level=3, once for each")
        features[name] = value
    return features
