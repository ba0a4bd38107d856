"""What is known so far of a pair's profile."""

from bisect import bisect_right
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.fields import Array
from callfront.core.results import Json
from callfront.linear.pair import AnyPair

Word = tuple[int, ...]


class Refutation(NamedTuple):
    """No sources whose syndromes span at most `nuisance` dimensions resolve as many as `resolved`."""

    nuisance: int
    resolved: int
    method: str


class ProfileBounds:
    """Bounds on the calls that are spent on nuisance: resolving t dimensions takes t + u(t) calls.

    `lower[t]` ≤ u(t) ≤ `upper[t]` for t = 0..`top`, where u is that of *Verification with Transfer*, Corollary 11.
    Each `upper[t]` has a witness and each `lower[t]` a refutation. Both lists are nondecreasing. The first `base`
    dimensions come from free sources.
    """

    def __init__(self, pair: AnyPair, up_to: int | None = None) -> None:
        self.pair = pair
        self.top = pair.most_resolved if up_to is None else min(up_to, pair.most_resolved)
        self._free: list[int] = pair.free.tolist()
        self.base = min(self.top, len(self._free))
        self.lower = [0] * (self.top + 1)
        self.upper = [0] * (self.base + 1) + [pair.nuisance + 1] * (self.top - self.base)
        self.refutations: list[Refutation] = []
        self.improvements: list[list[int]] = []  # Each witness that lowered `upper`, in order.
        self._witnesses: list[list[int]] = [[]] * (self.top + 1)
        self.refute(0, len(self._free) + 1, "free sources")

    def record(self, order: Array) -> None:
        """Learn what each prefix of a list of kept sources resolves."""
        pair, base = self.pair, self.base
        useful, costs = pair.measure(order, self.top - base)
        witness = pair.kept[useful].tolist()
        improved = False
        for t, nuisance in enumerate(costs.tolist(), base + 1):
            if nuisance < self.upper[t]:
                self.upper[t], self._witnesses[t], improved = nuisance, witness, True
        if improved:
            self.improvements.append(witness)

    def refute(self, nuisance: int, resolved: int, method: str) -> None:
        if resolved <= self.top and self.lower[resolved] <= nuisance:
            self.refutations = [r for r in self.refutations if r.nuisance > nuisance or r.resolved < resolved]
            self.refutations.append(Refutation(nuisance, resolved, method))
            end = bisect_right(self.lower, nuisance)
            self.lower[resolved:end] = [nuisance + 1] * (end - resolved)

    def subset(self, t: int) -> tuple[int, ...]:
        """The fewest sources known to resolve t dimensions, in the user's numbering."""
        return tuple(sorted(self.ordered(t)))

    def subsets(self) -> tuple[tuple[int, ...], ...]:
        """`subset(t)` for each t from 1. Each is sorted starting from the last, which is nearly in order."""
        subsets, last = [], list[int]()
        for t in range(1, self.top + 1):
            order = self.ordered(t)
            extends = t > 1 and (t <= self.base + 1 or self._witnesses[t] is self._witnesses[t - 1])
            last = sorted(last + order[len(last) :] if extends else order)
            subsets.append(tuple(last))
        return tuple(subsets)

    def subcodes(self) -> tuple[tuple[Word, ...], ...]:
        """For each t from 1, t words on `subset(t)` that pass the checks and are independent modulo the subcode."""
        subcodes: list[tuple[Word, ...]] = []
        for t in range(self.top, 0, -1):
            if t == self.top or self._witnesses[t] is not self._witnesses[t + 1]:  # Else it is a prefix of the last.
                words = tuple(map(tuple, self.pair.words_on(self.ordered(t)).tolist()))
            subcodes.append(words[:t])
        return tuple(reversed(subcodes))

    def proof(self) -> Json:
        """The refutations, as certificates hold them: each bounds the rank of the sources in a flat."""
        states = [
            {"dimension": step.nuisance, "rank": step.nuisance + step.resolved - 1, "method": step.method}
            for step in sorted(self.refutations)
        ]
        return {"states": states}

    def open_steps(self) -> list[int]:
        """Each t whose cost is not yet known."""
        return [t for t in range(self.base + 1, self.top + 1) if self.lower[t] < self.upper[t]]

    def ordered(self, t: int) -> list[int]:
        """`subset(t)`, in an order whose prefixes resolve the most."""
        taken = min(t, self.base)
        return self._free[:taken] + self._witnesses[t][: t - taken + self.upper[t]]


class StoredBounds:
    """What a checkpoint keeps of the bounds: witnesses in the user's numbering, and refutations.

    Neither depends on how the search works, so every release can read them.
    """

    REVISION: ClassVar[int] = 1

    def __init__(self, known: ProfileBounds, methods: dict[str, None]) -> None:
        self._known, self._methods = known, methods

    def saved(self) -> Any:
        known = self._known
        refutations = [list(refutation) for refutation in known.refutations]
        return {"witnesses": known.improvements, "refutations": refutations, "methods": list(self._methods)}

    def restore(self, saved: Any) -> None:
        known = self._known
        places = {source: place for place, source in enumerate(known.pair.kept.tolist())}
        for witness in saved["witnesses"]:  # What each resolves is worked out again.
            known.record(np.array([places[source] for source in witness], np.int64))
        for refutation in saved["refutations"]:
            known.refute(*refutation)
        if any(least > most for least, most in zip(known.lower, known.upper, strict=True)):
            raise ValueError("a refutation contradicts a witness")
        self._methods.update(dict.fromkeys(saved["methods"]))
