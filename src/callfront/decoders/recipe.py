"""Everything that fixes a training run, and the state that a model file holds."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.numbers import count
from callfront.core.results import Record
from callfront.decoders.binary import Words
from callfront.decoders.training_tasks.course import Course
from callfront.decoders.training_tasks.in_context import InContext, Posterior, most_sources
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

_MOST = {"width": 2048, "layers": 32, "batch": 8192, "contexts": 2**16, "changes": len(CHANGES)}
_MOST_ROWS = 1024
_MOST_PARAMETERS = 10**8
_MOST_ACTIVATIONS = 2**28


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
        words = Words.of(bank)
        if len(words.rows) > _MOST_ROWS:
            raise InputError(f"the bank has {len(words.rows)} rows; train on a bank of at most {_MOST_ROWS}")
        settings: dict[str, Any] = {
            "steps": 3000 if name in ("in-weight", "scratchpad") else 8000 if words.width >= 11 else 6000,
            "seed": 0,
            "batch": 256 if name != "scratchpad" else 32 if words.width >= 8 else 64,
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
                if value > _MOST.get(key, 2**62):
                    raise InputError(f"{key} is {quoted(value)}; give at most {_MOST.get(key, 2**62)}")
        if settings["width"] % 64:
            raise InputError(f"width is {settings['width']}; give a multiple of 64")
        if rate is None:
            rate = {3: 3e-3, 4: 8e-3, 5: 8e-3}.get(settings["changes"], 1e-3)
        if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < rate < 1e300:  # type: ignore[operator]
            raise InputError(f"learning_rate is {quoted(rate)}; give a positive number such as 0.001")
        recipe = cls(learner=name, learning_rate=float(rate), **settings)
        if 12 * recipe.width**2 * recipe.layers > _MOST_PARAMETERS:
            raise InputError("the model would pass 100 million parameters; give a lower width or fewer layers")
        course = recipe.course(bank)
        longest = course.alphabets[1] if len(course.alphabets) > 1 else most_sources(words) + words.bits
        most = _MOST_ACTIVATIONS // (longest * (recipe.width * recipe.layers + course.outputs))
        if recipe.batch > most:
            raise InputError(f"one step could take over 8 GB; give a lower batch, at most {most}, or a smaller model")
        return recipe

    @property
    def muon(self) -> bool:
        return "Muon" in CHANGES[: self.changes or 0]

    def course(self, bank: Bank) -> Course:
        words = Words.of(bank)
        if self.learner == "scratchpad":
            return Scratchpad(words)
        if self.contexts is not None:
            return InWeight(words, self.contexts, self.seed)
        if self.changes is not None and self.changes >= 2:
            return Posterior(words, every_row=self.changes >= 3, focused=self.changes >= 5)
        return InContext(words, soft=self.changes is not None)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    bank: Bank
    recipe: Recipe
    step: int
    arrays: dict[str, Array] = field(repr=False)  # The weights, and the optimisers' state until the run ends.


def same_rows(one: Bank, other: Bank) -> bool:
    """Whether two banks differ in no more than the names of their sources."""
    rows = np.array_equal(one.target, other.target) and np.array_equal(one.sources, other.sources)
    return rows and one.field == other.field
