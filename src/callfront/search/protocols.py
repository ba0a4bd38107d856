"""The interfaces between a solver and the driver."""

from typing import Any, ClassVar, Protocol, TypeVar

# The values of `Driver.stopped`, which results repeat.
TIME_LIMIT = "time limit"
INTERRUPTED = "interrupted"

State = TypeVar("State")
Found = TypeVar("Found")


class Search(Protocol[State, Found]):
    """A search that is done in slices. A slice is a bounded amount of counted work, a few milliseconds long.

    Two attributes are optional:

    - `portable` is an object with the same `advance` method, for use in other processes. It is pickled once, whereas
      states and their results are pickled each time that they are sent.
    - `any_order`, if true, says that the slices are long and that the answer does not depend on the order of merging.
    """

    def split(self) -> State | None:
        """The next slice, carrying the best bound so far; None if there is none until more is merged."""

    def advance(self, state: State) -> Found:
        """Work through one slice. It runs on any thread, so it changes nothing that others read."""

    def merge(self, found: Found) -> None:
        """Take in a slice's result, and keep what it left unfinished for a later `split`."""

    def progress(self) -> str:
        """One line for the terminal: the bounds so far."""


class Part(Protocol):
    """State that a checkpoint stores under one name. An optional attribute `classes` lists the dataclasses in it."""

    # Increase this when a stored state would be misread, for example because nodes are searched in another order.
    REVISION: ClassVar[int]

    def saved(self) -> Any:
        """The state, for `search.packing`. Slices that were split off and not yet merged count as not begun."""

    def restore(self, saved: Any) -> None:
        """Continue from what `saved` returned. This is called before any slice is split off."""


class Deadline(Protocol):
    """The part of the driver that says when to stop."""

    stopped: str | None

    @property
    def time_left(self) -> float | None: ...
