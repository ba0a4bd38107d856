"""A learned bank, with the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.learning.evidence import Evidence
from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError
from callfront.core.results import Json, Record
from callfront.policies.likelihood import Channel


@dataclass(frozen=True, kw_only=True)
class Learned(Record):
    """What `learn` returns, and `plan` takes. `bank` alone is the fitted model without its evidence."""

    bank: Bank | None  # None where the learner abstains.
    reason: str | None  # Why it abstains.
    learner: Literal["span", "likelihood"]
    nuisance: int | None
    noise: float | None  # The rate at which most sources flip a measurement.
    flip_rates: tuple[float, ...] = field(repr=False)  # For each source, the chance that one call is flipped.
    row_doubts: tuple[float, ...] = field(repr=False)  # The chance that its row is wrong, which no repeat cures.
    # The chance that its error would come back on every repeat of the call; at most its flip rate. None only where a
    # file of version 1 was loaded.
    persistent_rates: tuple[float, ...] | None = field(default=None, repr=False)
    evidence: Evidence
    stopped: str | None = None  # Why the search for the likeliest bank ended early.

    @property
    def reliability(self) -> tuple[float, ...]:
        """For each source, the chance that one call gives the label that its fitted row predicts."""
        pairs = zip(self.flip_rates, self.row_doubts, strict=True)
        return tuple(0.5 + (0.5 - flip) * (1 - doubt) for flip, doubt in pairs)

    def channel(self, repeats: int = 1) -> Channel:
        """How the replies go wrong when every source is called `repeats` times."""
        flips = np.array(self.flip_rates)
        if self.persistent_rates is not None:
            persistent = np.minimum(self.persistent_rates, flips)
        else:  # Version 1 kept no such rates. Only repeated measurements can have shown that errors are independent.
            persistent = flips if self.evidence.repeats == 1 else np.zeros(len(flips))
        # A call is wrong if just one of its persistent error and its independent error occurs.
        independent = (flips - persistent) / np.maximum(1 - 2 * persistent, 1e-12)
        doubts = np.array(self.row_doubts)
        return Channel(np.full(len(flips), repeats), independent, doubts + 2 * persistent * (1 - doubts))

    def to_json(self) -> Json:
        data = super().to_json()
        if self.persistent_rates is None:
            del data["persistent_rates"]
        return data

    def fitted(self) -> Bank:
        """The bank, or an error with the reason for which there is none."""
        if self.bank is None:
            raise InputError(f"no bank was learned: {self.reason}")
        return self.bank

    def save(self, path: PathLike) -> None:
        """Write the bank and its evidence to a file that `load` and `callfront plan` read."""
        write_json(path, document("learned", version=1 if self.persistent_rates is None else 2, **self.to_json()))
