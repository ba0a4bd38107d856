"""Everything that fixes a training run, and the state that a model file holds."""

import json
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.documents import PathLike, document, write_bytes
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.numbers import count
from callfront.core.results import Record
from callfront.decoders.binary import PackedBank
from callfront.decoders.training_tasks.batches import TrainingTask
from callfront.decoders.training_tasks.in_context import InContext, Posterior
from callfront.decoders.training_tasks.in_weight import InWeight
from callfront.decoders.training_tasks.scratchpad import Scratchpad

LEARNERS = ("in-context", "posterior", "in-weight", "scratchpad")
# What the posterior learner changes in the paper's recipe. Each includes those before it.
CHANGES = (
    "exact posterior as the label",
    "a token for each pair",
    "a head for each row",
    "Muon",
    "weight on the target",
)

METADATA_KEY = "callfront"  # Of a safetensors file's metadata: the bank, the recipe and the step, as JSON.

_MAXIMA = {"width": 2048, "layers": 32, "batch": 8192, "contexts": 2**16, "changes": len(CHANGES)}
_MAX_ROWS = 1024
_MAX_PARAMETERS = 10**8
_MAX_ACTIVATIONS = 2**28  # For batch × length × (width × layers + outputs), each unit of which takes about 32 bytes.


@dataclass(frozen=True, kw_only=True)
class Recipe(Record):
    learner: str
    steps: int
    seed: int
    batch: int
    width: int
    layers: int
    learning_rate: float
    changes: int | None  # For the posterior learner: how many of CHANGES.
    contexts: int | None  # For the in-weight learner: how many are known.

    @classmethod
    def of(cls, bank: Bank, learner: Any, **given: Any) -> "Recipe":
        """The paper's settings (Appendices S and T) wherever `given` has None.

        >>> Recipe.of(Bank(["10"], ["11", "01"]), "in-context", seed=3).steps
        6000
        """
        name = str(learner).strip().lower().replace("_", "-")
        if name not in LEARNERS:
            raise InputError(
                f"there is no learner {quoted(learner)} for a bank; give one of {', '.join(LEARNERS)} "
                "(the message decoder is the experiment messages)"
            )
        packed = PackedBank.of(bank)
        if len(packed.rows) > _MAX_ROWS:
            raise InputError(f"the bank has {len(packed.rows)} rows; train on a bank of at most {_MAX_ROWS}")
        settings: dict[str, Any] = {
            "steps": 3000 if name in ("in-weight", "scratchpad") else 8000 if packed.width >= 11 else 6000,
            "seed": 0,
            "batch": 256 if name != "scratchpad" else 32 if packed.width >= 8 else 64,
            "width": 128,
            "layers": 2,
            "changes": len(CHANGES) if name == "posterior" else None,
            "contexts": 64 if name == "in-weight" else None,
        }
        rate = given.pop("learning_rate", None)
        for key, value in given.items():
            if value is not None:
                if settings.get(key) is None:
                    raise InputError(f"the {name} learner takes no {key}; leave it out")
                settings[key] = count(key, value, 0 if key == "seed" else 1)
                if value > _MAXIMA.get(key, 2**62):
                    raise InputError(f"{key} is {quoted(value)}; give at most {_MAXIMA.get(key, 2**62)}")
        if settings["width"] % 64:
            raise InputError(f"width is {settings['width']}; give a multiple of 64")
        if rate is None:  # The posterior learner takes a higher one from its third change on.
            rate = {3: 3e-3, 4: 8e-3, 5: 8e-3}.get(settings["changes"], 1e-3)
        if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < rate < 1e300:  # type: ignore[operator]
            raise InputError(f"learning_rate is {quoted(rate)}; give a positive number such as 0.001")
        recipe = cls(learner=name, learning_rate=float(rate), **settings)
        if 12 * recipe.width**2 * recipe.layers > _MAX_PARAMETERS:
            raise InputError("the model would pass 100 million parameters; give a lower width or fewer layers")
        task = recipe.task(bank)
        most = _MAX_ACTIVATIONS // (task.max_length * (recipe.width * recipe.layers + task.outputs))
        if recipe.batch > most:
            raise InputError(f"one step could take over 8 GB; give a lower batch, at most {most}, or a smaller model")
        return recipe

    @property
    def muon(self) -> bool:
        return "Muon" in CHANGES[: self.changes or 0]

    def task(self, bank: Bank) -> TrainingTask:
        packed = PackedBank.of(bank)
        if self.learner == "scratchpad":
            return Scratchpad(packed)
        if self.contexts is not None:
            return InWeight(packed, self.contexts, self.seed)
        if self.changes is not None and self.changes >= 2:
            return Posterior(packed, every_row=self.changes >= 3, focused=self.changes >= 5)
        return InContext(packed, soft=self.changes is not None)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A model after `step` steps of its recipe."""

    bank: Bank
    recipe: Recipe
    step: int
    arrays: dict[str, Array] = field(repr=False)  # The weights, and the optimisers' state until the run ends.

    def save(self, path: PathLike) -> None:
        """Write a model file, which `files.model` reads."""
        from safetensors.numpy import save

        about = document("model", bank=self.bank.to_json(), recipe=self.recipe.to_json(), step=self.step)
        write_bytes(path, save(self.arrays, {METADATA_KEY: json.dumps(about)}))


def same_rows(one: Bank, other: Bank) -> bool:
    """Whether two banks differ in no more than the names of their sources."""
    rows = np.array_equal(one.target, other.target) and np.array_equal(one.sources, other.sources)
    return rows and one.field == other.field
