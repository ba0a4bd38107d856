import os
import signal
import subprocess
import sys
import time

import pytest

import callfront as cf
from callfront.search.driver import Driver


class Counting:
    """Hands out numbers, and notes what had been merged when each was split off."""

    def __init__(self, slices, during=lambda _: None):
        self.left, self.during, self.merged, self.known = list(range(slices)), during, [], []

    def split(self):
        self.known.append(len(self.merged))
        return self.left.pop(0) if self.left else None

    def advance(self, state):
        self.during(state)
        return state

    def merge(self, found):
        self.merged.append(found)

    def progress(self):
        return "counting"


def test_threads_change_neither_the_order_nor_what_each_slice_knows():
    searches = [Counting(80, lambda state: time.sleep(state % 3 / 2000)) for _ in range(2)]
    for threads, search in zip((1, 4), searches, strict=True):
        with Driver(threads=threads) as driver:
            assert driver.run(search)
    assert searches[0].merged == searches[1].merged == list(range(80))
    assert searches[0].known == searches[1].known


def test_ctrl_c_ends_the_search_between_slices_and_carries_the_result():
    search = Counting(50, lambda state: state == 2 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(cf.Interrupted) as caught, Driver(threads=1) as driver:
        assert not driver.run(search)
        driver.deliver(search.merged)
    assert caught.value.result == [0, 1, 2] and isinstance(caught.value, KeyboardInterrupt)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.posix
def test_the_command_shows_progress_and_prints_bounds_on_ctrl_c(tmp_path):
    cf.generate("independent", target=32, nuisance=24, sources=256).save(tmp_path / "hard.json")
    terminal, stderr = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "callfront", "profile", tmp_path / "hard.json", "--time-limit", "60"],
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(stderr)
        shown = b""
        while b"steps proved" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    os.close(terminal)
    assert process.returncode == 3 and "bounded (interrupted)" in printed
