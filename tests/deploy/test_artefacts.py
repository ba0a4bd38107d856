import asyncio
import shlex
import sys

import pytest

import callfront as cf
from callfront.policies.building import list_nodes, tossed
from callfront.policies.policy import Output, Produce, Verify
from callfront.policies.tree import OutputNode, TreePolicy, VerifyNode

EASY = {"level": "easy"}


class Models:
    """Numbers its draws, accepts one of them, and can die at any step."""

    def __init__(self, good, dies_at=None):
        self.good, self.dies_at, self.paid = good, dies_at, []

    def _pay(self, entry):
        if len(self.paid) == self.dies_at:
            self.dies_at = None
            raise KeyboardInterrupt
        self.paid.append(entry)

    def produce(self, model):
        artefact = f"{model}\r\n{sum(action == 'produce' for action, _ in self.paid)}"
        self._pay(("produce", artefact))
        return artefact

    def verify(self, artefact):
        self._pay(("verify", artefact))
        return artefact.endswith(str(self.good))


@pytest.mark.parametrize(
    ("good", "verify_last", "expected"),
    [
        (0, False, ("small\r\n0", True, 1, 1)),
        (1, True, ("small\r\n1", True, 2, 2)),
        (2, False, ("large\r\n2", False, 3, 2)),
        (2, True, ("large\r\n2", True, 3, 3)),
        (9, True, (None, False, 3, 3)),
    ],
)
def test_a_run_returns_the_artefact_that_passed(cascade, good, verify_last, expected):
    models = Models(good)
    run = cascade.run(EASY, models.verify, produce=models.produce, verify_last=verify_last)
    assert (run.artefact, run.verified, run.produced, run.verifications) == expected
    assert len(models.paid) == run.produced + run.verifications


def test_a_rejected_artefact_is_never_the_output_and_an_accepted_one_is_checked_again(cascade):
    models = Models(9)
    assert cascade.run({"level": "hard", "tokens": 1}, models.verify, produce=models.produce).artefact == "large\r\n1"
    doubting = TreePolicy((VerifyNode("a", 1, 3), VerifyNode("a", 2, 3), OutputNode("a"), OutputNode("b")), {})
    run = doubting.run(None, lambda _: True, produce=Models(0).produce)
    assert (run.artefact, run.produced, run.verifications) == ("a\r\n0", 1, 2)


def test_an_empty_artefact_is_an_artefact(cascade):
    run = cascade.run(EASY, "".__eq__, produce=lambda _: "")
    assert (run.artefact, run.verified) == ("", True)


@pytest.mark.parametrize("dies_at", range(5))
@pytest.mark.parametrize("good", [1, 9])
def test_a_killed_run_pays_for_no_step_twice(cascade, tmp_path, good, dies_at):
    mixture, whole = tossed(cascade, TreePolicy(list_nodes(["a", "a", "a"], 0), {}), 0.5), Models(good, dies_at)
    for _ in range(3):
        try:
            run = mixture.run(EASY, whole.verify, produce=whole.produce, log=tmp_path / "run.log")
        except KeyboardInterrupt:
            continue
    assert len(whole.paid) == len(set(whole.paid)) == (4 if good == 1 else 5)
    assert run.resumed == len(run.trace) and run.artefact == whole.paid[-1][1]


def test_a_log_refuses_other_options_and_artefacts_that_it_would_change(cascade, tmp_path):
    models, log = Models(9), tmp_path / "run.log"
    cascade.run(EASY, models.verify, produce=models.produce, log=log)
    assert cascade.run(EASY, models.verify, produce=models.produce, log=log, verify_last=True).resumed == 6
    with pytest.raises(cf.InputError, match="past this run's end"):
        cascade.run(EASY, models.verify, produce=models.produce, log=log)
    with pytest.raises(cf.InputError, match="line 3"):
        cascade.run(EASY, models.verify, log=log)
    for artefact in (b"bytes", (1, 2), {1: 2}):
        with pytest.raises(cf.InputError, match="cannot give back"):
            cascade.run(EASY, bool, produce=lambda _, artefact=artefact: artefact, log=tmp_path / "other.log")


def test_a_log_of_other_features_is_refused(cascade, tmp_path):
    cascade.run(EASY, lambda _: True, log=tmp_path / "run.log")
    with pytest.raises(cf.InputError, match="another case"):
        cascade.run({"level": "hard", "tokens": 1}, lambda _: True, log=tmp_path / "run.log")


