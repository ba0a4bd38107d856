"""Large inputs for ruler, train, experiment and environment."""

from functools import partial

import callfront as cf


def bank(target, nuisance, sources):
    return cf.generate("independent", target=target, nuisance=nuisance, sources=sources)


def scoring(shape, learner, sources, **options):
    return partial(cf.ruler, bank(*shape), learner, range(sources), **options)


def network(shape, learner, sources, width=128, **options):
    return scoring(shape, cf.train(bank(*shape), learner, steps=1, batch=1, width=width), sources, **options)


def language_model():
    return scoring((12, 2, 24), cf.LanguageModel("distilbert/distilgpt2"), 8)


JOBS = {
    "ruler, exact, k = 20": lambda: scoring((20, 8, 64), "exact", 24, secrets=1024),
    "ruler, exact, a million secrets": lambda: scoring((2, 20, 1000), "exact", 1000, secrets=2**20),
    "ruler, in-context, k = 16": lambda: network((16, 8, 64), "in-context", 24, 512, runs=4),
    "ruler, scratchpad, d = 11": lambda: network((10, 1, 32), "scratchpad", 13),
    "ruler, language model, k = 12": language_model,
    "train, 1,024 rows": lambda: partial(cf.train, bank(24, 38, 1000), "posterior"),
    "train, scratchpad, d = 11": lambda: partial(cf.train, bank(8, 3, 32), "scratchpad"),
    "train, width 1,024": lambda: partial(cf.train, bank(8, 3, 32), "posterior", width=1024, batch=8),
    "train, 65,536 contexts": lambda: partial(cf.train, bank(16, 8, 64), "in-weight", contexts=2**16, batch=8192),
    "experiment, scratchpad": lambda: partial(cf.experiment, "scratchpad", only="scratchpad*d8*"),
    "experiment, in-weight": lambda: partial(cf.experiment, "in-weight", steps=2),
    "experiment, messages": lambda: partial(cf.experiment, "messages", steps=10**6),
    "environment, 256 sources": lambda: partial(cf.environment, bank(32, 24, 256), calls=40),
    "environment, 4,000 sources": lambda: partial(cf.environment, bank(500, 500, 4000), calls=700),
}
