"""A bank's closed forms beside its profile, and its plans under noise beside simulation.

python -m benchmarks.bank_verbs [forms] [noise] [--runs 4000]
"""

import argparse
import math
import statistics
import time
from functools import partial

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

SHAPES = ((16, 4, 48), (16, 12, 64))
BANKS, PRICED_BANKS = 5, 20
CAPS = (1, 2, 3, 5, 10, 30, 100, 1000, 10_000, 40_000)
VERIFIER = {"false_accept": 0.02, "false_reject": 0.1}
NOISY = (
    ({"noise": 0.02}, {"calls": 30, "verifications": 3}),
    ({"noise": 0.05}, {"success": 0.9, "verifications": 3}),
    ({"noise": 0.02, "repeat": False}, {"calls": 30, "verifications": 3}),
    (VERIFIER, {"calls": 16, "verifications": 12}),
    ({"noise": 0.02, **VERIFIER}, {"total": 40}),
    ({"noise": 0.02, **VERIFIER}, {}),
)


def drawn(shape, seed):
    return cf.generate("independent", target=shape[0], nuisance=shape[1], sources=shape[2], seed=seed)


def jobs(bank):
    price = partial(cf.price, bank, verifications=5, threads=1)
    return {
        "`profile`": partial(cf.profile, bank, threads=1),
        "`frontier`, one point": partial(cf.frontier, bank, verifications=5, success=0.9, threads=1),
        "`frontier`, the curve": partial(cf.frontier, bank, verifications=5, threads=1),
        "`price`, the source-first curve": partial(price, order="source-first"),
        "`price`, the interleaved curve": price,
        "`audit` of a plan": partial(cf.audit, bank, cf.plan(bank, verifications=5), threads=1),
    }


def warm_time(job):
    job()
    return seconds(job, budget=0.05, clock=time.process_time)


def forms():
    times = [
        [{name: warm_time(job) for name, job in jobs(drawn(shape, seed)).items()} for seed in range(BANKS)]
        for shape in SHAPES
    ]
    print_header("With 5 verifications", *SHAPES)
    for name in times[0][0]:
        print_row(name, *(duration(statistics.median(bank[name] for bank in banks)) for banks in times))

    banks = [drawn(SHAPES[0], seed) for seed in range(PRICED_BANKS)]
    prices = [cf.price(bank, verifications=cap, success=1, threads=1) for bank in banks for cap in CAPS]
    exact, gap = sum(one.status == "optimal" for one in prices), max(one.upper - one.lower for one in prices)
    print(
        f"\nInterleaved at zero error: {exact} of {len(prices)} are optimal, and the widest gap is {gap:.3g} calls.\n"
    )


def simulated(bank, plan, runs):
    """The share of runs on a binary bank that end with the target. Each must keep the plan's caps."""
    draws, solved = np.random.default_rng(0), 0
    latent = draws.integers(2, size=(runs, bank.target.shape[1]))
    for replies, target in zip(bank.replies(latent), (latent @ bank.target.T % 2).tolist(), strict=True):
        lasting = draws.random(len(replies))

        def call(source, replies=replies, lasting=lasting):
            return int(replies[source] ^ ((draws.random() if bank.repeat else lasting[source]) < bank.noise[source]))

        def verify(answer, target=tuple(target)):
            return bool(draws.random() < (1 - bank.false_reject if answer == target else bank.false_accept))

        run = plan.run(call, verify)
        assert run.calls <= plan.calls and run.verifications <= plan.verifications
        solved += run.answer == tuple(target)
    return solved / runs


def noise(runs):
    clean = drawn(SHAPES[0], 0)
    cf.plan(cf.Bank(clean.target, clean.sources, noise=0.02), calls=22, threads=1)  # Loads the kernels.
    print_header(
        "Errors", "Asked", "Calls", "Verifications", "Claimed", "Simulated", "Standard errors apart", "Seconds"
    )
    for errors, budget in NOISY:
        bank, started = cf.Bank(clean.target, clean.sources, **errors), time.process_time()
        plan = cf.plan(bank, threads=1, **budget)
        spent, measured = time.process_time() - started, simulated(bank, plan, runs)
        apart = (measured - plan.success) / math.sqrt(plan.success * (1 - plan.success) / runs)
        successes = f"{plan.success:.4f}", f"{measured:.4f}", f"{apart:+.1f}"
        print_row(errors, budget, plan.calls, plan.verifications, *successes, rounded(spent))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["forms", "noise"])
    parser.add_argument("--runs", type=int, default=4000)
    arguments = parser.parse_args()
    if "forms" in arguments.parts:
        forms()
    if "noise" in arguments.parts:
        noise(arguments.runs)
