"""A bank's information frontier. Its target is uniform, so R_n is the list-Fano value and depends only on the rank."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import field_of
from callfront.core.matrices import read_matrices, refuse_if_large
from callfront.core.results import Record, SearchResult
from callfront.linear.algebra import basis
from callfront.tables.frontier.solution import MARGIN

_LONGEST_SAMPLE = 100_000


@dataclass(frozen=True, kw_only=True)
class BankPoint(Record):
    success: float
    bits: float
    lower: float  # The bounds allow for rounding.
    upper: float


@dataclass(frozen=True, kw_only=True)
class BankFrontier(SearchResult):
    """The fields of a task's `Frontier`, without those that would list the answers."""

    verifications: int
    success: float
    bits: float
    lower: float
    upper: float
    gap: float
    unaided: float  # V_n, the success without a source.
    reachable: float = 1.0
    unsolved: int = 0
    target_rank: int
    budget: float | None = None  # The bits that an inverse was given.
    success_upper: float | None = None
    verifications_lower: int | None = None
    sample: tuple[tuple[int, ...], ...] | None = field(default=None, repr=False)
    curve: tuple[BankPoint, ...] | None = field(default=None, repr=False)


def unaided_success(answers: int, verifications: int) -> float:
    return min(verifications + 1, answers) / answers


def least_bits(answers: int, verifications: int, success: float) -> float:
    """kl₊(s ‖ (n + 1) / M) for M equally likely answers (*Verification with Transfer*, Section 2.1).

    >>> least_bits(2**16, 3, 1.0), least_bits(4, 1, 0.5)
    (14.0, 0.0)
    """
    listed = verifications + 1
    if listed >= answers or success <= listed / answers:
        return 0.0
    # Logarithms of the integers themselves, since their ratio may be below the range of floats.
    bits = success * (math.log2(success) + math.log2(answers) - math.log2(listed))
    if success < 1:
        bits += (1 - success) * (math.log1p(-success) - math.log1p(-listed / answers)) / math.log(2)
    return max(0.0, bits)


def highest_success(answers: int, verifications: int, bits: float) -> float:
    """The inverse of `least_bits`."""
    low, high = unaided_success(answers, verifications), 1.0
    if least_bits(answers, verifications, high) <= bits + MARGIN:
        return high
    while bits and low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if least_bits(answers, verifications, middle) <= bits else (low, middle)
    return low


def fewest_verifications(answers: int, success: float, bits: float) -> int:
    if success == 1 and bits.is_integer():  # Each bit halves the list, which integers give exactly at any size.
        return (answers - 1) >> int(bits)
    low, high = 0, answers - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if least_bits(answers, middle, success) <= bits + MARGIN else (middle + 1, high)
    return low


def curve_of(answers: int, verifications: int, points: int) -> tuple[BankPoint, ...]:
    successes = np.unique(np.linspace(unaided_success(answers, verifications), 1, points))
    return tuple(_point(answers, verifications, success) for success in successes.tolist())


def bank_frontier(
    bank: Bank, verifications: int | None, success: float | None, bits: float | None, points: int, gap: float
) -> BankFrontier:
    """Find whichever of `verifications`, `success` and `bits` is None, or the curve if the last two both are."""
    rank = len(basis(bank.target, field_of(bank.field)))
    answers, found = bank.field**rank, dict[str, Any]()
    if bits is not None and verifications is None:
        success = 1.0 if success is None else success
        verifications = found["verifications_lower"] = fewest_verifications(answers, success, bits)
    verifications = verifications or 0
    if success is None and bits is not None:
        success = found["success_upper"] = highest_success(answers, verifications, bits)
    elif success is None:
        success, found["curve"] = 1.0, curve_of(answers, verifications, points)
    return BankFrontier(
        status="optimal",
        verifications=verifications,
        gap=gap,
        unaided=unaided_success(answers, verifications),
        target_rank=rank,
        budget=bits,
        _problem=bank,
        **vars(_point(answers, verifications, success)),
        **found,
    )


def with_sample(result: BankFrontier, target: Any, seed: int | None) -> BankFrontier:
    """Add a list from the optimal source: it holds `target` with the chance `success`, and is otherwise uniform."""
    bank, draws = result._problem, np.random.default_rng(seed)
    arithmetic, answers = field_of(bank.field), bank.field**result.target_rank
    directions, truth = basis(bank.target.T, arithmetic), _read_target(bank, target)
    if len(basis(np.vstack((directions, truth)), arithmetic)) > len(directions):
        raise InputError(f"sample is {quoted(target)}, which the bank's target never is; give one of its answers")
    size = min(result.verifications + 1, answers)
    if size > _LONGEST_SAMPLE:
        raise InputError(f"a sampled list may have {_LONGEST_SAMPLE:,} answers; give fewer verifications")
    refuse_if_large("the sampled list", size, len(truth))
    answer, others = tuple(truth.tolist()), dict[tuple[int, ...], None]()
    covered = bool(draws.random() < max(result.success, result.unaided))
    while len(others) < size - covered:
        digits = draws.integers(bank.field, size=(size, len(directions))).astype(arithmetic.dtype)
        others |= dict.fromkeys(map(tuple, arithmetic.product(digits, directions).tolist()))
        others.pop(answer, None)
    listed = list(others)[: size - covered] + ([answer] if covered else [])
    return replace(result, sample=tuple(sorted(listed)))


def _read_target(bank: Bank, given: Any) -> Any:
    row = given
    if isinstance(given, str) and "," in given:
        row = [int(entry) if entry.strip().isdecimal() else entry for entry in given.strip("()[] ").split(",")]
    (target,) = read_matrices({"sample": [row]}, bank.field)[1]
    if len(target) != len(bank.target):
        raise InputError(f"sample is {quoted(given)}; give a value of the target, with {len(bank.target)} entries")
    return target


def _point(answers: int, verifications: int, success: float) -> BankPoint:
    bits = least_bits(answers, verifications, success)
    return BankPoint(success=success, bits=bits, lower=max(0.0, bits - MARGIN), upper=bits + MARGIN if bits else 0.0)
