"""Read a certificate's task, in the one form that `Task.to_json` writes. All numbers come out exact."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gmpy2 import mpq

from callfront.certify.findings import Findings, Invalid, Number, integer, keyed, listed, require, shown

_OVERFLOW = 2**1024 - 2**970  # The least integer that rounds to no float.
_OPTIONAL = "worlds accept answers responses sources kinds repeat false_accept false_reject group"


@dataclass(frozen=True)
class Source:
    """`cells` has an entry for each world: a label, a number or None, or a noisy source's row of rationals."""

    kind: str
    cells: list[Any]
    replies: list[Any]  # The names of a noisy source's columns.


@dataclass(frozen=True)
class Task:
    weights: list[int]  # In exactly the proportions of the prior.
    responses: list[Any]
    # At most one of the next two is set; with pass counts, neither.
    accept: list[str] | None  # Each world's row of "0" and "1".
    answers: list[int] | None  # Each world's index into `responses`.
    sources: dict[str, Source]
    repeat: bool
    false_accept: Number
    false_reject: Number

    @property
    def noisy(self) -> bool:
        return bool(self.false_accept or self.false_reject) or any(s.kind == "noisy" for s in self.sources.values())

    def accepted(self) -> Any:
        """Worlds × responses, as an array of flags."""
        if self.accept is None:
            return np.array(self.answers)[:, None] == np.arange(len(self.responses))
        return np.frombuffer("".join(self.accept).encode(), np.uint8).reshape(len(self.accept), -1) == ord("1")


def read_task(problem: Any, findings: Findings, extra_keys: str = "") -> Task:
    """The task of a certificate. Its `group` only says how rows were held out, which no certificate claims.

    Pass counts and costs change what a policy achieves. So a task may have those keys only if the caller lists them in
    `extra_keys`, and reads them itself.
    """
    parts = keyed(problem, "the task", "format version prior", f"{_OPTIONAL} passes trials cost")
    if unread := parts.keys() & {"passes", "trials", "cost"} - set(extra_keys.split()):
        raise Invalid(f"the task has {min(unread)}, of which this kind of certificate takes no account")
    require(parts["format"] == "callfront-task", "the problem is not a callfront-task")
    integer(parts["version"], "the task's version", 1, 1)
    ratios = [weight.as_integer_ratio() for weight in findings.each(reals(parts["prior"], "the prior", "a weight", 0))]
    scale = max((bottom for _, bottom in ratios), default=1)  # A float's denominator is a power of two.
    weights = [top * (scale // bottom) for top, bottom in findings.each(ratios)]
    require(any(weights), "no world has any weight")
    size = len(weights)
    for key in ("worlds", "group"):
        if key in parts:
            _labels(parts[key], key, size)
    kinds, sources = parts.get("kinds", {}), parts.get("sources", {})
    require(isinstance(kinds, dict) and isinstance(sources, dict), "sources or kinds is not an object")
    require(kinds.keys() == sources.keys(), "kinds and sources do not have the same names")
    require(type(parts.get("repeat", True)) is bool, "repeat is not true or false")
    return Task(
        weights,
        *_acceptance(parts, size, findings),
        {name: _source(name, kinds[name], cells, size, findings) for name, cells in sources.items()},
        parts.get("repeat", True),
        mpq(real(parts.get("false_accept", 0), "false_accept", 0, 1)),
        mpq(real(parts.get("false_reject", 0), "false_reject", 0, 1)),
    )


def real(value: Any, name: str, least: float = -math.inf, most: float = math.inf) -> int | float:
    """A JSON number within the range of floats. It stands for exactly the float that it is read as."""
    if type(value) not in (int, float) or not (abs(value) < _OVERFLOW and least <= value <= most):
        raise Invalid(f"{name} is {shown(value)}, not a number from {least} to {most}")
    return value


def reals(value: Any, name: str, entry: str, least: float = -math.inf, most: float = math.inf) -> list[int | float]:
    """A list of such numbers. `entry` is what a message calls one of them."""
    items = listed(value, name)
    plain = items and set(map(type, items)) <= {int, float} and all(map(operator.eq, items, items))  # No NaN.
    for item in (min(items), max(items)) if plain else items:
        real(item, entry, least, most)
    return items


def _acceptance(
    parts: dict[str, Any], size: int, findings: Findings
) -> tuple[list[Any], list[str] | None, list[int] | None]:
    stated = parts.keys() & {"accept", "answers", "passes", "responses"}
    require(("passes" in parts) == ("trials" in parts), "a task has both passes and trials, or neither")
    if not stated:
        require("worlds" not in parts, "a task with named worlds must give accept or answers")
        return list(range(size)), None, list(range(size))
    require(len(stated) == 2 and "responses" in stated, "a task has responses and one of accept and answers")
    responses = _labels(parts["responses"], "responses")
    places = {name: place for place, name in enumerate(findings.each(responses))}
    require(0 < len(places) == len(responses), "the responses are not one or more distinct names")
    if "passes" in parts:
        return responses, None, None
    if "accept" in parts:
        rows = listed(parts["accept"], "accept", size)
        require(
            all(type(row) is str and len(row) == len(responses) and not row.strip("01") for row in findings.each(rows)),
            f"a row of accept is not {len(responses)} digits 0 and 1",
        )
        return responses, rows, None
    answers = _labels(parts["answers"], "answers", size)
    require(all(answer in places for answer in answers), "an answer is not among the responses")
    return responses, None, [places[answer] for answer in findings.each(answers)]


def _labels(value: Any, name: str, length: int | None = None) -> list[Any]:
    labels = listed(value, name, length)
    require(set(map(type, labels)) <= {str, int, float, bool, type(None)}, f"{name} holds a list or an object")
    return labels


def _source(name: str, kind: Any, given: Any, size: int, findings: Findings) -> Source:
    findings.tick()
    name = f"the source {shown(name)}"
    if kind == "categorical":
        return Source(kind, _labels(given, name, size), [])
    if kind == "numeric":
        cells = listed(given, name, size)
        reals([cell for cell in cells if cell is not None], name, f"a value of {name}")
        return Source(kind, cells, [])
    require(kind == "noisy", f"{name} is not categorical, numeric or noisy")
    if isinstance(given, dict):
        replies = list(given)
        rows = [list(row) for row in zip(*(listed(part, name, size) for part in given.values()), strict=True)]
    else:
        rows = [listed(row, f"a row of {name}") for row in findings.each(listed(given, name, size))]
        replies = list(range(len(rows[0])))
    require(replies and all(len(row) == len(replies) for row in rows), f"{name} has rows of unequal length")
    cells = []
    for row in findings.each(rows):
        chances = list(map(mpq, reals(row, name, f"a probability of {name}", 0, 2)))
        total = sum(chances, mpq(0))
        require(abs(total - 1) < 1e-12, f"the probabilities of {name} do not sum to 1")
        cells.append([chance / total for chance in chances])
    return Source(kind, cells, replies)
