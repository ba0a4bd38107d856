"""Causal attention over the nodes of a trie: a Numba kernel for a CPU, and plain PyTorch for any device.

Both take the same arguments. `q` has a row of query vectors, and `kv` a row of keys followed by values, for each
input. `paths` lists the rows of `kv` along each sequence. Each row of `queries` is a triple (row of `q`, path,
length), which attends to the first `length` rows of that path. The result has a row for each triple.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.core.fields import Array
from callfront.decoders.networks import attention_kernels
from callfront.decoders.networks.attention_kernels import HEADS
from callfront.jit.float_vectors import LANES


def padded_attention(q: Tensor, kv: Tensor, paths: Array, queries: Array) -> Tensor:
    """Copy the paths into a padded batch for PyTorch's attention, which then repeats every shared prefix."""
    row, path, length = torch.tensor(queries, device=q.device).T
    keys, values = kv[torch.as_tensor(paths, device=q.device)].chunk(2, dim=-1)
    rows = torch.zeros(paths.shape, dtype=torch.int64, device=q.device).index_put((path, length - 1), row)
    split = [part.reshape(*paths.shape, HEADS, -1).transpose(1, 2) for part in (q[rows], keys, values)]
    mixed = functional.scaled_dot_product_attention(split[0], split[1], split[2], is_causal=True)
    return mixed[path, :, length - 1].flatten(1)


class _TrieAttention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, q: Tensor, kv: Tensor, paths: Array, queries: Array) -> Tensor:
        out = q.new_empty(len(queries), q.shape[1])
        # Both buffers have spare entries at their ends, since the kernels read and write whole SIMD vectors.
        weights = torch.zeros(1, HEADS * int(queries[:, 2].sum()) + LANES)
        context.scratch = torch.zeros(2, LANES * (paths.shape[1] + HEADS))
        # With unsigned indices, Numba leaves out its test for negative ones.
        context.layout = paths.astype(np.uint32), queries.astype(np.uint32)
        _run(attention_kernels.attend, q, kv, *context.layout, out, weights, context.scratch)
        context.save_for_backward(q, kv, weights, torch.tensor(queries[:, 0]))
        return out

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        q, kv, weights, rows = context.saved_tensors
        d_q, d_kv = q.new_empty(d_out.shape), torch.zeros(kv.shape)
        _run(attention_kernels.attend_backward, d_out, q, kv, *context.layout, weights, d_q, d_kv, context.scratch)
        if not torch.equal(rows, torch.arange(len(q))):  # Queries that share a row of q add their gradients.
            d_q = torch.zeros(q.shape).index_add_(0, rows, d_q.float()).to(q.dtype)
        return d_q, d_kv.to(q.dtype), None, None


trie_attention = _TrieAttention.apply


def _run(kernel: Any, *arguments: Tensor | Array) -> None:
    kernel(*(_array(item) if isinstance(item, Tensor) else item for item in arguments))


def _array(tensor: Tensor) -> Array:
    """NumPy has no bfloat16, so such numbers are passed as the int16 with the same bits."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
