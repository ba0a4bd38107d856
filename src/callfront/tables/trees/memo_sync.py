"""Share a tree search's memo with other workers and later runs, so that they do not solve the same nodes again.

An update holds what one slice added to its process's memo and table of paths. All of it is true for every process,
so an update that comes late, twice, in part or never can cost time, but cannot change an answer.
"""

import secrets
import threading
from collections import deque
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np

from callfront.tables.trees.memo import copy_deepest, entry_words, store_entries, stored_count
from callfront.tables.trees.paths import BOUND_BITS, MIXER
from callfront.tables.trees.space import Workspace

_UPDATE_WORDS = 2**18  # Words of each kind, paths and entries, in one update.
_CHECKPOINT_WORDS = 2**21  # Words of the memo in a checkpoint.
# Words of each kind sent with one job, and with all jobs in flight. More would fill a gigabit link to the client.
_WORDS_PER_JOB, _WORDS_IN_FLIGHT = 2**19, 2**21

Versions = dict[int, int]  # For each sender, the number of the last update that a process knows.


class MemoUpdate(NamedTuple):
    sender: int  # A random id of the worker.
    number: int  # Counts the sender's updates.
    paths: Any  # Words of the table of paths. The shortest paths, which save the most, come first.
    entries: Any  # Rows of the memo, those with most calls left first.

    def is_known(self, versions: Versions) -> bool:
        return self.number <= versions.get(self.sender, 0)

    def cut(self, words: int) -> "MemoUpdate":
        return self._replace(paths=self.paths[:words], entries=self.entries[: words // self.entries.shape[1]])


def memo_snapshot(space: Workspace) -> tuple[Any, Any]:
    """The paths and entries that a checkpoint keeps."""
    return space.path_bounds[space.path_bounds != 0], _entries(space, 0, _CHECKPOINT_WORDS)


def apply_update(space: Workspace, paths: Any, entries: Any) -> tuple[Any, Any]:
    """Add paths and entries to this process's tables. Returns the path slots that changed, and their words."""
    store_entries(space, entries)
    table = space.path_bounds
    slots = ((paths >> BOUND_BITS) * MIXER >> 32) & (len(table) - 1)
    current = table[slots]
    better = (current >> BOUND_BITS != paths >> BOUND_BITS) | (paths < current)
    slots, paths = slots[better], paths[better]
    table[slots] = paths
    return slots, paths


def _entries(space: Workspace, since: int, most_words: int) -> Any:
    rows = np.empty((most_words // entry_words(space), entry_words(space)), np.int64)
    return rows[: copy_deepest(space, since, rows)]


class WorkerSync:
    """A worker's side of the exchange. `space` is any of those that share its memo and its table of paths."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._sender = space, secrets.randbits(64)
        self._versions: Versions = {self._sender: 0}
        self._sent_paths, self._sent_entries = space.path_bounds.copy(), stored_count(space)
        self._lock = threading.Lock()

    def receive(self, updates: list[MemoUpdate]) -> None:
        with self._lock:
            before = stored_count(self._space)
            for update in updates:
                if not update.is_known(self._versions):
                    self._versions[update.sender] = update.number
                    slots, words = apply_update(self._space, update.paths, update.entries)
                    self._sent_paths[slots] = words
            if self._sent_entries == before:  # Otherwise another thread has unsent entries; these go too.
                self._sent_entries = stored_count(self._space)

    def send(self) -> tuple[MemoUpdate, Versions]:
        space = self._space
        with self._lock:
            slots = np.flatnonzero(space.path_bounds != self._sent_paths)
            paths = self._sent_paths[slots] = space.path_bounds[slots]
            since, self._sent_entries = self._sent_entries, stored_count(space)
            number = self._versions[self._sender] = self._versions[self._sender] + 1
            update = MemoUpdate(
                self._sender, number, np.sort(paths)[:_UPDATE_WORDS], _entries(space, since, _UPDATE_WORDS)
            )
            return update, dict(self._versions)


class ClientSync:
    """The client's side, which keeps the workers' recent updates and passes them on."""

    def __init__(self) -> None:
        self._updates: deque[MemoUpdate] = deque()
        self._versions: Versions = {}  # Those of the worker that replied last, which is likely to take the next slice.

    def receive(self, update: MemoUpdate, versions: Versions, jobs: int) -> None:
        self._versions = versions
        self._updates.append(update)
        while len(self._updates) > 4 * jobs:
            self._updates.popleft()

    def updates_for_worker(self, jobs: int) -> list[MemoUpdate]:
        """Every update from the first that the latest worker lacks, its own included: another may get the job."""
        wanted = list(dropwhile(lambda update: update.is_known(self._versions), self._updates))
        words = min(_WORDS_PER_JOB, _WORDS_IN_FLIGHT // jobs) // max(1, len(wanted))
        return [update.cut(words) for update in wanted]
