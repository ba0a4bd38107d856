import math
from itertools import product

import numpy as np
import pytest

import callfront as cf
from benchmarks.learn_trials import Trial
from callfront.banks.learning import examples
from callfront.banks.learning.evidence import examples_needed, missed_dimensions, recovery_chance
from callfront.show.text import as_text


def closure(rows):
    """Every sum of the rows."""
    sums = {0}
    for row in rows:
        word = int("".join(map(str, row)), 2)
        sums |= {word ^ other for other in sums}
    return sums


def support(bank):
    return closure(np.vstack((bank.target, bank.sources)).T)


@pytest.mark.parametrize("cells_at_once", [1, 2**21])
def test_the_bank_is_the_span_of_the_examples(cells_at_once, monkeypatch):
    monkeypatch.setattr(examples, "_CELLS_AT_ONCE", cells_at_once)
    for seed, count in product(range(10), (5, 8, 40)):
        targets, labels = Trial(seed, (3, 2, 7)).examples(count, noise=0.01)
        learned = cf.learn(targets, labels, noise=0)
        if len(closure(targets)) < 8:
            assert learned.bank is None and "of their 3 dimensions" in learned.reason
        else:
            assert support(learned.bank) == closure(np.hstack((targets, labels[:, :, 0])))
            assert 2 ** (3 + learned.nuisance) == len(support(learned.bank))


def test_enough_examples_give_the_true_banks_plans():
    trial = Trial(1, (16, 4, 48))
    learned = cf.learn(*trial.examples(40), noise=0)
    assert cf.profile(learned.bank).resolved == cf.profile(trial.bank).resolved
    plan = cf.plan(learned, certificate=True)
    assert (plan.status, plan.fitted_success, plan.total) == ("optimal", 1, cf.plan(trial.bank).total)
    assert 0.99999 < plan.success < 1 and trial.measured_yield(plan.policy, 0, 50) == 1
    assert cf.check(plan.certificate, problem=learned.bank).valid


def test_the_guard_and_a_declared_nuisance_make_it_abstain():
    noisy = Trial(0).examples(18, noise=0.05)
    assert cf.learn(*noisy, noise=0).nuisance > 6
    guarded = cf.learn(*noisy, noise=0, max_nuisance=6)
    assert guarded.bank is None and "past the limit of 6" in guarded.reason
    assert "not 3" in cf.learn(*noisy, noise=0, nuisance=3).reason
    with pytest.raises(cf.InputError, match="no bank was learned: the fitted nuisance"):
        cf.plan(guarded)


@pytest.mark.parametrize(("count", "noise"), [(18, 0.004), (25, 0.01), (44, 0.003), (44, 0.01), (1000, 0.0001)])
def test_noisy_labels_taken_as_exact_are_found_out_and_promise_no_more_than_they_yield(count, noise):
    for trial in map(Trial, range(4)):
        learned = cf.learn(*trial.examples(count, noise), noise=0)
        assert learned.evidence.uneven == (learned.nuisance > 3)
        plan = cf.plan(learned, verifications=3)
        assert plan.success <= trial.measured_yield(plan.policy, noise, 200) + 0.07


def test_two_flips_of_one_source_are_found_out_from_few_examples():
    for seed in range(6):
        targets, labels = Trial(seed, (4, 2, 12)).examples(20)
        labels[[3, 11], 5] ^= 1
        learned = cf.learn(targets, labels, noise=0)
        assert learned.evidence.uneven and cf.plan(learned, calls=12).success < 0.96


def test_two_flips_in_one_example_lower_the_claim():
    trial = Trial(5, (4, 2, 12))
    plan = cf.plan(cf.learn(*trial.examples(20, 0.02), noise=0), calls=12)
    assert plan.success <= trial.measured_yield(plan.policy, 0.02) + 0.05


def test_the_doubt_about_uneven_examples_has_a_cause_and_is_saved(tmp_path):
    targets, labels = Trial(0).examples(49)
    labels[[3, 20, 40], [0, 1, 2]] ^= 1
    learned = cf.learn(targets, labels, noise=0)
    assert (learned.evidence.certainty, learned.evidence.coverage) == (0, pytest.approx(1 - 4 / 50))
    assert "labels are flipped" in as_text(learned) and "settle" not in as_text(learned)
    learned.save(tmp_path / "learned.json")
    with pytest.raises(cf.InputError, match="allow for noise"):
        cf.plan(cf.load(tmp_path / "learned.json"), success=0.99)


def test_exact_uniform_examples_are_even_in_any_order():
    for seed, count in product(range(10), (14, 30, 600)):
        targets, labels = Trial(seed).examples(count)
        order = np.lexsort(targets.T)
        learned = cf.learn(targets[order], labels[order], noise=0)
        assert learned.bank is None or not learned.evidence.uneven


