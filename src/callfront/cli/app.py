"""The `callfront` command: runs a verb, and turns errors into one line and an exit status."""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from callfront.cli.commands import build
from callfront.cli.shared import BAD_INPUT, STOPPED_EARLY
from callfront.core.errors import InputError
from callfront.core.memory import refusing_when_out_of_memory
from callfront.core.signals import terminating_like_ctrl_c
from callfront.verbs import VERBS

_CTRL_C, _CLOSED_PIPE = 130, 141  # The statuses that a shell reports for SIGINT and SIGPIPE.


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with terminating_like_ctrl_c():
        status, message = _outcome(arguments)
        if message is not None and sys.stderr is not None:
            with suppress(OSError):
                print(f"callfront: {' '.join(message.splitlines())}", file=sys.stderr)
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
        if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:  # Its closed pipe.
            return _CLOSED_PIPE, None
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
    if arguments[0] in VERBS:
        app = build(arguments[:1])
    elif arguments[0] in ("-h", "--help") and "_CALLFRONT_COMPLETE" not in os.environ:
        app = build(())  # The list of verbs needs none of their options.
    else:
        app = build(VERBS)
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
