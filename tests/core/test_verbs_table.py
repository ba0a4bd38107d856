"""What follows from the table of verbs: the public names, the help and its examples."""

import inspect
import pickle
import pydoc
import re
import runpy
import shlex
import shutil
from pathlib import Path
from typing import Any

import pytest

import callfront as cf
from callfront.cli.commands import command_of, declaration, flattened
from callfront.verbs import VERBS

ROOT = Path(__file__).parents[2]
REFERENCE = runpy.run_path(ROOT / ".ci/reference.py")
FUNCTIONS = [name for name in cf.__all__ if name.islower()]


def test_the_help_lists_every_verb_once_and_those_of_the_papers_last(command):
    sections = command("--help").out.split("\n\n")
    listed = [re.findall(r"^  ([a-z-]{3,}) {2,}", section, re.MULTILINE) for section in sections]
    groups = [[name for name in names if not name.startswith("-")] for names in listed]
    assert [name for group in groups for name in group] == list(VERBS)
    papers = {"separation", "converse", "graph-entropy", "source-first", "self-test", "schedule-table", "experiment"}
    assert papers <= set([group for group in groups if group][-1])


@pytest.mark.parametrize("name", VERBS)
def test_the_help_has_short_groups_of_options_and_ends_with_an_example_that_runs(name, command, tmp_path, monkeypatch):
    options, _, example = command(name, "--help").out.rpartition("\nExample:\n")
    assert max(len(re.findall(r"^  --?\w", part, re.MULTILINE)) for part in options.split("\n\n")) <= 14
    if VERBS[name].extra:
        pytest.importorskip("torch")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in example.splitlines():
        _, *arguments = shlex.split(line)
        ended = command(*arguments)
        assert ended.status == 0, ended.err
    assert arguments[0] == name


@pytest.mark.parametrize("name", VERBS)
def test_an_option_that_says_it_writes_a_file_is_declared_so(name):
    for parameter in inspect.signature(flattened(command_of(VERBS[name]))).parameters.values():
        info = declaration(parameter)
        if info and info.metavar == "FILE" and re.match(r"(Write|Save|Log)\b", info.help):
            assert not info.readable, parameter.name


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_keeps_its_signature_and_its_help_and_pickles(name):
    function = getattr(cf, name)
    original = inspect.unwrap(function)
    assert function is not original and inspect.signature(function) == inspect.signature(original)
    shown = pydoc.plain(pydoc.render_doc(function))
    assert original.__doc__.partition("\n")[0] in shown and next(iter(inspect.signature(original).parameters)) in shown
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_declares_the_type_of_its_result(name):
    assert Any not in REFERENCE["result_types"](REFERENCE["functions"](VERBS[name])[0])


def test_type_checkers_see_the_same_names():
    assert REFERENCE["STUB"].read_text("utf-8") == REFERENCE["stub"](), "run `make reference`"
