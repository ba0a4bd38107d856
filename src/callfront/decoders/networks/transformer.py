"""The decoder-only transformer of *Verification with Transfer*, Appendix S, computed on a forest of prefixes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.forest import Forest
from callfront.decoders.networks.operations import Fused, Plain
from callfront.decoders.training_tasks.course import Course, Sequences

_MANY_ROWS = 512  # From here on a float32 product repays the building of one for its shape.
_ROW_STEP = 32


class Block(nn.Module):
    """Pre-LayerNorm, four heads, and a GELU layer four times as wide."""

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
    the last block runs only where an output is asked for.
    """

    def __init__(self, course: Course, width: int, layers: int) -> None:
        super().__init__()
        self.alphabets = course.alphabets
        # On the meta device, the layer's own way to draw these would take a second to import PyTorch's compiler.
        drawn = [torch.randn(size, width) for size in course.alphabets]
        self.embeddings = nn.ModuleList([nn.Embedding.from_pretrained(rows, freeze=False) for rows in drawn])  # type: ignore[no-untyped-call]
        self.blocks: Any = nn.ModuleList([Block(width) for _ in range(layers)])
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, course.outputs)
        self.fused = True  # Where the device allows it.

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
        """The logits at each place that is asked for, row by row."""
        inputs = np.ravel_multi_index(tuple(sequences.features), self.alphabets)
        forest = Forest.of(inputs, sequences.lengths)
        asked, places = np.unique(forest.paths[sequences.asked], return_inverse=True)
        nodes = np.stack((inputs[forest.owners, forest.depths], forest.owners, forest.depths + 1), axis=1)
        return self._rows(self.run(nodes, forest.paths, asked, precision), places)

    def run(
        self, nodes: Array, paths: Array, asked: Array, precision: torch.dtype, past: list[Tensor] | None = None
    ) -> Tensor:
        """The logits at the `asked` nodes, and some rows more. A node is (input, path, its length up to the node).

        Given `past`, a table of keys and values for each block, `paths` name its rows, and the nodes fill theirs.
        """
        steps = Fused if self.fused and self.device.type == "cpu" else Plain
        if precision != torch.float32 or (past is None and len(nodes) >= _MANY_ROWS):
            nodes, asked = _rounded_up(nodes), _rounded_up(asked)
        inputs, rows = np.unique(nodes[:, 0], return_inverse=True)
        features = np.unravel_index(_rounded_up(inputs) if precision != torch.float32 else inputs, self.alphabets)
        x: Any = sum(table(self._tensor(feature)) for table, feature in zip(self.embeddings, features, strict=True))
        normed = self.blocks[0].norm(x).to(precision)
        queries = np.column_stack((rows, nodes[:, 1:]))
        for depth, block in enumerate(self.blocks):
            last = depth + 1 == len(self.blocks)
            kv, keys = _linear(normed, block.key_value), paths
            if past is not None:
                past[depth][self._tensor(paths[nodes[:, 1], nodes[:, 2] - 1])] = self._rows(kv, queries[:, 0])
                kv = past[depth]
            elif depth == 0:
                keys = rows[paths]
            if last:
                queries = queries[asked]
            if last or depth == 0:
                x = self._rows(x, queries[:, 0])
            if last and depth:
                normed, queries[:, 0] = self._rows(normed, asked), np.arange(len(asked))
            mixed = steps.attend(_linear(normed, block.query), kv, keys, queries)
            queries[:, 0] = np.arange(len(queries))
            x, normed = _added(steps, x, mixed, block.mix, block.inner_norm)
            hidden = steps.gelu(_product(normed, block.widen), block.widen.bias)
            x, normed = _added(steps, x, hidden, block.narrow, self.norm if last else self.blocks[depth + 1].norm)
        return _product(normed, self.head).float() + self.head.bias

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _rows(self, matrix: Tensor, rows: Array) -> Tensor:
        return matrix.index_select(0, self._tensor(rows))


def _product(x: Tensor, layer: nn.Linear, bias: Tensor | None = None) -> Tensor:
    if x.dtype != torch.float32 or not x.is_cpu or len(x) < _MANY_ROWS or len(x) % _ROW_STEP:
        return functional.linear(x, layer.weight.to(x.dtype), bias)
    # The same product as a 1 × 1 convolution, which PyTorch gives to oneDNN. MKL is far slower on an AMD processor.
    images = x.view(_ROW_STEP, 1, -1, x.shape[1]).permute(0, 3, 1, 2)
    return functional.conv2d(images, layer.weight[:, :, None, None], bias).permute(0, 2, 3, 1).reshape(len(x), -1)


def _linear(x: Tensor, layer: nn.Linear) -> Tensor:
    return _product(x, layer, layer.bias.to(x.dtype))


def _added(steps: Any, x: Tensor, change: Tensor, layer: nn.Linear, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    return steps.add_norm(x, _product(change, layer), layer.bias, norm.weight, norm.bias)


def _rounded_up(rows: Array) -> Array:
    """Repeat a few rows, since PyTorch builds and keeps a product for every new shape."""
    step = max(_ROW_STEP, 1 << max(0, len(rows).bit_length() - 6))
    return np.concatenate((rows, np.repeat(rows[:1], -len(rows) % step, axis=0)))
