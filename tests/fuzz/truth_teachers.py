"""Assert that a claim about a teacher is true, by trying every policy."""

from fractions import Fraction
from itertools import pairwise, product
from math import prod

from tests.banks.oracle import dot
from tests.teachers.literal import every_order_kl, every_policy, figures

ROOM = 1e-13


def law_of(problem):
    if "transition" in problem:
        start, steps = problem["start"], problem["transition"]
        rows = product(range(len(start)), repeat=problem["length"])
        weights = {row: Fraction(start[row[0]]) * prod(Fraction(steps[a][b]) for a, b in pairwise(row)) for row in rows}
    elif "generator" in problem:
        q, columns = problem["field"], list(zip(*(map(int, row) for row in problem["generator"]), strict=True))
        messages = product(range(q), repeat=len(problem["generator"]))
        weights = {tuple(dot(column, message, q) for column in columns): Fraction(1) for message in messages}
    else:
        rows = list(map(tuple, problem["sequences"]))
        weights = dict(zip(rows, map(Fraction, problem.get("weights", [1] * len(rows))), strict=True))
    return {row: weight / sum(weights.values()) for row, weight in weights.items() if weight}


def teacher(problem, claim, proof):
    law = law_of(problem)
    rounds = min(claim["rounds"], len(next(iter(law))))
    scored = [figures(law, chances) for chances in every_policy(law, rounds)]
    optima = {
        "best_order": min(every_order_kl(law, rounds)),
        "best_adaptive": min(kl for _, kl, _ in scored),
        "most_valid": max(valid for *_, valid in scored),
    }
    for name in optima.keys() & claim.keys():
        assert Fraction(claim[name]["lower"]) - ROOM <= optima[name] <= Fraction(claim[name]["upper"]) + ROOM
