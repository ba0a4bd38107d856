"""The verb `generate`."""

import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, overload

import numpy as np

from callfront.banks import families
from callfront.banks.bank import Bank
from callfront.codes.css import CssCode
from callfront.codes.families import classical, quantum
from callfront.core.errors import InputError, quoted
from callfront.core.matrices import Matrix, matrix_of
from callfront.core.numbers import count
from callfront.schedules.oracle import Oracle
from callfront.schedules.teachers import families as teachers
from callfront.schedules.teachers.teacher import Teacher
from callfront.tables import families as tasks
from callfront.tables.task import Task

Problem = Bank | Matrix | CssCode | Task | families.Labelled | Oracle | Teacher

BANKS: dict[str, Callable[..., Problem]] = {
    "independent": families.independent,
    "clustered": families.clustered,
    "coded": families.coded,
    "spanning": families.spanning,
    "reed-muller-bank": families.reed_muller_bank,
}
CODES: dict[str, Callable[..., Problem]] = {
    "hamming": classical.hamming,
    "golay": classical.golay,
    "reed-muller": classical.reed_muller,
    "reed-solomon": classical.reed_solomon,
    "bch": classical.bch,
    "random": classical.random_code,
    "surface": quantum.surface,
    "toric": quantum.toric,
    "bivariate-bicycle": quantum.bivariate_bicycle,
}


def _by_degree(high: bool) -> Callable[..., Bank]:
    def family(target: int = 4, nuisance: int = 2, sources: int = 12, seed: int = 0) -> Bank:
        from callfront.decoders.degrees import controlled_bank  # Imported late, because it loads Numba.

        return controlled_bank(high, target, nuisance, sources, seed)

    return family


def _oracle(name: str = "straddling", pairs: int | None = None) -> Oracle:
    return Oracle.named(name, pairs)


FAMILIES: dict[str, Callable[..., Problem]] = {
    **BANKS,
    "low-degree": _by_degree(False),
    "high-degree": _by_degree(True),
    "labels": families.labels,
    **CODES,
    "portfolio": tasks.portfolio,
    "evaluation": tasks.evaluation,
    "zipf": tasks.zipf,
    "shuffles": teachers.shuffles,
    "parity": teachers.parity,
    "sudoku": teachers.sudoku,
    "chain": teachers.chain,
    "pairs": teachers.pairs,
    "oracle": _oracle,
    "cycle": families.cycle,
}
_OTHER_NAMES = {"shuffle": "shuffles", "parities": "parity", "chains": "chain", "markov": "chain"}


@overload
def generate(
    family: Literal["independent", "clustered", "coded", "spanning", "reed-muller-bank", "low-degree", "high-degree"],
    **parameters: Any,
) -> Bank: ...
@overload
def generate(
    family: Literal["hamming", "golay", "reed-muller", "reed-solomon", "bch", "random", "cycle"], **parameters: Any
) -> Matrix: ...
@overload
def generate(family: Literal["surface", "toric", "bivariate-bicycle"], **parameters: Any) -> CssCode: ...
@overload
def generate(family: Literal["portfolio", "evaluation", "zipf"], **parameters: Any) -> Task: ...
@overload
def generate(family: Literal["labels"], **parameters: Any) -> families.Labelled: ...
@overload
def generate(family: Literal["shuffles", "parity", "sudoku", "chain", "pairs"], **parameters: Any) -> Teacher: ...
@overload
def generate(family: Literal["oracle"], **parameters: Any) -> Oracle: ...
@overload
def generate(family: str, **parameters: Any) -> Problem: ...
def generate(family: str, **parameters: Any) -> Problem:
    """An example problem of a named family. The same parameters and seed give the same problem.

    A bank is a `Bank`, a classical code is its generator as a `Matrix`, and a quantum code is a `CssCode`.
    Tables are `Task`s, `labels` is the pair that `learn` takes, and `oracle` is an `Oracle`.
    Shuffles, parity, sudoku, chain and pairs are `Teacher`s.
    Every code takes `shuffle=True`, which puts its columns in an order drawn from `seed`.

    >>> generate("independent", target=8, nuisance=3, sources=24, seed=1)
    <Bank over GF(2): 8 target rows and 24 sources, of width 11>
    >>> generate("bch", length=31, dimension=16)
    <Matrix over GF(2): 16 rows of 31 entries>
    >>> generate("bivariate-bicycle", length=144, shuffle=True, seed=5)
    <CssCode over GF(2): 72 X and 72 Z checks, of length 144>
    """
    name = re.sub("[_ –]", "-", str(family).strip().lower())
    name = _OTHER_NAMES.get(name, name)
    if name not in FAMILIES:
        raise InputError(f"there is no family {quoted(family)}; give one of {', '.join(FAMILIES)}")
    given = {key: value for key, value in parameters.items() if value is not None}
    own = inspect.signature(FAMILIES[name]).parameters
    accepted = dict.fromkeys([*own, "shuffle", "seed"] if name in CODES else own)
    if unknown := given.keys() - accepted.keys():
        raise InputError(f"the family {name} has no parameter {min(unknown)}; it takes {', '.join(accepted)}")
    if given.get("shuffle", False) not in (True, False):
        raise InputError(f"shuffle is {quoted(given['shuffle'])}; give True or False, and a number as seed")
    problem = FAMILIES[name](**{key: value for key, value in given.items() if key in own})
    if given.get("shuffle") and isinstance(problem, Matrix | CssCode):
        return _shuffled(problem, count("seed", given.get("seed", 0)))
    return problem


def _shuffled(code: Matrix | CssCode, seed: int) -> Matrix | CssCode:
    order = np.random.default_rng(seed).permutation((code if isinstance(code, Matrix) else code.hx).shape[1])
    if isinstance(code, Matrix):
        return matrix_of(code[:, order], code.field)
    return CssCode(code.hx[:, order], code.hz[:, order], code.field)
