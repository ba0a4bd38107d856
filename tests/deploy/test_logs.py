"""A log belongs to one case, and a run that is ended from outside leaves nothing behind."""

import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import callfront as cf
from callfront.policies.building import listing

STORED = Path(__file__).parents[1] / "stored"
PLAN = listing(["a", "b"])
RUN = [sys.executable, "-m", "callfront", "run", "plan.json"]
current = None


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PLAN.save("plan.json")


class Solver:
    def __init__(self, problem):
        self.problem = problem

    def __call__(self, response):
        return f"{self.problem}{response}"


def through_a_global(problem):
    globals()["current"] = problem
    return lambda response: Solver(current)(response)


def through_a_file(problem):
    Path("problem.txt").write_text(problem)
    return lambda response: Path("problem.txt").read_text() + response


def through_an_array(problem):
    array = np.full(5000, "x")
    array[2500] = problem  # Its repr leaves this entry out.
    return lambda response: str(array[2500]) + response


@pytest.mark.parametrize(
    "producer",
    [
        lambda problem: lambda response: problem + response,
        lambda problem: lambda response, problem=problem: problem + response,
        lambda problem: partial(str.__add__, problem),
        lambda problem: problem.__add__,
        lambda problem: {"a": f"{problem}a"}.get,
        lambda problem: Solver(problem).__call__,
        lambda problem: (lambda response: "x" + response) if problem == "x" else (lambda response: "y" + response),
        Solver,
        through_a_global,
        through_a_file,
        through_an_array,
    ],
)
def test_a_python_log_resumes_its_own_case_and_no_other(producer):
    runs = [PLAN.run(None, bool, produce=producer("x"), log="log") for _ in range(2)]
    assert [(run.artefact, run.resumed) for run in runs] == [("xa", 0), ("xa", 2)]
    before = Path("log").read_bytes()
    with pytest.raises(cf.InputError, match=r"another case \(produce's"):
        PLAN.run(None, bool, produce=producer("y"), log="log")
    assert Path("log").read_bytes() == before


def test_an_unreadable_object_is_refused_until_the_user_names_the_case():
    def verifier():
        database = sqlite3.connect(":memory:")
        return lambda _: database is not None

    PLAN.run(None, verifier(), log="log")
    with pytest.raises(cf.InputError, match="variable database") as refusal:
        PLAN.run(None, verifier(), log="log")
    assert PLAN.run(None, verifier(), log="log", case=str(refusal.value).split("'")[-2]).resumed == 1


def test_a_named_case_and_features_that_the_plan_never_asks_for():
    PLAN.run(None, bool, log="named", case=7)
    assert PLAN.run(None, pytest.fail, log="named", case="7").resumed == 1
    for case in (8, None):
        with pytest.raises(cf.InputError, match="its name changed"):
            PLAN.run(None, bool, log="named", case=case)
    PLAN.run({"id": 1, "size": 2}, bool, log="log")
    assert PLAN.run({"size": 2, "id": 1}, bool, log="log").resumed == 1
    with pytest.raises(cf.InputError, match="features"):
        PLAN.run({"id": 2, "size": 2}, bool, log="log")


