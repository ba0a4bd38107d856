"""Assert that a claim about an oracle is true, from every string of mismatches and from linear programs."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate, pairwise, product
from math import comb, log, prod

import numpy as np
from scipy.optimize import linprog

ROOM = 1e-7


class Laws:
    def __init__(self, problem):
        self.n, self.tau = problem["pairs"], Fraction(problem["tau"])
        self.parts = [(Fraction(w), Fraction(p)) for w, p in zip(problem["weights"], problem["probs"], strict=True)]
        self.teacher = [chance(self.n, m, self.tau) for m in range(self.n + 1)]

    def head(self, done, wrong):
        posterior = [w * p**wrong * (1 - p) ** (done - wrong) for w, p in self.parts]
        return sum(mass * p for mass, (_, p) in zip(posterior, self.parts, strict=True)) / sum(posterior)

    def excess(self, batches, seen=tuple):
        """The generated law less the teacher's, of what is `seen` of the string."""
        excess = Counter()
        for bits in product((0, 1), repeat=self.n):
            groups = pairwise([0, *accumulate(batches)])
            heads = [self.head(start, sum(bits[:start])) for start, end in groups for _ in range(start, end)]
            for sign, rates in ((1, heads), (-1, [self.tau] * self.n)):
                excess[seen(bits)] += sign * prod(p if bit else 1 - p for bit, p in zip(bits, rates, strict=True))
        return excess

    def distance(self, batches, name):
        return sum(map(abs, self.excess(batches, tuple if "fixed" in name else sum).values())) / 2

    def nearest(self, laws, flows, supplies):
        """The least distance from the teacher of laws @ x, over x ≥ 0 with flows @ x = supplies."""
        size, laws = self.n + 1, np.array(laws, float)
        costs = [0] * laws.shape[1] + [1] * size
        short, flows = -np.hstack((laws, np.eye(size))), np.pad(np.array(flows, float), ((0, 0), (0, size)))
        return linprog(costs, short, -np.array(self.teacher, float), flows, supplies).fun


def chance(size, hits, rate):
    return comb(size, hits) * rate**hits * (1 - rate) ** (size - hits)


def schedule(problem, claim, proof):
    laws, groups = Laws(problem), claim["rounds"] - 1
    every = [list(sizes) for sizes in product(range(laws.n + 1), repeat=groups) if sum(sizes) == laws.n]
    for score in (claim, claim.get("geometric", {}), claim.get("equal", {})):
        for name in score.keys() & {"fixed_tv", "permuted_tv"}:
            assert score["batches"] in every and Fraction(score[name]) == laws.distance(score["batches"], name)
    for name in claim.keys() & {"best_fixed", "best_permuted"}:
        distances, best = [laws.distance(sizes, name) for sizes in every], claim[name]
        ties = [sizes for sizes, distance in zip(every, distances, strict=True) if distance == min(distances)]
        assert (Fraction(best["tv"]), best["batches"]) == (min(distances), ties[0])
        assert best.get("ties", ties) == ties and best.get("tie_count", len(ties)) == len(ties)
    if mixture := claim.get("best_mixture"):
        counts = [[laws.excess(sizes, sum)[m] + mass for sizes in every] for m, mass in enumerate(laws.teacher)]
        assert Fraction(mixture["lower"]) < laws.nearest(counts, [[1] * len(every)], [1]) + ROOM
        shares = [(Fraction(part["weight"]), every.index(part["batches"])) for part in mixture["parts"]]
        mixed = [sum(weight * row[at] for weight, at in shares) for row in counts]
        assert sum(abs(a - b) for a, b in zip(mixed, laws.teacher, strict=True)) / 2 <= Fraction(mixture["upper"])


def policy_bound(problem, claim, proof):
    laws, rounds = Laws(problem), claim["rounds"]
    n, tau = laws.n, laws.tau
    # A variable for each round, state and action: the chance of being there and taking it.
    states = [(u, h, m) for u, h, m in product(range(n + 1), repeat=3) if u + h + m <= n]
    places = {key: at for at, key in enumerate(product(range(rounds + 1), states))}
    columns = []
    for step, (u, h, m) in product(range(rounds), states):
        actions = [(a, o, w) for a in range(h + 1) for o in range(u + 1) for w in range(u - o + 1)]
        for a, o, w in actions if step < rounds - 1 else [(h, 0, u)]:
            columns.append(column := np.zeros(len(places)))
            column[places[step, (u, h, m)]], head = -1, float(laws.head(n - u - h, m))
            for y, z in product(range(a + 1), range(w + 1)):
                column[places[step + 1, (u - o - w, h - a + o, m + y + z)]] += chance(a, y, head) * chance(w, z, 0.5)
    flows, before = np.transpose(columns), rounds * len(states)
    supplies = [-float(key == (0, (n, 0, 0))) for key in places][:before]
    least = laws.nearest(flows[[places[rounds, (0, 0, m)] for m in range(n + 1)]], flows[:before], supplies)
    assert Fraction(claim["lower"]) - ROOM < least < Fraction(claim["upper"]) + ROOM

    def divergence(p):
        return tau * log(tau / p) + (1 - tau) * log((1 - tau) / (1 - p))

    means = [sum(chance(c, m, tau) * divergence(laws.head(c, m)) for m in range(c + 1)) for c in range(n)]
    worst = max(abs(laws.head(c, m) - tau) for c in range(n) for m in range(c + 1))
    assert Fraction(claim.get("head_error", worst)) == worst
    stated = [*zip(claim.get("mean_head_errors", ()), means, strict=False)]
    for ends, value in stated + ([(claim["kl"], sum(means))] if "kl" in claim else []):  # By the chain rule.
        assert Fraction(ends["lower"]) - ROOM < value < Fraction(ends["upper"]) + ROOM
    assert sum(means) < Fraction(claim.get("kl_budget", 10**9)) + ROOM
