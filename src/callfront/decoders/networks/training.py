"""The training loop: AdamW with cosine decay on new sequences at each step (*Verification with Transfer*, App. S)."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.banks.bank import Bank
from callfront.core import memory
from callfront.core.errors import InputError
from callfront.decoders.learner import Abandoned, abandon_if_stopped
from callfront.decoders.networks.hardware import seeded, thread_map
from callfront.decoders.networks.muon import Muon
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.recipe import Recipe, Snapshot
from callfront.decoders.training_tasks.batches import Batch, held_out
from callfront.search.driver import Driver

WEIGHT_DECAY = 0.01
SAVE_SECONDS = 15.0

_MIN_THREAD_WORK = 3 * 10**8  # Parameters × tokens. A smaller pass is mostly Python, so another thread gains nothing.
_MODEL_COPIES = 8  # Weights, gradients and two moments; and, while a file is saved, most of them again.


class Training:
    """Step t draws its batch from (seed, t) alone, so a resumed run ends with the weights of an unbroken one.

    On a CPU a batch is split into micro-batches, whose gradients are computed on up to `threads` threads and added
    in a fixed order. That also bounds the memory of a step, and the time between two looks at the time limit.
    """

    def __init__(
        self, bank: Bank, recipe: Recipe, device: torch.device, precision: torch.dtype, threads: int = 1
    ) -> None:
        self.bank, self.recipe, self.precision, self.threads = bank, recipe, precision, threads
        self.task, self.step = recipe.task(bank), 0
        with torch.device("meta"):
            outline = Transformer(self.task, recipe.width, recipe.layers)
        self._concurrent = self._affordable_threads(outline) if device.type == "cpu" else 1
        # After freeing one large block, glibc keeps freed memory in place of returning it to the system.
        # Otherwise every step would spend much of its time on page faults.
        torch.empty(2**25 - 2**13, dtype=torch.uint8)
        with seeded(recipe.seed):
            self.model = Transformer(self.task, recipe.width, recipe.layers).to(device)
        self._weights = list(self.model.parameters())
        matrices = [weight for weight in self.model.blocks.parameters() if recipe.muon and weight.ndim == 2]
        others = [weight for weight in self._weights if not any(weight is matrix for matrix in matrices)]
        self._muon = Muon(matrices, WEIGHT_DECAY, precision)
        self._adamw = torch.optim.AdamW(others, weight_decay=WEIGHT_DECAY, fused=True)

    def _affordable_threads(self, model: Transformer) -> int:
        """How many micro-batches fit in memory at once. If not even one does, the run is refused."""
        batch_tokens = self.recipe.batch * self.task.max_length
        tokens = min(batch_tokens, model.tokens_per_pass + self.task.max_length)
        each = 4 * model.size + tokens * model.bytes_per_token(self.task.max_length)
        shared = 4 * _MODEL_COPIES * model.size + batch_tokens * (64 + 32 * self.task.outputs)
        memory.require(shared + each, "training this model", "give a lower batch or width, or fewer layers")
        threads = self.threads
        while threads > 1 and not memory.fits(shared + threads * each):
            threads //= 2
        return threads

    def batch(self) -> Batch:
        return self.task.batch(np.random.default_rng([self.recipe.seed, 0, self.step]), self.recipe.batch)

    def _micro_batches(self, batch: Batch, threads: int) -> list[Batch]:
        if self.model.device.type != "cpu":
            return [batch]
        tokens = int(batch.sequences.lengths.sum())
        threads = max(1, min(threads, tokens * self.model.size // _MIN_THREAD_WORK))
        return batch.split(threads * math.ceil(tokens / threads / self.model.tokens_per_pass))

    def advance(self, driver: Driver, mapper: Callable[..., Iterator[Any]] = map) -> float:
        """Take one step and return its loss. If it raises `Abandoned`, the model is unchanged."""
        batch, loss = self.batch(), 0.0
        parts = self._micro_batches(batch, self.threads)
        self.model.zero_grad()
        for start in range(0, len(parts), self._concurrent):
            if start:
                abandon_if_stopped(driver)
            some = parts[start : start + self._concurrent]
            for part_loss, gradients in (mapper if len(some) > 1 else map)(partial(self._gradients, batch), some):
                loss += part_loss
                for weight, gradient in zip(self._weights, gradients, strict=True):
                    weight.grad = gradient.contiguous() if weight.grad is None else weight.grad + gradient
        if not math.isfinite(loss):
            raise InputError(f"the loss is {loss} at step {self.step}; train with a lower learning_rate")
        decay = (1 + math.cos(math.pi * self.step / self.recipe.steps)) / 2
        self._adamw.param_groups[0]["lr"] = rate = self.recipe.learning_rate * decay
        self._muon.step(rate, driver)  # First, since only this step can be abandoned.
        self._adamw.step()
        self.step += 1
        return loss

    @torch.enable_grad()
    def _gradients(self, batch: Batch, part: Batch) -> tuple[float, tuple[Tensor, ...]]:
        """What the micro-batch `part` adds to the mean loss of `batch`, and to its gradients."""
        loss = summed_loss(self.model(part.sequences, self.precision), part) / batch.total_weight
        return loss.item(), torch.autograd.grad(loss, self._weights)

    def run(self, driver: Driver, save: Callable[[], None]) -> None:
        """Train to the last step, or until the driver says stop."""
        started = saved = time.monotonic()
        first, loss = self.step, math.nan

        def progress() -> str:
            left = (time.monotonic() - started) * (self.recipe.steps - self.step) / max(1, self.step - first)
            return f"step {self.step:,} of {self.recipe.steps:,}, loss {loss:.3f}, about {left:.0f} s left"

        with thread_map(self._concurrent) as mapper, suppress(Abandoned):
            while self.step < self.recipe.steps and not driver.should_stop(progress):
                if time.monotonic() - saved >= SAVE_SECONDS:
                    save()
                    saved = time.monotonic()
                loss = self.advance(driver, mapper)

    @torch.no_grad()
    def evaluate(self, driver: Driver) -> tuple[float, float]:
        """The model's and the exact posterior's cross-entropy on the same held-out sequences, in nats.

        The labels are the exact posterior, so the first is never below the second. After a stop, only about one
        pass's worth of sequences is used.
        """
        loss = entropy = weight = tokens = 0.0
        size = self.recipe.batch
        if driver.stopped:  # Even drawing a whole batch can be slow.
            size = min(size, 1 + self.model.tokens_per_pass // self.task.max_length)
        for part in (part for batch in held_out(self.task, size) for part in self._micro_batches(batch, 1)):
            loss += summed_loss(self.model(part.sequences), part).item()
            entropy, weight = entropy + part.entropy(), weight + part.total_weight
            tokens += part.sequences.lengths.sum()
            if 2 * tokens >= self.model.tokens_per_pass and driver.should_stop():
                break
        return loss / weight, entropy / weight

    def snapshot(self) -> Snapshot:
        tensors = {f"model.{name}": weight for name, weight in self.model.state_dict().items()}
        if self.step < self.recipe.steps:
            states = {**self._adamw.state, **self._muon.state}
            for name, weight in self.model.named_parameters():
                tensors |= {f"{key}.{name}": value for key, value in states.get(weight, {}).items()}
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
        return Snapshot(bank=self.bank, recipe=self.recipe, step=self.step, arrays=arrays)

    def restore(self, snapshot: Snapshot) -> None:
        self.model.load_arrays(snapshot.arrays)
        self.step = snapshot.step
        if not 0 < self.step < self.recipe.steps:
            return
        for name, weight in self.model.named_parameters():
            if weight in self._muon.state:
                state, shapes = self._muon.state[weight], {"momentum": weight.shape}
            else:
                state = self._adamw.state[weight]
                shapes = {"step": torch.Size(), "exp_avg": weight.shape, "exp_avg_sq": weight.shape}
            for key, shape in shapes.items():
                array = snapshot.arrays.get(f"{key}.{name}")
                if array is None or array.shape != shape:
                    raise InputError("the optimiser's state is damaged; delete the file and train again")
                state[key] = torch.tensor(array, device=weight.device)


def summed_loss(logits: Tensor, batch: Batch) -> Tensor:
    """The cross-entropy of `logits`, summed over the batch's predicted positions."""
    labels = torch.as_tensor(batch.probabilities, device=logits.device)
    if batch.weights is None:
        return functional.cross_entropy(logits, labels, reduction="sum")
    weights = torch.as_tensor(batch.weights, device=logits.device)
    return functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