def test_a_script_resumes_in_a_new_process():
    Path("script.py").write_text(
        "import dataclasses, sys, threading, callfront as cf\n"
        "@dataclasses.dataclass\n"
        "class Judge:\n"
        "    good: set\n"
        "    asked: int = 0\n"
        "    lock = threading.Lock()\n"
        "    def verify(self, response):\n"
        "        self.asked += 1\n"
        "        return response in self.good\n"
        "print(cf.load('plan.json').run(None, Judge(set(sys.argv[1])).verify, log='log').resumed)\n"
    )
    printed = [
        subprocess.run(
            [sys.executable, "script.py", good], capture_output=True, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for good, seed in [("axyz", "1"), ("axyz", "2"), ("xyz", "1")]
    ]
    assert [one.stdout.strip() for one in printed] == [b"0", b"1", b""] and b"another case" in printed[2].stderr


def test_a_command_s_case_is_its_words_its_files_and_its_environment(command, monkeypatch):
    def run(produce="sh -c 'cat problem.txt; echo $PROBLEM'", *more):
        return command("run", "plan.json", "--produce", produce, "--verify", "true", "--log", "log", "--json", *more)

    monkeypatch.setenv("PROBLEM", "x")
    Path("problem.txt").write_text("1")
    assert [run().json["resumed"], run().json["resumed"]] == [0, 2]
    assert run("echo").refused("produce's command")
    monkeypatch.setenv("PROBLEM", "y")
    assert run().refused("environment variable PROBLEM")
    monkeypatch.setenv("PROBLEM", "x")
    Path("problem.txt").write_text("2")
    assert run().refused("file problem.txt")


def test_a_script_that_crashed_may_be_repaired(command):
    arguments = ("run", "plan.json", "--produce", "echo", "--verify", "sh check.sh", "--log", "log", "--json")
    Path("check.sh").write_text("exit 7")
    assert command(*arguments).refused("status 7")
    Path("check.sh").write_text("exit 0")
    assert command(*arguments, "--timeout", 60).json["resumed"] == 1
    assert command(*arguments).json["resumed"] == 2
    Path("check.sh").write_text("exit 7")  # The verdict is the repaired script's alone.
    assert command(*arguments).refused("verify's file check.sh")


def test_two_runs_cannot_share_a_log():
    with pytest.raises(cf.InputError, match="in use by another run"):
        PLAN.run(None, lambda _: PLAN.run(None, bool, log="log", case=1).verified, log="log", case=1)


def test_a_log_of_version_1_gives_no_verdict_and_no_unjudged_artefact():
    policy = cf.load(STORED / "v1" / "policy-tree.json")
    run = partial(policy.run, {"a": 0}, produce=lambda _: "fresh", log=shutil.copy(STORED / "v1" / "run.log", "log"))
    judged = []
    assert run(lambda artefact: judged.append(artefact) or False, verify_last=True).resumed == 3
    assert judged == ["draw 0\n", "draw 1\n"]
    with pytest.raises(cf.InputError, match="another verdict"):
        run(bool, verify_last=True)
    Path("log").write_text("".join(Path("log").read_text().splitlines(keepends=True)[:-1]))
    assert [run(lambda _: False).artefact for _ in range(2)] == ["fresh"] * 2


def test_a_stored_log_of_version_2_resumes_under_its_name():
    policy, log = cf.load(STORED / "v1" / "policy-tree.json"), shutil.copy(STORED / "v2" / "run.log", "log")
    with pytest.raises(cf.InputError, match="another case") as refusal:
        policy.run({"a": 0}, bool, produce=str, log=log)
    run = policy.run({"a": 0}, pytest.fail, produce=pytest.fail, log=log, case=str(refusal.value).split("'")[-2])
    assert (run.artefact, run.verified, run.resumed) == ("draw 0", True, 3)


@pytest.mark.posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_process_and_no_temporary_file(tmp_path, ending):
    os.mkfifo("ready")
    os.mkdir("temporary")
    verify = "sh -c 'trap \"\" TERM; sleep 600 & echo $! > ready'"  # The shell exits, and its child ignores SIGTERM.
    with subprocess.Popen(
        [*RUN, "--produce", "echo", "--verify", verify],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
    ) as process:
        child = psutil.Process(int(Path("ready").read_text()))
        process.send_signal(signal.Signals[ending])
        assert len(process.communicate()[1].splitlines()) == 1 and process.returncode == 3
    for alive in psutil.wait_procs([child], timeout=1)[1]:
        assert alive.status() == psutil.STATUS_ZOMBIE
    assert not os.listdir("temporary")


@pytest.mark.posix
@pytest.mark.parametrize("room", [10, 2000])
def test_a_log_that_cannot_grow_gives_one_line_and_keeps_whole_lines(room):
    import resource

    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    line = [*RUN, "--produce", "printf %5000s", "--verify", "true", "--log", "log"]
    ended = subprocess.run(
        line, capture_output=True, preexec_fn=limit, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert (ended.returncode, ended.stderr.count(b"\n")) == (2, 1) and b"log cannot be written" in ended.stderr
    assert Path("log").read_text().endswith("}\n") if room > 10 else not Path("log").exists()


def test_a_log_s_name_may_be_too_long(command):
    assert command("run", "plan.json", "--verify", "true", "--log", "x" * 300).refused("too long")


@pytest.mark.parametrize("path", sorted(STORED.glob("v1/policy-*.json")), ids=lambda path: path.stem)
def test_a_used_policy_and_its_run_pickle(path):
    policy = cf.load(path)
    run = policy.run(lambda _: 1, lambda _: False, seed=0)
    again, copy = pickle.loads(pickle.dumps((policy, run)))
    assert again.run(lambda _: 1, lambda _: False, seed=0) == copy == run
