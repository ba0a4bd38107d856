"""Sources, producers and verifiers that are programs. Names and artefacts never pass through a shell."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.signals import on_interrupt

Finished = subprocess.CompletedProcess[bytes]
_GRACE_SECONDS = 0.5


class Program:
    """A command line that is run with a source or a response in place of `{}`, or else after it."""

    def __init__(self, option: str, command: str, timeout: float | None) -> None:
        try:
            self.words = _words_of(command)
        except ValueError as error:
            raise InputError(f"{option} {quoted(command)}: {error}; balance its quotes") from None
        if not self.words:
            raise InputError(f"{option} is empty; give the command to run")
        if sys.platform == "win32" and self.words[0].lower().endswith((".bat", ".cmd")):
            raise InputError(
                f"{option}: Windows runs a batch file in a shell, where a name with & or % would be code; "
                "give a program, or put cmd /c first if you trust the names"
            )
        if "{}" not in self.words and any("{}" in word for word in self.words):
            raise InputError(
                f"{option}: {{}} is replaced only as a word of its own; for a script use sh -c '… \"$0\"' {{}}"
            )
        if timeout is not None and not 0 < timeout < 1e6:
            raise InputError(f"--timeout is {timeout}; give a positive number of seconds, below a million")
        self._option = option
        self._timeout = timeout

    def reply(self, source: Any) -> str:
        """What the command prints for this source."""
        return self._run_on(source, (0,)).stdout.decode(errors="replace").strip()

    def artefact(self, response: Any) -> str:
        """An artefact is exactly what is printed, line ends and all."""
        try:
            return self._run_on(response, (0,)).stdout.decode()
        except UnicodeDecodeError:
            raise InputError(
                f"{self._option} on {quoted(response)} printed what is not UTF-8 text; print the name of a file instead"
            ) from None

    def accepts(self, response: Any) -> bool:
        return _verdict(self._run_on(response, (0, 1)))

    def accepts_artefact(self, artefact: str) -> bool:
        return _verdict(self._run_on_artefact(artefact, (0, 1)))

    def score(self, response: Any) -> float:
        return self._number(self._run_on(response, (0,)))

    def score_artefact(self, artefact: str) -> float:
        return self._number(self._run_on_artefact(artefact, (0,)))

    def within(self, subject: Any, seconds: float) -> tuple[int | None, str]:
        """The exit status, or None if the time ran out, and what was printed. No process of its group is left.

        The command finds its seconds in the environment variable CALLFRONT_SECONDS. A `subject` of None adds no word.
        """
        words = self.words if subject is None else self._with(as_argument(subject))
        # A file takes the output, since a pipe would stay open for as long as any child of the command does.
        with tempfile.TemporaryFile() as output:
            environment = os.environ | {"CALLFRONT_SECONDS": f"{seconds:.3f}"}
            process = _started(words, self._option, stdin=subprocess.DEVNULL, stdout=output, env=environment)
            status = None
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                pass
            finally:
                _end_with_children(process, min(_GRACE_SECONDS, seconds / 100))
            output.seek(0)
            return status, "" if status is None else output.read().decode(errors="replace")

    def _number(self, finished: Finished) -> float:
        printed = finished.stdout.decode(errors="replace").strip()
        try:
            return float(printed)
        except ValueError:
            raise InputError(f"{self._option} printed {quoted(printed)}; it must print one number") from None

    def _run_on_artefact(self, artefact: str, statuses: tuple[int, ...]) -> Finished:
        """The command reads the artefact on standard input, and `{}` names a temporary file that holds it."""
        # Windows cannot remove the file while a child that outlived the command has it open.
        with tempfile.TemporaryDirectory(prefix="callfront-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "artefact")
            path.write_bytes(as_bytes(artefact))
            with path.open("rb") as stream:
                return self._run(self._filled(str(path)), artefact, statuses, stream)

    def _filled(self, argument: str) -> list[str]:
        # Only a whole word is replaced, so a name cannot become part of a script such as `sh -c`'s.
        return [argument if word == "{}" else word for word in self.words]

    def _with(self, argument: str) -> list[str]:
        return self._filled(argument) if "{}" in self.words else [*self.words, argument]

    def _run_on(self, subject: Any, statuses: tuple[int, ...]) -> Finished:
        argument = as_argument(subject)
        return self._run(self._with(argument), argument, statuses, subprocess.DEVNULL)

    def _run(self, words: list[str], subject: str, statuses: tuple[int, ...], stdin: Any) -> Finished:
        where = f"{self._option} on {quoted(subject)}"
        process = _started(words, where, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        with process:
            try:
                output, errors = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                _end_with_children(process)
                raise InputError(f"{where} ran past {self._timeout:g} s; raise --timeout") from None
            except BaseException:  # Ctrl-C, SIGTERM or SIGHUP. The command may have exited while its children run on.
                _end_with_children(process)
                raise
        if process.returncode not in statuses:
            _show_errors(errors)
            wanted = "0 to accept or 1 to reject" if 1 in statuses else "0 and print its result"
            raise InputError(f"{where} exited with status {process.returncode}; it must exit {wanted}")
        return subprocess.CompletedProcess(words, process.returncode, output, errors)


def _words_of(command: str) -> list[str]:
    """Split as a POSIX shell does, except that on Windows a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)


def _started(words: list[str], where: str, **streams: Any) -> subprocess.Popen[bytes]:
    """A process that leads a group of its own."""
    interrupted = threading.Event()
    try:
        with on_interrupt(interrupted.set):  # Raising within Popen would lose a process that is already running.
            process = subprocess.Popen(words, process_group=0, **streams)
    except (OSError, ValueError) as error:
        raise InputError(f"{where} could not start: {error}; check the command") from None
    if interrupted.is_set():
        with process:
            _end_with_children(process)
        raise KeyboardInterrupt
    return process


def as_bytes(artefact: Any) -> bytes:
    """A command's artefact is always text, but one from a log that Python wrote need not be."""
    try:
        return str.encode(artefact)
    except (TypeError, UnicodeEncodeError):
        raise InputError(f"the log's artefact {quoted(artefact)} is not text; resume it in Python") from None


def as_argument(subject: Any) -> str:
    """A name as it is; a bank's response as its field elements with commas between them."""
    return ",".join(map(str, subject)) if isinstance(subject, tuple) else str(subject)


def _verdict(finished: Finished) -> bool:
    """Exit status 0 accepts and 1 rejects."""
    if finished.returncode:
        _show_errors(finished.stderr)  # A crash often exits 1 too, and only this tells them apart.
    return finished.returncode == 0


def _show_errors(errors: bytes) -> None:
    sys.stderr.write(errors.decode(errors="replace"))


def _end_with_children(process: subprocess.Popen[bytes], grace: float = _GRACE_SECONDS) -> None:
    """Ask the command's whole process group to end, so that it can remove its own files, and then kill it."""
    if sys.platform == "win32":
        _kill_tree(process)
        return
    try:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(grace)
    finally:
        with contextlib.suppress(OSError):  # The group may be gone already.
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    """Kill a running command and its descendants. Windows can neither signal a group nor ask a process to end."""
    import psutil

    descendants: list[psutil.Process] = []
    with contextlib.suppress(psutil.Error):  # The command has exited.
        descendants = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    process.kill()
    for descendant in descendants:
        with contextlib.suppress(psutil.Error):
            descendant.kill()
    process.wait()
