"""The neural experiments of *Verification with Transfer* (Appendices L, S and T), and the posterior learner's."""

from dataclasses import dataclass
from typing import Any

from callfront.banks.bank import Bank
from callfront.banks.families import independent, spanning
from callfront.decoders.degrees import controlled_bank
from callfront.decoders.runs import ACQUISITIONS

# For each latent dimension d, the paper's numbers of target bits k, nuisance bits h and sources J.
SHAPES = {5: (4, 1, 8), 6: (4, 2, 12), 7: (5, 2, 20), 8: (6, 2, 16), 11: (8, 3, 32)}

# Table 1's sources, by the probability of a reveal; None is the balanced partition.
CHANNELS = {"partition": None, "reveal-0.50": 0.5, "reveal-0.55": 0.55, "uninformative": 0.0}
MESSAGE_STEPS, MESSAGE_SEEDS, MESSAGE_RATES = 400, range(5), (1e-3, 3e-3, 1e-2)

_DEFAULTS = {("seed", 0), ("contexts", 64)}


@dataclass(frozen=True)
class Job:
    """One training run, and how it is scored."""

    learner: str
    family: str
    d: int
    bank_seed: int
    options: tuple[tuple[str, Any], ...]  # Of `train`, where they are not its defaults.
    acquisition: str | None

    def model(self, options: dict[str, Any]) -> str:
        """The name of the model file, when `options` override the job's own."""
        settings = (f"-{key}{value}" for key, value in (dict(self.options) | options).items())
        return f"{self.learner}-{self.family}-d{self.d}-b{self.bank_seed}{''.join(settings)}"

    @property
    def name(self) -> str:
        return self.model({}) + (f"-{self.acquisition}" if self.acquisition else "")

    @property
    def group(self) -> str:
        """The name without its seeds. Jobs of one group are pooled."""
        return self.name.replace(f"-b{self.bank_seed}", "", 1).replace(f"-seed{dict(self.options).get('seed')}", "")

    def bank(self) -> Bank:
        if self.family.endswith("degree"):
            return controlled_bank(self.family == "high-degree", *SHAPES[self.d], self.bank_seed)
        return (spanning if self.family == "spanning" else independent)(*SHAPES[self.d], seed=self.bank_seed)


def _jobs(
    learner: str, d: int, banks: int = 3, family: str = "independent", acquisition: str | None = None, **options: Any
) -> list[Job]:
    # Default values stay out of a model's name, so that experiments which need the same model share its file.
    changed = tuple(item for item in options.items() if item not in _DEFAULTS)
    return [Job(learner, family, d, bank, changed, acquisition) for bank in range(banks)]


def _controlled(**options: Any) -> list[Job]:
    return [job for kind in ("low", "high") for job in _jobs("in-context", 6, 3, f"{kind}-degree", **options)]


def _in_weight(banks: int) -> list[Job]:
    return [job for method in ACQUISITIONS for job in _jobs("in-weight", 8, banks, acquisition=method)]


_FRESH = [Job("posterior", "independent", 11, bank, (), None) for bank in (3, 4, 5)]  # Banks unseen in tuning.
_POSTERIOR = _jobs("posterior", 11) + _jobs("posterior", 8)
_CHANGES = [
    *(job for changes in (1, 2, 3, 4) for job in _jobs("posterior", 8, 1, changes=changes, steps=2000)),
    *_jobs("posterior", 8, steps=2000),
    *_jobs("posterior", 11, changes=4),
]
_SMALL_SCRATCHPAD = _jobs("scratchpad", 5, 1, "spanning")

EXPERIMENTS: dict[str, list[Job]] = {
    "messages": [],
    "in-context": [job for d in SHAPES for job in _jobs("in-context", d)],
    "seeds": [job for d in (6, 7, 8) for seed in range(3) for job in _jobs("in-context", d, 1, seed=seed)],
    "capacity": [
        *_jobs("in-context", 8, width=64),
        *_jobs("in-context", 8),
        *_jobs("in-context", 8, width=256),
        *_jobs("in-context", 8, 1, learning_rate=0.0003),
        *_jobs("in-context", 8, 1, learning_rate=0.003),
        *_jobs("in-context", 8, 1, width=256, steps=20000),
        *_jobs("in-context", 8, 1, width=256, layers=4),
        *_jobs("in-context", 8, 1, width=512),
    ],
    "degrees": _controlled() + _controlled(seed=1),
    "degrees-long": _controlled(steps=24000),
    "in-weight": _in_weight(3),
    "diversity": [
        job for known in (16, 64, 256, 1024) for job in _jobs("in-weight", 8, 1, acquisition="sft", contexts=known)
    ],
    "scratchpad": [
        *_SMALL_SCRATCHPAD,
        *_jobs("scratchpad", 5, 1, "spanning", width=256, layers=3, steps=8000),
        *_jobs("scratchpad", 8, 1, "spanning", width=256, layers=3, steps=6000),
        *_jobs("in-context", 8, 1, "spanning"),
    ],
    "posterior": _POSTERIOR,
    "fresh": _FRESH,
    "changes": _CHANGES,
    "recorded": [
        *_POSTERIOR,
        *(job for d, banks in ((8, 3), (5, 3), (11, 1), (6, 1), (7, 1)) for job in _jobs("in-context", d, banks)),
        *_in_weight(1),
        *_SMALL_SCRATCHPAD,
        *_CHANGES,
    ],
}
