"""A full disk, a long name, a signal or a lack of memory gives one line, the right status, and no leftovers."""

import os
import pickle
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import callfront as cf
from callfront.core import memory
from callfront.core.documents import write_bytes, writing
from callfront.core.signals import terminating_like_ctrl_c
from callfront.search.driver import Driver

pytestmark = pytest.mark.linux
GENERATE = ("generate", "hamming")
RUN = "from callfront.__main__ import main; main()"


def process(*arguments, before="", **streams):
    """The command in a process of its own, after the statements `before`."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = [sys.executable, "-B", "-c", f"import os, resource, signal\n{before}\n{RUN}", *map(str, arguments)]
    return subprocess.run(command, text=True, timeout=120, **streams)


@pytest.mark.parametrize(
    "arguments", [("--help",), ("--version",), GENERATE, ("generate", "portfolio", "--worlds", 900)]
)
def test_standard_output_on_a_full_disk(arguments):
    with open("/dev/full", "w") as full:
        ended = process(*arguments, stdout=full)
        assert ended.returncode == 2 and ended.stderr.count("\n") == 1 and "No space left" in ended.stderr
        assert process(*arguments, stdout=full, stderr=full).returncode == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_disk_that_fills_during_the_output_is_reported(unbuffered, tmp_path):
    before = "resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))"
    with open(tmp_path / "out", "w") as out:
        ended = process(*GENERATE, before=before, stdout=out, env=os.environ | {"PYTHONUNBUFFERED": unbuffered})
    assert ended.returncode == 2 and ended.stderr.count("\n") == 1 and "cannot be written" in ended.stderr


def test_an_encoding_that_lacks_a_character_of_the_output(tmp_path):
    (table := tmp_path / "task.csv").write_text("prompt,modèle\na,1\nb,0\n", encoding="utf-8")
    ended = process("pass-rates", table, "--accept", "modèle", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert ended.returncode == 2 and ended.stderr.count("\n") == 1 and "PYTHONIOENCODING=utf-8" in ended.stderr


def test_a_closed_standard_output_is_no_error():
    ended = process(*GENERATE, preexec_fn=lambda: os.close(1))
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_file_that_cannot_be_finished_leaves_the_old_one(tmp_path):
    (out := tmp_path / "code.json").write_text("old")
    ended = process(*GENERATE, "--out", out, before="resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))")
    assert ended.returncode == 2 and ended.stderr.count("\n") == 1 and "code.json cannot be written" in ended.stderr
    assert os.listdir(tmp_path) == ["code.json"] and out.read_text() == "old"


@pytest.mark.parametrize("length", [250, 300, 5000])
def test_a_long_name(length, command, tmp_path):
    name = tmp_path / f"{'n' * (length - 5)}.json"
    assert command(*GENERATE, "--out", name).refused("too long", "shorter name")
    assert command("weights", name).refused()
    with pytest.raises(cf.InputError, match="too long"):
        write_bytes(name, b"")
    assert not os.listdir(tmp_path)


def test_a_path_that_leads_nowhere(command, tmp_path):
    (tmp_path / "loop.json").symlink_to("loop.json")
    (tmp_path / "file").touch()
    for name in ("loop.json", "file/below.json"):
        assert command(*GENERATE, "--out", tmp_path / name).refused("cannot be written")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_mode(mode, tmp_path):
    (out := tmp_path / "out").touch()
    out.chmod(mode)
    with writing(out) as stream:
        assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {mode}  # The draft too.
        stream.write("new")
    assert stat.S_IMODE(out.stat().st_mode) == mode and out.read_text() == "new"


def test_a_read_only_file_is_refused_before_the_search(command, tmp_path, monkeypatch):
    (out := tmp_path / "plan.json").write_text("old")
    out.chmod(0o444)
    monkeypatch.setattr(Driver, "__init__", lambda *_: pytest.fail("the search started"))
    assert command("plan", Path(__file__).parents[2] / "examples" / "bank.json", "--out", out).refused("read-only")
    with pytest.raises(cf.InputError, match="read-only"):
        write_bytes(out, b"new")
    assert out.read_text() == "old"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_no_draft(name, tmp_path):
    before = f"os.fsync = lambda _: signal.raise_signal(signal.{name}); signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    ended = process(*GENERATE, "--out", tmp_path / "code.json", before=before)
    assert ended.returncode == 3 and ended.stderr.count("\n") == 1 and "interrupted" in ended.stderr
    assert not os.listdir(tmp_path)


def test_a_hangup_stays_ignored_under_nohup(tmp_path):
    before = "os.fsync = lambda _: signal.raise_signal(signal.SIGHUP); signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    assert process(*GENERATE, "--out", tmp_path / "code.json", before=before).returncode == 0


def test_sigterm_stops_a_search_even_if_it_is_sent_twice_and_ctrl_c_is_ignored():
    """That is how `timeout` treats a background job."""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with pytest.raises(cf.Interrupted) as caught, terminating_like_ctrl_c(), Driver() as driver:
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
            driver.deliver("bounds")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert caught.value.result == "bounds" and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_ctrl_c_stops_a_verb_within_a_verb():
    with pytest.raises(KeyboardInterrupt) as caught, Driver() as outer, Driver() as inner:
        signal.raise_signal(signal.SIGINT)
        inner.deliver("an answer to another question")
    assert outer.stopped == inner.stopped == "interrupted" and not hasattr(caught.value, "result")


def test_a_child_forked_during_a_search_has_its_own_ctrl_c():
    with Driver():
        if not (child := os.fork()):
            try:
                with Driver() as driver:
                    signal.raise_signal(signal.SIGINT)
                os._exit(7 if driver.stopped else 1)
            finally:
                os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


class RowError(cf.InputError):
    def __init__(self, row, *, fault):
        super().__init__(f"row {row} is {fault}")
        self.row = row


def test_errors_pickle_whatever_their_constructors_take():
    copy = pickle.loads(pickle.dumps(RowError(3, fault="empty")))
    assert (type(copy), str(copy), copy.row) == (RowError, "row 3 is empty", 3)
    assert pickle.loads(pickle.dumps(cf.Interrupted([1, 2]))).result == [1, 2]


def test_a_verb_can_be_sent_to_a_pool():
    assert pickle.loads(pickle.dumps(cf.generate)) is cf.generate


def allocate_too_much(*_, **__):
    return bytearray(2**60)


def test_running_out_of_memory_is_one_line(command, monkeypatch):
    monkeypatch.setattr("callfront.cli.app.build", allocate_too_much)
    assert command(*GENERATE).refused("not enough memory")


def test_running_out_of_memory_is_an_input_error_in_python(monkeypatch):
    monkeypatch.setattr(Driver, "__enter__", allocate_too_much)
    with pytest.raises(cf.InputError, match="not enough memory"):
        cf.weights(["110", "011"])


@pytest.mark.parametrize("allowed", [0, 1])
def test_threads_that_cannot_start_leave_their_work_to_the_others(allowed, monkeypatch):
    start, started = threading.Thread.start, []

    def limited(thread):
        if len(started) == allowed:
            raise RuntimeError("can't start new thread")
        started.append(start(thread))

    monkeypatch.setattr(threading.Thread, "start", limited)
    before = threading.active_count()
    with Driver(threads=8) as driver:
        assert [driver.both(lambda: 1, lambda: 2) for _ in range(3)] == [(1, 2)] * 3
    assert len(started) == allowed and threading.active_count() <= before


def test_threads_leave_most_of_a_capped_address_space_to_the_search():
    script = """
import resource, threading
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from callfront.search.driver import Driver
with Driver(threads=64) as driver:
    together = threading.Barrier(driver.threads)
    for future in [driver._pool.submit(lambda: (bytes(9999), together.wait())) for _ in range(driver.threads)]:
        future.result()
    print(driver.threads, len(bytes(2**29)))
"""
    threads, allocated = map(int, subprocess.check_output([sys.executable, "-c", script], timeout=120).split())
    assert 1 < threads < 64 and allocated == 2**29


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        ("4:memory:/hidden", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ],
)
def test_a_containers_memory_limit_counts(membership, folder, limit, usage, cache, tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    for name, text in {limit: 400 * 2**20, usage: 150 * 2**20, "memory.stat": f"anon 1\n{cache} {50 * 2**20}"}.items():
        (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "own").write_text(f"3:cpu:/\n{membership}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available() == (400 - 150 + 50 - 256) * 2**20
    with pytest.raises(cf.InputError, match="the table needs about 100 MB but 46 MB are free; ask for less"):
        memory.require(1e8, "the table", "ask for less")
