"""What `frontier` returns, and its certificate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.results import Json, Record, SearchResult
from callfront.tables.columns import Floats, Label, frozen
from callfront.tables.frontier.channel import Channel, InclusionChannel, ListChannel
from callfront.tables.frontier.solution import Reference, Solution
from callfront.tables.task import Task

_SCALE = 2.0**60
_CLAIMED = (
    *("status", "gap", "verifications", "success", "bits", "lower", "upper"),
    *("curve", "budget", "success_upper", "verifications_lower"),
)


@dataclass(frozen=True, kw_only=True)
class FrontierPoint(Record):
    """A point of a curve. Its channel and reference prior are made on request, and stay out of the JSON."""

    success: float
    bits: float
    lower: float
    upper: float
    _solution: Solution = field(repr=False, compare=False)

    @property
    def channel(self) -> Channel:
        return self._solution.channel()

    @property
    def reference(self) -> Floats:
        return frozen(self._solution.reference.prior())


@dataclass(frozen=True, kw_only=True)
class Frontier(SearchResult):
    """R_n(q, s) with its bounds, all in bits. For a curve, these are its last point."""

    verifications: int
    success: float
    bits: float  # What `channel` costs.
    lower: float
    upper: float
    gap: float  # An optimal result has no bounds further apart.
    unaided: float | None  # V_n, the success without a source; None if a stop left it unproved.
    best_list: tuple[Label, ...] = field(repr=False)
    reachable: float
    unsolved: int  # Rows in which no response is accepted.
    budget: float | None = None  # The bits that an inverse was given.
    success_upper: float | None = None  # No source within the budget gives more.
    verifications_lower: int | None = None  # No source within the budget needs fewer.
    sample: tuple[Label, ...] | None = field(default=None, repr=False)
    curve: tuple[FrontierPoint, ...] | None = field(default=None, repr=False)
    channel: Channel = field(repr=False, compare=False)
    reference: Floats = field(repr=False, compare=False)  # A chance for each row; 0 on unsolved ones.
    worlds: tuple[Label, ...] | None = field(repr=False)  # The rows' names, where they have any.


def point_of(solution: Solution) -> FrontierPoint:
    return FrontierPoint(
        success=solution.success, bits=solution.bits, lower=solution.lower, upper=solution.upper, _solution=solution
    )


def certificate_for(task: Task, result: Frontier, solutions: list[Solution], beyond: Reference | None) -> Json:
    """`beyond` is the reference prior that rules out a better answer to an inverse."""
    claim = {key: getattr(result, key) for key in _CLAIMED if getattr(result, key) is not None}
    proof: Json = {"points": [_witness(solution) for solution in solutions]}
    if beyond is not None:
        proof["beyond"] = _integers(beyond.prior(), 1)
    return certificate_of("frontier", task.to_json(), claim, proof)


def _witness(solution: Solution) -> Json:
    channel = solution.channel()
    witness: Json = {"channel": {"miss_factor": channel.miss_factor}}
    if isinstance(channel, ListChannel):
        witness["channel"]["lists"] = [list(members) for members in channel._members]
        witness["channel"]["shares"] = _integers(np.array(channel.probabilities), 1)
    elif isinstance(channel, InclusionChannel):
        witness["channel"]["inclusion"] = _integers(channel.inclusion, channel.inclusion > 0)
    if solution.lower:
        witness["reference"] = _integers(solution.reference.prior(), 1)
    return witness


def _integers(chances: Floats, least: Any) -> list[int]:
    return np.maximum(np.rint(chances * _SCALE), least).astype(np.int64).tolist()
