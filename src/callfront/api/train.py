"""The verb `train`."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from callfront.banks.bank import Bank
from callfront.core.arguments import path_of
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place
from callfront.core.extras import needing
from callfront.core.results import Record
from callfront.decoders.recipe import Recipe, Snapshot, same_rows
from callfront.decoders.training_tasks.course import bayes_loss
from callfront.files.model import read_model, write_model
from callfront.search.driver import Driver

if TYPE_CHECKING:
    from callfront.decoders.networks.trained import Trained


@dataclass(frozen=True, kw_only=True)
class TrainingRun(Record):
    learner: "Trained"  # In JSON, its name.
    loss: float
    bayes_loss: float
    steps: int  # Taken so far, in this run and those that it resumed.
    resumed_at: int
    parameters: int
    held_out_accuracy: float | None  # Of the in-weight learner.
    recipe: Recipe
    device: str
    precision: str
    stopped: str | None

    def save(self, path: PathLike) -> None:
        write_model(path, self.learner.snapshot)


def train(
    bank: Bank,
    learner: str = "in-context",
    *,
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    width: int | None = None,
    layers: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    changes: int | None = None,
    contexts: int | None = None,
    device: str | None = None,
    precision: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> TrainingRun:
    """Train a transformer from scratch to decode a bank: in-context, in-weight, scratchpad or posterior.

    The first three, and all defaults, are those of *Verification with Transfer*, Appendix S. `out` is written
    every 15 seconds, and a run that finds its own model there resumes from it. A default run takes a few
    minutes on one core.

    >>> result = train(Bank(["10"], ["11", "01"]), "posterior", steps=60, width=64, batch=32)
    >>> result.learner, result.loss - result.bayes_loss < 0.05
    (<posterior learner: 100,739 parameters, 60 steps>, True)
    """
    sizes = {"width": width, "layers": layers, "batch": batch, "changes": changes, "contexts": contexts}
    recipe = Recipe.of(bank, learner, steps=steps, seed=seed, learning_rate=learning_rate, **sizes)
    out = None if out is None else path_of("out", out)
    with needing():
        import safetensors  # noqa: F401  # Better missed now than at the first save.

        from callfront.decoders.networks import hardware
        from callfront.decoders.networks.learners import learner_of
        from callfront.decoders.networks.post_training import WeightLearner
        from callfront.decoders.networks.training import Training

    def save(snapshot: Snapshot) -> None:
        if out is not None:
            write_model(out, snapshot)

    where = hardware.device_of(device)
    training = Training(bank, recipe, where, hardware.precision_of(precision, where))
    with Driver(time_limit, threads) as driver, hardware.using_threads(driver.threads):
        if out is not None and os.path.exists(out):
            with place(out):
                training.restore(_own_model(out, bank, recipe))
        else:
            save(training.snapshot())  # A place that cannot be written fails at once.
        first = training.step
        training.run(driver, save)
        snapshot = training.snapshot()
        if training.step > first:
            save(snapshot)
        trained = learner_of(snapshot, device)
        result = TrainingRun(
            learner=trained,
            loss=training.loss(),
            bayes_loss=bayes_loss(training.course, recipe.batch),
            steps=training.step,
            resumed_at=first,
            parameters=trained.parameters,
            held_out_accuracy=trained.held_out_accuracy() if isinstance(trained, WeightLearner) else None,
            recipe=recipe,
            device=str(where),
            precision=str(training.precision).removeprefix("torch."),
            stopped=driver.stopped if training.step < recipe.steps else None,
        )
        return driver.deliver(result)


def _own_model(path: PathLike, bank: Bank, recipe: Recipe) -> Snapshot:
    try:
        snapshot = read_model(path)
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
