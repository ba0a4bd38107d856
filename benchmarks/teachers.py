"""Time `schedule` on teachers: `python -m benchmarks.teachers [--quick]`. Times are processor seconds on one thread.

The baseline scores a sampler state by state in plain Python floats, with the same formula for ties.
"""

import argparse
import resource
import time
from collections import defaultdict
from functools import cache, partial
from itertools import combinations, product
from math import comb, isclose, prod

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds

timed = partial(seconds, clock=time.process_time)


def plain_valid(rows, counts):
    """The chance that LLaDA generates one of these equally likely rows."""
    states = {(None,) * len(rows[0]): (1.0, rows)}
    for count in counts:
        later = {}
        for state, (mass, members) in states.items():
            for child, chance, kept in plain_moves(state, members, count):
                later[child] = later.get(child, (0.0,))[0] + mass * chance, kept
        states = later
    return sum(mass for mass, _ in states.values())


def plain_moves(state, members, count):
    heads = {i: defaultdict(int) for i, token in enumerate(state) if token is None}
    for row in members:
        for i, head in heads.items():
            head[row[i]] += 1

    @cache
    def wins(chosen, lowest, tied):
        terms = [1.0]
        for head in (head for i, head in heads.items() if i not in chosen):
            below = sum(n for n in head.values() if n < lowest) / len(members)
            equal = sum(n for n in head.values() if n == lowest) / len(members)
            terms = [a * below + b * equal for a, b in zip([*terms, 0], [0, *terms], strict=True)]
        return sum(term / comb(tied + m, m) for m, term in enumerate(terms))

    for chosen in combinations(heads, count):
        children = defaultdict(list)
        for row in members:
            children[tuple(row[i] if i in chosen else token for i, token in enumerate(state))].append(row)
        for child, kept in children.items():
            scores = [heads[i][child[i]] for i in chosen]
            if share := wins(chosen, min(scores), scores.count(min(scores))):
                yield child, share * prod(scores) / len(members) ** count, kept


def samplers(quick):
    print_header("LLaDA on", "Rounds", "Total variation", "Time", "Plain Python", "Ratio")
    shuffles, sudoku = cf.generate("shuffles", length=7), cf.generate("sudoku")
    jobs = [("all orders of 7 tokens", shuffles, counts, True) for counts in ([3, 2, 2], [2, 2, 2, 1], [1] * 7)]
    jobs.append(("4 × 4 Sudoku", sudoku, [4] * 4, False))
    if not quick:
        jobs.append(("a chain of 10 bits", cf.generate("chain", length=10), [3, 3, 2, 2], False))
        jobs.append(("all orders of 8 tokens", cf.generate("shuffles", length=8), [2] * 4, False))
    for name, teacher, counts, compared in jobs:
        job = partial(cf.schedule, teacher, len(counts), sampler="llada", threads=1)
        found, own, peer = job(), timed(job), ["", ""]
        if compared:
            start = time.process_time()
            assert isclose(plain_valid(teacher.rows, counts), found.valid)
            plain = time.process_time() - start
            peer = [duration(plain), rounded(plain / own)]
        print_row(name, len(counts), f"{found.tv_float:.4f}", duration(own), *peer)


def optima(quick):
    print_header("Optima for", "Rounds", "Least KL of an order", "Search", "Check", "Check / search", "Peak so far")
    draws, sudoku = np.random.default_rng(0), cf.generate("sudoku")
    jobs = [("4 × 4 Sudoku", sudoku, rounds) for rounds in (4, 3, 2)]
    jobs.append(("a chain of 1,024 tokens", cf.generate("chain", length=1024), 8))
    slow = cf.Teacher.markov([[0.999, 0.001], [0.002, 0.998]], 1024)
    confirm(cf.schedule(slow, 8, certificate=True), slow)  # It loads the checker's kernel.
    jobs.append(("the same, mixing slowly", slow, 8))
    if not quick:
        jobs.append(("a chain of 10,000 tokens", cf.generate("chain", length=10_000), 5))
        jobs.append(("10 bits, random weights", cf.Teacher(product((0, 1), repeat=10), draws.random(1024)), 4))
        jobs.append(("30 random rows of 20 tokens", cf.Teacher(draws.integers(3, size=(30, 20))), 2))
        jobs.append(("all orders of 8 tokens", cf.generate("shuffles", length=8), 3))
    for name, teacher, rounds in jobs:
        job = partial(cf.schedule, teacher, rounds, certificate=True, threads=1)
        found, search = job(), timed(job)
        check = timed(partial(confirm, found, teacher))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        times = duration(search), duration(check), f"{check / search:.2f}"
        print_row(name, rounds, f"{found.best_order.kl:.4f}", *times, f"{peak:,.0f} MB")


def confirm(found, teacher):
    assert cf.check(found, teacher, threads=1).valid


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the main jobs")
    quick = parser.parse_args().quick
    optima(quick)
    print()
    samplers(quick)
