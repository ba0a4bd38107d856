"""The decoder-only transformer of *Verification with Transfer*, Appendix S, computed on a trie of prefixes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.networks.attention import padded_attention, trie_attention
from callfront.decoders.networks.hardware import PASS_WORK
from callfront.decoders.training_tasks.batches import Sequences, TrainingTask
from callfront.decoders.trie import Trie

# oneDNN generates and caches code for each new shape of matrix product. In float32 that pays from this many rows on.
_MANY_ROWS = 512
_ROW_STEP = 32  # Row counts are rounded up to a multiple of this, or more, so that few shapes occur.
_MIN_PASS_TOKENS = 256  # With fewer, a large model would spend its time reading its weights.


class Block(nn.Module):
    """The weights of one pre-LayerNorm block: four attention heads, and a GELU layer four times as wide."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        self.inner_norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, 4 * width)
        self.narrow = nn.Linear(4 * width, width)


class Transformer(nn.Module):
    """Gives a plain causal transformer's outputs with less work.

    Padding and repeated prefixes are never computed; the first block projects each distinct input once; and
    the last block runs only at the predicted positions.
    """

    def __init__(self, task: TrainingTask, width: int, layers: int) -> None:
        super().__init__()
        self.vocabulary_sizes = task.vocabulary_sizes
        # On the meta device, `nn.Embedding`'s own initialisation imports PyTorch's compiler, which takes a second.
        drawn = [torch.randn(size, width) for size in task.vocabulary_sizes]
        self.embeddings = nn.ModuleList([nn.Embedding.from_pretrained(rows, freeze=False) for rows in drawn])  # type: ignore[no-untyped-call]
        self.blocks: Any = nn.ModuleList([Block(width) for _ in range(layers)])
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, task.outputs)
        self.use_kernel = True  # For attention, on a CPU.
        self.size = sum(weight.numel() for weight in self.parameters())
        work_per_token = self.size + 2 * layers * width * task.max_length  # The weights, and attention.
        self.tokens_per_pass = max(_MIN_PASS_TOKENS, PASS_WORK // work_per_token)

    def bytes_per_token(self, length: int) -> int:
        """An estimate of the activations and attention weights that a pass keeps, in sequences of this `length`."""
        return len(self.blocks) * (112 * self.head.in_features + 8 * length) + 16 * self.head.out_features

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def load_arrays(self, arrays: dict[str, Array]) -> None:
        """Take the weights of a snapshot."""
        for name, weight in self.named_parameters():
            array = arrays.get(f"model.{name}")
            if array is None or array.shape != weight.shape or not np.isfinite(array).all():
                raise InputError(f"the weights {name} are missing or damaged; train the model again")
        weights = {name: torch.tensor(arrays[f"model.{name}"]) for name in self.state_dict()}
        self.load_state_dict(weights, assign=self.device.type == "meta")

    def forward(self, sequences: Sequences, precision: torch.dtype = torch.float32) -> Tensor:
        """The logits at the predicted positions, in row-major order."""
        inputs = np.ravel_multi_index(tuple(sequences.features), self.vocabulary_sizes)
        trie = Trie.of(inputs, sequences.lengths)
        predicted, places = np.unique(trie.paths[sequences.predicted], return_inverse=True)
        nodes = np.stack((inputs[trie.owners, trie.depths], trie.owners, trie.depths + 1), axis=1)
        return self._rows(self.run(nodes, trie.paths, predicted, precision), places)

    def run(
        self, nodes: Array, paths: Array, predicted: Array, precision: torch.dtype, past: list[Tensor] | None = None
    ) -> Tensor:
        """The logits at the nodes whose indices are `predicted`, possibly followed by rows of padding.

        A node is a triple: its input, a path through it, and its position on that path plus 1. With `past`, a
        key-value cache for each block, `paths` hold rows of the cache, and each node writes its own row there.
        """
        attend = trie_attention if self.use_kernel and self.device.type == "cpu" else padded_attention
        if precision != torch.float32 or (past is None and len(nodes) >= _MANY_ROWS):
            nodes, predicted = _rounded_up(nodes), _rounded_up(predicted)
        inputs, rows = np.unique(nodes[:, 0], return_inverse=True)
        features = np.unravel_index(
            _rounded_up(inputs) if precision != torch.float32 else inputs, self.vocabulary_sizes
        )
        x: Any = sum(table(self._tensor(feature)) for table, feature in zip(self.embeddings, features, strict=True))
        normed = self.blocks[0].norm(x).to(precision)
        queries = np.column_stack((rows, nodes[:, 1:]))
        # `x` is the residual stream. It has a row for each distinct input at first, then for each node, and in
        # the last block only for each predicted node. Column 0 of `queries` is kept pointing at rows of `normed`.
        for depth, block in enumerate(self.blocks):
            last = depth + 1 == len(self.blocks)
            kv, keys = _linear(normed, block.key_value), paths
            if past is not None:
                past[depth][self._tensor(paths[nodes[:, 1], nodes[:, 2] - 1])] = self._rows(kv, queries[:, 0])
                kv = past[depth]
            elif depth == 0:
                keys = rows[paths]
            if last:
                queries = queries[predicted]
            if last or depth == 0:
                x = self._rows(x, queries[:, 0])
            if last and depth:
                normed, queries[:, 0] = self._rows(normed, predicted), np.arange(len(predicted))
            mixed = attend(_linear(normed, block.query), kv, keys, queries)
            queries[:, 0] = np.arange(len(queries))
            x, normed = _add_and_norm(x, mixed, block.mix, block.inner_norm)
            hidden = functional.gelu(_linear(normed, block.widen))
            x, normed = _add_and_norm(x, hidden, block.narrow, self.norm if last else self.blocks[depth + 1].norm)
        return _product(normed, self.head).float() + self.head.bias

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _rows(self, matrix: Tensor, rows: Array) -> Tensor:
        return matrix.index_select(0, self._tensor(rows))


def _product(x: Tensor, layer: nn.Linear, bias: Tensor | None = None) -> Tensor:
    if x.dtype != torch.float32 or not x.is_cpu or len(x) < _MANY_ROWS or len(x) % _ROW_STEP:
        return functional.linear(x, layer.weight.to(x.dtype), bias)
    # As a 1 × 1 convolution the product runs in oneDNN. `linear` would use MKL, which is far slower on AMD processors.
    images = x.view(_ROW_STEP, 1, -1, x.shape[1]).permute(0, 3, 1, 2)
    return functional.conv2d(images, layer.weight[:, :, None, None], bias).permute(0, 2, 3, 1).reshape(len(x), -1)


def _linear(x: Tensor, layer: nn.Linear) -> Tensor:
    return _product(x, layer, layer.bias.to(x.dtype))


def _add_and_norm(x: Tensor, inputs: Tensor, layer: nn.Linear, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    """The residual stream plus the layer's output, in float32, and its layer norm in the precision of `inputs`."""
    x = x + _linear(inputs, layer)
    return x, norm(x).to(inputs.dtype)


def _rounded_up(rows: Array) -> Array:
    """Pad with copies of the first row, to a multiple of `_ROW_STEP` or of about 2% of the rows."""
    step = max(_ROW_STEP, 1 << max(0, len(rows).bit_length() - 6))
    return np.concatenate((rows, np.repeat(rows[:1], -len(rows) % step, axis=0)))
