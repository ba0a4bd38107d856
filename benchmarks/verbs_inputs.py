"""Seeded inputs for `benchmarks.verbs`. Each maker takes a size and a seed, and returns a verb's leading arguments."""

import math

import callfront as cf


def family(name, sized, **fixed):
    """The maker for one of `cf.generate`'s seeded families, whose parameter `sized` is the size."""
    return lambda size, seed: [cf.generate(name, **{sized: size}, **fixed, seed=seed)]


def words(*given):
    return lambda size, seed: list(given)


def draws(seed):
    import numpy as np  # Deferred: a child's peak memory starts from that of the process which starts it.

    return np.random.default_rng(seed)


def degenerate_bank(size, seed):
    """Forty distinct sources and the zero one, over and over, which span less than the target."""
    random = draws(seed)
    bank = cf.generate("independent", target=48, nuisance=6, sources=40, seed=seed)
    return [cf.Bank(bank.target, bank.sources[random.integers(40, size=size)] * (random.random((size, 1)) < 0.9))]


def structured_bank(size, seed):
    """Each source is one target bit behind a few of six pads."""
    random = draws(seed)
    units = [[int(row == column) for column in range(38)] for row in range(32)]
    bits, pads = random.integers(32, size=size), (random.random((size, 6)) < 0.3).astype(int).tolist()
    return [cf.Bank(units, [units[bit][:32] + pad for bit, pad in zip(bits, pads, strict=True)])]


def skewed_table(size, seed):
    """Weights that span nine orders of magnitude, and sources that are numbers."""
    random = draws(seed)
    values = random.lognormal(size=(6, size)).round(3)
    accept = random.random((size, 8)) < 1 / (1 + values.T @ random.random((6, 8)) / 2)
    sources = {f"size-{index}": column for index, column in enumerate(values)}
    return [cf.Task(10 ** random.uniform(-9, 0, size), accept, sources=sources)]


def solvable_table(size, seed):
    """Each world accepts one of 20 responses, and about two more."""
    random = draws(seed)
    accept = random.random((size, 20)) < 0.1
    accept[range(size), random.integers(20, size=size)] = True
    return [cf.Task(accept=accept)]


def run_times(size, seed, solvers=6, features=20):
    """Run times that depend on nine of the features, which take 2% of the cutoff to compute."""
    random = draws(seed)
    columns = random.normal(size=(size, features))
    logs = columns[:, :8] @ random.normal(size=(8, solvers)) * 0.6 + random.normal(size=(size, solvers))
    times = (300 * math.e ** (logs + 2 * columns[:, 8:9])).clip(max=600)
    sources = {f"x{at}": column for at, column in enumerate(columns.T)}
    timing = {"feature_steps": {"all": {"sources": list(sources), "seconds": 12}}}
    return [cf.Task(accept=times < 600, cost=dict(enumerate(times.T)), sources=sources, cutoff=600, timing=timing)]


def zipf(size, seed):
    return [cf.Task(draws(seed).permutation(cf.generate("zipf", worlds=size).prior))]


def graph(size, seed):
    random = draws(seed).random((size, size))
    edges = random + random.T < 1
    edges[range(size), range(size)] = False
    return [cf.Matrix(edges.astype(int))]


def oracle(size, seed):
    low, high = sorted(draws(seed).choice(range(1, 24), 2, replace=False).tolist())
    return [cf.Oracle(size, "1/8", ["1/2", "1/2"], [f"{low}/64", f"{high}/64"])]


def surface_code(size, seed):
    """A surface code of distance 5 and about `size` cells in its two matrices."""
    return [cf.generate("surface", rows=5, columns=round(size**0.5 / 5), shuffle=True, seed=seed)]


def memory_circuit(size, seed):
    """Stim's rotated surface code of distance `size`, with as many rounds."""
    from benchmarks.limits.circuits import SURFACE, generated

    return [generated(SURFACE, size, size)]


def shuffles(size, seed):
    return [cf.generate("shuffles", length=size)]


def surface_codes(size, seed):
    """`size` shuffled surface codes, of distances 3 to 6."""
    return [[cf.generate("surface", distance=3 + index % 4, shuffle=True, seed=seed + index) for index in range(size)]]


portfolio = family("portfolio", "worlds", responses=12, sources=12)
evaluation = family("evaluation", "worlds", responses=6, sources=8)
bank = family("independent", "sources", target=16, nuisance=6)
small_bank = family("spanning", "sources")


def table_and_policy(size, seed):
    (task,) = portfolio(size, seed)
    return [task, cf.plan(task, calls=2, verifications=1).policy]


def bank_policy(size, seed):
    return [cf.plan(cf.generate("independent", target=size, sources=2 * size, seed=seed)).policy]


def plan_certificate(size, seed):
    return [cf.plan(*portfolio(size, seed), calls=2, verifications=1, certificate=True).certificate]


def noisy_table(size, seed):
    task = cf.generate("portfolio", worlds=size, seed=seed)
    sources = {source.name: source.to_json() for source in task.sources}
    return [cf.Task(accept=task.accept, sources=sources, false_accept=0.05, false_reject=0.1)]
