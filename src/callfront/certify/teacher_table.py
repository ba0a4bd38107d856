"""A teacher's rows as a certificate states them, and the chance that a stated policy gives to each."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from callfront.certify.findings import Findings, TooLarge, fraction, integer, keyed, listed, require

Array = Any


class Table:
    """Distinct rows. `codes` has their tokens as indices into `tokens`."""

    def __init__(self, codes: Array, tokens: list[Any], chances: Array, findings: Findings) -> None:
        if chances.min() < 1e-250:
            raise TooLarge
        self.codes, self.tokens, self.chances, self.findings = codes, tokens, chances, findings
        self.rows, self.length = codes.shape

    def error(self, rounds: int) -> float:
        spread = 1 - math.log(self.chances.min())
        return 2.0**-50 * self.length * (min(rounds, self.length) + 1) * (self.rows + self.length) * spread

    def follow_order(self, groups: list[list[int]]) -> Array:
        """ln(Q / P) for each row."""
        ratios, classes = -np.log(self.chances), np.zeros(self.rows, np.int64)
        for group in groups:
            later = classes
            for position in self.findings.each(group, 1):
                ratios += self._log_masses(self._split(classes, position)) - self._log_masses(classes)
                later = self._split(later, position)
            classes = later
        return ratios

    def follow(self, choices: dict[tuple[int, tuple[Any, ...]], list[int]], rounds: int) -> Array:
        """The same for an adaptive policy, which reveals all the rest wherever it has no choice."""
        ratios, chances = (-np.log(self.chances)).tolist(), self.chances.tolist()
        rows = [[self.tokens[code] for code in row] for row in self.findings.each(self.codes.tolist())]
        states, step = {(None,) * self.length: list(range(self.rows))}, 0
        while states:
            later, step = defaultdict(list), step + 1
            for state, members in self.findings.each(states.items(), 16):
                masked = {position for position, token in enumerate(state) if token is None}
                group, total = set(choices.get((step, state), masked)), math.fsum(chances[row] for row in members)
                for position in group:
                    masses: dict[Any, float] = defaultdict(float)
                    for row in members:
                        masses[rows[row][position]] += chances[row]
                    for row in members:
                        ratios[row] += math.log(masses[rows[row][position]] / total)
                if left := masked - group:
                    for row in members:
                        later[tuple(None if at in left else token for at, token in enumerate(rows[row]))].append(row)
            states = later
        require(step <= rounds, "a policy takes too many rounds")
        return np.array(ratios)

    def _split(self, classes: Array, position: int) -> Array:
        return np.unique(classes * len(self.tokens) + self.codes[:, position], return_inverse=True)[1]

    def _log_masses(self, classes: Array) -> Array:
        return np.log(np.bincount(classes, self.chances))[classes]


def listed_table(problem: Any, findings: Findings) -> Table:
    parts = keyed(problem, "the problem", "sequences", "weights rounded")
    require(parts.get("rounded", True) is True, "rounded is not true")
    given = listed(parts["sequences"], "sequences")
    rows = [tuple(row if isinstance(row, str) else listed(row, "a sequence")) for row in findings.each(given)]
    require(rows and rows[0] and len(set(map(len, rows))) == 1, "the sequences are missing, empty or of unequal length")
    require(
        all(type(token) in (str, int, float, bool) for row in rows for token in row), "a token is no string or number"
    )
    require(len(set(rows)) == len(rows), "a sequence is repeated")
    weights = [
        int(fraction(f"{weight}/1", "a weight")) if isinstance(weight, str) else integer(weight, "a weight")
        for weight in findings.each(listed(parts.get("weights", [1] * len(rows)), "weights", len(rows)))
    ]
    require(min(weights) > 0, "a weight is not positive")
    code_of: dict[Any, int] = {}
    codes = np.array([[code_of.setdefault(token, len(code_of)) for token in row] for row in findings.each(rows)])
    total = sum(weights)
    return Table(codes, list(code_of), np.array([weight / total for weight in findings.each(weights)]), findings)
