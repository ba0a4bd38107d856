"""What the planners with and without calls share: caps, targets, and the search for a least count."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from callfront.core.errors import InputError
from callfront.policies.tree import TreePolicy

TOLERANCE = Fraction(1, 10**12)
SIZE_LIMIT, MEMORY_LIMIT = "size limit", "memory limit"


class Caps(NamedTuple):
    calls: int
    verifications: int | None
    total: int | None


@dataclass(frozen=True)
class Solution:
    policy: TreePolicy
    success: float
    lower: float  # Bounds on the budget's objective.
    upper: float
    proved: bool
    caps: Caps  # Those given, with the count that was minimised filled in.


def tightest(*caps: int | None) -> int:
    """The least of the caps that are given, of which there is one at least."""
    return min(cap for cap in caps if cap is not None)


def least_count(reaches: Callable[[int], bool | None], enough: int) -> tuple[int, int]:
    """Bounds on the least count that `reaches`, given that `enough` does. They meet unless it answers None.

    Counts double before they are bisected, since a search with a small count is the cheaper one.
    """
    low, high = 0, enough
    while low < high:
        count = min(low + low // 2, (low + high) // 2)
        reached = reaches(count)
        if reached is None:
            break
        low, high = (low, count) if reached else (count + 1, high)
    return low, high


def unreachable(wanted: Fraction | float, highest: float, why: str, *notes: str) -> InputError:
    fault = f"success is {float(wanted):.15g} but at most {highest:.15g} is reachable {why}; ask for less, or for max"
    return InputError(". Note: ".join([fault, *notes]))
