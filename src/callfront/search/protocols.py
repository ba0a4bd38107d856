"""What a solver offers the driver."""

from typing import Any, ClassVar, Protocol, TypeVar

State = TypeVar("State")
Found = TypeVar("Found")


class Search(Protocol[State, Found]):
    """A search in slices of counted work, each a few milliseconds long.

    Two attributes are optional. `portable` is an object with the same `advance`, for other processes: it is
    pickled once, and states and findings whenever they travel. A true `any_order` says that the slices are long
    and that the answer does not depend on the order of merging.
    """

    def split(self) -> State | None:
        """The next slice, carrying the best bound so far; None if there is none until more is merged."""

    def advance(self, state: State) -> Found:
        """Work through one slice. It runs on any thread, so it changes nothing that others read."""

    def merge(self, found: Found) -> None:
        """Take in a slice's findings, and keep what it left unfinished for a later `split`."""

    def progress(self) -> str:
        """One line for the terminal: the bounds so far."""


class Part(Protocol):
    """What a checkpoint keeps under one name. An attribute `classes` lists the dataclasses in its state."""

    # Raise it when a stored state would mean something else, such as nodes of a search in another order.
    REVISION: ClassVar[int]

    def saved(self) -> Any:
        """The state, for `search.packing`. Slices that were split off and not yet merged count as not begun."""

    def restore(self, saved: Any) -> None:
        """Take up what `saved` returned, before any slice is split off."""
