"""Sources and verifiers that are programs. Names reach them as arguments, never through a shell."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from typing import Any

from callfront.core.errors import InputError, quoted


class Program:
    """A command line that is run with a source or a response in place of `{}`, or else after it."""

    def __init__(self, option: str, command: str, timeout: float | None) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"{option} {quoted(command)}: {error}; balance its quotes") from None
        if not self._words:
            raise InputError(f"{option} is empty; give the command to run")
        if "{}" not in self._words and any("{}" in word for word in self._words):
            raise InputError(
                f"{option}: {{}} is replaced only as a word of its own; for a script use sh -c '… \"$0\"' {{}}"
            )
        if timeout is not None and not 0 < timeout < 1e6:
            raise InputError(f"--timeout is {timeout}; give a positive number of seconds, below a million")
        self._option = option
        self._timeout = timeout

    def reply(self, source: Any) -> str:
        """A source's reply is what it prints."""
        return self._run(source, (0,)).stdout.strip()

    def accepts(self, response: Any) -> bool:
        """Exit status 0 accepts and 1 rejects."""
        finished = self._run(response, (0, 1))
        if finished.returncode:
            sys.stderr.write(finished.stderr)  # A crash often exits 1 too, and only this tells them apart.
        return finished.returncode == 0

    def _run(self, subject: Any, statuses: tuple[int, ...]) -> subprocess.CompletedProcess[str]:
        argument = as_argument(subject)
        # Only a whole word is replaced, so a name cannot become part of a script such as `sh -c`'s.
        words = [argument if word == "{}" else word for word in self._words]
        words += [] if "{}" in self._words else [argument]
        where = f"{self._option} on {quoted(argument)}"
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                process_group=0,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{where} could not start: {error}; check the command") from None
        with process:
            try:
                output, complaints = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise InputError(f"{where} ran past {self._timeout:g} s; raise --timeout") from None
            finally:
                if process.returncode is None:
                    _kill_with_children(process)
        if process.returncode not in statuses:
            sys.stderr.write(complaints)
            wanted = "0 to accept or 1 to reject" if 1 in statuses else "0 and print the reply"
            raise InputError(f"{where} exited with status {process.returncode}; it must exit {wanted}")
        return subprocess.CompletedProcess(words, process.returncode, output, complaints)


def as_argument(subject: Any) -> str:
    """A name as it is; a bank's response as its field elements with commas between them."""
    return ",".join(map(str, subject)) if isinstance(subject, tuple) else str(subject)


def _kill_with_children(process: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
