"""Cascades under a checker that errs: the log's scores, the thresholds, and running and auditing the policy."""

import itertools
import json
import math

import numpy as np
import pytest

import callfront as cf
from callfront.policies.cascade import Attempt, Branch, CascadePolicy


def listed(*attempts):
    return CascadePolicy((Branch(1.0, (tuple(Attempt(*attempt) for attempt in attempts),)),))


def played(policy, task, row, check):
    """The mean success and cost of real runs, over every order of the row's draws and every error of the checker."""
    trials, total = int(task.trials[row, 0]), np.zeros(2)
    orders = list(itertools.product(itertools.permutations(range(trials)), repeat=len(task.responses)))
    checks = len(policy.route()) - 1 if task.noisy_verifier else 0
    for order, said in itertools.product(orders, itertools.product((True, False), repeat=checks)):
        decks, replies, chances = [list(deck) for deck in order], iter(said), []

        def produce(name, decks=decks):
            return (model := task.responses.index(name)), decks[model].pop()

        def verify(draw, replies=replies, chances=chances):
            if task.checker is not None:
                return task.checker[row, draw[0], draw[1]]
            accept = 1 - task.false_reject if draw[1] < task.passes[row, draw[0]] else task.false_accept
            chances.append(accept if (reply := next(replies)) else 1 - accept)
            return reply

        run = policy.run(None, verify, produce=produce)
        cost = sum(task.cost[row, event.reply[0]] for event in run.trace if event.action == "produce")
        right = run.artefact[1] < task.passes[row, run.artefact[0]]
        weight = math.prod(chances) / 2 ** (checks - len(chances))
        total += weight * np.array([right, cost + check * run.verifications])
    return total / len(orders)


@pytest.mark.parametrize("seed", range(6))
def test_an_audit_is_the_mean_of_all_runs(seed):
    random = np.random.default_rng(seed)
    scores = np.where(random.random((4, 2, 3)) < 0.1, np.nan, random.random((4, 2, 3)))
    checker = [{"checker": {"a": scores[:, 0], "b": scores[:, 1]}}, {"false_accept": 0.2, "false_reject": 0.3}][
        seed % 2
    ]
    passes, cost = random.integers(4, size=(4, 2)), random.random((4, 2))
    task = cf.Task(random.random(4), passes=passes, trials=3, cost=cost, responses=["a", "b"], **checker)
    cuts = {"a": None, "b": None} if seed % 2 else {"a": 0.6, "b": 0.4}
    policy = listed(*((str(model), cuts[model]) for model in random.permutation(list("aaabbb"))[:4]))
    report = cf.audit(task, policy, costs={"verification": 0.25})
    expected = task.prior @ np.array([played(policy, task, row, 0.25) for row in range(4)])
    assert (report.success, report.expected_cost) == pytest.approx(expected)
    assert sum(outcome.probability for outcome in report.law) == pytest.approx(1)


def judged(size, seed=0):
    """The small model's judge scores from 0 to 1, and the middle one's from 0 to 100."""
    random = np.random.default_rng(seed)
    right = random.random((size, 3)) < [0.5, 0.7, 0.9]
    scores = (0.4 * right + 0.6 * random.random(right.shape)) * [1, 100, 1]
    return cf.Task(accept=right, checker=scores, cost=[1, 4, 30], responses=["small", "middle", "large"])


def test_the_thresholds_are_as_good_as_the_best_of_a_grid():
    world, result = judged(20_000, 1), cf.cascade(judged(2000), budget=8)
    truth, scores, best = cf.audit(world, result), world.checker[:, :, 0], 0
    for first, second in itertools.product(np.linspace(0.3, 0.7, 17), np.linspace(30, 70, 17)):
        ends = np.where(scores[:, 0] >= first, 0, np.where(scores[:, 1] >= second, 1, 2))
        if np.array([1, 5, 35])[ends].mean() <= truth.expected_cost:
            best = max(best, world.accept[np.arange(len(world)), ends].mean())
    assert truth.success > best - 0.01 and truth.expected_cost == pytest.approx(8, rel=0.1)
    assert result.success_interval[0] < truth.success < result.success_interval[1]


def test_success_counts_the_truth_and_not_the_verdict():
    right = {"small": [1, 0] * 100, "large": [1] * 200}
    log = cf.Task(accept=right, checker={"small": [1, 1, 1, 0] * 50, "large": [1] * 200}, cost=[1, 10])
    assert cf.audit(log, listed(("small",), ("large",))).success == pytest.approx(0.75)
    assert cf.cascade(log, success=1).route() == ("large",)


def test_the_verbs_that_do_not_consult_the_checker_say_so():
    log = judged(20)
    plan = cf.plan(log, calls=0, verifications=1)
    for result in plan, cf.price(log, verifications=1), cf.audit(log, plan):
        assert any("tells the true outcome" in note for note in result.notes)
    assert not cf.audit(log, cf.plan(log, calls=0, verifications=0)).notes


def test_the_command_goes_from_a_log_of_scores_to_a_run(command, tmp_path):
    log, policy = tmp_path / "log.csv", tmp_path / "policy.json"
    rows = (f"{n},small,{n % 2},{2 + 5 * (n % 2)},1\n{n},large,1,9,10\n" for n in range(100))
    log.write_text("case,response,outcome,judge,cost\n" + "".join(rows))
    options = "--checker", "judge", "--costs", "verification=0.5", "--json"
    found = command("cascade", log, "--success", 1, "--out", policy, *options).json
    audited = command("audit", log, policy, *options).json
    assert [found["expected_cost"], audited["expected_cost"]] == pytest.approx([1 + 0.5 + 10 / 2] * 2)
    for score, answer in ((2, "large"), (7, "small")):
        assert command("run", policy, "--score", f"sh -c 'echo {score}'", "--json").json["answer"] == answer
        assert cf.cascade(cf.load(log, checker="judge"), success=1).run(None, {"small": score}.get).answer == answer


