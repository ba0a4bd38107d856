"""Gaussian elimination written out as tokens (*Verification with Transfer*, Appendix S)."""

from collections.abc import Sequence

import numpy as np

from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.binary import PackedBank
from callfront.decoders.training_tasks.batches import Batch, Sequences, with_positions
from callfront.decoders.training_tasks.in_context import Episodes, max_prompt_sources

# Tokens 0 and 1 are bits, and ANSWER + b answers b for a target bit. THINK ends the prompt and TARGET ends the
# elimination. EMPTY marks a row that reduced to zero, and FREE a target bit that has no pivot. From _FIRST_TAG on
# there is a tag for each source, then for each column, for each slot of the pivot table, and for each target bit.
ANSWER, BOS, THINK, TARGET, EMPTY, FREE, _FIRST_TAG = 2, 4, 5, 6, 7, 8, 9

_MAX_LENGTH = 2560


class Scratchpad:
    """A prompt, the reduction of each of its rows against a table of pivots, and then the target bits.

    A row is a tag and d + 1 bits: the nuisance, a_(k−1), …, a_0, and the right-hand side. As a number its
    first column is the highest bit, so the latent bits are those of `PackedBank`, shifted left by one.
    """

    def __init__(self, packed: PackedBank) -> None:
        if packed.rows[packed.sources :].tolist() != [1 << bit for bit in range(packed.bits)]:
            raise InputError("the target's rows are dependent; the scratchpad needs independent ones, so drop the rest")
        self.packed = packed
        self._column = _FIRST_TAG + packed.sources
        self._slot = self._column + packed.width
        self.index_tag = self._slot + packed.width
        self.outputs = self.index_tag + packed.bits
        longest = self.trace_length(max_prompt_sources(packed)) + packed.bits * (packed.bits + 5) // 2
        if longest > _MAX_LENGTH:
            raise InputError(
                f"a trace of this bank has up to {longest} tokens; the limit of {_MAX_LENGTH} allows d ≤ 11"
            )
        self.max_length = longest + 1
        self.vocabulary_sizes: tuple[int, ...] = (self.outputs, self.max_length, packed.width + 2)

    def trace_length(self, sources: int) -> int:
        """The number of tokens up to TARGET, when the rows are independent."""
        return 3 + 2 * sources + sources * (self.packed.width + 2) ** 2

    def prompt(self, sources: Sequence[int], labels: Sequence[int]) -> list[int]:
        pairs = zip(sources, labels, strict=True)
        return [BOS, *(token for source, label in pairs for token in (_FIRST_TAG + source, label)), THINK]

    def trace(self, sources: Sequence[int], labels: Sequence[int], target: Sequence[int]) -> list[int]:
        """The whole sequence, prompt included."""
        width, tokens = self.packed.width, self.prompt(sources, labels)
        slots: dict[int, int] = {}  # The pivot table: for a column, the stored row whose first 1 is there.

        def write(tag: int, row: int) -> None:
            tokens.append(tag)
            tokens.extend([row >> place & 1 for place in range(width, -1, -1)])

        for source, label in zip(sources, labels, strict=True):
            row = int(self.packed.rows[source]) << 1 | label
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
        positions = np.arange(tokens.shape[1])
        columns = positions - np.maximum.accumulate(np.where(tokens > 1, positions, 0), axis=1)
        return with_positions(tokens, np.minimum(columns, self.packed.width + 1))

    def batch(self, rng: np.random.Generator, size: int, exact: bool = False) -> Batch:
        episodes, _ = Episodes.draw(self.packed, rng, size)
        traces = [
            self.trace(order[:count], values[:count], values[count : count + self.packed.bits])
            for order, values, count in zip(
                episodes.order.tolist(), episodes.values.tolist(), episodes.sizes, strict=True
            )
        ]
        lengths = np.array([len(trace) - 1 for trace in traces])
        tokens = np.full((size, lengths.max() + 1), BOS)
        for row, trace in zip(tokens, traces, strict=True):
            row[: len(trace)] = trace
        positions = np.arange(lengths.max())
        predicted = (positions > 2 * episodes.sizes[:, None]) & (positions < lengths[:, None])
        probabilities = np.eye(self.outputs, dtype=np.float32)[tokens[:, 1:][predicted]]
        if exact:
            probabilities[tokens[:, :-1][predicted] == FREE, ANSWER : ANSWER + 2] = 0.5
        return Batch(Sequences(self.features(tokens[:, :-1]), lengths, predicted), probabilities)
