"""A node's frame from outside the kernel: how its search is begun, and what it answers."""

from dataclasses import dataclass
from typing import Any

from callfront.tables.trees import space as fields
from callfront.tables.trees.search import FRESH
from callfront.tables.trees.space import FRAME, Space


@dataclass(slots=True)
class Answer:
    """If `value` is over the need, it is what `test` attains. No plan passes `upper`."""

    value: int
    test: int
    upper: int
    finished: bool = True
    caps: Any = None  # Where one or two calls gain something: a bound on each branch.


def caps_at(space: Space, level: int) -> Any:
    return space.caps[level * space.branch_count : (level + 1) * space.branch_count]


def begin(space: Space, level: int, depth: int, need: int) -> None:
    state, frame = space.state, space.frames[level * FRAME :]
    state[fields.ROOT] = state[fields.LEVEL] = level
    state[fields.GIVEN] = -1
    frame[fields.STAGE], frame[fields.DEPTH], frame[fields.NEED] = FRESH, depth, need
    frame[fields.PATH] = -1
