"""The distribution over a sampler's states, in rounded or in exact numbers. `push` applies one transition.

A state starts (untouched, half-revealed, mismatches); between the stages of a round it has more entries.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import gmpy2
from gmpy2 import mpfr, mpq, mpz

from callfront.schedules.model import rounding_down
from callfront.schedules.ratios import Big
from callfront.schedules.stopping import MOST_BITS, SIZE_LIMIT, Meter, Stopped, require_bits

State = tuple[Any, ...]
Moves = Iterator[tuple[State, Big]]  # The next states, with their probabilities.

_MOVE_BITS = 2048  # What Python keeps for a move besides its digits.


class RoundedMasses:
    """Sums of positive products, rounded down to 128 bits: never above the truth."""

    def __init__(self, start: State, meter: Meter) -> None:
        self._masses, self._meter = {start: mpfr(1)}, meter

    def begin_round(self) -> float | None:
        """The mass of the unfinished states, or None if there is none."""
        waiting = [mpq(mass) for (u, h, _), mass in self._masses.items() if u or h]
        return float(sum(waiting)) if waiting else None

    def push(self, moves_of: Callable[..., Moves]) -> None:
        later: dict[State, Big] = defaultdict(int)
        for state, mass in self._masses.items():
            moves = [move for move in moves_of(*state) if move[1]]
            if sum(chance for _, chance in moves) != 1:
                raise ArithmeticError("a generated law does not sum to 1")
            with rounding_down():  # Not around `moves_of`, which runs the user's code.
                for after, chance in moves:
                    later[after] += mass * mpfr(chance)
            self._meter(_MOVE_BITS * len(moves))
        self._masses = later

    def may_be_below(self, state: State, other: Big) -> bool:
        return bool(mpq(self._masses.get(state, 0)) < other)


class ExactMasses:
    """Integers over one denominator, since adding long fractions would spend all of its time in gcd.

    States that cannot end with a number of mismatches in `needed` are dropped.
    """

    def __init__(self, start: State, meter: Meter, needed: list[int]) -> None:
        self._nums, self._den, self._meter = {start: mpz(1)}, mpz(1), meter
        self._fewest, self._most = min(needed, default=0), max(needed, default=-1)

    def begin_round(self) -> float | None:
        """As for `RoundedMasses`. It also divides out the common factor, since the same heads recur in each round."""
        self._nums = {state: num for state, num in self._nums.items() if sum(state) >= self._fewest}
        shared = gmpy2.gcd(self._den, sum(self._nums.values()))
        for num in self._nums.values():
            shared = gmpy2.gcd(shared, num)
            self._meter(num.bit_length())
        self._den = gmpy2.divexact(self._den, shared)
        for state, num in self._nums.items():
            self._nums[state] = gmpy2.divexact(num, shared)
            self._meter(num.bit_length())
        waiting = sum(num for (u, h, _), num in self._nums.items() if u or h)
        return int(waiting) / int(self._den) if waiting else None

    def push(self, moves_of: Callable[..., Moves]) -> None:
        moves, dens, held = {}, {}, 0
        for state in self._nums:
            moves[state] = kept = [move for move in moves_of(*state) if move[0][2] <= self._most and move[1]]
            dens[state] = gmpy2.lcm(*(chance.denominator for _, chance in kept))
            held += len(kept) * (_MOVE_BITS + 2 * dens[state].bit_length())
            self._meter(_MOVE_BITS * len(kept))
            if held > MOST_BITS // 2:
                raise Stopped(SIZE_LIMIT)
        common = _lcm(sorted({mpz(1), *dens.values()}), self._meter)
        self._den *= common
        targets = {after for kept in moves.values() for after, _ in kept}
        require_bits((len(targets) + len(moves)) * self._den.bit_length())
        later: dict[State, Big] = defaultdict(mpz)
        while self._nums:
            state, num = self._nums.popitem()
            num *= gmpy2.divexact(common, dens[state])
            for after, chance in moves[state]:
                later[after] += num * (chance * dens[state]).numerator
            self._meter(len(moves[state]) * num.bit_length())
        self._nums = later

    def shortfall(self, other: dict[State, Big]) -> Big:
        """Σ max(0, other - mass) over the states of `other`."""
        excess = (mass * self._den - self._nums.get(state, 0) for state, mass in other.items())
        return mpq(sum(max(0, part) for part in excess)) / self._den


def _lcm(values: list[Big], meter: Meter) -> Big:
    """By halves, so that long numbers meet only a few times."""
    middle = len(values) // 2
    common = gmpy2.lcm(_lcm(values[:middle], meter), _lcm(values[middle:], meter)) if middle else values[0]
    meter(common.bit_length())
    return common
