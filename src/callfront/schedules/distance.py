"""The exact distances of one schedule.

A distance is P(A) - Q(A) for the event A on which the teacher P outweighs the generated law Q. Membership of A is
decided in rounded numbers where their proved error allows, and in exact ones otherwise. Only the paths in A are then
multiplied out exactly, which keeps most of the heads' denominators out of the sum.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

import gmpy2
from gmpy2 import mpfr, mpq, mpz

from callfront.core.memory import fits
from callfront.schedules.batches import Batches, starts
from callfront.schedules.model import ROUNDING, Model
from callfront.schedules.ratios import Big, grid_sum, reduced
from callfront.schedules.stopping import SIZE_LIMIT, STEP, Meter, Stopped, require_bits

MOST_PATHS = 1_000_000
_PATH_BYTES = 400  # What Python keeps for a path besides the digits of its mass.

Path = tuple[int, ...]  # The mismatches so far, at the start of each group.


def fixed_distance(model: Model, batches: Batches, meter: Meter) -> Fraction:
    """Total variation between the laws of the vector of the groups' mismatch counts."""
    paths = prod(size + 1 for size in batches[:-1])
    done, size = model.pairs - batches[-1], batches[-1]
    if paths > MOST_PATHS or not fits(2 * paths * (_PATH_BYTES + done * model.tau.denominator.bit_length() // 8)):
        raise Stopped(SIZE_LIMIT)
    teacher_sums = [0, *accumulate(model.teacher_row(size))]
    low, high = mpfr(1 - 4 * ROUNDING), mpfr(1 + 4 * ROUNDING)
    spans, teacher_mass = {}, mpz(0)
    for mismatches, prefixes in _prefixes(model, batches, meter).items():
        # Q/P is monotone in the last count, so the counts in A are the `taken` lowest or the `taken` highest.
        rising = model.head(done, mismatches) >= model.tau
        ratios = model.rounded_ratios(done, mismatches, size)[:: 1 if rising else -1]
        for path, teacher, ratio in prefixes:
            taken = bisect_left(ratios, low / ratio)
            while taken <= size and ratios[taken] * ratio < high:
                meter(model.pairs * size)
                if not _teacher_outweighs(model, batches, (*path, mismatches + (taken if rising else size - taken))):
                    break
                taken += 1
            if taken:
                start, end = spans[path] = (0, taken) if rising else (size + 1 - taken, size + 1)
                teacher_mass += teacher * (teacher_sums[end] - teacher_sums[start])
        meter(STEP * (size + len(prefixes)) + model.head_work)

    def endings(row: list[Big], paths: list[Path]) -> Iterator[Big]:
        sums = [0, *accumulate(row)]
        return (sums[spans[path][1]] - sums[spans[path][0]] for path in paths)

    generated = _path_sum(model, 0, batches, dict.fromkeys(spans, mpz(1)), endings, meter)
    return _excess(model, teacher_mass, generated, meter)


def permuted_distance(model: Model, batches: Batches, meter: Meter) -> Fraction:
    """Total variation between the laws of the total number of mismatches."""
    law = model.rounded_law(batches, meter)
    teacher, whole = model.teacher_row(model.pairs), model.tau.denominator**model.pairs
    low, high = mpfr(1 - 4 * ROUNDING), mpfr(1 + 4 * ROUNDING)
    mass_of = partial(_count_mass, model, batches, _prefix_law(model, batches[:-2], meter), meter)
    event = set()
    for total, mass in enumerate(law):
        ratio = mass * whole / teacher[total]
        meter(whole.bit_length())
        if ratio < low or (ratio < high and _excess(model, teacher[total], mass_of({total}), meter) > 0):
            event.add(total)
    return _excess(model, sum(teacher[total] for total in event), mass_of(event), meter)


class _Sum(NamedTuple):
    """The fraction `num` / `den`, not yet in lowest terms."""

    num: Big
    den: Big
    bases: list[Big]  # Every prime of `den` divides one of them.


class _Law(NamedTuple):
    """A count law: a `_Sum` with a numerator for each count."""

    nums: list[Big]
    den: Big
    bases: list[Big]


def _excess(model: Model, teacher_mass: Big, generated: _Sum, meter: Meter) -> Fraction:
    """P(A) - Q(A), from the numerator of P(A)."""
    whole = model.tau.denominator**model.pairs
    num = teacher_mass * generated.den - generated.num * whole
    return reduced(num, whole * generated.den, [model.tau.denominator, *generated.bases], meter)


def _prefixes(model: Model, batches: Batches, meter: Meter) -> dict[int, list[tuple[Path, Big, Big]]]:
    """Every path up to the last group as (path, numerator of P, rounded Q/P), keyed by its total of mismatches."""
    level: dict[int, list[tuple[Path, Big, Big]]] = {0: [((0,), mpz(1), mpfr(1))]}
    for done, size in zip(starts(batches), batches[:-1], strict=False):
        longer: dict[int, list[tuple[Path, Big, Big]]] = defaultdict(list)
        terms = model.teacher_row(size)
        for mismatches, prefixes in level.items():
            for total, step in enumerate(model.rounded_ratios(done, mismatches, size), mismatches):
                term = terms[total - mismatches]
                longer[total] += [((*path, total), mass * term, ratio * step) for path, mass, ratio in prefixes]
                meter((STEP + term.bit_length()) * len(prefixes))
            meter(model.head_work)
        level = longer
    return level


def _teacher_outweighs(model: Model, batches: Batches, path: Path) -> bool:
    generated = mpq(1)
    for done, size, mismatches, after in zip(starts(batches), batches, path, path[1:], strict=False):
        head = model.head(done, mismatches)
        generated *= head ** (after - mismatches) * (1 - head) ** (size - after + mismatches)
    return bool(model.tau ** path[-1] * (1 - model.tau) ** (model.pairs - path[-1]) > generated)


def _path_sum(
    model: Model,
    done: int,
    batches: Batches,
    terms: dict[Path, Big],
    endings: Callable[[list[Big], list[Path]], Iterable[Big]],
    meter: Meter,
) -> _Sum:
    """Σ over the paths in `terms` of the path's term times Q's mass for each group along it.

    The first group starts after `done` pairs. For the last group, `endings` takes its row and the paths that use that
    row, and gives each path's mass: the sum of the row's entries that lie in the event.
    """
    stages = []
    for level, size in enumerate(batches):
        through = defaultdict(list)
        for path in terms:
            through[path[level]].append(path)
        stages.append(
            (done, size, through, {mismatches: model.head(done, mismatches).denominator for mismatches in through})
        )
        done += size
    bits = sum(
        size * bases[mismatches].bit_length() * max(len(paths), 1 + size // 8)
        for _, size, through, bases in stages
        for mismatches, paths in through.items()
    )
    require_bits(bits + sum(term.bit_length() for term in terms.values()))
    for level, (done, size, through, _) in enumerate(stages, 1):
        for mismatches, paths in through.items():
            row = model.row(done, mismatches, size)
            masses = endings(row, paths) if level == len(stages) else (row[p[level] - mismatches] for p in paths)
            for path, mass in zip(paths, masses, strict=True):
                terms[path] *= mass
                meter(terms[path].bit_length())
            meter(size * (STEP + row[0].bit_length()))
    axes = [{mismatches: base**size for mismatches, base in bases.items()} for _, size, _, bases in stages]
    return _Sum(*grid_sum(terms, axes, meter), [base for *_, bases in stages for base in bases.values()])


def _prefix_law(model: Model, batches: Batches, meter: Meter) -> _Law:
    """The exact law of the mismatches in the first groups, over one denominator."""
    law = _Law([mpz(1)], mpz(1), [])
    for done, size in zip(starts(batches), batches, strict=False):
        bases = [head.denominator for head in model.heads(done, meter)]
        require_bits(4 * (law.den.bit_length() + size * sum(map(mpz.bit_length, bases))) * (done + size))
        common = gmpy2.lcm(*bases) ** size
        nums = [mpz(0)] * (done + size + 1)
        for mismatches, base in enumerate(bases):
            mass = law.nums[mismatches] * gmpy2.divexact(common, base**size)
            for total, term in enumerate(model.row(done, mismatches, size), mismatches):
                nums[total] += mass * term
                meter(mass.bit_length())
        law = _Law(nums, law.den * common, law.bases + bases)
    return law


def _count_mass(model: Model, batches: Batches, early: _Law, meter: Meter, event: set[int]) -> _Sum:
    """The generated mass of the strings whose number of mismatches is in `event`."""
    late, done = batches[-2:], sum(batches[:-2])
    useful = [
        not event.isdisjoint(range(mismatches, mismatches + late[-1] + 1)) for mismatches in range(model.pairs + 1)
    ]
    terms: dict[Path, Big] = {(0,): mpz(1)} if len(late) == 1 else {}
    if len(late) == 2:
        for mismatches, mass in enumerate(early.nums):
            terms.update(
                ((mismatches, after), mass) for after in range(mismatches, mismatches + late[0] + 1) if useful[after]
            )

    def endings(row: list[Big], paths: list[Path]) -> list[Big]:
        return [sum(term for total, term in enumerate(row, paths[0][-1]) if total in event)] * len(paths)

    num, den, bases = _path_sum(model, done, late, terms, endings, meter)
    return _Sum(num, den * early.den, bases + early.bases)
