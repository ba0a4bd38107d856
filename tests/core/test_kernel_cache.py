"""A cached kernel runs only if nothing that went into it has changed, and a bad cache costs only a compilation."""

import os
import subprocess
import sys

import pytest

FILES = {
    "caller.py": '''
from callfront.jit.kernel import kernel
from toy import callee
from toy.constants import OFFSET
from toy.extension import tripled

@kernel
def shifted(pair):
    """A docstring."""
    return callee.scaled(pair.x) + OFFSET + tripled(100)

@kernel
def element(values, index):
    return values[index]
''',
    "callee.py": """
from callfront.jit.kernel import inner

def scaling(factor):
    @inner
    def scaled(x, extra=0):
        return factor * x + extra
    return scaled

scaled = scaling(2)
""",
    "constants.py": """
from collections import namedtuple
OFFSET = 1
OPERATIONS = {"combine": "mul"}
Pair = namedtuple("Pair", "x y")
""",
    "extension.py": """
from numba.extending import intrinsic
from toy.constants import OPERATIONS

@intrinsic
def tripled(_, x):
    def build(context, builder, signature, given):
        return getattr(builder, OPERATIONS["combine"])(given[0], given[0].type(3))
    return x(x), build
""",
}
IMPORT = "from toy.caller import *; from toy.constants import Pair\n"
RUN = "print(shifted(Pair(10, 20)), 'loaded' if shifted.stats.cache_hits else 'compiled')"


@pytest.fixture
def toy(tmp_path):
    """A package whose kernel takes a closure, an intrinsic, a constant and a type from other files."""
    folder = tmp_path / "toy"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def run(toy, before="", call=RUN, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"XDG_CACHE_HOME": str(toy.parent / "cache")} | variables
    command = [sys.executable, "-B", "-c", f"{IMPORT}{before}\n{call}"]
    return subprocess.check_output(command, cwd=toy.parent, env=environment, text=True).strip()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cached_files(toy):
    return [*toy.glob("__pycache__/*"), *toy.parent.glob("cache/numba/*/*")]


def test_a_change_to_anything_compiled_in_is_compiled_again(toy):
    assert [run(toy), run(toy)] == ["321 compiled", "321 loaded"]
    for name, old, new, value in [
        ("callee.py", "scaling(2)", "scaling(3)", 331),
        ("callee.py", "extra=0", "extra=5", 336),
        ("constants.py", "OFFSET = 1", "OFFSET = 2", 337),
        ("constants.py", '"mul"', '"add"', 140),
        ("constants.py", '"x y"', '"y x"', 170),
    ]:
        edit(toy / name, old, new)
        assert run(toy) == f"{value} compiled"
    assert len(cached_files(toy)) == 1  # Each replaced the stale one.


def test_comments_and_docstrings_compile_nothing(toy):
    run(toy)
    edit(toy / "caller.py", '"""A docstring."""', '"""Another."""\n    # And a comment.')
    assert run(toy) == "321 loaded"


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(toy):
    upgrade = "import pathlib; p = pathlib.Path('toy/callee.py'); p.write_text(p.read_text().replace('+ extra', '+ 7'))"
    assert [run(toy, upgrade), run(toy)] == ["321 compiled", "328 compiled"]


def test_a_damaged_file_is_compiled_again(toy):
    run(toy)
    [file] = cached_files(toy)
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]):
        file.write_bytes(damaged)
        assert run(toy) == "321 compiled"
    assert run(toy) == "321 loaded"


@pytest.mark.linux
def test_a_save_that_fails_leaves_neither_stale_code_nor_a_draft(toy):
    run(toy)
    edit(toy / "constants.py", "OFFSET = 1", "OFFSET = 2")
    assert run(toy, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))") == "322 compiled"
    assert len(cached_files(toy)) == 1
    assert run(toy) == "322 compiled"


@pytest.mark.linux
def test_a_read_only_installation_keeps_its_kernels(toy):
    (toy / "__pycache__").touch()  # A file in the folder's place stops root too, which permissions would not.
    assert [run(toy), run(toy)] == ["321 compiled", "321 loaded"]
    assert run(toy, XDG_CACHE_HOME=str(toy / "__pycache__")) == "321 compiled"


def test_bounds_checks_are_not_bypassed_by_a_cached_kernel(toy):
    call = "import numpy\ntry: print(element(numpy.arange(9)[:3], 5))\nexcept IndexError: print('caught')"
    assert [run(toy, call=call), run(toy, call=call, NUMBA_BOUNDSCHECK="1")] == ["5", "caught"]


def test_the_fields_of_a_type_of_ours_are_part_of_the_key(toy):
    (toy / "record.py").write_text(
        "from numba import types\n"
        "FIELDS = {'chances': types.float64}\n"
        "class Record(types.Type):\n"
        "    def field(self, name): return FIELDS[name]\n"
    )
    call = (
        "from toy.record import Record; from callfront.jit.fingerprint import fingerprint\n"
        "print(fingerprint(shifted, (Record('record'),)).hex())"
    )
    first, again = run(toy, call=call), run(toy, call=call)
    edit(toy / "record.py", "float64", "float32")
    assert first == again != run(toy, call=call)
