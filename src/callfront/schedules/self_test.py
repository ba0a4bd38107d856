"""The solver against the literal tables, and three controls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from callfront.core.results import Record
from callfront.schedules.batches import Batches, compositions, geometric
from callfront.schedules.literal import Tables
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle
from callfront.schedules.scorer import Scorer
from callfront.search.driver import Driver

Case = tuple[str, bool]


@dataclass(frozen=True, kw_only=True)
class Comparison(Record):
    name: str
    cases: int
    failures: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class SelfTest(Record):
    passed: bool
    checks: tuple[Comparison, ...]


def compare_with_tables(oracles: dict[str, Oracle]) -> SelfTest:
    checks = (
        _check("both distances equal those of the literal tables", _literal(oracles)),
        _check("an oracle that equals its teacher has distance 0", _perfect(oracles)),
        _check("with one non-empty batch, the count gives the whole distance", _one_batch(oracles)),
        _check("geometric cuts are exact integer roots", _roots()),
    )
    return SelfTest(passed=not any(check.failures for check in checks), checks=checks)


def _check(name: str, cases: Iterable[Case]) -> Comparison:
    cases = list(cases)
    return Comparison(name=name, cases=len(cases), failures=tuple(case for case, held in cases if not held))


def _small(oracles: dict[str, Oracle]) -> Iterator[tuple[str, Batches, Scorer, Tables]]:
    for name, oracle in oracles.items():
        for pairs in (2, 3):
            rates = pairs, oracle.tau, oracle.weights, oracle.probs
            scorer, tables = Scorer(Model(Oracle(*rates)), Driver()), Tables(*rates)
            for batches in compositions(pairs, 3):
                yield f"{name}, batches {batches}", batches, scorer, tables


def _literal(oracles: dict[str, Oracle]) -> Iterator[Case]:
    for case, batches, scorer, tables in _small(oracles):
        yield case, scorer(batches) == tables.distances(batches)


def _perfect(oracles: dict[str, Oracle]) -> Iterator[Case]:
    perfect = {name: Oracle(1, oracle.tau, [1], [oracle.tau]) for name, oracle in oracles.items()}
    for case, batches, scorer, tables in _small(perfect):
        yield case, {*scorer(batches), *tables.distances(batches)} == {0}


def _one_batch(oracles: dict[str, Oracle]) -> Iterator[Case]:
    for case, batches, scorer, tables in _small(oracles):
        if max(batches) == sum(batches):
            yield case, len({*scorer(batches), *tables.distances(batches)}) == 1


def _roots() -> Iterator[Case]:
    for groups in range(2, 7):
        for pairs in sorted({base**groups + step for base in (2, 3, 5, 10, 10**6) for step in (-1, 0, 1)}):
            cuts = enumerate(accumulate(geometric(pairs, groups)), 1)
            held = all(cut**groups <= pairs**j < (cut + 1) ** groups for j, cut in cuts)
            yield f"{pairs} pairs in {groups} groups", held
