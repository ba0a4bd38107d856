"""Large inputs for `learn`, for `plan` on a learned bank, and for `plan` and `profile` on banks."""

from dataclasses import replace
from functools import partial

import numpy as np

import callfront as cf


def examples(count, target, nuisance, sources, noise=0.0, repeats=1):
    draws = np.random.default_rng(0)
    latent = draws.integers(2, size=(count, target + nuisance), dtype=np.uint8)
    rows = draws.integers(2, size=(target + nuisance, sources)).astype(np.float32)
    labels = (latent.astype(np.float32) @ rows % 2).astype(np.uint8)
    flips = draws.random((count, sources, repeats), dtype=np.float32) < noise
    return latent[:, :target], labels[:, :, None] ^ flips


def learning(*shape, **options):
    return lambda: partial(cf.learn, *examples(*shape), **options)


def noisy_plan(target, nuisance, sources, **budget):
    def build():
        exact = cf.learn(*examples(target + nuisance + 50, target, nuisance, sources), noise=0)
        noisy = replace(exact, learner="likelihood", noise=0.01, flip_rates=(0.01,) * sources)
        return partial(cf.plan, noisy, **budget)

    return build


def on_bank(verb, target, nuisance, sources, field=2, **options):
    def build():
        rows = np.random.default_rng(0).integers(field, size=(sources, target + nuisance), dtype=np.uint16)
        bank = cf.Bank(np.eye(target, target + nuisance, dtype=np.uint8), rows, field)
        return partial(getattr(cf, verb), bank, **options)

    return build


JOBS = {
    "learn-many-sources": learning(2000, 20, 8, 8000, 0.02),
    "learn-many-examples": learning(1_000_000, 8, 3, 64, 0.02),
    "learn-long-target": learning(3000, 600, 4, 1500, 0.01),
    "learn-repeats": learning(500, 16, 6, 600, 0.1, 51),
    "learn-span": learning(20_000, 2000, 2000, 6000, noise=0),
    "plan-learned-many-sources": noisy_plan(20, 12, 8000, calls=200),
    "plan-learned-long-target": noisy_plan(500, 10, 1500, calls=1500),
    "plan-bank-binary": on_bank("plan", 2000, 2000, 12_000),
    "plan-bank-gf9": on_bank("plan", 700, 700, 3000, 9),
    "plan-bank-lookahead": on_bank("plan", 32, 60, 50_000, method="lookahead-4"),
    "plan-bank-exchange": on_bank("plan", 300, 300, 1500, method="two-exchange"),
    "profile-binary": on_bank("profile", 3000, 100, 6000),
    "profile-many-sources": on_bank("profile", 32, 32, 500_000),
    "profile-large-prime": on_bank("profile", 800, 800, 2400, 65521),
}
