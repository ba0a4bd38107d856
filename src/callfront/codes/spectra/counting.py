"""Higher weight spectra: choose the cheapest way to count, and run it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from callfront.codes.spectra.column_sets import SetCount, sets_cost
from callfront.codes.spectra.identities import Spectrum, dual_sets, dual_sets_of_spectra, from_code_sets, from_dual_sets
from callfront.codes.spectra.polynomials import Arithmetic, ArithmeticStopped
from callfront.codes.spectra.subcodes import SubcodeCount, subcodes_cost
from callfront.core import memory
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.core.numbers import digits
from callfront.core.results import Json, SearchResult
from callfront.linear.algebra import beyond
from callfront.linear.codes import Code, NestedCodes, Role
from callfront.linear.elimination import ReductionStopped
from callfront.search.driver import Driver

MOST_NANOSECONDS = 1e14  # About a day of one core.
MOST_BITS = 2**31
_LONGEST_JSON_NUMBER = 10**4000  # Python's own JSON reader stops at 4,300 digits.


@dataclass(frozen=True, kw_only=True)
class Spectra(SearchResult):
    """`spectra[r][w]` subcodes have dimension r and support size w. A spectrum that was not finished is None."""

    length: int
    dimension: int | None  # None only if the run was stopped before the matrix's rank was known.
    subcode_dimension: int | None
    read_as: Role  # What the code's matrix was taken for.
    subcode_read_as: Role | None
    method: str | None
    weights: tuple[int | None, ...]  # d_1, d_2, ...: where each spectrum starts.
    spectra: tuple[Spectrum | None, ...] = field(repr=False)
    field: int

    def to_json(self) -> Json:
        rows = [row and [n if n < _LONGEST_JSON_NUMBER else digits(n) for n in row] for row in self.spectra]
        return super().to_json() | {"spectra": rows}


@dataclass
class _Method:
    cost: float  # Estimated nanoseconds of one core.
    name: str
    run: Callable[[Driver], Iterator[Spectrum]]  # Yields the spectra from r = 1 on, and ends early if it must stop.
    size: float = 0  # Estimated bytes, beyond the matrices.


class Counting:
    """The methods that count those subcodes of a code which meet `subcode` in zero alone.

    The code is [n, k] over GF(q), and `inner` is the dimension of `subcode`.
    """

    @classmethod
    def of(cls, codes: NestedCodes) -> Self:
        return cls(codes.code, codes.subcode or codes.code.zero)

    def __init__(self, code: Code, subcode: Code) -> None:
        self.code, self.subcode, self.field = code, subcode, code.field
        self.q, self.n, self.k, self.inner = code.field.size, code.rows.shape[1], code.dimension, subcode.dimension

    def cheapest(self, top: int) -> _Method:
        """The fastest method that fits in memory. If none does, its cost is infinite."""
        methods = sorted(self.methods(top), key=lambda method: method.cost)
        return next((method for method in methods if memory.fits(method.size)), replace(methods[0], cost=math.inf))

    def methods(self, top: int) -> list[_Method]:
        """Every way to the spectra up to dimension `top`, with its estimated cost."""
        q, n, k, inner = self.q, self.n, self.k, self.inner
        used = n if self.code.as_checks else int(self.code.rows.any(axis=0).sum())
        # The identities that lead from the dual's counts to the code's take a product of long numbers for every set
        # size, rank and r, and hold about n numbers of this many bytes for each rank.
        number = (n + (top + 2) * k * math.log2(q)) / 8
        ranks = (n - k + 1) * (k - inner + 1 if inner else 1)
        back = 1000.0 * n * top * min(n - k + 1, 64) + n * n * (1 + n * math.log2(q) / 1000)
        methods = [
            _Method(
                sum(subcodes_cost(q, n, k, inner, r) for r in range(1, top + 1)),
                "subcodes",
                partial(self._subcodes, top),
            ),
            _Method(sets_cost(q, used, k) + 1000 * n * k, "column sets", self._sets),
            _Method(
                sets_cost(q, n, n - (inner or k)) + back,
                "column sets of the dual",
                self._dual_sets,
                (ranks + 6) * n * number,
            ),
        ]
        if not inner:
            cost = sum(subcodes_cost(q, n, n - k, 0, r) for r in range(1, top + 1))
            size = (min(top, n - k) + 7) * n * number
            methods.append(_Method(cost + back, "subcodes of the dual", partial(self._dual_subcodes, top), size))
        elif top == 1:
            whole, part = (Counting(code, code.zero).cheapest(1) for code in (self.code, self.subcode))
            methods.append(
                _Method(whole.cost + part.cost, "difference of two spectra", partial(_difference, whole, part))
            )
        return methods

    def _stacked(self, inner: Array, outer: Array) -> Array:
        """A basis of the larger code that starts with one of the smaller."""
        return np.concatenate((inner, beyond(inner, outer, self.field)[0])) if len(inner) else outer

    def _enumerated(self, rows: Array, inner: int, top: int, driver: Driver) -> Iterator[Spectrum]:
        for size in range(1, top + 1):
            search = SubcodeCount(rows, inner, self.field, size)
            memory.require(driver.threads * search.slice_bytes, "counting these subcodes", "give fewer threads")
            if not driver.run_kept(search, "subcodes", rows, inner, size):
                return
            yield tuple(search.counts.tolist())

    def _subcodes(self, top: int, driver: Driver) -> Iterator[Spectrum]:
        return self._enumerated(self._stacked(self.subcode.generator, self.code.generator), self.inner, top, driver)

    def _sets(self, driver: Driver) -> Iterator[Spectrum]:
        rows = self._stacked(self.subcode.generator, self.code.generator)
        if driver.run_kept(search := SetCount(rows, self.inner, self.field), "column sets", rows, self.inner):
            yield from from_code_sets(search.tally(), self.q, self.n, self.k, self.inner)

    def _dual_sets(self, driver: Driver) -> Iterator[Spectrum]:
        checks = self.code.checks
        rows, inner = (self._stacked(checks, self.subcode.checks), len(checks)) if self.inner else (checks, 0)
        if driver.run_kept(search := SetCount(rows, inner, self.field), "column sets", rows, inner):
            sets = dual_sets(search.tally(), self.n, len(rows), inner, arithmetic := Arithmetic(driver))
            yield from from_dual_sets(sets, self.q, self.n, self.inner > 0, arithmetic)

    def _dual_subcodes(self, top: int, driver: Driver) -> Iterator[Spectrum]:
        rank = self.n - self.k
        dual = [_zero_spectrum(self.n), *self._enumerated(self.code.checks, 0, min(top, rank), driver)]
        sets = dual_sets_of_spectra(dual, self.q, rank, arithmetic := Arithmetic(driver))
        spectra = from_dual_sets(sets, self.q, self.n, False, arithmetic)
        yield from spectra if len(dual) > rank else islice(spectra, len(dual) - 1)


def count_spectra(codes: NestedCodes, up_to: int | None, driver: Driver) -> Spectra:
    """The spectra up to dimension `up_to`. Call it within `stoppable`, so that row reductions honour the limit."""
    try:
        counting = Counting.of(codes)
    except ReductionStopped:
        return nothing_counted(codes, driver)
    top = min(counting.k - counting.inner, counting.n if up_to is None else up_to)
    _refuse_infeasible(counting, top)
    method = counting.cheapest(top)
    # A long count may be stopped, so first get the spectra that cost almost nothing.
    easy = _most(lambda r: counting.cheapest(r).cost < method.cost / 50, top) if method.cost > 1e9 else 0
    done: list[Spectrum] = []
    with suppress(ReductionStopped, ArithmeticStopped):
        for last in filter(None, (easy, top)):
            chosen = method if last == top else counting.cheapest(last)
            for r, spectrum in enumerate(islice(chosen.run(driver), last), 1):
                if r > len(done):
                    done.append(spectrum)
                if len(done) < top and driver.should_stop(lambda: f"{len(done)} of {top} spectra"):
                    break
            if driver.stopped:
                break
    missing = (None,) * (top - len(done))
    return replace(
        nothing_counted(codes, driver),
        status="bounded" if missing else "optimal",
        stopped=driver.stopped if missing else None,
        dimension=counting.k,
        subcode_dimension=None if codes.subcode is None else counting.inner,
        method=method.name,
        weights=(*(next(w for w, number in enumerate(spectrum) if number) for spectrum in done), *missing),
        spectra=(_zero_spectrum(counting.n), *done, *missing),
    )


def nothing_counted(codes: NestedCodes, driver: Driver) -> Spectra:
    """What is known of a code before its rank is."""
    length = codes.code.rows.shape[1]
    return Spectra(
        status="bounded",
        stopped=driver.stopped,
        field=codes.field.size,
        length=length,
        dimension=None,
        subcode_dimension=None,
        read_as=codes.code.role,
        subcode_read_as=None if codes.subcode is None else codes.subcode.role,
        method=None,
        weights=(),
        spectra=(_zero_spectrum(length),),
    )


def _refuse_infeasible(counting: Counting, top: int) -> None:
    q, n, k = counting.q, counting.n, counting.k

    def fits(top: int) -> bool:
        return n * sum(64 + r * (k - r) * math.log2(q) for r in range(1, top + 1)) <= MOST_BITS

    def feasible(top: int) -> bool:
        return fits(top) and counting.cheapest(top).cost <= MOST_NANOSECONDS

    if not feasible(top):
        reach = _most(feasible, top)
        if not fits(top):
            fault = "fill more than 256 MiB"
        elif min(method.cost for method in counting.methods(top)) > MOST_NANOSECONDS:
            fault = "take days to count"
        else:
            fault = "need more memory than is free"
        advice = f"give up_to of at most {reach}" if reach else "`weights` finds the least supports alone"
        raise InputError(f"the spectra of this [{n}, {k}] code over GF({q}) up to r = {top} would {fault}; {advice}")


def _most(allowed: Callable[[int], bool], top: int) -> int:
    """The largest dimension up to `top` that is allowed, where every smaller one is too."""
    return bisect_left(range(1, top + 1), True, key=lambda r: not allowed(r))


def _difference(code: _Method, subcode: _Method, driver: Driver) -> Iterator[Spectrum]:
    """The first relative spectrum: a one-dimensional subcode either lies in the subcode or meets it in zero alone."""
    for whole, part in islice(zip(code.run(driver), subcode.run(driver), strict=False), 1):
        yield tuple(a - b for a, b in zip(whole, part, strict=True))


def _zero_spectrum(length: int) -> Spectrum:
    return (1,) + (0,) * length
