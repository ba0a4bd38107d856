"""The code for Windows, which other systems run here by taking its name. A job of the GitHub workflow runs it there."""

import errno
import io
import subprocess
import sys
from pathlib import Path

import psutil  # noqa: F401  It must load while the system still has its own name.
import pytest

import callfront as cf
from callfront.__main__ import _make_output_reliable
from callfront.core.documents import write_bytes
from callfront.policies.commands import Program, _end_with_children


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


def test_a_backslash_is_part_of_a_path(windows):
    words = Program("--verify", r'"C:\Program Files\x.exe" \\host\share\ .\tests\a#1.py {}', None).words
    assert words == [r"C:\Program Files\x.exe", "\\\\host\\share\\", r".\tests\a#1.py", "{}"]


def test_a_batch_file_is_refused_since_a_shell_would_read_the_names(windows):
    with pytest.raises(cf.InputError, match="batch file"):
        Program("--verify", r"tools\check.BAT", None)


def test_a_command_is_killed_with_its_children(windows):
    sleeper = "import time; print(flush=True); time.sleep(600)"
    solver = f"import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', {sleeper!r}])"
    with subprocess.Popen([sys.executable, "-S", "-c", solver], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        _end_with_children(process)
        assert process.communicate(timeout=60)[0] == b""  # The pipe stays open for as long as the child lives.


def test_redirected_output_is_utf_8(windows, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252"))
    _make_output_reliable()
    print("└─ ≥", end="", flush=True)
    assert sys.stdout.buffer.getvalue() == "└─ ≥".encode()


def test_a_file_that_another_program_has_open_is_kept(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    (out := tmp_path / "table.csv").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(cf.InputError, match="close it in other programs"):
        write_bytes(out, b"new")
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == b"old"
