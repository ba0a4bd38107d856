"""Labels as people collect them: inverted columns, and errors that come back when a source is asked again.

Every claimed success is compared with runs of the plan on the process that made the examples.
"""

import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import callfront as cf
from callfront.show.text import as_text

STORED = Path(__file__).parents[1] / "stored"


@dataclass
class Process:
    """A bank whose columns may be inverted, with errors that persist within an example and errors that do not."""

    seed: int = 0
    inverted: Any = ()  # Columns, the target's first.
    persistent: Any = 0.0
    independent: Any = 0.0
    shape: tuple[int, int, int] = (8, 3, 24)

    def draw(self, count, repeats=1, stream=0):
        (k, h, sources), draws = self.shape, np.random.default_rng([self.seed, stream])
        bank = cf.generate("independent", target=k, nuisance=h, sources=sources, seed=self.seed)
        table = draws.integers(2, size=(count, k + h)) @ np.vstack((bank.target, bank.sources)).T % 2
        table[:, list(self.inverted)] ^= 1
        labels = table[:, k:] ^ (draws.random((count, sources)) < self.persistent)
        fresh = draws.random((count, sources, repeats)) < np.reshape(self.independent, (-1, 1))
        return table[:, :k], labels[:, :, None] ^ fresh

    def success(self, plan, runs=400):
        wins = 0
        for target, labels in zip(*self.draw(runs, 32, stream=1), strict=True):
            replies, answer = list(map(iter, labels.tolist())), tuple(target.tolist())
            wins += plan.run(lambda source, replies=replies: next(replies[source]), answer.__eq__).answer == answer
        return wins / runs


def learn(*examples, **options):
    return cf.learn(*examples, threads=1, **options)


def holds(plan, process, runs=400):
    """Whether the claim is within three standard errors of the measured success, and two points for the fit."""
    spread = 3 * np.sqrt(plan.success * (1 - plan.success) / runs) + 0.02
    return abs(process.success(plan, runs) - plan.success) <= spread


def test_a_table_of_negated_target_bits_is_decoded_through_every_file(command, tmp_path):
    rows = np.random.default_rng(0).integers(2, size=(40, 4))
    header = ",".join([f"target:a{i}" for i in range(4)] + [f"source:z{i}" for i in range(4)])
    table, saved, policy = (tmp_path / name for name in ("labels.csv", "learned.json", "plan.json"))
    np.savetxt(table, np.hstack((rows, 1 - rows)), "%d", ",", header=header, comments="")
    text = command("learn", table, "--out", saved).out
    assert "with 0 dimensions of nuisance" in text and "Inverted sources: z0, z1, z2, z3." in text
    planned = command("plan", saved, "--calls", 4, "--out", policy, "--json").json
    assert planned["fitted_success"] == 1 and planned["success"] == pytest.approx(1)
    assert cf.load(policy).run({"z0": 0, "z1": 1, "z2": 1, "z3": 0}, bool).answer == (1, 0, 0, 1)
    assert command("learn", table, "--no-offsets", "--json").json["nuisance"] == 1


SUBSETS = {"one source": [13], "one target bit": [2], "every source": range(8, 32), "a mixture": range(0, 32, 3)}


@pytest.mark.parametrize("inverted", SUBSETS.values(), ids=SUBSETS)
@pytest.mark.parametrize(
    ("count", "noise", "options"),
    [
        (24, 0, {"noise": 0}),
        (24, 0, {}),
        (17, 0, {"noise": 0, "nuisance": 3}),
        (700, 0, {}),
        (50, 0.03, {}),
        (50, 0.03, {"noise": 0.03, "nuisance": 3}),
        (700, 0.03, {}),
    ],
    ids=str,
)
def test_inverted_columns_cost_no_nuisance(inverted, count, noise, options):
    process = Process(2, inverted, independent=noise)
    learned = learn(*process.draw(count), **options)
    assert learned.nuisance == 3 and learned.noise == pytest.approx(noise, abs=0.015)
    assert holds(cf.plan(learned, calls=14, threads=1), process, 100)
    assert Process(2, inverted).success(cf.plan(learned.bank, verifications=0), 20) == 1
    if inverted == [13]:
        assert learned.bank.offsets.nonzero()[0].tolist() == [13 - 8]


def test_one_inverted_source_among_many_is_not_taken_for_a_coin():
    learned = learn(*Process(0, [20], independent=0.02, shape=(6, 3, 150)).draw(40))
    assert learned.nuisance == 3 and learned.bank.offsets.nonzero()[0].tolist() == [20 - 6]


def test_too_few_examples_for_offsets_keep_a_safe_bank_and_ask_for_more():
    process = Process(2, range(8, 20))
    examples = process.draw(17)
    unsure, told = learn(*examples, noise=0), learn(*examples, noise=0, offsets=True)
    assert (unsure.nuisance, told.nuisance) == (4, 3)
    assert unsure.evidence.certainty < 0.9 and unsure.evidence.more_examples >= 3
    assert [process.success(cf.plan(learned, verifications=0), 20) for learned in (unsure, told)] == [1, 1]


