"""A learned bank, with the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

from callfront.banks.bank import Bank
from callfront.banks.learning.evidence import Evidence
from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError
from callfront.core.results import Record


@dataclass(frozen=True, kw_only=True)
class Learned(Record):
    """What `learn` returns, and `plan` takes. `bank` alone is the fitted model without its evidence."""

    bank: Bank | None  # None where the learner abstains.
    reason: str | None  # Why it abstains.
    learner: Literal["span", "likelihood"]
    nuisance: int | None
    noise: float | None  # The rate at which most sources flip a measurement.
    flip_rates: tuple[float, ...] = field(repr=False)  # Each source's own rate. Repeating a call averages it out.
    row_doubts: tuple[float, ...] = field(repr=False)  # The chance that its row is wrong, which no repeat cures.
    evidence: Evidence
    stopped: str | None = None  # Why the search for the likeliest bank ended early.

    @property
    def reliability(self) -> tuple[float, ...]:
        """For each source, the chance that one call gives the label that its fitted row predicts."""
        pairs = zip(self.flip_rates, self.row_doubts, strict=True)
        return tuple(0.5 + (0.5 - flip) * (1 - doubt) for flip, doubt in pairs)

    def fitted(self) -> Bank:
        """The bank, or an error with the reason for which there is none."""
        if self.bank is None:
            raise InputError(f"no bank was learned: {self.reason}")
        return self.bank

    def save(self, path: PathLike) -> None:
        """Write the bank and its evidence to a file that `load` and `callfront plan` read."""
        write_json(path, document("learned", **self.to_json()))
