"""Simple ways to solve a bank, and the convex hull of what they cost against their success."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

Corner = tuple[Fraction, Fraction]  # A success and its expected cost.


class Stage(NamedTuple):
    sources: tuple[int, ...]  # All that have been called by its end.
    verifications: int


class Scheme(NamedTuple):
    """A deterministic policy, with its success and its expected counts."""

    success: Fraction
    calls: Fraction
    verifications: Fraction
    stages: tuple[Stage, ...]


def expected_verifications(candidates: int, most: int) -> Fraction:
    """Of a search through equally likely `candidates` that stops at an acceptance, or after `most`."""
    return Fraction(most * (2 * candidates - most + 1), 2 * candidates)


def calling_first(sources: tuple[int, ...], candidates: int, verifications: int) -> Scheme:
    """Call `sources`, which leave so many candidates, and verify those (*Verification with Transfer*, Theorem 9)."""
    made = min(verifications, candidates - 1)
    spent = expected_verifications(candidates, made)
    return Scheme(Fraction(made + 1, candidates), Fraction(len(sources)), spent, (Stage(sources, made),))


def early_verifications(before: int, after: int, cap: int) -> int:
    """The most that the `cap` can spare before the calls that split `before` candidates into cosets of `after`.

    This needs after ≤ cap + 1 < before. They visit the cosets in turn, so each full round saves one verification later.
    """
    cosets, spare = before // after, cap + 1 - after
    return spare + spare // (cosets - 1)


def expected_calls(first: int, both: int, before: int, early: int) -> Fraction:
    """Of `first` calls, and the rest of `both` only if `early` verifications among `before` candidates all fail."""
    return Fraction(both * before - early * (both - first), before)


def verifying_early(first: tuple[int, ...], both: tuple[int, ...], before: int, after: int, cap: int) -> Scheme:
    """Call `first`, verify as many as the `cap` can spare, and only then call the rest of `both`. It never errs."""
    early = early_verifications(before, after, cap)
    late = sum(
        Fraction(count * left, before) * expected_verifications(left, left - 1)
        for count, left in untried_by_coset(before, after, early)
    )
    calls = expected_calls(len(first), len(both), before, early)
    stages = Stage(first, early), Stage(both, min(cap - early, after - 1))
    return Scheme(Fraction(1), calls, expected_verifications(before, early) + late, stages)


def untried_by_coset(before: int, after: int, rejected: int) -> list[tuple[int, int]]:
    """Pairs of a number of cosets and the candidates left in each, once so many were rejected, a coset at a time."""
    cosets = before // after
    rounds, ahead = divmod(rejected, cosets)
    pairs = (cosets - ahead, after - rounds), (ahead, after - rounds - 1)
    return [(count, left) for count, left in pairs if count and left]


def lower_hull(points: Iterable[Corner]) -> list[Corner]:
    """The corners of the least cost at which a coin toss between `points` reaches at least each success."""
    corners = list(points)
    # Over a common denominator the comparisons are in integers, which are far quicker than fractions.
    scale = math.lcm(*(value.denominator for corner in corners for value in corner))
    scaled = {(x.numerator * scale // x.denominator, y.numerator * scale // y.denominator): (x, y) for x, y in corners}
    hull: list[tuple[int, int]] = []
    for x, y in sorted(scaled):
        if hull and hull[-1][0] == x:
            continue
        while hull and hull[-1][1] >= y:
            hull.pop()
        while len(hull) > 1:
            (left, low), (middle, height) = hull[-2:]
            if (y - low) * (middle - left) > (height - low) * (x - left):
                break
            hull.pop()
        hull.append((x, y))
    return [scaled[point] for point in hull]


def cost_at(hull: Sequence[Corner], success: Fraction) -> Fraction:
    for (x, y), (far, high) in pairwise(hull):
        if x < success <= far:
            return y + (high - y) * (success - x) / (far - x)
    return hull[0][1] if success <= hull[0][0] else hull[-1][1]


def success_at(hull: Sequence[Corner], cost: Fraction) -> Fraction:
    return cost_at([(y, x) for x, y in hull], cost)
