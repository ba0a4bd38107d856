"""The verb `train`."""

from callfront.banks.bank import Bank
from callfront.core.arguments import path_of
from callfront.core.documents import PathLike
from callfront.decoders.recipe import Recipe
from callfront.decoders.training import TrainingRun, train_model
from callfront.files.model import read_model
from callfront.search.driver import Driver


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
    path = None if out is None else path_of("out", out)
    with Driver(time_limit, threads) as driver:
        return driver.deliver(train_model(bank, recipe, path, read_model, device, precision, driver))
