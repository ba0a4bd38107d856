"""The `callfront` command: gathers the verbs, and turns errors into one line and an exit status."""

import errno
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from callfront.cli.groups import with_option_groups
from callfront.cli.shared import BAD_INPUT, STOPPED_EARLY
from callfront.core.errors import InputError
from callfront.core.memory import refusing_when_out_of_memory
from callfront.core.signals import terminating_like_ctrl_c

_CTRL_C, _CLOSED_PIPE = 130, 141  # The statuses that a shell reports for SIGINT and SIGPIPE.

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
    with terminating_like_ctrl_c():
        status, complaint = _outcome(arguments)
        if complaint is not None and sys.stderr is not None:
            with suppress(OSError):
                print(f"callfront: {' '.join(complaint.splitlines())}", file=sys.stderr)
        _discard_unwritable_output()
    sys.exit(status)


def _outcome(arguments: list[str]) -> tuple[int, str | None]:
    """Run the command. Return its exit status, and the line that explains a failure."""
    try:
        status = _run(arguments)
    except InputError as error:
        return BAD_INPUT, str(error)
    except typer.TyperException as error:
        verb = f" {arguments[0]}" if arguments[0] in VERBS else ""
        return BAD_INPUT, f"{_usage_error(error)} See `callfront{verb} --help`."
    except (KeyboardInterrupt, typer.Abort):
        status = _CTRL_C
    except BrokenPipeError:  # As under `| head`.
        return _CLOSED_PIPE, None
    except OSError as error:
        return BAD_INPUT, _system_error(error)
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        return BAD_INPUT, f"the output's encoding, {error.encoding}, has no {character}; set PYTHONIOENCODING=utf-8"
    except SystemExit as end:  # Typer turns a closed pipe into status 1, which here means an invalid certificate.
        if not isinstance(end.__context__, BrokenPipeError):
            raise
        return _CLOSED_PIPE, None
    if status == _CTRL_C:  # Typer returns this status for a KeyboardInterrupt within a verb.
        return STOPPED_EARLY, "interrupted before there was a result, or before all of it was written"
    return status, None


@refusing_when_out_of_memory
def _run(arguments: list[str]) -> int:
    app = _build(arguments[:1] if arguments[0] in VERBS else VERBS)
    status = app(arguments, prog_name="callfront", obj=arguments, standalone_mode=False)
    if sys.stdout is not None:
        sys.stdout.flush()
    return status or 0


def _discard_unwritable_output() -> None:
    """Python flushes both streams on exit. If that failed, it would print a traceback and change the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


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
        app.command(verb, short_help=summary)(with_option_groups(command))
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


def _system_error(error: OSError) -> str:
    reason = error.strerror or str(error)
    if error.filename is not None:
        return f"{error.filename}: {reason}; check that path, or name another"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"the output cannot be written: {reason}; free some space, or send it elsewhere"
    return f"the system reported an error: {reason}; correct that and run the command again"


def _usage_error(error: typer.TyperException) -> str:
    message = error.format_message()
    return message if message.endswith((".", "?", "?)")) else f"{message}."
