"""Train a model, resuming its file if there is one. PyTorch is imported only when training starts."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from callfront.banks.bank import Bank
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, needing, place
from callfront.core.results import Record
from callfront.decoders.recipe import Recipe, Snapshot, same_rows
from callfront.search.driver import Driver

if TYPE_CHECKING:
    from callfront.decoders.networks.trained import Trained

ModelReader = Callable[[Path], Snapshot]  # The reader belongs to `files`, a layer above, so callers pass it in.


@dataclass(frozen=True, kw_only=True)
class TrainingRun(Record):
    learner: "Trained" = field(compare=False)  # In JSON, its name.
    loss: float  # Cross-entropy on held-out sequences, in nats.
    bayes_loss: float  # The exact posterior's, on the same sequences.
    steps: int  # Taken so far, in this run and those that it resumed.
    resumed_at: int
    parameters: int
    held_out_accuracy: float | None  # Of the in-weight learner.
    recipe: Recipe
    device: str
    precision: str
    stopped: str | None

    def save(self, path: PathLike) -> None:
        self.learner.snapshot.save(path)


def train_model(
    bank: Bank,
    recipe: Recipe,
    out: Path | None,
    read: ModelReader,
    device: str | None,
    precision: str | None,
    driver: Driver,
) -> TrainingRun:
    """Train until the recipe's last step or a stop, saving to `out` along the way, and evaluate the model."""
    with needing():
        import safetensors  # noqa: F401  # If it is missing, say so before training and not at the first save.

        from callfront.decoders.networks import hardware
        from callfront.decoders.networks.learners import learner_of
        from callfront.decoders.networks.post_training import WeightLearner
        from callfront.decoders.networks.training import Training

    def save() -> None:
        if out is not None:
            training.snapshot().save(out)

    where = hardware.device_of(device)
    with hardware.operator_threads(1):
        training = Training(bank, recipe, where, hardware.precision_of(precision, where), driver.threads)
        if out is not None and os.path.exists(out):
            with place(out):
                training.restore(_resumable(read, out, bank, recipe))
        else:
            save()  # If `out` cannot be written, fail before any work is done.
        resumed_at = training.step
        training.run(driver, save)
        if training.step > resumed_at:
            save()
        learner = learner_of(training.snapshot(), device)
        loss, bayes_loss = training.evaluate(driver)
        return TrainingRun(
            learner=learner,
            loss=loss,
            bayes_loss=bayes_loss,
            steps=training.step,
            resumed_at=resumed_at,
            parameters=learner.parameters,
            held_out_accuracy=learner.held_out_accuracy(driver) if isinstance(learner, WeightLearner) else None,
            recipe=recipe,
            device=str(where),
            precision=str(training.precision).removeprefix("torch."),
            stopped=driver.stopped,
        )


def _resumable(read: ModelReader, path: Path, bank: Bank, recipe: Recipe) -> Snapshot:
    """The model in `path`, provided that it is from a run with this bank and recipe."""
    try:
        snapshot = read(path)
    except InputError:
        raise InputError("this file is no model to resume, and would be lost; name another file") from None
    if not same_rows(snapshot.bank, bank):
        raise InputError("this model was trained on another bank; name another file, or delete this one")
    for key, value in snapshot.recipe.to_json().items():
        if value != getattr(recipe, key):
            raise InputError(
                f"this model has {key} {value}, not {getattr(recipe, key)}; "
                "give the same options to resume it, or name another file"
            )
    return snapshot
