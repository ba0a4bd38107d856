import json
import shlex
import signal
import subprocess
import sys

import pytest

import callfront as cf
from callfront.policies.commands import Program
from callfront.policies.policy import Call, Output, Verify

NAMES = ["$(touch oops); 'x'", "--help", "mask"]
BANK = cf.Bank(["1000", "0100", "0001"], dict(zip(NAMES, ["1010", "0110", "0010"], strict=True)))
REPLIES = dict(zip(NAMES, [0, 1, 1], strict=True))  # The target is (1, 0, anything).


@pytest.fixture
def plan():
    return cf.plan(BANK, verifications=1)


def python(code):
    return shlex.join([sys.executable, "-S", "-c", f"import sys; name = sys.argv[1]; {code}"])


def test_a_run_reports_its_trace_and_marks_a_last_guess(plan):
    lucky, unlucky = (plan.run(REPLIES.get, truth.__eq__) for truth in [(1, 0, 0), (1, 0, 1)])
    assert (lucky.answer, lucky.verified, lucky.calls, lucky.verifications) == ((1, 0, 0), True, 3, 1)
    assert (unlucky.answer, unlucky.verified) == ((1, 0, 1), False)
    assert [(event.subject, event.reply) for event in unlucky.trace] == [*REPLIES.items(), ((1, 0, 0), False)]


def test_a_stepper_lets_the_caller_own_the_loop(plan):
    stepper = plan.policy.start()
    while isinstance(stepper.step, Call):
        stepper.tell(REPLIES[stepper.step.source])
    assert stepper.step == Verify((1, 0, 0))
    stepper.tell(True)
    assert stepper.step == Output((1, 0, 0), verified=True)


@pytest.mark.parametrize("verdict", [None, "False", 2])
def test_a_verdict_must_be_a_bool(plan, verdict):
    with pytest.raises(cf.InputError, match="return True or False"):
        plan.run(REPLIES.get, lambda _: verdict)


def test_a_killed_run_resumes_without_paying_twice(plan, tmp_path):
    log, paid = tmp_path / "run.log", []

    def call(source):
        paid.append(source)
        if len(paid) == 3:
            raise KeyboardInterrupt
        return REPLIES[source]

    with pytest.raises(KeyboardInterrupt):
        plan.run(call, lambda _: True, log=log)
    log.write_text(log.read_text() + '{"action": "ca')
    result = plan.run(call, lambda _: True, log=log)
    assert (result.answer, result.resumed, paid) == ((1, 0, 0), 2, [*NAMES, "mask"])
    assert plan.run(None, None, log=log).resumed == 4
    with pytest.raises(cf.InputError, match="another plan"):
        cf.plan(BANK, calls=0).run(call, bool, log=log)


def test_a_file_that_is_no_log_is_left_alone(plan, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\nunfinished")
    with pytest.raises(cf.InputError, match="not a run log"):
        plan.run(REPLIES.get, bool, log=notes)
    assert notes.read_text() == "my notes\nunfinished"


def test_commands_get_names_as_plain_arguments(plan, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan.save("plan.json")
    call, verify = python(f"print({REPLIES!r}[name])"), python("sys.exit(name != '1,0,1' and 'wrong: ' + name)")
    finished = command("run", "plan.json", "--call", call, "--verify", verify, "--json")
    assert (finished.json["answer"], finished.json["verified"]) == ([1, 0, 1], False)
    assert finished.err == "wrong: 1,0,0\n" and not (tmp_path / "oops").exists()


@pytest.mark.parametrize(
    ("verify", "words"),
    [
        ("sh -c 'test {} = 1'", "word of its own"),
        (python("sys.exit(7)"), "status 7"),
        (python("import time; time.sleep(30)"), "ran past"),
        ("./absent", "start"),
    ],
)
def test_a_broken_verifier_is_an_error_and_no_rejection(plan, command, tmp_path, verify, words):
    (tmp_path / "plan.json").write_text(json.dumps(plan.to_json()))
    arguments = ("--call", python("print(0)"), "--verify", verify, "--timeout", 2)
    assert command("run", tmp_path / "plan.json", *arguments).refused(words)


def test_ctrl_c_while_a_command_starts_does_not_leave_it_running(monkeypatch):
    started, start = [], subprocess.Popen

    def interrupted(*arguments, **options):
        started.append(start(*arguments, **options))
        signal.raise_signal(signal.SIGINT)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Program("--verify", python("import time; time.sleep(30)"), None).accepts("x")
    assert started[0].poll() is not None


def test_a_plan_without_verifications_runs_on_any_word_for_a_missing_number(command, tmp_path):
    task = cf.Task(answers=["few", "few", "many", "many", "unknown"], sources={"count": [0, 1, 2, 3, None]})
    cf.plan(task, calls=1).save(tmp_path / "plan.json")
    for word in ("", "?", "NA"):
        run = command("run", tmp_path / "plan.json", "--feature", f"count={word}", "--json").json
        assert (run["answer"], run["notes"]) == ("unknown", [])
    assert command("run", tmp_path / "plan.json", "--feature", "count=1", "--verify-last").refused("needs a verifier")
