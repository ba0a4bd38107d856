"""Theorem 13: what the order costs in information, for a fair bit and one verdict that flips with chance ε."""

import math
from dataclasses import dataclass, field

from callfront.core.information import binary_entropy
from callfront.core.results import Record
from callfront.policies.designed import DesignedNode
from callfront.policies.tree import OutputNode, TreePolicy, VerifyNode
from callfront.tables.task import Task


@dataclass(frozen=True, kw_only=True)
class SeparationPoint(Record):
    error: float
    interleaved: float  # Bits, by equation (29).
    source_first: float  # Bits, by equation (30).


@dataclass(frozen=True, kw_only=True)
class Separation(SeparationPoint):
    """One point with the protocols that attain it; for a curve, its first point, which has no error."""

    flip: float
    tangent: float  # v_ε, which is 0.0 where floats cannot hold it.
    tangent_log_odds: float  # h₂′(v_ε) = log2((1 − v_ε) / v_ε).
    task: Task = field(repr=False, compare=False)
    interleaved_policy: TreePolicy = field(repr=False)
    source_first_policy: TreePolicy = field(repr=False)
    curve: tuple[SeparationPoint, ...] | None = field(default=None, repr=False)


def separation_of(flip: float, error: float, points: int | None) -> Separation:
    odds = _tangent_log_odds(flip)
    tangent = 2**-odds / (1 + 2**-odds)

    def point(at: float) -> SeparationPoint:
        upfront = 1 - binary_entropy(at) if at <= tangent else (flip - at) * odds
        return SeparationPoint(error=at, interleaved=binary_entropy(flip) - binary_entropy(at), source_first=upfront)

    return Separation(
        **vars(point(error)),
        flip=flip,
        tangent=tangent,
        tangent_log_odds=odds,
        task=Task([1, 1], false_accept=flip, false_reject=flip),
        interleaved_policy=_verify_then_correct(flip, error),
        source_first_policy=_reveal_or_erase(min(error, tangent), min(1.0, (flip - error) / (flip - tangent))),
        curve=None if points is None else tuple(point(flip * (place / (points - 1))) for place in range(points)),
    )


def _tangent_log_odds(flip: float) -> float:
    """The root x of ε·x + log2(1 + 2^−x) = 1 that has v < ε. In these terms nothing underflows."""
    low, high = math.log2((1 - flip) / flip), 1 / flip
    while low < (middle := (low + high) / 2) < high:
        below = flip * middle + math.log1p(2**-middle) / math.log(2) < 1
        low, high = (middle, high) if below else (low, middle)
    return high


def _verify_then_correct(flip: float, error: float) -> TreePolicy:
    """Appendix K.1: verify, then ask a source that has seen the verdict whether to overturn it."""
    overturn = (flip - error) / (1 - 2 * error)
    wrongly, rightly = overturn * error / (1 - flip), min(1.0, overturn * (1 - error) / flip)
    kernel = (1 - wrongly, wrongly), (1 - rightly, rightly)  # Where the verdict is right, and where it is wrong.
    after_accept = DesignedNode("overturn", ((0, 3), (1, 4)), kernel)
    after_reject = DesignedNode("overturn", ((0, 4), (1, 3)), kernel[::-1])
    return TreePolicy((VerifyNode(0, 1, 2), after_accept, after_reject, OutputNode(0), OutputNode(1)), {})


def _reveal_or_erase(wrong: float, reveal: float) -> TreePolicy:
    """Appendix K.2: with chance `reveal` the source names the bit, `wrong` of the time wrongly; else verify."""
    right, mistaken = reveal * (1 - wrong), reveal * wrong
    kernel = (right, mistaken, 1 - reveal), (mistaken, right, 1 - reveal)
    hint = DesignedNode("hint", ((0, 2), (1, 3), ("erased", 1)), kernel)
    return TreePolicy((hint, VerifyNode(0, 2, 3), OutputNode(0), OutputNode(1)), {})
