"""What a tree's search tells other workers and later runs, lest they search the calls a, b, c in another order.

A *bulletin* holds what one slice added to its process's memo and table of paths. All of it is true for every
process, so a bulletin that comes late, twice, in part or never can cost time, but cannot change an answer.
"""

import secrets
import threading
from collections import deque
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np

from callfront.tables.trees.memo import copy_deepest, entry_words, store_entries, stored_count
from callfront.tables.trees.paths import CAP_BITS, MIXER
from callfront.tables.trees.space import Space

_MOST_TOLD = 2**18  # Words of each kind in one bulletin.
_MOST_KEPT = 2**21  # Words of the memo in a checkpoint.
# Words of each kind with one slice, and with all that are out. More would fill a gigabit link to the client.
_MOST_SENT, _MOST_OUT = 2**19, 2**21

Heard = dict[int, int]  # For each author, the number of the last bulletin that a process knows.


class Bulletin(NamedTuple):
    author: int
    number: int
    paths: Any  # Words of the table of paths. The shortest paths, which save the most, come first.
    entries: Any  # Rows of the memo, those with most calls left first.

    def is_known(self, heard: Heard) -> bool:
        return self.number <= heard.get(self.author, 0)

    def cut(self, words: int) -> "Bulletin":
        return self._replace(paths=self.paths[:words], entries=self.entries[: words // self.entries.shape[1]])


def knowledge(space: Space) -> tuple[Any, Any]:
    """The paths and entries that a checkpoint keeps."""
    return space.path_caps[space.path_caps != 0], _entries(space, 0, _MOST_KEPT)


def learn(space: Space, paths: Any, entries: Any) -> tuple[Any, Any]:
    """Returns the slots of the table of paths that changed, and their words."""
    store_entries(space, entries)
    table = space.path_caps
    slots = ((paths >> CAP_BITS) * MIXER >> 32) & (len(table) - 1)
    held = table[slots]
    better = (held >> CAP_BITS != paths >> CAP_BITS) | (paths < held)
    slots, paths = slots[better], paths[better]
    table[slots] = paths
    return slots, paths


def _entries(space: Space, since: int, most_words: int) -> Any:
    rows = np.empty((most_words // entry_words(space), entry_words(space)), np.int64)
    return rows[: copy_deepest(space, since, rows)]


class Correspondent:
    """A worker's end. `space` is any of those that share its memo and its table of paths."""

    def __init__(self, space: Space) -> None:
        self._space, self._author = space, secrets.randbits(64)
        self._heard: Heard = {self._author: 0}
        self._told_paths, self._told_entries = space.path_caps.copy(), stored_count(space)
        self._lock = threading.Lock()

    def hear(self, bulletins: list[Bulletin]) -> None:
        with self._lock:
            before = stored_count(self._space)
            for bulletin in bulletins:
                if not bulletin.is_known(self._heard):
                    self._heard[bulletin.author] = bulletin.number
                    slots, words = learn(self._space, bulletin.paths, bulletin.entries)
                    self._told_paths[slots] = words
            if self._told_entries == before:  # Otherwise another thread has entries to tell, and these go along.
                self._told_entries = stored_count(self._space)

    def tell(self) -> tuple[Bulletin, Heard]:
        space = self._space
        with self._lock:
            slots = np.flatnonzero(space.path_caps != self._told_paths)
            paths = self._told_paths[slots] = space.path_caps[slots]
            since, self._told_entries = self._told_entries, stored_count(space)
            number = self._heard[self._author] = self._heard[self._author] + 1
            bulletin = Bulletin(self._author, number, np.sort(paths)[:_MOST_TOLD], _entries(space, since, _MOST_TOLD))
            return bulletin, dict(self._heard)


class Newsroom:
    """The client's end."""

    def __init__(self) -> None:
        self._bulletins: deque[Bulletin] = deque()
        self._heard: Heard = {}  # By the worker that replied last, which is likely to take the next slice.

    def receive(self, bulletin: Bulletin, heard: Heard, legs: int) -> None:
        self._heard = heard
        self._bulletins.append(bulletin)
        while len(self._bulletins) > 4 * legs:
            self._bulletins.popleft()

    def edition(self, legs: int) -> list[Bulletin]:
        """All from the first that this worker lacks. Its own go along, since another may take the slice after all."""
        wanted = list(dropwhile(lambda bulletin: bulletin.is_known(self._heard), self._bulletins))
        words = min(_MOST_SENT, _MOST_OUT // legs) // max(1, len(wanted))
        return [bulletin.cut(words) for bulletin in wanted]
