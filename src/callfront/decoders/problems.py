"""The problems of an environment: a bank, the sources or caps that a model is given, and a secret."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.arguments import choice
from callfront.core.errors import InputError
from callfront.core.fields import Array, field_of
from callfront.core.numbers import count
from callfront.decoders.curricula import CURRICULA, Curricula
from callfront.decoders.fresh_banks import (
    MAX_DEGREE_WIDTH,
    SPLITS,
    draw_bank,
    random_bits,
    split_of,
    target_of_degree,
)
from callfront.decoders.small_banks import FreshCurricula
from callfront.linear.algebra import beyond
from callfront.search.driver import Driver

_BASES_PER_BANK = 16  # Tries at a target of the right degree and split, before another bank is drawn and planned.
_TRIAL_BANKS = 200  # A degree is refused if none of this many banks can be given it.


class Setting(NamedTuple):
    """What a model is allowed on one bank, and the highest success that allows (Theorem 9)."""

    sources: tuple[int, ...]  # Those shown; in the interactive form, those that the planner would call.
    calls: int
    verifications: int
    optimum: Fraction


@dataclass(frozen=True)
class Rules:
    """The user's options that decide a bank's `Setting`."""

    sources: tuple[int, ...] | None
    curriculum: str | None
    calls: int | None
    verifications: int | None
    interactive: bool  # Then a cap of None is the least that lets a plan do its best.

    def setting(self, chooser: Curricula) -> Setting:
        bank = chooser.bank
        if self.calls is None and self.verifications is not None:
            sources = chooser.fewest(self.verifications)
        else:
            _, sources = chooser.choose(self.sources, self.curriculum, self.calls)
        candidates = 2 ** len(beyond(bank.sources[list(sources)], bank.target, field_of(2))[1])
        calls = len(sources) if self.calls is None else self.calls
        verifications = self.verifications
        if verifications is None:
            verifications = candidates - 1 if self.interactive else 0
        return Setting(sources, calls, verifications, Fraction(min(verifications + 1, candidates), candidates))


@dataclass(frozen=True)
class Problem:
    """One item's bank, setting and secret."""

    bank: Bank
    setting: Setting
    secret: Array  # The latent bits.

    @property
    def target(self) -> list[int]:
        values: list[int] = (self.bank.target @ self.secret & 1).tolist()  # Overflow keeps the parity.
        return values

    def labels(self, sources: Any) -> list[int]:
        rows = list(sources)
        values: list[int] = (self.bank.sources[rows] @ self.secret & 1 ^ self.bank.offsets[rows]).tolist()
        return values


@dataclass(frozen=True)
class FixedProblems:
    """Secrets of one bank."""

    bank: Bank
    setting: Setting

    def problem(self, seed: int, index: int) -> Problem:
        secret = np.random.default_rng([seed, index]).integers(2, size=self.bank.target.shape[1:])
        return Problem(self.bank, self.setting, secret.astype(np.uint8))


@dataclass(frozen=True)
class FreshProblems:
    """A new bank of `bank`'s shape for each problem."""

    bank: Bank
    rules: Rules
    split: str
    degree: int | None

    @classmethod
    def checked(cls, bank: Bank, rules: Rules, split: Any, degree: Any, driver: Driver) -> "FreshProblems":
        bits, width = bank.target.shape
        if bits > width:
            raise InputError(f"fresh banks have independent target rows, but k = {bits}; give at most {width} rows")
        if width == 1:
            raise InputError("a bank of width 1 has only one target, so no two splits; give a wider bank")
        problems = cls(bank, rules, choice("split", split, SPLITS), None)
        if degree is None:
            return problems
        problems = replace(problems, degree=count("degree", degree, 1))
        if width > MAX_DEGREE_WIDTH:
            raise InputError(f"degree needs a bank of width at most {MAX_DEGREE_WIDTH}, not {width}; leave it out")
        trials = (driver.should_stop() or problems._attempt(f"trial {n}", 0, driver) for n in range(_TRIAL_BANKS))
        if degree > width or not any(trials):
            raise InputError(
                f"no bank of this shape was found whose largest XOR degree is {degree} with these calls; "
                "give another degree, or more calls"
            )
        return problems

    def problem(self, seed: int, index: int) -> Problem:
        problem = self.planned(seed, index, Driver(threads=1, silent=True))
        assert problem is not None
        return problem

    def planned(self, seed: int, index: int, driver: Driver) -> Problem | None:
        """None after a stop, since a search that was cut short could give other sources on another machine."""
        attempt = 0
        while not driver.should_stop():
            problem = self._attempt(f"{self.split} {seed} {index} {attempt}", seed, driver)
            if problem is not None and driver.stopped is None:
                return problem
            attempt += 1
        return None

    def _attempt(self, key: str, seed: int, driver: Driver) -> Problem | None:
        bank = draw_bank(self.bank, self.split, key)
        setting = self.rules.setting(FreshCurricula(bank, seed, driver))
        secret = random_bits(f"{key} secret", bank.target.shape[1])
        if self.degree is None:
            return Problem(bank, setting, secret)
        for attempt in range(_BASES_PER_BANK):
            target = target_of_degree(bank, setting.sources, self.degree, f"{key} basis {attempt}")
            if target is None:
                break
            if split_of(target) == self.split:
                return Problem(Bank(target, bank.sources), setting, secret)
        return None


def rules_of(bank: Bank, sources: Any, curriculum: Any, calls: Any, verifications: Any, interactive: bool) -> Rules:
    """Validate the user's options, without planning."""
    verifications = None if verifications is None else count("verifications", verifications)
    if interactive and (sources is not None or curriculum is not None):
        raise InputError("in the interactive form the model chooses its sources; leave out sources and curriculum")
    if not interactive and verifications is not None:
        raise InputError("only the interactive form lets a model verify; give interactive, or leave out verifications")
    if sources is not None:
        _, sources = Curricula(bank, 0, Driver(threads=1)).choose(sources, curriculum, calls)
    name = None if curriculum is None else choice("curriculum", curriculum, CURRICULA)
    return Rules(sources, name, None if calls is None else count("calls", calls), verifications, interactive)


def refuse_without_fresh(**options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} is for problems that each have their own bank; give fresh too, or leave it out")
