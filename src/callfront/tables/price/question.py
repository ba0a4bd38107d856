"""What `price` is asked."""

from dataclasses import dataclass

from callfront.tables.costs import Costs


@dataclass(frozen=True, kw_only=True)
class Question:
    verifications: int
    calls: int | None  # A cap, which noise makes necessary.
    success: float | None  # None is the highest reachable.
    curve: bool
    order: str
    designed: bool
    costs: Costs
    thresholds: int | None
    memory: int  # Bytes.
    timed: bool  # A time limit lifts the limit on counted work.
    certificate: bool

    @property
    def interleaved(self) -> bool:
        return self.order == "interleaved"
