import json
import signal
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import settings

from callfront.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A job started in the background inherits an ignored Ctrl-C, which would hang the tests of interruption.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The options of `run` that name a program, and the programs that tests give them but Windows lacks.
COMMAND_OPTIONS = ("--call", "--verify", "--produce", "--score", "--features")
POSIX_PROGRAMS = ("sh", "true", "false", "echo", "printf", "cat", "grep")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and sys.platform == "win32":
        pytest.skip("needs POSIX")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout; a test that needs it skips without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether this was bad input: status 2 and one line that holds all of `words`."""
        one_line = len(self.err.splitlines()) == 1
        return self.status == 2 and not self.out and one_line and all(word in self.err for word in words)


@pytest.fixture
def command(capsys):
    """Run `callfront ARGUMENTS` in this process."""

    def run(*arguments):
        words = [str(argument) for argument in arguments]
        programs = {value.partition(" ")[0] for option, value in pairwise(words) if option in COMMAND_OPTIONS}
        if sys.platform == "win32" and programs.intersection(POSIX_PROGRAMS):
            pytest.skip("needs a POSIX program")
        with pytest.raises(SystemExit) as end:
            main(words)
        return Finished(end.value.code, *capsys.readouterr())

    return run
