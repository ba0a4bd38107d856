"""The scratchpad executor at test time: it writes its own trace, greedily, and only then gives each bit."""

import numpy as np
import torch

from callfront.core.fields import Array
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import joint
from callfront.decoders.networks.trained import Trained
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.training_tasks.scratchpad import ANSWER, TARGET

_CACHE_FLOATS = 2**26


class Executor(Trained):
    most_bits = 12
    cheap_targets = 2**14
    sample_size = 32
    post_trains = False

    def group(self, cosets: Cosets) -> int:
        return max(1, _CACHE_FLOATS // (self._tokens(cosets) * 2 * self.recipe.width * self.recipe.layers))

    @torch.no_grad()
    def log_probabilities(self, cosets: Cosets, labels: Array) -> tuple[Array, None]:
        self.check_sources(cosets.sources)
        count, bits = len(labels), cosets.bits
        pad = _Pad(self.model, count, count * self._tokens(cosets))
        prompts = np.array([self.course.prompt(cosets.sources, row) for row in labels.tolist()])
        for tokens in prompts.T:
            pad.write(np.arange(count), tokens)
        # A trace that has lost its way is cut off at the length of the longest correct one.
        pad.write_until([TARGET], self.course.trace_length(len(cosets.sources)) - prompts.shape[1] - 1)
        pad.write(np.arange(count), np.full(count, TARGET))
        odds = np.zeros((1 << bits - 1, count, bits))
        for bit in range(bits):
            if bit:
                pad.fork()
                pad.write(np.arange(count << bit), np.repeat([ANSWER, ANSWER + 1], count << bit - 1))
            pad.write(np.arange(count << bit), np.full(count << bit, self.course.index_tag + bit))
            pad.write_until([ANSWER, ANSWER + 1], bit + 1)
            odds[: 1 << bit, :, bit] = (pad.logits[:, ANSWER + 1] - pad.logits[:, ANSWER]).reshape(-1, count)
        return joint(odds.swapaxes(0, 1)), None

    def _tokens(self, cosets: Cosets) -> int:
        return self.course.trace_length(len(cosets.sources)) + (cosets.bits + 2 << cosets.bits)


class _Pad:
    """Sequences that grow a token at a time. Forks share the keys and values of what came before."""

    def __init__(self, model: Transformer, count: int, room: int) -> None:
        self.model, self.used = model, 0
        self.past = [torch.zeros(room, 2 * model.head.in_features, device=model.device) for _ in model.blocks]
        self.paths: Array = np.zeros((count, model.alphabets[1]), np.int64)
        self.lengths: Array = np.zeros(count, np.int64)
        self.columns: Array = np.zeros(count, np.int64)
        self.logits: Array = np.zeros((count, model.head.out_features), np.float32)

    def write(self, rows: Array, tokens: Array) -> None:
        places, order = self.lengths[rows], np.arange(len(rows))
        self.columns[rows] = np.where(tokens > 1, 0, np.minimum(self.columns[rows] + 1, self.model.alphabets[2] - 1))
        self.paths[rows, places] = self.used + order
        self.lengths[rows] += 1
        self.used += len(rows)
        inputs = np.ravel_multi_index((tokens, places, self.columns[rows]), self.model.alphabets)
        nodes, paths = np.column_stack((inputs, order, places + 1)), self.paths[rows, : places.max() + 1]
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
