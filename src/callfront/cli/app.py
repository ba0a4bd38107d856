"""The `callfront` command: gathers the verbs, and turns errors into one line and an exit status."""

import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Annotated

import typer

from callfront.cli.groups import with_groups_spread
from callfront.cli.shared import BAD_INPUT, STOPPED_EARLY
from callfront.core.errors import InputError

# Each is a module here with a function `command`.
VERBS = (
    "plan",
    "run",
    "profile",
    "frontier",
    "price",
    "audit",
    "pass-rates",
    "source-first",
    "converse",
    "separation",
    "graph-entropy",
    "learn",
    "weights",
    "spectra",
    "distance",
    "schedule",
    "policy-bound",
    "schedule-table",
    "self-test",
    "ruler",
    "train",
    "experiment",
    "environment",
    "check",
    "generate",
    "reproduce",
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    app = _build(arguments[:1] if arguments[0] in VERBS else VERBS)
    try:
        status = app(arguments, prog_name="callfront", obj=arguments, standalone_mode=False)
        sys.stdout.flush()
    except InputError as error:
        status = _complain(str(error), BAD_INPUT)
    except typer.TyperException as error:
        verb = f" {arguments[0]}" if arguments[0] in VERBS else ""
        status = _complain(f"{_fault(error)} See `callfront{verb} --help`.", BAD_INPUT)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except BrokenPipeError:  # As under `| head`; the interpreter would flush into the pipe again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except SystemExit as end:  # Within a verb, Typer turns a closed pipe into the status of an invalid certificate.
        if not isinstance(end.__context__, BrokenPipeError):
            raise
        status = 141
    if status == 130:
        status = _complain("interrupted before there was a result", STOPPED_EARLY)
    sys.exit(status or 0)


def _build(verbs: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,  # Rich's help costs more than the rest of `--help` together.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for verb in verbs:
        command = import_module(f"callfront.cli.{verb.replace('-', '_')}").command
        summary = command.__doc__.partition("\n")[0]  # Given, so that it is wrapped and not cut short.
        app.command(verb, short_help=summary)(with_groups_spread(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"callfront {version('callfront')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Which source calls to make before asking a verifier, how few can suffice, and the proof."""


def _complain(message: str, status: int) -> int:
    print(f"callfront: {' '.join(message.splitlines())}", file=sys.stderr)
    return status


def _fault(error: typer.TyperException) -> str:
    message = error.format_message()
    return message if message.endswith((".", "?", "?)")) else f"{message}."
