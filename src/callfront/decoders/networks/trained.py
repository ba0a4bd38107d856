"""A trained transformer as a learner for the ruler."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from callfront.banks.bank import Bank
from callfront.core import memory
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.binary import as_bits
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import Learner, abandon_if_stopped, joint
from callfront.decoders.networks.hardware import operator_threads, thread_map
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.recipe import Snapshot, same_rows
from callfront.decoders.training_tasks.in_context import Episodes, Posterior, max_prompt_sources
from callfront.decoders.training_tasks.in_weight import InWeight
from callfront.search.driver import Driver

_PASS_TOKENS = 1024  # Secrets are scored together up to about this many tokens, which stay in a processor's cache.


class Trained(Learner):
    """The in-context and posterior learners, which read the labels in their prompt."""

    max_bits = 16
    exhaustive_limit = 2**19
    post_trains = True

    def __init__(self, snapshot: Snapshot, device: torch.device) -> None:
        self.snapshot, self.recipe, self.name = snapshot, snapshot.recipe, snapshot.recipe.learner
        self.task: Any = self.recipe.task(snapshot.bank)
        self._build(snapshot.arrays, device)
        self.parameters = self.model.size

    def _build(self, arrays: dict[str, Array], device: torch.device) -> None:
        # The meta device allocates nothing, so a damaged header cannot claim memory before its weights are checked.
        with torch.device("meta"):
            self.model = Transformer(self.task, self.recipe.width, self.recipe.layers)
        memory.require(sum(array.nbytes for array in arrays.values()), "this model", "close other programs")
        with operator_threads(1):
            self.model.load_arrays(arrays)
            self.model.to(device)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the tensors. `multiprocessing` would send them as handles that die with their process."""
        return vars(self) | {"model": self.model.device}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build(self.snapshot.arrays, state["model"])

    def check(self, bank: Bank) -> None:
        if not same_rows(bank, self.snapshot.bank):
            raise InputError(
                f"this {self.name} model was trained on another bank; give that bank, or train on this one"
            )
        if self.snapshot.step < self.recipe.steps:
            raise InputError(
                f"training stopped at step {self.snapshot.step:,} of {self.recipe.steps:,}; run `train` again to finish"
            )
        super().check(bank)

    def check_sources(self, sources: tuple[int, ...]) -> None:
        most = max_prompt_sources(self.task.packed)
        if len(sources) > most and not isinstance(self.task, Posterior | InWeight):
            raise InputError(f"the {self.name} learner's prompt holds {most} sources, not {len(sources)}; give fewer")

    def group_size(self, cosets: Cosets, threads: int) -> int:
        return threads * self._secrets_per_pass(cosets.sources)

    def _secrets_per_pass(self, sources: tuple[int, ...]) -> int:
        return max(1, min(_PASS_TOKENS, self.model.tokens_per_pass) // (2**self.task.packed.bits + 2 * len(sources)))

    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, None]:
        self.check_sources(cosets.sources)
        step = self._secrets_per_pass(cosets.sources)
        groups = [labels[start : start + step] for start in range(0, len(labels), step)]
        each = self.model.tokens_per_pass * self.model.bytes_per_token(self.task.max_length)
        with thread_map(len(groups) if len(groups) > 1 and memory.fits(len(groups) * each) else 1) as mapper:
            return np.vstack(list(mapper(partial(self.distribution, self.model, cosets.sources, driver), groups))), None

    @torch.no_grad()
    def distribution(self, model: Transformer, sources: tuple[int, ...], driver: Driver, labels: Array) -> Array:
        """For each row of `labels`, every target's log-probability under `model`."""
        bits = self.task.packed.bits
        prefixes = as_bits(np.arange(1 << (bits - 1)), bits)  # The last bit is never an input, so it can stay 0.
        odds = np.empty((len(labels), len(prefixes), bits), np.float32)
        # A stride that is a power of two selects targets that begin with the same bits, and so share the most nodes.
        passes = 1 << ((len(labels) << bits) // model.tokens_per_pass).bit_length()
        for first in range(min(passes, len(prefixes))):
            if first:
                abandon_if_stopped(driver)
            some = prefixes[first::passes]
            found = self.odds(model, sources, labels.repeat(len(some), axis=0), np.tile(some, (len(labels), 1)))
            odds[:, first::passes] = found.cpu().numpy().reshape(len(labels), -1, bits)
        return joint(odds)

    def odds(self, model: Transformer, sources: tuple[int, ...], labels: Array, targets: Array) -> Tensor:
        """The log-odds of each bit of each of `targets`, under teacher forcing."""
        logits = model(self.task.sequences(Episodes.given(self.task.packed, sources, labels, targets)))
        return self.task.odds(logits.unflatten(0, targets.shape))

    def to_json(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.name} learner: {self.parameters:,} parameters, {self.snapshot.step:,} steps>"
