"""The three steps between a transformer's matrix products: fused kernels for a CPU, plain PyTorch elsewhere."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.core.fields import Array
from callfront.decoders.networks import kernels
from callfront.decoders.networks.kernels import HEADS
from callfront.jit.float_vectors import LANES


class Plain:
    """For any device."""

    @staticmethod
    def gelu(x: Tensor, bias: Tensor) -> Tensor:
        return functional.gelu(x + bias.to(x.dtype))

    @staticmethod
    def add_norm(x: Tensor, change: Tensor, bias: Tensor, gain: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
        summed = x + change + bias
        return summed, functional.layer_norm(summed, gain.shape, gain, shift, kernels.EPSILON).to(change.dtype)

    @staticmethod
    def attend(q: Tensor, kv: Tensor, paths: Array, queries: Array) -> Tensor:
        """Lay the paths out side by side for PyTorch's attention; see `kernels.attend`."""
        row, path, length = torch.tensor(queries, device=q.device).T
        keys, values = kv[torch.as_tensor(paths, device=q.device)].chunk(2, dim=-1)
        rows = torch.zeros(paths.shape, dtype=torch.int64, device=q.device).index_put((path, length - 1), row)
        split = [part.reshape(*paths.shape, HEADS, -1).transpose(1, 2) for part in (q[rows], keys, values)]
        mixed = functional.scaled_dot_product_attention(split[0], split[1], split[2], is_causal=True)
        return mixed[path, :, length - 1].flatten(1)


def _run(kernel: Any, *arguments: Any) -> None:
    kernel(*(_matrix(item) if isinstance(item, Tensor) else item for item in arguments))


def _matrix(tensor: Tensor) -> Array:
    tensor = tensor.detach().contiguous()
    array = (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return array.reshape(-1, array.shape[-1])


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, bias: Tensor) -> Tensor:
        out, slope = torch.empty_like(x), torch.empty_like(x)
        _run(kernels.gelu, x, bias, out, slope)
        context.save_for_backward(slope)
        return out

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor, Tensor]:
        (slope,) = context.saved_tensors
        d_bias = torch.zeros(slope.shape[1])
        _run(kernels.gelu_back, d_out, slope, slope, d_bias)  # Nothing else reads the slope, so it takes the result.
        return slope, d_bias


class _AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, change: Tensor, *vectors: Tensor) -> tuple[Tensor, Tensor]:
        summed, out, moments = torch.empty_like(x), torch.empty_like(change), torch.empty(len(x), 2)
        _run(kernels.add_norm, x, change, *vectors, summed, out, moments)
        context.save_for_backward(summed, moments, vectors[1])
        return summed, out

    @staticmethod
    def backward(context: Any, d_summed: Tensor, d_out: Tensor) -> tuple[Tensor, ...]:
        d_x, d_change = (d_out.new_empty(d_out.shape, dtype=kind) for kind in (torch.float32, d_out.dtype))
        d_vectors = torch.zeros(3, d_out.shape[1])
        _run(kernels.add_norm_back, d_summed, d_out, *context.saved_tensors, d_x, d_change, d_vectors)
        return d_x, d_change, *d_vectors


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, q: Tensor, kv: Tensor, paths: Array, queries: Array) -> Tensor:
        out = q.new_empty(len(queries), q.shape[1])
        shares = torch.zeros(HEADS * int(queries[:, 2].sum()) + LANES)
        context.room = torch.zeros(2, LANES * (paths.shape[1] + HEADS))
        context.layout = paths.astype(np.uint32), queries.astype(np.uint32)  # Spares a test for negative indices.
        _run(kernels.attend, q, kv, *context.layout, out, shares, context.room)
        context.save_for_backward(q, kv, shares, torch.tensor(queries[:, 0]))
        return out

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        q, kv, shares, rows = context.saved_tensors
        d_q, d_kv = q.new_empty(d_out.shape), torch.zeros(kv.shape)
        _run(kernels.attend_back, d_out, q, kv, *context.layout, shares, d_q, d_kv, context.room)
        if not torch.equal(rows, torch.arange(len(q))):
            d_q = torch.zeros(q.shape).index_add_(0, rows, d_q.float()).to(q.dtype)
        return d_q, d_kv.to(q.dtype), None, None


class Fused:
    """For a CPU."""

    gelu = _Gelu.apply
    add_norm = _AddNorm.apply
    attend = _Attend.apply
