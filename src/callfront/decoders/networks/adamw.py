"""PyTorch's fused AdamW without its `Optimizer` class, which takes a second to import PyTorch's compiler."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, weights: Sequence[Tensor], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.state = {
            weight: {
                "step": torch.zeros((), device=weight.device),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
            for weight in weights
        }

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        moved = {weight: weight.grad for weight in self.state if weight.grad is not None}
        means, squares, steps = ([self.state[one][key] for one in moved] for key in ("exp_avg", "exp_avg_sq", "step"))
        adamw(
            list(moved),
            list(moved.values()),
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
