"""Forgeries and outsized certificates that no random mutation would hit upon, and the ways of naming a problem."""

import copy
import json
import signal
import tracemalloc
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest

import callfront as cf
from callfront.certify import policy_bound, subcode_searches, task_beliefs, task_policy
from callfront.certify.algebra import Algebra
from callfront.certify.coverage import undominated
from callfront.certify.findings import Findings, Invalid, TooLarge
from callfront.certify.price_bounds import PriceBounds
from callfront.certify.profile_bounds import Sources, States
from callfront.core.errors import Interrupted
from tests.banks import oracle
from tests.fuzz.mutation import changed, rounds

STORED = Path(__file__).parents[1] / "stored" / "v1"
SEARCHES = ["flats", "chains", "dual flats", "dual chains", "lightest"]


def kept(kind):
    return json.loads((STORED / f"certificate-{kind}.json").read_text())


def checked_within(megabytes, certificate):
    tracemalloc.start()
    try:
        result = cf.check(certificate)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()
    return result


def test_calls_hidden_behind_otherwise_are_counted():
    """Source a leaves two worlds for b to tell apart, so certainty takes two calls."""
    sources = [{"name": name, "kind": "categorical", "replies": [0, 1]} for name in "ab"]
    nodes = [{"call": "a", "branches": [[1, 1]], "otherwise": 2}, {"output": 2}]
    nodes += [{"call": "b", "branches": [[0, 3], [1, 4]], "otherwise": 3}, {"output": 0}, {"output": 1}]
    plan = changed(
        kept("task-plan"),
        {
            "problem.prior": [1, 1, 1, 0],
            "claim.budget": {"objective": "calls", "calls": None, "verifications": 0, "total": None, "success": None},
            "claim.verifications": 0,
            "proof.policy.sources": sources,
            "proof.policy.nodes": nodes,
        },
    )
    true, false = (changed(plan, {f"claim.{key}": n for key in ("calls", "total", "lower", "upper")}) for n in (2, 1))
    assert cf.check(true).valid and "calls is not the number claimed" in cf.check(false).reason


def test_a_true_certificate_inside_a_false_one_vouches_for_nothing():
    true = kept("code-distance")
    assert cf.check(changed(true, {"claim.distance": 4, "certificate": true})).verdict == "invalid"
    assert "fields beside it were not read" in cf.check({"distance": 4, "certificate": true}).reason


def test_a_bank_with_its_sources_in_another_order_is_another_problem():
    certificate = kept("bank-plan")
    target, sources = (certificate["problem"][key] for key in ("target", "sources"))
    assert cf.check(certificate, cf.Bank(target, sources)).valid
    assert "different order" in cf.check(certificate, cf.Bank(target, dict(reversed(sources.items())))).reason


def test_a_plain_matrix_is_told_its_role_and_field():
    certificate = kept("code-weights")
    assert cf.check(certificate, certificate["problem"]["generator"]).proved[0].endswith("generator over GF(2)")
    assert "another problem" in cf.check(no_words(8), np.zeros((0, 9), int)).reason


@pytest.mark.parametrize("kind", ["frontier", "task-plan", "task-price"])
def test_no_kind_overlooks_counts_or_costs(kind):
    counts = {"problem.passes": np.eye(4, dtype=int).tolist(), "problem.trials": 2, "problem.responses": [0, 1, 2, 3]}
    for changes in (counts, {"problem.trials": 2}, {"problem.cost": dict.fromkeys("0123", 5)}):
        assert "takes no account" in cf.check(changed(kept(kind), changes)).reason
    assert cf.check(changed(kept(kind), {"problem.group": list("aabb")})).valid
    assert "group has 3 entries" in cf.check(changed(kept(kind), {"problem.group": list("aab")})).reason


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("task-price", {"claim.costs.sources.d": 9}, "a source that the task lacks"),
        ("bank-plan", {"claim.budget.success_float": 0.5}, "success_float"),
        ("bank-plan", {"claim.budget.success": "3/2"}, "from 0 to 1"),
        ("bank-plan", {"problem.version": True}, "version"),
        ("bank-plan", {"problem.target": []}, "the target is empty"),
        ("frontier", {"claim.verifications": 10**4300 - 1}, "too long a number"),
        ("frontier", {"problem.prior.1": float("nan")}, "a weight is nan"),
        ("code-weights", {"problem.subcode": ["1000000"]}, "not inside the code"),
        ("code-weights", {"problem.subcode_parity_check": ["1000000", "0100000", "0010000"]}, "not inside the code"),
    ],
)
def test_a_broken_rule_is_named(kind, changes, words):
    result = cf.check(changed(kept(kind), changes))
    assert result.verdict == "invalid" and words in result.reason


