"""What a check has proved so far, how it stops in time, and strict readers for untrusted JSON."""

import re
import reprlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

Number = Any  # A number of gmpy2, whose rationals stay fast at millions of digits.
Decision = Iterator[bool]  # An exhaustive search. It yields True at a counterexample, and False wherever it can pause.
Item = TypeVar("Item")

_TURN = 0.02  # Seconds that one search runs before the next has its turn.
_TOO_LONG = 10**4200  # Python prints no integer of over 4,300 digits.
_FRACTION = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")


class Invalid(Exception):
    """The certificate is malformed, or says something false. The message names the rule that it broke."""


class Stopped(Exception):
    """The check reached its time limit, or was interrupted."""


class TooLarge(Exception):
    """The work or memory is past the checker's limits, so the claim is neither proved nor refuted."""


class Findings:
    """The verdict is `valid` only if a checker returns with nothing `unproved`."""

    def __init__(
        self,
        should_stop: Callable[[], bool] | None,
        threads: int = 1,
        compiling: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.proved: list[str] = []
        self.unproved: list[str] = []
        self.progress = "reading the certificate"  # What a user who waits is shown.
        self.threads = threads
        self.compiling = compiling  # Entered while a kernel is compiled, which the time limit does not count.
        self.python_seconds = 0.0  # Spent so far on kernels that were not compiled.
        self._should_stop = should_stop

    def tick(self) -> None:
        """Raise `Stopped` if it is time to. Every long loop calls this: a short certificate can ask for any work."""
        if self._should_stop is not None and self._should_stop():
            raise Stopped

    def each(self, items: Iterable[Item], period: int = 256) -> Iterator[Item]:
        """`items`, with a `tick` before every `period`-th of them."""
        for count, item in enumerate(items, 1):
            if not count % period:
                self.tick()
            yield item


def decide(searches: dict[str, Decision], findings: Findings, hint: str = "") -> bool:
    """Whether there is a counterexample. The searches take turns until one finds it, or ends without one.

    A search's key is its method. The solver's method, `hint`, goes first and gets most of the time.
    """
    shares = {name: 16 if name == hint else 1 for name in searches}
    turns = dict.fromkeys(sorted(searches, key=lambda name: -shares[name]), 0.0)  # A step may outlast its turn.
    while turns:
        name, started = min(turns, key=turns.__getitem__), time.monotonic()
        try:
            for found in searches[name]:
                findings.tick()
                if found:
                    return True
                if time.monotonic() > started + _TURN * shares[name]:
                    break
            else:
                return False
        except TooLarge:
            del turns[name]
        else:
            turns[name] += (time.monotonic() - started) / shares[name]
    raise TooLarge


def require(condition: object, broken_rule: str) -> None:
    if not condition:
        raise Invalid(broken_rule)


def shown(value: Any) -> str:
    """An untrusted value as a message shows it."""
    return "too long a number" if type(value) is int and abs(value) >= _TOO_LONG else reprlib.repr(value)


def integer(value: Any, name: str, least: int = 0, most: int | None = None) -> int:
    if type(value) is not int or not least <= value < (_TOO_LONG if most is None else most + 1):
        raise Invalid(
            f"{name} is {shown(value)}, not a whole number from {least} to {'10^4200' if most is None else most}"
        )
    return value


def integers(value: Any, name: str, entry: str, most: int | None = None, length: int | None = None) -> list[int]:
    """A list of whole numbers from 0 to `most`. `entry` is what a message calls one of them."""
    items = listed(value, name, length)
    for item in (min(items), max(items)) if set(map(type, items)) == {int} else items:
        integer(item, entry, 0, most)
    return items


def listed(value: Any, name: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise Invalid(f"{name} is not a list")
    if length not in (None, len(value)):
        raise Invalid(f"{name} has {len(value)} entries, not {length}")
    return list(value)


def keyed(value: Any, name: str, required: str, optional: str = "") -> dict[str, Any]:
    """An object with the `required` keys and no stray one: a claim that nobody checks must not pass."""
    require(isinstance(value, dict), f"{name} is not an object")
    for key in required.split():
        if key not in value:
            raise Invalid(f"{name} lacks {key!r}")
    known = f"{required} {optional}".split()
    for key in value:
        if key not in known:
            raise Invalid(f"{name} has the unknown key {shown(key)}")
    return dict(value)


def fraction(value: Any, name: str) -> Number:
    """The rational that a string "a/b" spells, at any length."""
    from gmpy2 import mpq, mpz

    parts = _FRACTION.fullmatch(value) if isinstance(value, str) else None
    if parts is None:
        raise Invalid(f'{name} is {shown(value)}, not a fraction "a/b"')
    return mpq(mpz(parts[1], 10), mpz(parts[2], 10))
