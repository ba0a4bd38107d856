"""Measured yields of the learners under label noise: `python -m benchmarks.learn_yield [BANKS]`.

The learners were tuned on the seeds from 1,000 up. This reports those from 0.
"""

import sys
from dataclasses import replace
from statistics import mean

import callfront as cf
from benchmarks.learn_trials import Trial
from benchmarks.timing import print_header, print_row


def true_bank(trial, examples, noise):
    """What a learner could know at best: the bank itself and the noise."""
    learned = cf.learn(*trial.examples(200), noise=0)
    return replace(learned, learner="likelihood", noise=noise, flip_rates=(noise,) * len(trial.bank.sources))


LEARNERS = {
    "span, `max_nuisance=6`": lambda trial, examples, noise: cf.learn(*examples, noise=0, max_nuisance=6),
    "span": lambda trial, examples, noise: cf.learn(*examples, noise=0),
    "likelihood, both given": lambda trial, examples, noise: cf.learn(*examples, noise=noise, nuisance=3),
    "likelihood, neither given": lambda trial, examples, noise: cf.learn(*examples),
    "the true bank": true_bank,
}


def outcome(trial, learned, noise, total, contexts=512):
    """The measured yield and the reported success. Abstaining is a failure."""
    if learned.bank is None:
        return 0.0, 0.0
    plan = cf.plan(learned, total=total, threads=1)
    return trial.measured_yield(plan.policy, noise, contexts), plan.success


def at_the_clean_cap(trials):
    settings = [(18, 0.01), (18, 0.03), (44, 0.01), (44, 0.03)]
    print_header("Yield (reported)", *(f"{count} examples, {noise:.0%}" for count, noise in settings))
    caps = [cf.plan(trial.bank).total for trial in trials]
    for name, learner in LEARNERS.items():
        cells = []
        for count, noise in settings:
            outcomes = [
                outcome(trial, learner(trial, trial.examples(count, noise), noise), noise, cap)
                for trial, cap in zip(trials, caps, strict=True)
            ]
            cells.append("{:.3f} ({:.3f})".format(*map(mean, zip(*outcomes, strict=True))))
        print_row(name, *cells)
    print(f"\nThe clean cap is {mean(caps):.2f} on average.")


def on_clean_examples(trials):
    for count in (18, 44):
        banks = [[cf.learn(*trial.examples(count), noise=noise).bank for noise in (None, 0)] for trial in trials]
        agreeing = sum((one and one.to_json()) == (other and other.to_json()) for one, other in banks)
        print(f"From {count} clean examples the default learner gives the span on {agreeing} of {len(trials)} banks.")


def with_three_measurements(trials):
    trials = [trial for trial in trials if trial.spans(18)]
    majorities, likelihoods, caps = [], [], []
    for trial in trials:
        examples = trial.examples(18, 0.01, 3)
        span = cf.learn(*examples, noise=0)
        single = cf.plan(span.bank, total=cf.plan(trial.bank).total)  # The paper splits the cap before repeating.
        majority = cf.plan(span, calls=3 * single.calls, verifications=single.verifications)
        caps.append(majority.total)
        majorities.append(trial.measured_yield(majority.policy, 0.01, 2048))
        likelihoods.append(outcome(trial, cf.learn(*examples), 0.01, 20, 2048)[0])
    print(f"\n18 examples measured three times at 1%, on the {len(trials)} banks whose examples span:")
    print(f"majority votes yield {mean(majorities):.4f} at a mean cap of {mean(caps):.2f};")
    print(f"the likelihood plan yields {mean(likelihoods):.4f} at a cap of 20.")


if __name__ == "__main__":
    seeded = [Trial(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 24)]
    at_the_clean_cap(seeded)
    on_clean_examples(seeded)
    with_three_measurements(seeded[:48])