def no_words(length, field=2):
    claim = {"weights": [], "lower": [], "upper": [], "supports": [], "dimension": 0, "subcode_dimension": 0}
    problem = {"field": field, "length": length, "generator": []}
    return changed(kept("code-weights"), {"problem": problem, "claim": claim, "proof": {"states": [], "up_to": 0}})


@pytest.mark.parametrize("length", [2**14, 2**20])
def test_a_declared_length_builds_no_square_matrix(length):
    assert checked_within(60, no_words(length, 3)).valid


def test_a_long_code_is_checked_in_little_memory():
    def lightest(role, dimension, weight):
        claim = {"weights": [weight], "lower": [weight], "upper": [weight], "supports": [list(range(weight))]}
        return changed(
            kept("code-weights"),
            {
                "problem": {"field": 2, "length": length, role: ["1" * length]},
                "claim": claim | {"dimension": dimension, "subcode_dimension": 0},
                "proof": {"states": [{"dimension": weight - 2, "rank": weight - 2, "method": "flats"}], "up_to": 1},
            },
        )

    length = 20_000
    assert checked_within(30, lightest("generator", 1, length)).valid
    even = lightest("parity_check", length - 1, 2)
    assert checked_within(30, even).valid
    two_checks = {"problem.parity_check": ["10" * (length // 2), "01" * (length // 2)], "claim.dimension": length - 2}
    false = two_checks | {"claim.supports": [[0, 2]], "proof.states.0.dimension": 1, "proof.states.0.rank": 1}
    assert "a state is false" in checked_within(30, changed(even, false)).reason


def test_a_list_that_repeats_a_response_is_read_once():
    problem = {"format": "callfront-task", "version": 1, "prior": [1] * 30_000, "accept": ["1"] * 30_000}
    claim = {"status": "optimal", "gap": 0, "verifications": 10**6, "success": 1, "bits": 0, "lower": 0, "upper": 0}
    proof = {"points": [{"channel": {"miss_factor": 1, "lists": [[0] * 30_000], "shares": [1]}}]}
    changes = {"problem": problem | {"responses": ["a"]}, "claim": claim, "proof": proof}
    assert checked_within(30, changed(kept("frontier"), changes)).valid


def test_past_a_limit_on_memory_the_verdict_is_partial(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(task_policy, "_MOST_MASSES", -15)
        assert "size limit" in cf.check(kept("task-price")).unproved[0]
    monkeypatch.setattr(task_beliefs, "_MOST_KEPT", 5)
    monkeypatch.setattr("callfront.certify.cascade._MOST_COUNTS", 0)
    monkeypatch.setattr("callfront.certify.price_designs._MOST_WORLDS", 0)
    assert "too large" in cf.check(kept("task-price")).unproved[0]


def test_a_search_that_outgrows_its_memory_leaves_the_others_to_decide(monkeypatch):
    monkeypatch.setattr("callfront.certify.flats._MOST_BYTES", 0)
    assert cf.check(kept("bank-profile")).valid
    assert "a state is false" in cf.check(changed(kept("bank-profile"), {"proof.states.1.rank": 3})).reason
    monkeypatch.setattr(subcode_searches, "LARGEST_TABLE", 0)
    assert cf.check(kept("bank-profile")).verdict == "partial"


@pytest.mark.parametrize("q", [2, 3, 4, 9])
def test_spans_agree_with_plain_ranks(q):
    algebra, draws = Algebra(q, Findings(None)), np.random.default_rng(q)
    for _ in range(40):
        big, small = (oracle.random_matrix(draws, draws.integers(12), 11, q).astype(algebra.dtype) for _ in range(2))
        span, columns = algebra.span(big), np.flatnonzero(draws.random(11) < 0.7)
        assert span.rank_on(columns) == span.on(columns).rank == oracle.rank(big[:, columns], q)
        assert not any(oracle.dot(a, b, q) for a in span.dual().rows() for b in big)
        assert span.contains(algebra.span(big[1:])) and span.rank + span.dual().rank == 11
        assert span.contains(algebra.span(small)) == (oracle.rank([*big, *small], q) == span.rank)


def test_exactly_the_dominated_responses_are_dropped():
    for seed in range(50):
        accept = np.random.default_rng(seed).random((5, 20)) < 0.3
        columns = {frozenset(column.nonzero()[0]) for column in accept.T}
        found = [frozenset(column.nonzero()[0]) for column in undominated(accept, Findings(None)).T]
        assert len(set(found)) == len(found) and {*found} == {a for a in columns if not any(a < b for b in columns)}


def test_the_first_ctrl_c_ends_a_check_with_what_it_proved(monkeypatch):
    proves = PriceBounds.proves
    monkeypatch.setattr(PriceBounds, "proves", lambda *a: signal.raise_signal(signal.SIGINT) or proves(*a))
    with pytest.raises(Interrupted) as stop:
        cf.check(kept("task-price"))
    assert stop.value.result.verdict == "partial" and stop.value.result.proved


def test_the_problem_may_be_a_named_oracle(command):
    certificate = STORED / "certificate-schedule.json"
    assert command("check", certificate, "--problem", "straddling", "--pairs", 4).status == 0
    assert command("check", certificate, "--problem", "straddling").status == 1
    assert command("check", certificate, "--problem", STORED / "oracle.json", "--field", 3).refused("another kind")
    assert command("check", certificate, "--pairs", 4).refused("add --problem")
    assert command("check", certificate, *["--problem", "straddling"] * 2).refused("2 times")


def test_the_problem_may_be_a_table_with_roles(command, tmp_path):
    (table := tmp_path / "runs.csv").write_text("n;truth;a\n4;x;u\n3;y;v\n")
    roles = {"weight": "n", "answer": "truth", "sources": "a"}
    claim = {"status": "optimal", "gap": 0, "verifications": 1, "success": 1, "bits": 0, "lower": 0, "upper": 0}
    proof = {"points": [{"channel": {"miss_factor": 1, "inclusion": [1, 1]}}]}
    certificate = changed(
        kept("frontier"), {"problem": cf.load(table, **roles).to_json(), "claim": claim, "proof": proof}
    )
    (file := tmp_path / "proof.json").write_text(json.dumps(certificate))
    options = [word for role, column in roles.items() for word in (f"--{role}", column)]
    assert command("check", file, "--problem", table, *options).status == 0
    assert command("check", file, "--problem", table, *options, "--false-accept", 0.1).status == 1


def test_the_problem_may_be_two_matrices_or_a_file_of_both(command, tmp_path):
    certificate, hx, hz = STORED / "certificate-code-distance.json", tmp_path / "hx.csv", tmp_path / "hz.txt"
    code = cf.load(STORED / "css.json")
    np.savetxt(hx, code.hx, "%d", ",", header="weight," + ",".join("abcdefgh"), comments="")  # No task, despite this.
    np.savetxt(hz, code.hz, "%d")
    assert command("check", certificate, "--problem", hx, "--problem", hz).status == 0
    assert command("check", certificate, "--problem", hz, "--problem", hx).status == 1
    assert command("check", certificate, "--problem", STORED / "css.json").status == 0


def test_the_problem_may_be_a_learned_bank():
    learned = cf.load(STORED / "learned.json")
    certificate = changed(kept("bank-profile"), {"problem": learned.bank.to_json()})
    assert "another problem" not in cf.check(certificate, learned).reason
    assert "another problem" in cf.check(kept("bank-profile"), learned).reason


@pytest.mark.parametrize(("q", "room"), [(2, 2**24), (2, 40), (3, 2**24), (4, 40)])
def test_every_search_alone_tells_true_states_from_false(q, room):
    for draws in rounds(f"states {q} {room}", 12):
        algebra, coins = Algebra(q, Findings(None)), np.random.default_rng(draws.getrandbits(32))
        algebra.most_entries = room
        rows = oracle.random_matrix(coins, 7, 8, q).astype(algebra.dtype)
        checks, full = rows[: draws.randint(2, 4)], draws.choice([rows, rows[:6], None])
        sources = Sources(algebra.span(checks), None if full is None else algebra.span(full), checks)
        sets = [list(subset) for size in range(9) for subset in combinations(range(8), size)]
        ranks = {(oracle.rank(checks[:, s], q), len(s) if full is None else oracle.rank(full[:, s], q)) for s in sets}
        for nuisance, resolved in product(range(sources.nuisance + 1), range(1, sources.resolvable + 2)):
            exceeded = any(
                syndrome_rank <= nuisance and rank - syndrome_rank >= resolved for syndrome_rank, rank in ranks
            )
            verdicts = {alone(sources, name, nuisance, resolved) for name in SEARCHES}
            assert verdicts - {None} == {exceeded}


def alone(sources, name, nuisance, resolved):
    """Whether one search finds the state false; None if it does not apply."""
    states = States(sources, [{"dimension": nuisance, "rank": nuisance + resolved - 1, "method": "flats"}])
    if name != "lightest":
        sources = states._sources = copy.copy(sources)
        sources.beyond_free = None
    searches = states._searches
    states._searches = lambda *given: {key: search for key, search in searches(*given).items() if key == name}
    try:
        states.confirm(Findings(None))
    except Invalid:
        return True
    except TooLarge:
        return None
    return False


def test_the_first_ctrl_c_is_heard_while_a_table_checks_its_bound(monkeypatch):
    least_mean, finished = policy_bound._least_mean, []

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        finished.append(least_mean(*arguments))

    monkeypatch.setattr(policy_bound, "_least_mean", interrupted)
    with pytest.raises(Interrupted) as stop:
        cf.schedule_table(cf.Oracle.named("straddling", 4), 3)
    assert not finished and stop.value.result.rows[0].schedules.bound is None


@pytest.mark.parametrize("q", [2, 3, 4])
def test_blocks_of_one_row_give_the_same_algebra_and_a_stop_after_each(q, monkeypatch):
    rows, ticks = oracle.random_matrix(np.random.default_rng(q), 9, 20, q), []
    whole = Algebra(q, Findings(None))
    rows = rows.astype(whole.dtype)
    expected, scaled = whole.span(rows).dual().rows(), whole.normalised(rows)
    monkeypatch.setattr("callfront.certify.algebra._BLOCK_ENTRIES", 1)
    cut = Algebra(q, Findings(lambda: ticks.append(1)))
    dual = cut.span(rows).dual()
    assert np.array_equal(dual.rows(), expected) and np.array_equal(cut.normalised(rows), scaled)
    assert dual.holds(expected) and not dual.holds(np.vstack((expected, np.eye(20, dtype=cut.dtype))))
    ticks.clear()
    cut.columns(rows, np.arange(5))
    assert len(ticks) == len(rows)


def test_a_matrix_past_the_memory_limit_gives_a_partial_verdict(monkeypatch):
    monkeypatch.setattr("callfront.certify.algebra._MOST_BYTES", 8)
    assert "size limit" in cf.check(kept("code-weights")).unproved[0]
