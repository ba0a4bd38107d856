import time

import psutil
import pytest

import callfront as cf
from callfront.policies.portfolio import PortfolioPolicy
from tests.portfolio.runs import two_kinds

# `slow` ignores the request to end, and so does its child.
SOLVERS = """
echo "$1 $CALLFRONT_SECONDS" >> started
case $1 in
    slow) trap '' TERM; sleep 20 & echo $! > child; wait;;
    crash) exit 139;;
    *) echo "answer of $1"; exit ${STATUS:-0};;
esac
"""
VERIFY = "--verify", "sh solve.sh"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "solve.sh").write_text(SOLVERS)
    return tmp_path


def fixed(*slices):
    policy = PortfolioPolicy(cutoff=float(sum(s for _, s in slices)), solvers=tuple(dict(slices)), fixed=slices)
    policy.save("policy.json")
    return policy


def _ends(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_a_slice_kills_its_process_group_and_the_last_gets_what_a_crash_leaves(folder, command):
    fixed(("slow", 0.5), ("crash", 30.0), ("good", 10.0))
    run = command("run", "policy.json", *VERIFY, "--out", "solution", "--json").json
    assert [one["solved"] for one in run["attempts"]] == [False, False, True] and run["answer"] == "good"
    assert _ends(int((folder / "child").read_text()))
    assert 30 < float((folder / "started").read_text().split()[-1]) <= 40
    assert (folder / "solution").read_text() == "answer of good\n"


@pytest.mark.parametrize("option", [("--score", "false"), ("--verify-last",), ("--seed", "1")])
def test_an_option_that_a_portfolio_would_ignore_is_refused(option, command):
    fixed(("good", 10.0))
    assert command("run", "policy.json", *VERIFY, *option).refused(option[0], "portfolio")


def test_exit_statuses_and_a_checker_decide_what_is_solved(command, monkeypatch):
    fixed(("wrong", 10.0), ("right", 10.0))
    checked = command("run", "policy.json", "--produce", "sh solve.sh", "--verify", "grep -q right", "--json")
    assert checked.json["answer"] == "right"
    monkeypatch.setenv("STATUS", "10")
    unsolved = command("run", "policy.json", *VERIFY)
    assert unsolved.status == 1 and unsolved.out.startswith("Not solved")
    assert command("run", "policy.json", *VERIFY, "--solved", "10,20").out.startswith("Solved by wrong")


def test_a_log_resumes_with_the_time_that_was_left():
    policy, given = fixed(("a", 5.0), ("b", 5.0)), []

    def solve(solver, seconds):
        given.append((solver, seconds))
        time.sleep(0.05)
        if len(given) == 2:
            raise KeyboardInterrupt
        return solver == "b" and "solution"

    with pytest.raises(KeyboardInterrupt):
        policy.solve(solve, log="log", case="one")
    run = policy.solve(solve, log="log", case="one")
    assert (run.resumed, run.artefact) == (1, "solution") and given[1] == given[2] and given[2][1] <= 9.95
    assert policy.solve(solve, log="log", case="one").seconds == run.seconds and len(given) == 3
    with pytest.raises(cf.InputError, match="another case"):
        policy.solve(solve, log="log", case="two")


def test_features_come_from_a_command_once_and_may_fail(folder, command):
    cf.portfolio(two_kinds(), folds=0).save("policy.json")
    for printing in ("printf 'kind = 1.2\\nnoise=\\n'", """echo '{"kind": 1.2, "noise": null}'"""):
        assert command("run", "policy.json", *VERIFY, "--features", printing, "--json").json["answer"] == "s1"
    assert command("run", "policy.json", *VERIFY, "--features", "false", "--json").json["verified"]
    assert command("run", "policy.json", *VERIFY, "--feature", "kind=1").refused("noise")
    logged = "run", "policy.json", *VERIFY, "--log", "log", "--json", "--call"
    assert command(*logged, "sh -c 'echo 0.2'").json["answer"] == "s0"
    assert command(*logged, "sh -c 'echo 0.2'").json["resumed"] == 2
    assert command(*logged, "sh -c 'echo 1.2'").refused("another case")
