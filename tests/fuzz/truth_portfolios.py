"""Assert that a claim about a fixed schedule of solvers is true, by trying every schedule."""

from fractions import Fraction
from itertools import permutations, product


def portfolio(problem, claim, proof):
    cutoff, weights = problem["cutoff"], problem["weights"]

    def cost(run, schedule):
        now = 0
        for solver, length in schedule:
            if 0 < (time := problem["times"][solver][run]) <= length:
                return now + time
            now += length
        return 10 * cutoff

    def par10(schedule):
        total = sum(weight * cost(run, schedule) for run, weight in enumerate(weights))
        return Fraction(total, sum(weights)) / Fraction(problem["ticks_a_second"])

    assert sum(length for _, length in claim["schedule"]) <= cutoff
    assert par10(claim["schedule"]) == Fraction(claim["upper"])
    fitting = (lengths for lengths in product(*({0, *row} for row in problem["times"])) if sum(lengths) <= cutoff)
    least = min(par10(order) for lengths in fitting for order in permutations(enumerate(lengths)))
    assert Fraction(claim["lower"]) <= least
    assert claim["status"] == "bounded" or Fraction(claim["upper"]) == least
