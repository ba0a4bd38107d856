"""The same fault gets the same answer from every verb, through the command and through the library."""

import contextlib
import inspect
import json
import multiprocessing
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import callfront as cf
from callfront.cli.app import main
from callfront.search.driver import Driver
from callfront.verbs import VERBS

ROOT = Path(__file__).parents[2]
WITHOUT_A_FILE = ("separation", "experiment", "generate", "reproduce")
EXAMPLES = {name: [line.split() for line in verb.example.splitlines()] for name, verb in VERBS.items()}
# For each verb that reads a file: that file, and the options of a small job. The default is the file of its example.
JOBS = {name: (Path(lines[-1][1]).name, {}) for name, lines in EXAMPLES.items() if name not in WITHOUT_A_FILE} | {
    "plan": ("portfolio.csv", {"calls": 1}),
    "run": ("plan.json", {"call": "echo", "verify": "true"}),
    "frontier": ("portfolio.csv", {"success": 0.8}),
    "price": ("portfolio.csv", {"calls": 1}),
    "cascade": ("portfolio.csv", {"budget": 2}),
    "portfolio": ("run_times.json", {"folds": 2}),
    "audit": ("portfolio.csv", {"policy": "plan.json"}),
    "pass-rates": ("portfolio.csv", {}),
    "source-first": ("portfolio.csv", {"policy": "plan.json"}),
    "converse": ("portfolio.csv", {"success": 0.8}),
    "schedule": ("oracle.json", {"rounds": 3}),
    "policy-bound": ("oracle.json", {"rounds": 3}),
    "schedule-table": ("oracle.json", {"rounds": 3}),
    "ruler": ("bank.json", {"learner": "exact"}),
    "train": ("bank.json", {"out": "model.safetensors"}),
    "check": ("certificate.json", {}),
}
TAKE_PATHS = ("learn", "check", "screen")
COUNTS = ("calls", "verifications", "total", "rounds", "up_to", "at_least", "nuisance", "steps", "size", "threads")
FUNCTIONS = {verb: getattr(cf, verb.replace("-", "_")) for verb in JOBS if verb != "run"}


def taking(option):
    return [verb for verb, function in FUNCTIONS.items() if option in inspect.signature(function).parameters]


SEARCHES = [verb for verb in taking("time_limit") if verb != "train"]  # Training has tests of its own, and is slow.


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/stored/v1/certificate-bank-profile.json", folder / "certificate.json")
    with contextlib.chdir(folder):
        cf.plan(cf.load("portfolio.csv"), total=0).save("plan.json")
        cf.load("run_times.csv", cutoff=300).subset(range(40)).save("run_times.json")
        for line in (line for lines in EXAMPLES.values() for line in lines if line[0] == "generate"):
            with pytest.raises(SystemExit, match="^0$"):
                main(line)
    return folder


