"""A trained transformer as a learner for the ruler."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from callfront.banks.bank import Bank
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.binary import as_bits
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import Learner, joint
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.recipe import Snapshot, same_rows
from callfront.decoders.training_tasks.in_context import Episodes, Posterior, most_sources
from callfront.decoders.training_tasks.in_weight import InWeight


class Trained(Learner):
    """The in-context and posterior learners, which read the labels in their prompt."""

    most_bits = 16
    cheap_targets = 2**19
    post_trains = True

    def __init__(self, snapshot: Snapshot, device: torch.device) -> None:
        self.snapshot, self.recipe, self.name = snapshot, snapshot.recipe, snapshot.recipe.learner
        self.course: Any = self.recipe.course(snapshot.bank)
        with torch.device("meta"):  # No memory is taken for sizes that only the file's header claims.
            self.model = Transformer(self.course, self.recipe.width, self.recipe.layers)
        self.model.load_arrays(snapshot.arrays)
        self.model.to(device)
        self.parameters = sum(weight.numel() for weight in self.model.parameters())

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
        most = most_sources(self.course.words)
        if len(sources) > most and not isinstance(self.course, Posterior | InWeight):
            raise InputError(f"the {self.name} learner's prompt holds {most} sources, not {len(sources)}; give fewer")

    def group(self, cosets: Cosets) -> int:
        return max(1, 1024 // (2**cosets.bits + 2 * len(cosets.sources)))

    def log_probabilities(self, cosets: Cosets, labels: Array) -> tuple[Array, None]:
        self.check_sources(cosets.sources)
        return self.distribution(self.model, cosets.sources, labels), None

    @torch.no_grad()
    def distribution(self, model: Transformer, sources: tuple[int, ...], labels: Array) -> Array:
        """Every target's log-probability under `model`. The last bit is never read, so half the targets suffice."""
        bits = self.course.words.bits
        prefixes = as_bits(np.arange(1 << bits - 1), bits)
        odds = self.odds(model, sources, labels.repeat(len(prefixes), axis=0), np.tile(prefixes, (len(labels), 1)))
        return joint(odds.cpu().numpy().reshape(len(labels), -1, bits))

    def odds(self, model: Transformer, sources: tuple[int, ...], labels: Array, targets: Array) -> Tensor:
        """The log-odds of each bit of each of `targets`, under teacher forcing."""
        logits = model(self.course.sequences(Episodes.given(self.course.words, sources, labels, targets)))
        return self.course.odds(logits.unflatten(0, targets.shape))

    def to_json(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.name} learner: {self.parameters:,} parameters, {self.snapshot.step:,} steps>"
