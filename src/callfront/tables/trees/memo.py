"""The memo that all threads share. Keys are compared whole; at capacity the oldest entry is overwritten."""

from typing import Any

import numpy as np

from callfront.jit.kernel import inner, kernel
from callfront.jit.vectors import at, exchange
from callfront.tables.trees.paths import MIXER
from callfront.tables.trees.space import BOUND, CAPS_LEFT, Workspace

# The slots of `space.memo`.
_LOCK = 0  # 1 while a thread reads or changes the memo.
_STORED = 1  # How many entries were ever made. The next goes to this number modulo the capacity.
_SLOTS_IN_USE = 2  # The size of the hash table, which doubles as it fills.
# The words of an entry.
_HASH = 0  # The hash of the key.
_VALUE = 1  # The node's value, or an upper bound on it.
_CHOICE = 2  # The test that attains the value, or LEAF, or BOUND.
_KEY = 3  # The first word of the key.
_WAYS = 8  # The slots in a bucket, which fill one cache line. A slot holds the top of a hash and an entry's index + 1.
_INDEX = 2**32 - 1  # The bits of a slot that hold the index.
_FIRST_SLOTS = 2**10
_DEPTH = 2**16 - 1  # The bits of a key's CAPS_LEFT word that hold the calls left.
_LEAST_SENT_DEPTH = 3  # A node with fewer calls left is quicker to solve again than to send to another process.
ABSENT = -3  # In place of a test: look the key up, or it was not found.


def entry_bytes(key_words: int) -> int:
    """The most that an entry takes, with its share of the hash table."""
    return 8 * (_KEY + key_words + 4)


def new_memo(key_words: int, memory: int, most_entries: int) -> dict[str, Any]:
    """A memo's fields, within `memory` bytes. The system commits its pages only as they fill."""
    size = _KEY + key_words
    capacity = max(1, min(most_entries, memory // entry_bytes(key_words), _INDEX))
    slot_count = max(_WAYS, 1 << (2 * capacity).bit_length())
    return {
        "capacity": capacity,
        "slot_count": slot_count,
        "memo": np.array([0, 0, min(_FIRST_SLOTS, slot_count)]),
        "memo_slots": np.zeros(slot_count, np.int64),
        "entries": np.empty(capacity * size, np.int64),
    }


def stored_count(space: Workspace) -> int:
    """How many entries were ever made."""
    return int(space.memo[_STORED])


def entry_words(space: Workspace) -> int:
    return int(_KEY + space.key_words)


@inner
def _link(space: Any, index: int) -> None:
    """Give an entry a slot: an empty one, or one whose entry was overwritten, or else any."""
    size = _KEY + space.key_words
    hashed = space.entries[index * size + _HASH]
    slots = at(space.memo_slots, hashed & (space.memo[_SLOTS_IN_USE] - _WAYS))
    wrapped = space.memo[_STORED] > space.capacity
    way = hashed % _WAYS
    for other in range(_WAYS):
        slot = slots[other]
        if not slot or (wrapped and (space.entries[((slot & _INDEX) - 1) * size + _HASH] ^ slot) >> 32):
            way = other
            break
    slots[way] = (hashed & ~_INDEX) | (index + 1)


@inner
def access_memo(space: Any, key: Any, value: int, choice: int) -> tuple[int, int]:
    """Store `value` and `choice` under `key`; if `choice` is ABSENT, return what is stored there instead."""
    hashed = 0
    for word in range(space.key_words):
        hashed = (hashed ^ key[word]) * MIXER
        hashed ^= (hashed >> 32) & _INDEX
    memo, size = space.memo, _KEY + space.key_words
    while exchange(memo, 1):
        pass
    slots = at(space.memo_slots, hashed & (memo[_SLOTS_IN_USE] - _WAYS))
    entry, found = space.entries, False
    for way in range(_WAYS):
        if slots[way] and not found and not (slots[way] ^ hashed) >> 32:
            entry = at(space.entries, ((slots[way] & _INDEX) - 1) * size)
            difference = 0
            for word in range(space.key_words):
                difference |= entry[_KEY + word] ^ key[word]
            found = not difference
    if choice == ABSENT:
        if found:
            value, choice = entry[_VALUE], entry[_CHOICE]
    elif found:
        if choice != BOUND or value < entry[_VALUE]:  # A bound never replaces an exact value.
            entry[_VALUE], entry[_CHOICE] = value, choice
    else:
        first = last = memo[_STORED] % space.capacity
        entry = at(space.entries, last * size)
        entry[_HASH], entry[_VALUE], entry[_CHOICE] = hashed, value, choice
        for word in range(space.key_words):
            entry[_KEY + word] = key[word]
        memo[_STORED] += 1
        if 2 * memo[_STORED] > memo[_SLOTS_IN_USE] and memo[_SLOTS_IN_USE] < space.slot_count:
            for slot in range(memo[_SLOTS_IN_USE]):
                space.memo_slots[slot] = 0
            memo[_SLOTS_IN_USE] *= 2
            first = 0
        for index in range(first, last + 1):
            _link(space, index)
    exchange(memo, 0)
    return value, choice


@kernel
def copy_deepest(space: Any, since: int, rows: Any) -> int:
    """Fill `rows` with the entries made after the first `since`, by most calls left. Returns how many it filled."""
    memo, size, count, wanted = space.memo, _KEY + space.key_words, 0, _DEPTH + 1
    while exchange(memo, 1):
        pass
    while wanted >= _LEAST_SENT_DEPTH and count < len(rows):
        lower = 0
        for made in range(max(since, memo[_STORED] - space.capacity), memo[_STORED]):
            entry = at(space.entries, made % space.capacity * size)
            depth = entry[_KEY + space.words + CAPS_LEFT] & _DEPTH
            if depth < wanted:
                lower = max(lower, depth)
            elif depth == wanted and count < len(rows):
                for word in range(size):
                    rows[count, word] = entry[word]
                count += 1
        wanted = lower
    exchange(memo, 0)
    return count


@kernel
def store_entries(space: Any, rows: Any) -> None:
    """Store the entries that `copy_deepest` gave in another process."""
    for row in range(len(rows) - 1, -1, -1):
        access_memo(space, rows[row, _KEY:], rows[row, _VALUE], rows[row, _CHOICE])