def test_a_target_bit_that_is_the_negation_of_another_is_named():
    targets, labels = Process().draw(40)
    assert "drop the bits that others fix" in learn(np.hstack((targets, 1 - targets[:, :1])), labels).reason


def test_an_inverted_bank_is_audited_on_its_real_replies():
    learned = learn(*Process(1, [0, 5, 6], shape=(3, 2, 8)).draw(40))
    plan = cf.plan(learned, verifications=0)
    assert learned.bank.offsets.any() and cf.audit(learned.bank, plan, slack=False).success == 1
    without = cf.Bank(learned.bank.target, learned.bank.sources)
    assert cf.audit(without, plan, slack=False).success == 0


def test_an_inverted_banks_certificate_is_checked():
    learned = learn(*Process(1, [0, 5, 6], shape=(3, 2, 8)).draw(40))
    assert cf.check(cf.plan(learned, certificate=True), problem=learned.bank).valid


def test_offsets_are_subtracted_in_any_field(tmp_path):
    cf.Bank(["10"], ["11", "01", "12"], 5, offsets=[3, 1, 4]).save(tmp_path / "bank.json")
    bank = cf.load(tmp_path / "bank.json")
    for x, y in np.ndindex(5, 5):
        replies = {0: (x + y + 3) % 5, 1: (y + 1) % 5, 2: (x + 2 * y + 4) % 5}
        assert list(bank.candidates(replies)) == [(x,)]
        assert bank.replies(np.array([[x, y]]))[0].tolist() == list(replies.values())
    with pytest.raises(cf.InputError, match="2 offsets for 3 sources"):
        cf.Bank(["10"], ["11", "01", "10"], offsets=[1, 0])


@pytest.mark.parametrize("copies", [1, 3, 4])
def test_errors_that_persist_get_no_repeats_and_a_claim_that_holds(copies):
    process = Process(persistent=0.05)
    learned = learn(*process.draw(200, copies))
    assert learned.nuisance == 3 and learned.noise == pytest.approx(0.05, abs=0.01)
    assert (learned.evidence.repeats, learned.evidence.training_calls) == (copies, 200 * 24 * copies)
    plan = cf.plan(learned, calls=40, verifications=0, threads=1)
    assert set(plan.repeats) == {1} and holds(plan, process) and "give --repeat" in as_text(learned)


@pytest.mark.parametrize(("repeats", "option", "counted_on"), [(1, True, True), (3, None, True), (3, False, False)])
def test_repeats_are_counted_on_where_examples_or_the_user_say_so(repeats, option, counted_on):
    process = Process(inverted=[9, 10, 11, 20], independent=0.08)
    plan = cf.plan(learn(*process.draw(100, repeats), repeat=option), calls=40, verifications=0, threads=1)
    assert (max(plan.repeats) > 1) == counted_on and holds(plan, process)


HALF = np.arange(24) % 2


@pytest.mark.parametrize(
    ("persistent", "independent", "repeats"),
    [(0.05, 0.002, 3), (0.04, 0.05, 2), (0.04, 0.05, 5), (0.01, 0.1, 3), (0.06 * HALF, 0.06 * (1 - HALF), 3)],
    ids=["nearly all", "half, twice", "half, five times", "few", "by source"],
)
def test_a_mixture_of_persistent_and_independent_errors_is_told_apart(persistent, independent, repeats):
    process = Process(0, (), persistent, independent)
    learned = learn(*process.draw(200, repeats))
    assert learned.nuisance == 3
    assert np.abs(np.array(learned.persistent_rates) - persistent).mean() < 0.012
    assert holds(cf.plan(learned, calls=40, verifications=0, threads=1), process)


def test_exact_labels_that_were_measured_again_are_called_once():
    examples = Process().draw(40, 3)
    for learned in (learn(*examples), learn(*examples, noise=0)):
        plan = cf.plan(learned, verifications=0)
        assert plan.status == "optimal" and plan.calls == cf.plan(learned.bank, verifications=0).calls


def test_the_option_is_checked_and_reaches_the_command(command):
    table = Path(__file__).parents[2] / "examples" / "labels.csv"
    assert not any(command("learn", table, "--repeat", "--json").json["persistent_rates"])
    with pytest.raises(cf.InputError, match="repeat is 3"):
        cf.learn(table, repeat=3)


def test_a_file_of_version_1_keeps_its_version_and_counts_on_no_repeat(tmp_path):
    learned = cf.load(STORED / "v1" / "learned.json")
    assert set(cf.plan(learned, calls=30, threads=1).repeats) == {1}
    learned.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((STORED / "v1" / "learned.json").read_text())


def learn_and_plan(table):
    return cf.plan(learn(table), total=9, threads=1)


@pytest.mark.linux
def test_results_come_back_whole_from_a_forked_child():
    table = Path(__file__).parents[2] / "examples" / "labels.csv"
    plan = learn_and_plan(table)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(learn_and_plan, table).result(120).to_json() == plan.to_json()
    bank = cf.Bank(["10"], ["11", "01"], offsets=[1, 0])
    for result in (plan, learn(table), cf.plan(bank), cf.profile(bank)):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.to_json() == result.to_json() and as_text(copy) == as_text(result)