def test_error_rates_go_with_costs_and_a_dear_check_is_not_made():
    right = {"small": [1, 1, 1, 0] * 50, "large": [1] * 200}
    log = cf.Task(accept=right, cost=[1, 10], false_accept=0.2, false_reject=0.1)
    result = cf.cascade(log, budget=4.75, costs={"verification": 1})
    assert result.route(seed=0) == ("small", "large")
    assert (result.success, result.expected_cost) == pytest.approx((0.95, 1 + 1 + 10 * 0.275), abs=0.01)
    dear = cf.cascade(log, budget=4.75, costs={"verification": 20})
    assert cf.audit(log, dear).verifications == 0


LONG = (
    "case,response,outcome,judge\np,a,0,0.2\np,a,1,0.9\np,b,1,\np,b,0,0.4\nq,a,0,0.3\nq,b,1,0.8\nq,b,1,0.7\nq,a,0,0.1\n"
)


def test_a_log_keeps_each_draws_score_with_its_outcome(tmp_path):
    (path := tmp_path / "log.csv").write_text(LONG)
    log = cf.load(path, checker="judge")
    expected = [[[0.9, 0.2], [np.nan, 0.4]], [[0.3, 0.1], [0.8, 0.7]]]
    np.testing.assert_array_equal(log.checker, expected)
    np.testing.assert_array_equal(log.subset([1]).checker, expected[1:])
    log.save(tmp_path / "log.json")
    np.testing.assert_array_equal(cf.load(tmp_path / "log.json").checker, expected)


def test_a_wide_table_takes_verdicts_in_words(tmp_path):
    (path := tmp_path / "log.csv").write_text("accept:a,checker:b,accept:b,checker:a\n1,fail,0,pass\n0,TRUE,1,\n")
    np.testing.assert_array_equal(cf.load(path).checker[:, :, 0], [[1, 0], [np.nan, 1]])


@pytest.mark.parametrize(
    ("checker", "words"),
    [
        ({"a": [1, 0]}, "leaves out the response 'b'"),
        ({"a": [1], "b": [1]}, "has 1 rows"),
        ({"a": ["good", "bad"], "b": [1, 0]}, "give each row a number"),
        ({"a": [[1, 0], [1, 0]], "b": [1, 0]}, "one verdict or score for each"),
        ({"a": [math.inf, 0], "b": [1, 0]}, "infinite"),
    ],
)
def test_scores_that_do_not_fit_are_refused(checker, words):
    with pytest.raises(cf.InputError, match=words):
        cf.Task(accept={"a": [1, 0], "b": [1, 1]}, checker=checker)


def test_scores_the_wrong_way_round_are_pointed_out():
    log = judged(200)
    backwards = cf.Task(accept=log.accept, checker=-log.checker[:, :, 0], cost=log.cost)
    assert "negate" in cf.cascade(backwards, budget=5).notes[0] and not cf.cascade(log, budget=5).notes


def test_a_policy_and_a_log_must_agree_on_scores():
    with pytest.raises(cf.InputError, match="the log has none"):
        cf.audit(cf.Task(accept={"a": [1], "b": [1]}), listed(("a", 0.5), ("b", 0.5)))
    with pytest.raises(cf.InputError, match="no thresholds"):
        cf.audit(judged(5), listed(("small",), ("large",)))


def test_a_run_resumes_with_its_verdicts_and_can_check_the_last(tmp_path):
    policy, path = listed(("a", 7.0), ("b", 7.0), ("c", 3.0)), tmp_path / "run.log"
    first = policy.run(None, {"a": 6, "b": 7}.get, log=path, case="x")
    again = policy.run(None, {}.get, log=path, case="x")
    assert first.answer == again.answer == "b" and again.resumed == 2
    assert policy.run(None, lambda _: 4.5, verify_last=True).verified
    with pytest.raises(cf.InputError, match="return the checker's score"):
        policy.run(None, lambda _: None)


def test_the_command_runs_a_checker_that_prints_scores(command, tmp_path):
    listed(("0.3", 0.5), ("0.6", 0.5), ("0.9", 0.5)).save(path := tmp_path / "policy.json")
    assert command("run", path, "--score", "echo", "--json").json["answer"] == "0.6"
    assert command("run", path, "--produce", "echo", "--score", "cat", "--json").json["artefact"] == "0.6\n"
    assert command("run", path, "--verify", "true").refused("--score")
    assert command("run", path, "--score", "echo good").refused("one number")


@pytest.mark.parametrize(
    "branch",
    [
        {"chance": 0.5, "lists": [[{"model": "a"}]]},
        {"chance": 1, "lists": [[]]},
        {"chance": 1, "lists": [[{"model": "a"}], [{"model": "b"}]]},
        {"chance": 1, "lists": [[{"model": "a", "threshold": "high"}]]},
        {"chance": 1, "lists": [[{"model": "a", "threshold": 1}, {"model": "b"}]]},
        {"chance": 1, "lists": [[{"model": "a", "threshold": 1}, {"model": "a", "threshold": 2}]]},
    ],
)
def test_a_damaged_policy_is_refused(branch, tmp_path):
    (path := tmp_path / "policy.json").write_text(json.dumps(listed(("a",)).to_json() | {"branches": [branch]}))
    with pytest.raises(cf.InputError):
        cf.load(path)
