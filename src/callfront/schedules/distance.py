"""The exact distances of one schedule.

A distance is P(A) - Q(A) for the event A on which the teacher P outweighs the generated law Q. Rounded
numbers find A wherever their proved error allows, and exact ones elsewhere. Only paths that reach A are
then multiplied out, which keeps most of the heads' denominators out of the sum.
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
    for wrong, arrivals in _prefixes(model, batches, meter).items():
        # Q/P is monotone in the last count, so A takes one end of its range.
        rising = model.head(done, wrong) >= model.tau
        ratios = model.rounded_ratios(done, wrong, size)[:: 1 if rising else -1]
        for path, teacher, ratio in arrivals:
            taken = bisect_left(ratios, low / ratio)
            while taken <= size and ratios[taken] * ratio < high:
                meter(model.pairs * size)
                if not _teacher_outweighs(model, batches, (*path, wrong + (taken if rising else size - taken))):
                    break
                taken += 1
            if taken:
                start, end = spans[path] = (0, taken) if rising else (size + 1 - taken, size + 1)
                teacher_mass += teacher * (teacher_sums[end] - teacher_sums[start])
        meter(STEP * (size + len(arrivals)) + model.head_work)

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
    mass_of = partial(_count_mass, model, batches, _early_law(model, batches[:-2], meter), meter)
    event = set()
    for total, mass in enumerate(law):
        ratio = mass * whole / teacher[total]
        meter(whole.bit_length())
        if ratio < low or (ratio < high and _excess(model, teacher[total], mass_of({total}), meter) > 0):
            event.add(total)
    return _excess(model, sum(teacher[total] for total in event), mass_of(event), meter)


class _Sum(NamedTuple):
    top: Big
    bottom: Big
    bases: list[Big]  # Every prime of `bottom` divides one of them.


class _Law(NamedTuple):
    tops: list[Big]
    bottom: Big
    bases: list[Big]


def _excess(model: Model, teacher_mass: Big, generated: _Sum, meter: Meter) -> Fraction:
    whole = model.tau.denominator**model.pairs
    top = teacher_mass * generated.bottom - generated.top * whole
    return reduced(top, whole * generated.bottom, [model.tau.denominator, *generated.bases], meter)


def _prefixes(model: Model, batches: Batches, meter: Meter) -> dict[int, list[tuple[Path, Big, Big]]]:
    """Each path up to the last group, with its teacher's mass and its rounded Q/P, by its mismatches."""
    level: dict[int, list[tuple[Path, Big, Big]]] = {0: [((0,), mpz(1), mpfr(1))]}
    for done, size in zip(starts(batches), batches[:-1], strict=False):
        longer: dict[int, list[tuple[Path, Big, Big]]] = defaultdict(list)
        terms = model.teacher_row(size)
        for wrong, arrivals in level.items():
            for total, step in enumerate(model.rounded_ratios(done, wrong, size), wrong):
                term = terms[total - wrong]
                longer[total] += [((*path, total), mass * term, ratio * step) for path, mass, ratio in arrivals]
                meter((STEP + term.bit_length()) * len(arrivals))
            meter(model.head_work)
        level = longer
    return level


def _teacher_outweighs(model: Model, batches: Batches, path: Path) -> bool:
    generated = mpq(1)
    for done, size, wrong, after in zip(starts(batches), batches, path, path[1:], strict=False):
        head = model.head(done, wrong)
        generated *= head ** (after - wrong) * (1 - head) ** (size - after + wrong)
    return bool(model.tau ** path[-1] * (1 - model.tau) ** (model.pairs - path[-1]) > generated)


def _path_sum(
    model: Model,
    done: int,
    batches: Batches,
    terms: dict[Path, Big],
    endings: Callable[[list[Big], list[Path]], Iterable[Big]],
    meter: Meter,
) -> _Sum:
    """Σ over paths of the term, the groups' masses along the path, and its ending from the last row."""
    stages = []
    for level, size in enumerate(batches):
        through = defaultdict(list)
        for path in terms:
            through[path[level]].append(path)
        stages.append((done, size, through, {wrong: model.head(done, wrong).denominator for wrong in through}))
        done += size
    bits = sum(
        size * bases[wrong].bit_length() * max(len(paths), 1 + size // 8)
        for _, size, through, bases in stages
        for wrong, paths in through.items()
    )
    require_bits(bits + sum(term.bit_length() for term in terms.values()))
    for level, (done, size, through, _) in enumerate(stages, 1):
        for wrong, paths in through.items():
            row = model.row(done, wrong, size)
            masses = endings(row, paths) if level == len(stages) else (row[p[level] - wrong] for p in paths)
            for path, mass in zip(paths, masses, strict=True):
                terms[path] *= mass
                meter(terms[path].bit_length())
            meter(size * (STEP + row[0].bit_length()))
    axes = [{wrong: base**size for wrong, base in bases.items()} for _, size, _, bases in stages]
    return _Sum(*grid_sum(terms, axes, meter), [base for *_, bases in stages for base in bases.values()])


def _early_law(model: Model, batches: Batches, meter: Meter) -> _Law:
    """The exact law of the mismatches in the first groups, over one denominator."""
    law = _Law([mpz(1)], mpz(1), [])
    for done, size in zip(starts(batches), batches, strict=False):
        bases = [head.denominator for head in model.heads(done, meter)]
        require_bits(4 * (law.bottom.bit_length() + size * sum(map(mpz.bit_length, bases))) * (done + size))
        common = gmpy2.lcm(*bases) ** size
        tops = [mpz(0)] * (done + size + 1)
        for wrong, base in enumerate(bases):
            mass = law.tops[wrong] * gmpy2.divexact(common, base**size)
            for total, term in enumerate(model.row(done, wrong, size), wrong):
                tops[total] += mass * term
                meter(mass.bit_length())
        law = _Law(tops, law.bottom * common, law.bases + bases)
    return law


def _count_mass(model: Model, batches: Batches, early: _Law, meter: Meter, event: set[int]) -> _Sum:
    """The generated mass of the strings whose number of mismatches is in `event`."""
    late, done = batches[-2:], sum(batches[:-2])
    useful = [not event.isdisjoint(range(wrong, wrong + late[-1] + 1)) for wrong in range(model.pairs + 1)]
    terms: dict[Path, Big] = {(0,): mpz(1)} if len(late) == 1 else {}
    if len(late) == 2:
        for wrong, mass in enumerate(early.tops):
            terms.update(((wrong, after), mass) for after in range(wrong, wrong + late[0] + 1) if useful[after])

    def endings(row: list[Big], paths: list[Path]) -> list[Big]:
        return [sum(term for total, term in enumerate(row, paths[0][-1]) if total in event)] * len(paths)

    top, bottom, bases = _path_sum(model, done, late, terms, endings, meter)
    return _Sum(top, bottom * early.bottom, bases + early.bases)
