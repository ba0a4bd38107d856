"""Check the optima of unmasking a teacher: follow each stated policy, and search for a better one.

A policy's *loss* is its KL, or its chance of leaving the teacher's sequences. Losses are computed in floats, and every
comparison allows for the `error` that the format derives for their rounding.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from callfront.certify.algebra import Algebra
from callfront.certify.findings import Findings, Invalid, fraction, integer, integers, keyed, listed, require
from callfront.certify.teacher_chain import Chain
from callfront.certify.teacher_search import AdaptiveSearch, least_fixed_kl
from callfront.certify.teacher_table import Table, listed_table

_CLASSES = {
    "best_order": "fixed-order",
    "best_adaptive": "deterministic-blind-unmasking",
    "most_valid": "blind-unmasking",
}
_WORDS = {
    "best_order": "the least KL of a fixed order",
    "best_adaptive": "the least KL of a deterministic adaptive policy",
    "most_valid": "the greatest chance of a valid sequence",
}


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    claim = keyed(claim, "the claim", "rounds", " ".join(_CLASSES))
    names = [name for name in _CLASSES if name in claim]
    require(names, "the claim states no optimum")
    proof = keyed(proof, "the proof", " ".join(names))
    teacher = _Teacher(problem, integer(claim["rounds"], "rounds", 1, 2**20), findings)
    for name in names:
        stated, validity = keyed(claim[name], name, "policy_class lower upper"), name == "most_valid"
        require(stated["policy_class"] == _CLASSES[name], f"the policy class of {name} is not {_CLASSES[name]}")
        lower, upper = (fraction(stated[end], f"the {end} end of {name}") for end in ("lower", "upper"))
        require(0 <= lower <= upper <= (1 if validity else 2**40), f"the ends of {name} are out of order or range")
        least, most = (1 - upper, 1 - lower) if validity else (lower, upper)
        policy = keyed(proof[name], f"the policy of {name}", "", "groups" if name == "best_order" else "groups choices")
        require(len(policy) == 1, f"the policy of {name} is not given in just one way")
        loss, error = teacher.loss_of(policy, validity)
        require(loss + error <= most or (validity and most == 1), f"the policy of {name} does not reach its bound")
        if least > 0:
            findings.progress = f"searching for {_WORDS[name]}"
            if teacher.rounds > 1:  # In one round, the stated policy is the only one.
                loss, error = teacher.least_loss(name, float(least))
            require(loss - error >= least, f"some policy beats the bound of {name}")
        findings.proved.append(f"{_WORDS[name]} in {teacher.rounds} rounds is between its two ends")


class _Teacher:
    def __init__(self, problem: Any, rounds: int, findings: Findings) -> None:
        require(isinstance(problem, dict), "the problem is not an object")
        self.rounds, self.findings = rounds, findings
        self._chain: Chain | None = None
        self._code: Callable[[list[list[int]]], tuple[float, float]] | None = None
        self._table: Table | None = None
        self._search: AdaptiveSearch | None = None
        if "transition" in problem:
            self._chain = Chain(problem, findings)
            self.length = self._chain.length
        elif "generator" in problem:
            self._code, self.length = _code(problem, findings)
        else:
            self._table = listed_table(problem, findings)
            self.length = self._table.length

    def table(self) -> Table:
        if self._table is None:
            if self._chain is None:
                raise Invalid("a code's policies are not given as groups")
            self._table = self._chain.table()
        return self._table

    def loss_of(self, policy: dict[str, Any], validity: bool) -> tuple[float, float]:
        """An upper bound on a policy's loss, which is the loss itself if there is one round; and the error."""
        if "choices" in policy:
            ratios = self.table().follow(self._choices(policy["choices"]), self.rounds)
        else:
            groups = [integers(g, "a group", "a position", self.length - 1) for g in listed(policy["groups"], "groups")]
            require(len(groups) <= self.rounds, "there are more groups than rounds")
            revealed = sorted(position for group in groups for position in group)
            require(revealed == list(range(self.length)), "the groups do not hold each position just once")
            formula = self._code or (self._chain and not (validity and self.rounds == 1) and self._chain.kl_of)
            if formula:  # The chance of a valid sequence is at least exp(-KL), and for a code it is equal.
                kl, error = formula(groups)
                return -math.expm1(-kl) if validity else kl, error
            ratios = self.table().follow_order(groups)
        chances = self.table().chances
        return float(1 - chances @ np.exp(ratios) if validity else -chances @ ratios), self.table().error(self.rounds)

    def least_loss(self, name: str, claimed: float) -> tuple[float, float]:
        """The least loss in the class, or any number above the `claimed` one that no policy is below; and the error."""
        if self._code is not None:
            return 0.0, 0.0  # An information set, and then the rest, is exact.
        if name == "best_order" and self._chain is not None:
            return self._chain.least_kl(self.rounds), self._chain.error
        error, rounds = self.table().error(self.rounds), min(self.rounds, self.length)
        if name == "best_order":
            return least_fixed_kl(self.table(), rounds, claimed + 2 * error), error
        self._search = self._search or AdaptiveSearch(self.table())
        return self._search.least(rounds, name == "most_valid", claimed + 2 * error, error / 4), error

    def _choices(self, rows: Any) -> dict[tuple[int, tuple[Any, ...]], list[int]]:
        choices = {}
        for row in self.findings.each(listed(rows, "choices")):
            step, sequence, positions = listed(row, "a choice", 3)
            key = integer(step, "a choice's round", 1, self.rounds - 1), tuple(listed(sequence, "a state", self.length))
            require(all(token is None or type(token) in (str, int, float, bool) for token in key[1]), "a token is bad")
            require(key not in choices, "two choices are for one round and state")
            choices[key] = integers(positions, "a choice's group", "a position", self.length - 1)
            require(all(key[1][position] is None for position in choices[key]), "a choice reveals a position again")
        return choices


def _code(problem: Any, findings: Findings) -> tuple[Callable[[list[list[int]]], tuple[float, float]], int]:
    """The function that gives a fixed order's KL and its error, and the length."""
    parts = keyed(problem, "the problem", "generator field")
    algebra = Algebra(parts["field"], findings)
    generator = algebra.matrix(parts["generator"], "the generator")
    require(generator.size, "the generator is empty")
    length = generator.shape[1]

    def kl_of(groups: list[list[int]]) -> tuple[float, float]:
        """Each position that is outside the span of the earlier groups is drawn uniformly, and costs ln q."""
        rows, pivots = algebra.echelon(algebra.columns(generator, np.array([at for group in groups for at in group])))
        drawn = start = 0
        for group in findings.each(groups, 1):
            drawn += int(rows[np.array(pivots, np.int64) >= start, start : start + len(group)].any(axis=0).sum())
            start += len(group)
        return (drawn - len(pivots)) * math.log(algebra.q), 2.0**-48 * length * math.log(algebra.q)

    return kl_of, length
