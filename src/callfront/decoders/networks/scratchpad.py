"""The scratchpad learner at test time: it decodes its own trace greedily, and then gives each bit's probability."""

import numpy as np
import torch

from callfront.core import memory
from callfront.core.fields import Array
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import abandon_if_stopped, joint
from callfront.decoders.networks.hardware import operator_threads
from callfront.decoders.networks.trained import Trained
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.training_tasks.scratchpad import ANSWER, TARGET
from callfront.search.driver import Driver

_CACHE_FLOATS = 2**26  # Secrets are decoded together while their key-value cache is no larger than this.


class ScratchpadLearner(Trained):
    """The paper's scratchpad executor."""

    max_bits = 12
    exhaustive_limit = 2**14
    sample_size = 32
    post_trains = False

    def group_size(self, cosets: Cosets, threads: int) -> int:
        return max(1, _CACHE_FLOATS // (self._tokens(cosets) * 2 * self.recipe.width * self.recipe.layers))

    @torch.no_grad()
    @operator_threads(1)
    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, None]:
        self.check_sources(cosets.sources)
        count, bits = len(labels), cosets.bits
        decoding = _Decoding(self.model, count, count * self._tokens(cosets), driver)
        prompts = np.array([self.task.prompt(cosets.sources, row) for row in labels.tolist()])
        for tokens in prompts.T:
            decoding.write(np.arange(count), tokens)
        # A trace that never reaches TARGET is cut off at the length of the longest correct one.
        decoding.write_until([TARGET], self.task.trace_length(len(cosets.sources)) - prompts.shape[1] - 1)
        decoding.write(np.arange(count), np.full(count, TARGET))
        odds = np.zeros((1 << (bits - 1), count, bits))
        for bit in range(bits):
            if bit:
                decoding.fork()  # One copy of each sequence answers the previous bit with 0, and the other with 1.
                decoding.write(np.arange(count << bit), np.repeat([ANSWER, ANSWER + 1], count << (bit - 1)))
            decoding.write(np.arange(count << bit), np.full(count << bit, self.task.index_tag + bit))
            decoding.write_until([ANSWER, ANSWER + 1], bit + 1)
            odds[: 1 << bit, :, bit] = (decoding.logits[:, ANSWER + 1] - decoding.logits[:, ANSWER]).reshape(-1, count)
        return joint(odds.swapaxes(0, 1)), None

    def _tokens(self, cosets: Cosets) -> int:
        """An upper bound on the tokens written for one secret, over all its forks."""
        return self.task.trace_length(len(cosets.sources)) + (cosets.bits + 2) * 2**cosets.bits


class _Decoding:
    """Sequences that grow a token at a time. Forks share the keys and values of what came before."""

    def __init__(self, model: Transformer, count: int, capacity: int, driver: Driver) -> None:
        self.model, self.driver = model, driver
        self.used = 0  # The rows of the key-value cache `past` that are filled.
        size = 8 * capacity * model.head.in_features * len(model.blocks)
        memory.require(size, "the scratchpad's key-value cache", "give a smaller model or fewer target bits")
        self.past = [torch.zeros(capacity, 2 * model.head.in_features, device=model.device) for _ in model.blocks]
        # For each sequence: its rows of the cache, its length, its last token's column feature, and its logits.
        self.paths: Array = np.zeros((count, model.vocabulary_sizes[1]), np.int64)
        self.lengths: Array = np.zeros(count, np.int64)
        self.columns: Array = np.zeros(count, np.int64)
        self.logits: Array = np.zeros((count, model.head.out_features), np.float32)

    def write(self, rows: Array, tokens: Array) -> None:
        """Append a token to each of the sequences `rows`."""
        abandon_if_stopped(self.driver)
        positions, order = self.lengths[rows], np.arange(len(rows))
        self.columns[rows] = np.where(
            tokens > 1, 0, np.minimum(self.columns[rows] + 1, self.model.vocabulary_sizes[2] - 1)
        )
        self.paths[rows, positions] = self.used + order
        self.lengths[rows] += 1
        self.used += len(rows)
        inputs = np.ravel_multi_index((tokens, positions, self.columns[rows]), self.model.vocabulary_sizes)
        nodes, paths = np.column_stack((inputs, order, positions + 1)), self.paths[rows, : positions.max() + 1]
        self.logits[rows] = self.model.run(nodes, paths, order, torch.float32, self.past).cpu().numpy()

    def write_until(self, ends: list[int], most: int) -> None:
        """Write the likeliest token until it would be one of `ends`."""
        for _ in range(most):
            tokens = self.logits.argmax(axis=1)
            (rows,) = np.isin(tokens, ends, invert=True).nonzero()
            if not len(rows):
                return
            self.write(rows, tokens[rows])

    def fork(self) -> None:
        state = (self.paths, self.lengths, self.columns, self.logits)
        self.paths, self.lengths, self.columns, self.logits = (np.concatenate((part, part)) for part in state)
