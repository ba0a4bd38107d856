"""What a check has proved so far, and strict readers for a stranger's JSON."""

import math
import re
import reprlib
import time
from fractions import Fraction
from typing import Any


class Invalid(Exception):
    """The certificate is malformed, or says something false. The message names the rule that it broke."""


class OutOfTime(Exception):
    """The check reached its time limit."""


class Findings:
    """The verdict is `valid` only if a checker returns with nothing `unproved`."""

    def __init__(self, time_limit: float | None) -> None:
        self.proved: list[str] = []
        self.unproved: list[str] = []
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit

    def tick(self) -> None:
        """Long loops call this, since a short certificate can ask for any amount of work."""
        if time.monotonic() > self._deadline:
            raise OutOfTime


def require(condition: object, broken_rule: str) -> None:
    if not condition:
        raise Invalid(broken_rule)


def integer(value: Any, name: str, least: int = 0, most: float = math.inf) -> int:
    if type(value) is not int or not least <= value <= most:
        raise Invalid(f"{name} is {reprlib.repr(value)}, not a whole number from {least} to {most}")
    return value


def listed(value: Any, name: str, length: int | None = None) -> list[Any]:
    require(isinstance(value, list | tuple), f"{name} is not a list")
    require(length in (None, len(value)), f"{name} has {len(value)} entries, not {length}")
    return list(value)


def keyed(value: Any, name: str, required: str, optional: str = "") -> dict[str, Any]:
    """An object with the `required` keys and no stray one: a claim that nobody checks must not pass."""
    require(isinstance(value, dict), f"{name} is not an object")
    for key in required.split():
        require(key in value, f"{name} lacks {key!r}")
    for key in value:
        require(key in f"{required} {optional}".split(), f"{name} has the unknown key {reprlib.repr(key)}")
    return dict(value)


def fraction(value: Any, name: str) -> Fraction:
    """The rational that a string "a/b" spells, at any length."""
    import gmpy2

    parts = re.fullmatch(r"(-?[0-9]+)/([1-9][0-9]*)", value) if isinstance(value, str) else None
    if parts is None:
        raise Invalid(f'{name} is {reprlib.repr(value)}, not a fraction "a/b"')
    return Fraction(int(gmpy2.mpz(parts[1], 10)), int(gmpy2.mpz(parts[2], 10)))
