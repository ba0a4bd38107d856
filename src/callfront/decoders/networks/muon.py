"""The Muon optimiser (Jordan et al., 2024): momentum, with each matrix's update orthogonalised before the step."""

import torch
from torch import Tensor

from callfront.decoders.learner import abandon_if_stopped
from callfront.search.driver import Driver

_MOMENTUM = 0.95
_LARGE_MATRIX = 2**18  # Entries. With more, a step takes long enough to look at the time limit within it.
# Five Newton-Schulz iterations with these coefficients take singular values near 1.
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon:
    """Steps are scaled to the size of AdamW's, so that the two share a learning rate.

    `torch.optim.Muon` always works in bfloat16, which is very slow on a processor without it.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        self.state = {matrix: {"momentum": torch.zeros_like(matrix)} for matrix in matrices}
        self.weight_decay, self.precision = weight_decay, precision

    @torch.no_grad()
    def step(self, learning_rate: float, driver: Driver) -> None:
        """Nothing changes until every direction is known, so that a step can be abandoned."""
        updates = []
        for matrix, state in self.state.items():
            assert matrix.grad is not None
            momentum = state["momentum"].lerp(matrix.grad, 1 - _MOMENTUM)
            updates.append((matrix, momentum, self._orthogonal(matrix.grad.lerp(momentum, _MOMENTUM), driver)))
        for matrix, momentum, direction in updates:
            self.state[matrix]["momentum"] = momentum
            matrix.mul_(1 - learning_rate * self.weight_decay)
            matrix.add_(direction, alpha=-0.2 * learning_rate * max(matrix.shape) ** 0.5)

    def _orthogonal(self, matrix: Tensor, driver: Driver) -> Tensor:
        tall = matrix.shape[0] > matrix.shape[1]
        x = (matrix / (matrix.norm() + 1e-12)).to(self.precision)
        x = x.T.contiguous() if tall else x
        a, b, c = _QUINTIC
        for _ in range(5):
            if matrix.numel() > _LARGE_MATRIX:
                abandon_if_stopped(driver)
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x.T if tall else x
