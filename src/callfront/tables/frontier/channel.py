"""List channels: the ideal source, which looks at the world and replies with a list to verify.

In world θ it replies L with chance μ(L) · (1 if L covers θ, else `miss_factor`), scaled to sum to 1. In a
world that no list of μ covers it follows μ itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.core.results import Record
from callfront.tables.columns import Floats, Indices, Label
from callfront.tables.task import Task

Members = tuple[int, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Channel(Record):
    miss_factor: float
    _task: Task = field(repr=False)

    def sample(self, world: Any = None, seed: Any = None, *, row: int | None = None) -> tuple[Label, ...]:
        """Draw the list that the source gives in a world, named or by its `row` from 0.

        `seed` is a whole number or a NumPy generator.
        """
        random = seed if isinstance(seed, np.random.Generator) else None
        random = random or np.random.default_rng(None if seed is None else count("seed", seed))
        return names_of(self._task, self._draw(row_of(self._task, world, row), random))

    def _draw(self, row: int, random: np.random.Generator) -> Members:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, eq=False)
class ListChannel(Channel):
    """μ gives `lists[i]` the chance `probabilities[i]`, likeliest first."""

    lists: tuple[tuple[Label, ...], ...] = field(repr=False)
    probabilities: tuple[float, ...] = field(repr=False)
    _members: tuple[Members, ...] = field(repr=False)

    def given(self, world: Any = None, *, row: int | None = None) -> Floats:
        """The chance of each of `lists` in a world."""
        accepted = np.asarray(self._task.accept)[row_of(self._task, world, row)].tolist()
        covers = np.array([any(accepted[response] for response in members) for members in self._members])
        chances = np.array(self.probabilities) * (np.where(covers, 1, self.miss_factor) if covers.any() else 1)
        return chances / chances.sum()

    def _draw(self, row: int, random: np.random.Generator) -> Members:
        return self._members[random.choice(len(self._members), p=self.given(row=row))]


@dataclass(frozen=True, kw_only=True, eq=False)
class InclusionChannel(Channel):
    """For unique answers: μ includes response i with chance `inclusion[i]`, by systematic sampling.

    The chances lie end to end as intervals, and points 1 apart from a uniform offset pick the list.
    """

    inclusion: Floats = field(repr=False)
    responses: tuple[Label, ...] | None = field(repr=False)  # Their names, where they have any.

    @cached_property
    def _ends(self) -> Floats:
        return np.cumsum(self.inclusion)

    def _draw(self, row: int, random: np.random.Generator) -> Members:
        answer = int(np.asarray(self._task.answers)[row])
        chance = float(self.inclusion[answer])
        inside = random.random() * (chance + self.miss_factor * (1 - chance)) < chance
        offset = random.random() * chance if inside else chance + random.random() * (1 - chance)
        point = max(0.0, self._ends[answer] - chance + offset)
        picked = systematic_sample(self._ends, point % 1)
        if inside and answer not in picked:  # Its interval may be too short for floats to resolve.
            picked[min(int(point), len(picked) - 1)] = answer
        return tuple(np.unique(picked).tolist())


def systematic_sample(ends: Floats, offset: float) -> Indices:
    """The intervals, given by their `ends`, that the points `offset`, `offset` + 1 and so on fall in."""
    return np.minimum(np.searchsorted(ends, offset + np.arange(round(ends[-1])), "right"), len(ends) - 1)


def list_channel(task: Task, lists: Any, shares: Floats, miss_factor: float) -> ListChannel:
    """`lists` holds rows of response indices, which may repeat."""
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    members = tuple(tuple(sorted(set(row))) for row in np.asarray(lists)[order].tolist())
    return ListChannel(
        miss_factor=miss_factor,
        lists=tuple(names_of(task, row) for row in members),
        probabilities=tuple((shares[order] / shares.sum()).tolist()),
        _members=members,
        _task=task,
    )


def names_of(task: Task, responses: Sequence[int]) -> tuple[Label, ...]:
    return tuple([task.responses[response] for response in responses])


def row_of(task: Task, world: Any, row: int | None = None) -> int:
    """The row that a world's name stands for. Unnamed worlds go by their rows, from 0."""
    if row is not None:
        if world is not None or count("row", row) >= len(task):
            raise InputError(f"row is {quoted(row)}; give a world's name or a row below {len(task)}")
        return row
    if isinstance(task.worlds, range):
        rows = [int(world)] if str(world).isdecimal() and int(world) < len(task) else []
    else:
        rows = [place for place, name in enumerate(task.worlds) if str(name) == str(world)]
    if len(rows) != 1:
        example = quoted(task.worlds[0])
        fix = "give the rows different names" if rows else f"give a name such as {example}"
        raise InputError(f"{len(rows) or 'no'} worlds are called {quoted(world)}; {fix}")
    return rows[0]
