"""What happens when a network goes on learning from the verifier (*Verification with Transfer*, Table 7)."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from callfront.core.results import Record

ACQUISITIONS = ("sft", "grpo", "grpo-kl")
# In the paper's terms, a source is locked in if its true label ends below this probability, and a run is wrecked
# if the targets that agree with the labels do.
FAILURE_PROBABILITY = 1e-2
_NOTABLE_BITS = 0.2  # A run counts as up or down if its bits used are further than this from 0.


@dataclass(frozen=True, kw_only=True)
class Run(Record):
    """One secret: acquire its labels, and then search for its target with GRPO."""

    calls: int
    locked_in: int  # The number of sources that are locked in.
    locked_in_calls: int  # The calls that were spent on those.
    coset_mass: float  # This and `bits_used` are measured between the two phases.
    bits_used: float
    samples: float
    target_rollouts: int  # A run that is never rewarded is counted at its limit on rollouts.
    discovered_at: int | None  # The first rollout that the verifier accepted; 0 if the target was already learned.


@dataclass(frozen=True, kw_only=True)
class Runs(Record):
    """Several runs, summarised as in the columns of Table 7."""

    calls: float  # The mean.
    coset_mass: float  # The median.
    bits_used: float
    up: int
    down: int
    wrecked: int
    locked_in: int  # The runs in which some source is locked in.
    locked_in_share: float  # The share of all source calls that went to locked-in sources.
    samples: float
    target_rollouts: float
    undiscovered: int
    each: tuple[Run, ...] = field(repr=False)

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Runs":
        calls = sum(run.calls for run in runs)
        return cls(
            calls=calls / len(runs),
            coset_mass=statistics.median(run.coset_mass for run in runs),
            bits_used=float(np.logaddexp2.reduce([run.bits_used for run in runs]) - np.log2(len(runs))),
            up=sum(run.bits_used > _NOTABLE_BITS for run in runs),
            down=sum(run.bits_used < -_NOTABLE_BITS for run in runs),
            wrecked=sum(run.coset_mass < FAILURE_PROBABILITY for run in runs),
            locked_in=sum(run.locked_in > 0 for run in runs),
            locked_in_share=sum(run.locked_in_calls for run in runs) / max(1, calls),
            samples=sum(run.samples for run in runs) / len(runs),
            target_rollouts=sum(run.target_rollouts for run in runs) / len(runs),
            undiscovered=sum(run.discovered_at is None for run in runs),
            each=tuple(runs),
        )
