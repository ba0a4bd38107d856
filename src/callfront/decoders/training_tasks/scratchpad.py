"""Gaussian elimination written out as tokens (*Verification with Transfer*, Appendix S)."""

from collections.abc import Sequence

import numpy as np

from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.binary import Words
from callfront.decoders.training_tasks.course import Lesson, Sequences, with_places
from callfront.decoders.training_tasks.in_context import Episodes, most_sources

# Tokens 0 and 1 are bits. The tags for sources, columns, slots and target bits follow these.
ANSWER, BOS, THINK, TARGET, EMPTY, FREE, _FIRST_TAG = 2, 4, 5, 6, 7, 8, 9

_LONGEST = 2560


class Scratchpad:
    """A prompt, the reduction of each of its rows against a table of pivots, and then the target bits.

    A row is a tag and d + 1 bits: the nuisance, a_(k−1), …, a_0, and the right-hand side. As a number its
    first column is the highest bit, so the latent bits are those of `Words`, one place up.
    """

    def __init__(self, words: Words) -> None:
        if words.rows[words.sources :].tolist() != [1 << bit for bit in range(words.bits)]:
            raise InputError("the target's rows are dependent; the scratchpad needs independent ones, so drop the rest")
        self.words = words
        self._column = _FIRST_TAG + words.sources
        self._slot = self._column + words.width
        self.index_tag = self._slot + words.width
        self.outputs = self.index_tag + words.bits
        longest = self.trace_length(most_sources(words)) + words.bits * (words.bits + 5) // 2
        if longest > _LONGEST:
            raise InputError(f"a trace of this bank has up to {longest} tokens; the limit of {_LONGEST} allows d ≤ 11")
        self.alphabets: tuple[int, ...] = (self.outputs, longest + 1, words.width + 2)

    def trace_length(self, sources: int) -> int:
        """The tokens up to the target tag, when the rows are independent."""
        return 3 + 2 * sources + sources * (self.words.width + 2) ** 2

    def prompt(self, sources: Sequence[int], labels: Sequence[int]) -> list[int]:
        pairs = zip(sources, labels, strict=True)
        return [BOS, *(token for source, label in pairs for token in (_FIRST_TAG + source, label)), THINK]

    def trace(self, sources: Sequence[int], labels: Sequence[int], target: Sequence[int]) -> list[int]:
        """The whole sequence, prompt included."""
        width, tokens = self.words.width, self.prompt(sources, labels)
        slots: dict[int, int] = {}

        def write(tag: int, row: int) -> None:
            tokens.append(tag)
            tokens.extend([row >> place & 1 for place in range(width, -1, -1)])

        for source, label in zip(sources, labels, strict=True):
            row = int(self.words.rows[source]) << 1 | label
            write(_FIRST_TAG + source, row)
            for column in range(width):
                if row >> (width - column) & 1:
                    row ^= slots.get(column, 0)
                write(self._column + column, row)
            if row:
                pivot = width + 1 - row.bit_length()
                slots[pivot] = row
                write(self._slot + pivot, row)
            else:
                tokens.append(EMPTY)
        tokens.append(TARGET)
        for index, bit in enumerate(target):
            tokens.append(self.index_tag + index)
            if row := slots.get(width - 1 - index, 0):
                tokens.append(row & 1)
                for earlier in range(index):
                    tokens.append(tokens[-1] ^ (row >> (earlier + 1) & target[earlier]))
            else:
                tokens.append(FREE)
            tokens.append(ANSWER + bit)
        return tokens

    def features(self, tokens: Array) -> Array:
        """Token, position, and column within the row, which is the count of bits since the last tag."""
        places = np.arange(tokens.shape[1])
        columns = places - np.maximum.accumulate(np.where(tokens > 1, places, 0), axis=1)
        return with_places(tokens, np.minimum(columns, self.words.width + 1))

    def lesson(self, draws: np.random.Generator, size: int, exact: bool = False) -> Lesson:
        episodes, _ = Episodes.draw(self.words, draws, size)
        traces = [
            self.trace(order[:count], told[:count], told[count : count + self.words.bits])
            for order, told, count in zip(episodes.order.tolist(), episodes.told.tolist(), episodes.sizes, strict=True)
        ]
        lengths = np.array([len(trace) - 1 for trace in traces])
        tokens = np.full((size, lengths.max() + 1), BOS)
        for row, trace in zip(tokens, traces, strict=True):
            row[: len(trace)] = trace
        places = np.arange(lengths.max())
        asked = (places > 2 * episodes.sizes[:, None]) & (places < lengths[:, None])
        wanted = np.eye(self.outputs, dtype=np.float32)[tokens[:, 1:][asked]]
        if exact:
            wanted[tokens[:, :-1][asked] == FREE, ANSWER : ANSWER + 2] = 0.5
        return Lesson(Sequences(self.features(tokens[:, :-1]), lengths, asked), wanted)