@pytest.fixture(autouse=True)
def files(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def words(verb, file=None, **changes):
    own, options = JOBS[verb]
    pairs = [(f"--{name.replace('_', '-')}", value) for name, value in (options | changes).items()]
    return [verb, file or own, *(word for pair in pairs for word in pair if word != "--policy")]


def call(verb, problem=None, **changes):
    own, options = JOBS[verb]
    options = {name: cf.load(value) if name == "policy" else value for name, value in options.items()}
    return FUNCTIONS[verb](problem or (own if verb in TAKE_PATHS else cf.load(own)), **options | changes)


def status_of(verb, result):
    """After a stop. A tiny job may be proved all the same."""
    return 4 if verb == "check" else 3 if result.stopped else 0


@pytest.mark.parametrize("verb", [verb for verb in JOBS if verb != "screen"])  # It takes a folder.
def test_a_missing_file_and_one_of_another_kind(command, verb):
    assert command(*words(verb, "absent.json")).refused("absent.json: No such file", "check the path")
    other, what = ("bank.json", "a bank") if JOBS[verb][0] == "oracle.json" else ("oracle.json", "an oracle")
    assert command(*words(verb, other)).refused(f"{other}: " if verb in TAKE_PATHS else f"{other} holds {what}; give")
    if verb in FUNCTIONS and verb not in TAKE_PATHS:
        with pytest.raises(cf.InputError, match=f" {what}; give"):
            call(verb, cf.load(other))
        with pytest.raises(cf.InputError, match=r"the path 'bank\.json'; give .*cf\.load\(path\)"):
            call(verb, Path("bank.json"))


@pytest.mark.parametrize(("verb", "name"), [(verb, name) for name in COUNTS for verb in taking(name)])
def test_a_bad_count(command, verb, name):
    if verb == "train":
        pytest.importorskip("torch")
    assert command(*words(verb, **{name: -1})).refused(name, "-1", "give")
    assert command(*words(verb, **{name: 1.5})).refused(name.replace("_", "-"))
    for value in (-1, 1.5, True):
        with pytest.raises(cf.InputError, match=f"{name} is {value}; give a whole number"):
            call(verb, **{name: value})


@pytest.mark.parametrize("verb", SEARCHES)
def test_time_limits(command, verb):
    assert command(*words(verb, time_limit=-1)).refused("time_limit is -1.0; give a number of seconds")
    for value in (float("nan"), "1", True):
        with pytest.raises(cf.InputError, match="time_limit is .*; give a number of seconds"):
            call(verb, time_limit=value)
    ended = command(*words(verb, time_limit=0))
    assert ended.out
    assert ended.status == status_of(verb, call(verb, time_limit=0))


@pytest.mark.parametrize("verb", SEARCHES)
def test_ctrl_c_gives_what_is_known(command, verb, monkeypatch):
    enter, first = Driver.__enter__, [True]

    def interrupted(driver):
        enter(driver)
        if first and first.pop():
            signal.raise_signal(signal.SIGINT)
        return driver

    monkeypatch.setattr(Driver, "__enter__", interrupted)
    with pytest.raises(cf.Interrupted) as caught:
        call(verb)
    first.append(True)
    ended = command(*words(verb))
    assert ended.out
    assert ended.status == status_of(verb, caught.value.result)


@pytest.mark.parametrize("verb", JOBS)
def test_no_output_replaces_an_input(command, verb):
    file = JOBS[verb][0]
    if Path(file).is_dir():
        file = str(min(Path(file).iterdir()))
    before, usage = Path(file).read_bytes(), command(verb, "--help").out
    options = [
        name
        for name in ("report", "csv", "out", "certificate", "checkpoint", "table", "log")
        if re.search(rf"^  --{name}[ ,]", usage, re.MULTILINE)
    ]
    assert options
    for name in options:
        assert command(*words(verb, **{name: file})).refused(f"writing {file} would replace {file}")
        assert command(*words(verb, **{name: "absent/file"})).refused("absent/file cannot be written")
    assert Path(file).read_bytes() == before


@pytest.mark.parametrize("size", [1, 5000])
def test_a_closed_pipe_is_no_invalid_certificate(size):
    """A short output meets it at the last flush, and a long one within the verb."""
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "callfront", *map(str, words("environment", size=size))]
    ended = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


# The verbs that JOBS leaves out, and the kinds of problem that take another path through a verb.
OTHER_CALLS = {
    "plan a bank": lambda: cf.plan(cf.load("bank.json")),
    "plan a cascade": lambda: cf.plan(cf.generate("evaluation", worlds=20), calls=1, verifications=1),
    "price a cascade": lambda: cf.price(cf.generate("evaluation", worlds=20), calls=1, verifications=1),
    "price a curve": lambda: cf.price(cf.load("portfolio.csv"), verifications=1, calls=1, folds=2),
    "run": lambda: cf.load("plan.json").run(lambda source: 0, lambda response: True),
    "separation": lambda: cf.separation("0.01"),
    "generate": lambda: cf.generate("portfolio"),
    "experiment": lambda: cf.experiment("in-context", dry_run=True),
    "reproduce": lambda: cf.reproduce("figure-5", quick=True),
}


def result_of(name):
    if name == "train":
        Path("model.safetensors").unlink(missing_ok=True)  # Training would resume from it.
        return call(name, steps=2, batch=4)
    return OTHER_CALLS[name]() if name in OTHER_CALLS else call(name)


def content(result):
    """What a result says, apart from its timings."""
    if not hasattr(result, "to_json"):
        return result[0]  # An environment's first item.
    return re.sub(r'"\w*seconds?\w*": [^,}]+', "", json.dumps(result.to_json()))


@pytest.fixture(params=[*FUNCTIONS, *OTHER_CALLS])
def any_call(request):
    if request.param in ("train", "experiment"):
        pytest.importorskip("torch")
    return request.param


def test_every_result_pickles_with_all_that_its_page_needs(any_call):
    result = result_of(any_call)
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is type(result) and content(copy) == content(result)
    if hasattr(result, "to_html"):
        assert len(copy.to_html()) == len(result.to_html())


@pytest.mark.linux
def test_every_verb_works_in_a_child_forked_after_the_parent_used_it(any_call):
    expected = content(result_of(any_call))
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(content(result_of(any_call))))
    child.start()
    sender.close()
    try:
        assert receiver.poll(120), "the child hangs"
        assert receiver.recv() == expected
    finally:
        child.kill()
        child.join()
