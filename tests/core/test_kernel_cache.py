import os
import subprocess
import sys

import pytest

CALLER = """
from callfront.jit.kernel import kernel
from toy import callee
from toy.constants import OFFSET

@kernel
def shifted(x):
    return callee.scaled(x) + OFFSET
"""
CALLEE = "from callfront.jit.kernel import inner\n\n@inner\ndef scaled(x):\n    return {} * x\n"
RUN = "from toy.caller import shifted; print(shifted(10), 'loaded' if shifted.stats.cache_hits else 'compiled')"


@pytest.fixture
def toy(tmp_path):
    """A package whose kernel takes a function and a constant from other files."""
    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(2))
    (folder / "constants.py").write_text("OFFSET = 1\n")
    return folder


def run(toy, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", RUN]
    return subprocess.check_output(command, cwd=toy.parent, env=environment, text=True).strip()


def test_an_upgrade_of_another_file_never_runs_stale_code(toy):
    assert [run(toy), run(toy)] == ["21 compiled", "21 loaded"]
    (toy / "callee.py").write_text(CALLEE.format(3))
    assert run(toy) == "31 compiled"
    (toy / "constants.py").write_text("OFFSET = 2\n")
    assert run(toy) == "32 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
def test_a_read_only_installation_keeps_its_kernels(toy, tmp_path):
    (toy / "__pycache__").touch()  # A file in the folder's place stops root too, which permissions would not.
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [run(toy, **home), run(toy, **home)] == ["21 compiled", "21 loaded"]
    assert run(toy, XDG_CACHE_HOME=str(toy / "__pycache__")) == "21 compiled"
