"""The example teachers of `generate`, and an oracle's pairs as a teacher with a denoiser."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import permutations, product
from typing import Any

from callfront.core.numbers import count
from callfront.schedules.oracle import Oracle
from callfront.schedules.teachers.teacher import Teacher

MOST_LISTED_PAIRS = 8


def shuffles(length: int = 6) -> Teacher:
    """All orders of `length` different letters."""
    return Teacher(map("".join, permutations("abcdefghi"[: count("length", length, 1, 9)])))


def parity(length: int = 8) -> Teacher:
    """The strings of bits with an even number of ones."""
    return Teacher("".join(bits) for bits in product("01", repeat=count("length", length, 1, 20)) if _is_even(bits))


def _is_even(bits: tuple[str, ...]) -> bool:
    return bits.count("1") % 2 == 0


def sudoku(length: int = 16) -> Teacher:
    """The 288 grids of 4 × 4 Sudoku, row by row, or their first `length` cells."""
    cells, grids = count("length", length, 1, 16), [""]
    for cell in range(16):
        row, column = divmod(cell, 4)
        peers = [
            other
            for other in range(cell)
            if other // 4 == row or other % 4 == column or (other // 8, other % 4 // 2) == (row // 2, column // 2)
        ]
        grids = [grid + digit for grid in grids for digit in "1234" if all(grid[peer] != digit for peer in peers)]
    return Teacher(grid[:cells] for grid in grids)


def chain(length: int = 8, transition: Any = (("9/10", "1/10"), ("3/10", "7/10"))) -> Teacher:
    return Teacher.markov(transition, length)


def pairs(pairs: int = 3, tau: Any = "1/8") -> Teacher:
    """An oracle's teacher: `pairs` fair bits A, and then the bits B, each unlike its A with the chance `tau`."""
    n = count("pairs", pairs, 1, MOST_LISTED_PAIRS)
    rate, rows = Oracle(n, tau, [1], [tau]).tau, list(product((0, 1), repeat=2 * n))
    weights = [rate**m * (1 - rate) ** (n - m) for m in range(n + 1)]
    return Teacher(rows, [weights[sum(row[i] != row[n + i] for i in range(n))] for row in rows])


def pair_denoiser(oracle: Oracle, head: Callable[[int, int], Any]) -> Callable[[tuple[Any, ...], int], dict[int, Any]]:
    """The oracle as a denoiser of `pairs`. `head` takes the numbers of finished pairs and of their mismatches."""
    n, head = oracle.pairs, cache(head)

    def denoiser(sequence: tuple[Any, ...], index: int) -> dict[int, Any]:
        if (partner := sequence[(index + n) % (2 * n)]) is None:
            return {0: Fraction(1, 2), 1: Fraction(1, 2)}
        finished = [a != b for a, b in zip(sequence[:n], sequence[n:], strict=True) if None not in (a, b)]
        mismatch = head(len(finished), sum(finished))
        return {partner: 1 - mismatch, 1 - partner: mismatch}

    return denoiser
