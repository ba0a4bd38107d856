from itertools import product
from statistics import mean

import numpy as np
import pytest

import callfront as cf
from benchmarks.learn_trials import Trial
from callfront.banks.learning.likelihood import log_subspaces
from callfront.banks.learning.nearest import Received


def is_true(learned, trial):
    return learned.bank.to_json() == cf.learn(*trial.examples(200), noise=0).bank.to_json()


@pytest.mark.parametrize("length", [14, 70])
def test_decoding_finds_the_nearest_codeword(length):
    draws = np.random.default_rng(length)
    code = np.hstack((np.eye(5), draws.integers(2, size=(5, length - 5)))).astype(np.uint8)
    codewords = np.array(list(product((0, 1), repeat=5))) @ code % 2
    words = (codewords[draws.integers(32, size=40)] ^ (draws.random((40, length)) < 0.1)).astype(np.uint8)
    margins = draws.integers(1, 6, size=words.shape).astype(np.uint8)
    decoder = Received(words, margins, 3)
    nearest = decoder.decode(code, 0, 0)
    errors = decoder.errors(nearest)
    assert {tuple(word) for word in words ^ errors} <= {tuple(word) for word in codewords}
    lightest = ((words[:, None] ^ codewords) * margins[:, None]).sum(axis=2).min(axis=1)
    assert (nearest.weights[:, 0] == lightest).all() and ((errors * margins).sum(axis=1) == lightest).all()


def test_subspaces_are_counted_as_in_the_paper():
    assert round(sum(np.exp(log_subspaces(6, dimension)) for dimension in range(7))) == 2825


@pytest.mark.parametrize(
    ("count", "noise", "given", "least"),
    [(18, 0.01, True, 0.88), (18, 0.03, True, 0.68), (44, 0.01, False, 0.9), (44, 0.03, False, 0.76)],
)
def test_yield_at_the_clean_cap_and_the_success_reported(count, noise, given, least):
    """The floors leave room for the chance of 16 banks and 200 contexts; the benchmark holds the precise figures."""
    measured, reported = [], []
    for trial in map(Trial, range(16)):
        learned = cf.learn(*trial.examples(count, noise), **({"noise": noise, "nuisance": 3} if given else {}))
        plan = cf.plan(learned, total=(cap := cf.plan(trial.bank).total))
        assert plan.total <= cap
        measured.append(trial.measured_yield(plan.policy, noise, 200))
        reported.append(plan.success)
    assert mean(measured) >= least and abs(mean(measured) - mean(reported)) < 0.05


@pytest.mark.parametrize("count", [18, 44])
def test_clean_examples_give_the_span(count):
    pairs = [[cf.learn(*Trial(seed).examples(count), noise=noise) for noise in (None, 0)] for seed in range(20)]
    assert sum(ours.bank.to_json() == span.bank.to_json() and ours.noise == 0 for ours, span in pairs) >= 19


@pytest.mark.parametrize("noise", [0.03, 0.1])
def test_a_larger_bank_is_recovered_with_its_noise_and_nuisance(noise):
    trial = Trial(7, (16, 6, 64))
    learned = cf.learn(*trial.examples(200, noise))
    assert is_true(learned, trial) and learned.nuisance == 6 and learned.noise == pytest.approx(noise, rel=0.2)


def test_row_doubts_are_calibrated():
    """With no nuisance a source's row is plainly right or wrong."""
    wrong = doubts = 0
    for trial in (Trial(seed, (8, 0, 24)) for seed in range(30)):
        learned = cf.learn(*trial.examples(16, 0.04), noise=0.04, nuisance=0)
        if learned.bank is not None:
            wrong += (learned.bank.sources != cf.learn(*trial.examples(99), noise=0).bank.sources).any(axis=1).sum()
            doubts += sum(learned.row_doubts)
    assert wrong > 20 and doubts == pytest.approx(wrong, rel=0.3)


def test_repeated_measurements_rescue_heavy_noise():
    trial = Trial(4)
    learned = cf.learn(*trial.examples(30, 0.15, repeats=4))
    assert is_true(learned, trial) and learned.noise == pytest.approx(0.15, abs=0.02)


def test_a_flaky_source_is_found_and_avoided():
    trial = Trial(0)
    targets, labels = trial.examples(300, 0.01)
    flaky = cf.plan(cf.learn(targets, labels), total=10).sources[0]
    labels[:, flaky, 0] ^= np.random.default_rng(0).random(300) < 0.2
    learned = cf.learn(targets, labels)
    assert np.argmin(learned.reliability) == flaky and learned.flip_rates[flaky] == pytest.approx(0.2, abs=0.06)
    assert flaky not in cf.plan(learned, total=10).sources


@pytest.mark.parametrize("noise", [0, 1e-4, 0.05])
def test_many_examples_in_any_order(noise):
    trial = Trial(0)
    targets, labels = trial.examples(5000, noise)
    order = np.lexsort(targets.T)
    learned = cf.learn(targets[order], labels[order])
    assert is_true(learned, trial) and learned.noise == pytest.approx(noise, rel=0.1, abs=2e-4)
    assert (learned.learner == "span") == (noise == 0)


@pytest.mark.parametrize(("count", "sources"), [(18, 24), (44, 24), (100, 6), (2000, 24)])
@pytest.mark.parametrize("given", [{}, {"noise": 0.03, "nuisance": 3}])
def test_it_abstains_on_coins(count, sources, given):
    draws = np.random.default_rng(count)
    learned = cf.learn(draws.integers(2, size=(count, 8)), draws.integers(2, size=(count, sources)), **given)
    assert learned.bank is None and "better than independent coins" in learned.reason


def test_threads_do_not_change_the_fit(monkeypatch):
    examples = Trial(3).examples(30, 0.04)
    alone = cf.learn(*examples).to_json()
    monkeypatch.setattr("callfront.banks.learning.search._WORTH_THREADS", 0)
    assert [cf.learn(*examples, threads=threads).to_json() for threads in (1, 3)] == [alone] * 2


def test_a_time_limit_is_reported():
    learned = cf.learn(*Trial(0).examples(44, 0.03), time_limit=0)
    assert learned.stopped == "time limit" and "allow more time" in learned.reason


def test_a_source_that_is_a_coin_gets_no_relation():
    targets, labels = Trial(0).examples(60, 0.02)
    labels[:, 5, 0] = np.random.default_rng(0).integers(2, size=60)
    learned = cf.learn(targets, labels)
    rows = np.vstack((learned.bank.target, learned.bank.sources))
    assert learned.nuisance == 4 and learned.evidence.certainty > 0.9
    assert any(column.nonzero()[0].tolist() == [8 + 5] for column in rows.T)