def test_one_policy_serves_concurrent_async_requests(cascade):
    async def serve(good):
        models = Models(good)

        async def produce(model):
            await asyncio.sleep(0)
            return models.produce(model)

        return await cascade.run_async(EASY, models.verify, produce=produce)

    async def together():
        return await asyncio.gather(*map(serve, range(3)))

    assert [run.artefact for run in asyncio.run(together())] == ["small\r\n0", "small\r\n1", "large\r\n2"]


def test_a_stepper_refuses_a_forgotten_await_or_return_and_goes_on(cascade):
    stepper, pending = cascade.start(produce=True), asyncio.sleep(0)
    for reply, wrong, following in [
        ("easy", [pending], Produce("small")),
        ("text", [pending, None], Verify("small", "text")),
        (True, [pending, None, "False"], Output("small", True, artefact="text")),
    ]:
        for given in wrong:
            with pytest.raises(cf.InputError):
                stepper.tell(given)
        stepper.tell(reply)
        assert stepper.step == following
    pending.close()


def python(code):
    return shlex.join([sys.executable, "-S", "-c", f"import sys; {code}"])


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TreePolicy(list_nodes(["$(touch oops)", "b; touch oops", "c"], 0), {}).save("plan.json")
    return lambda *arguments: command("run", "plan.json", *arguments)


def test_commands_pass_an_artefact_as_exact_text(run, tmp_path):
    tail = " `touch oops` é\x1b[2J\0\r\n\n"
    produce = python(f"sys.stdout.buffer.write((sys.argv[1] + {tail!r} * 20000).encode())")
    verify = python("text = sys.stdin.buffer.read(); sys.exit(text != open(sys.argv[1], 'rb').read() or text[0] != 98)")
    finished = run("--produce", produce, "--verify", verify + " {}", "--out", "best.txt", "--log", "run.log")
    assert (tmp_path / "best.txt").read_bytes() == ("b; touch oops" + tail * 20000).encode()
    assert "\x1b" not in finished.out and len(finished.out) < 2000 and not (tmp_path / "oops").exists()
    again = run("--produce", produce, "--verify", verify + " {}", "--log", "run.log", "--json").json
    assert (again["artefact"], again["verified"], again["resumed"]) == ("b; touch oops" + tail * 20000, True, 4)


def test_the_command_says_what_became_of_the_last_response(run, tmp_path):
    never = ("--produce", python("print(sys.argv[1])"), "--verify", python("sys.exit(len(sys.argv))"), "--out", "x.txt")
    checked = run(*never, "--verify-last")
    assert checked.status == 1 and "Answer: c (rejected)" in checked.out and not (tmp_path / "x.txt").exists()
    guessed = run(*never)
    assert guessed.status == 0 and "(not verified)" in guessed.out and (tmp_path / "x.txt").read_text() == "c\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--produce", python("sys.exit(1)")), "status 1"),
        (("--produce", python("sys.stdout.buffer.write(bytes([255]))")), "not UTF-8"),
        (("--out", "x.txt"), "add --produce"),
        (("--produce", "./absent", "--out", "plan.json"), "would replace"),
        (("--produce", "./absent", "--out", "x", "--log", "x"), "would replace"),
    ],
)
def test_a_broken_producer_is_an_error_and_no_failed_draw(run, options, words):
    assert run("--verify", python("pass"), *options).refused(words)


@pytest.mark.parametrize(("tokens", "verifications"), [(float("nan"), 1), (float("inf"), 0), (float("-inf"), 1)])
def test_a_number_that_json_lacks_resumes_on_the_same_branch(cascade, tmp_path, tokens, verifications):
    runs = [cascade.run({"level": "hard", "tokens": tokens}, bool, log=tmp_path / "run.log") for _ in range(2)]
    assert [run.verifications for run in runs] == [verifications] * 2 and runs[1].resumed == len(runs[1].trace)


def test_the_command_refuses_a_logged_artefact_that_is_not_text(run):
    cf.load("plan.json").run(None, bool, produce=lambda _: [1], log="run.log", case=7)
    assert run("--produce", "./absent", "--verify", "./absent", "--log", "run.log", "--case", 7, "--out", "x").refused(
        "not text"
    )
