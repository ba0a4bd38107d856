"""Momentum whose matrices are orthogonalised before each step: Muon (Jordan et al., 2024)."""

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Five rounds of it take every singular value near 1.


class Muon:
    """Steps are scaled to the size of AdamW's, so that the two share a learning rate.

    PyTorch's own always works in bfloat16, which is very slow on a processor without it.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        self.state = {matrix: {"momentum": torch.zeros_like(matrix)} for matrix in matrices}
        self.weight_decay, self.precision = weight_decay, precision

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for matrix, state in self.state.items():
            assert matrix.grad is not None
            momentum = state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = self._orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - learning_rate * self.weight_decay)
            matrix.add_(direction, alpha=-0.2 * learning_rate * max(matrix.shape) ** 0.5)

    def _orthogonal(self, matrix: Tensor) -> Tensor:
        tall = matrix.shape[0] > matrix.shape[1]
        x = (matrix / (matrix.norm() + 1e-12)).to(self.precision)
        x = x.T.contiguous() if tall else x
        a, b, c = _QUINTIC
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x.T if tall else x
