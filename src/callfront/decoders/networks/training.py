"""One training run: AdamW with cosine decay on fresh sequences (*Verification with Transfer*, Appendix S)."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.banks.bank import Bank
from callfront.core.errors import InputError
from callfront.decoders.networks.adamw import AdamW
from callfront.decoders.networks.hardware import seeded
from callfront.decoders.networks.muon import Muon
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.recipe import Recipe, Snapshot
from callfront.decoders.training_tasks.course import Lesson, held_out
from callfront.search.driver import Driver

WEIGHT_DECAY = 0.01
SAVE_SECONDS = 15.0


class Training:
    """Step t draws its batch from (seed, t) alone, so a resumed run is the run that was never stopped."""

    def __init__(self, bank: Bank, recipe: Recipe, device: torch.device, precision: torch.dtype) -> None:
        self.bank, self.recipe, self.precision = bank, recipe, precision
        self.course, self.step = recipe.course(bank), 0
        # Freeing one large block makes glibc keep freed memory, which each step would otherwise fault in again.
        torch.empty(2**25 - 2**13, dtype=torch.uint8)
        with seeded(recipe.seed):
            self.model = Transformer(self.course, recipe.width, recipe.layers).to(device)
        matrices = [weight for weight in self.model.blocks.parameters() if weight.ndim == 2]
        self.optimisers: list[Muon | AdamW] = []
        rest = list(self.model.parameters())
        if recipe.muon:
            self.optimisers.append(Muon(matrices, WEIGHT_DECAY, precision))
            rest = [weight for weight in rest if not any(weight is matrix for matrix in matrices)]
        self.optimisers.append(AdamW(rest, WEIGHT_DECAY))

    def lesson(self) -> Lesson:
        return self.course.lesson(np.random.default_rng([self.recipe.seed, 0, self.step]), self.recipe.batch)

    def advance(self) -> float:
        """Take one step, and return its loss."""
        lesson = self.lesson()
        loss = cross_entropy(self.model(lesson.sequences, self.precision), lesson)
        value = loss.item()
        if not math.isfinite(value):
            raise InputError(f"the loss is {value} at step {self.step}; train with a lower learning_rate")
        self.model.zero_grad()
        torch.autograd.backward(loss)
        decay = (1 + math.cos(math.pi * self.step / self.recipe.steps)) / 2
        for optimiser in self.optimisers:
            optimiser.step(self.recipe.learning_rate * decay)
        self.step += 1
        return value

    def run(self, driver: Driver, save: Callable[[Snapshot], None]) -> None:
        """Train to the last step, or until the driver says stop."""
        saved, first, loss = time.monotonic(), self.step, math.nan

        def progress() -> str:
            left = driver.elapsed * (self.recipe.steps - self.step) / max(1, self.step - first)
            return f"step {self.step:,} of {self.recipe.steps:,}, loss {loss:.3f}, about {left:.0f} s left"

        while self.step < self.recipe.steps and not driver.should_stop(progress):
            if time.monotonic() - saved >= SAVE_SECONDS:
                save(self.snapshot())
                saved = time.monotonic()
            loss = self.advance()

    @torch.no_grad()
    def loss(self) -> float:
        """On the held-out sequences, in expectation over the next bit, so that it is never below `bayes_loss`."""
        lessons = held_out(self.course, self.recipe.batch)
        pairs = [(cross_entropy(self.model(lesson.sequences), lesson).item(), lesson.weight) for lesson in lessons]
        return sum(loss * weight for loss, weight in pairs) / sum(weight for _, weight in pairs)

    def snapshot(self) -> Snapshot:
        tensors = {f"model.{name}": weight for name, weight in self.model.state_dict().items()}
        if self.step < self.recipe.steps:
            for name, weight in self.model.named_parameters():
                for optimiser in self.optimisers:
                    tensors |= {f"{key}.{name}": value for key, value in optimiser.state.get(weight, {}).items()}
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
        return Snapshot(bank=self.bank, recipe=self.recipe, step=self.step, arrays=arrays)

    def restore(self, snapshot: Snapshot) -> None:
        self.model.load_arrays(snapshot.arrays)
        self.step = snapshot.step
        if not 0 < self.step < self.recipe.steps:
            return
        names: dict[Tensor, str] = {weight: name for name, weight in self.model.named_parameters()}
        for optimiser in self.optimisers:
            for weight, state in optimiser.state.items():
                for key, fresh in state.items():
                    array = snapshot.arrays.get(f"{key}.{names[weight]}")
                    if array is None or array.shape != fresh.shape:
                        raise InputError("the optimiser's state is damaged; delete the file and train again")
                    state[key] = torch.tensor(array, device=weight.device)


def cross_entropy(logits: Tensor, lesson: Lesson) -> Tensor:
    wanted = torch.as_tensor(lesson.wanted, device=logits.device)
    if lesson.weights is None:
        return functional.cross_entropy(logits, wanted)
    weights = torch.as_tensor(lesson.weights, device=logits.device)
    return functional.binary_cross_entropy_with_logits(logits, wanted, weights, reduction="sum") / lesson.weight