def test_the_sample_size_and_the_chance_of_recovery():
    spanning = sum(len(closure(np.reshape(bits, (4, 3)))) == 8 for bits in product((0, 1), repeat=12))
    assert recovery_chance(3, 4) == spanning / 2**12
    # Appendix P.3 expects 23.11, 61.62 and 75.11 of 80 banks.
    assert [round(80 * recovery_chance(14, 14 + spare), 1) for spare in (0, 2, 4)] == [23.1, 61.6, 75.1]
    assert [examples_needed(11, confidence) for confidence in (0.5, 0.75, 0.99, 0.999)] == [12, 13, 18, 21]
    evidence = cf.learn(*Trial(0).examples(15), noise=0, nuisance=5, confidence=0.999).evidence
    assert (evidence.rank, evidence.examples_needed, evidence.recovery) == (13, 23, recovery_chance(13, 15))


def test_the_odds_of_missed_dimensions_are_those_of_random_matrices():
    def chance_of_rank_two(columns):
        ranks = [len(closure(np.reshape(bits, (3, columns)))) for bits in product((0, 1), repeat=3 * columns)]
        return ranks.count(4) / len(ranks)

    odds = np.array([chance_of_rank_two(columns) for columns in (2, 3, 4)]) * [2, 1, 1]
    assert missed_dimensions(2, 3, 2, declared=False) == pytest.approx(odds / odds.sum())


def test_too_few_examples_never_promise_success():
    for seed in range(12):
        trial = Trial(seed)
        learned = cf.learn(*trial.examples(10), noise=0)
        if learned.bank is not None:
            plan = cf.plan(learned)
            assert (plan.fitted_success, plan.holds_for) == (1, "the fitted model")
            assert plan.success < 0.7 and plan.evidence.certainty < 0.5 and plan.evidence.more_examples >= 5
            with pytest.raises(cf.InputError, match="more than 10 examples can promise"):
                cf.plan(learned, success=0.9)


@pytest.mark.parametrize("copies", [2, 5, 100])
def test_copies_of_examples_are_no_further_evidence(copies):
    targets, labels = Trial(0).examples(11)
    once = cf.learn(targets, labels, noise=0)
    copied = cf.learn(np.concatenate([targets] * copies), np.concatenate([labels] * copies), noise=0)
    assert (copied.evidence.examples, copied.evidence.training_calls) == (11, copies * labels.size)
    assert cf.plan(copied).success == cf.plan(once).success < 0.7


def test_repeats_that_chance_explains_all_count():
    for seed, count in product(range(10), (12, 40, 300)):
        assert cf.learn(*Trial(seed, (3, 2, 7)).examples(count), noise=0).evidence.examples == count


def test_a_target_bit_that_others_fix_is_named_as_the_cause():
    targets, labels = Trial(0).examples(30)
    assert "drop the bits that others fix" in cf.learn(np.hstack((targets, targets[:, :1])), labels).reason


def test_a_success_that_votes_forbid_is_not_blamed_on_the_examples():
    learned = cf.learn(*Trial(2).examples(40, noise=0.005, repeats=3), noise=0)
    with pytest.raises(cf.InputError, match="more than majorities of 3 can promise"):
        cf.plan(learned, success=0.999999)


def test_the_further_examples_that_it_asks_for_settle_it():
    trial = Trial(0)
    evidence = cf.learn(*trial.examples(14), noise=0).evidence
    assert evidence.rank == 11
    settled = [cf.learn(*trial.examples(14 + evidence.more_examples - less), noise=0).evidence for less in (0, 1)]
    assert settled[0].certainty >= 0.99 > settled[1].certainty


def test_majority_votes_charge_every_call():
    trial = Trial(2)
    learned = cf.learn(*trial.examples(30, noise=0.01, repeats=5), noise=0)
    assert support(learned.bank) == support(trial.bank) and learned.evidence.training_calls == 30 * 24 * 5
    plan, clean = cf.plan(learned, verifications=0), cf.plan(trial.bank, verifications=0)
    run = plan.run(lambda source: 0, lambda response: False)
    assert plan.calls == run.calls == 5 * clean.calls and set(plan.repeats) == {5}
    right = sum(math.comb(5, n) * learned.noise**n * (1 - learned.noise) ** (5 - n) for n in range(3))
    assert plan.fitted_success == pytest.approx(right**clean.calls, abs=1e-5)
    assert all(cf.plan(learned, total=total).total <= total for total in (0, 4, 5, 23))


def test_a_tied_vote_is_refused():
    with pytest.raises(cf.InputError, match="example 2, source 0: the measurements split evenly"):
        cf.learn([[0], [1]], [[[0, 0]], [[1, 0]]], noise=0)
