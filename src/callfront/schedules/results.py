"""What the verbs on oracles return."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from callfront.core.results import Record, SearchResult
from callfront.schedules.batches import Batches
from callfront.schedules.landscape import Landscape, landscapes_around
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import LongFraction

POLICY_CLASS = "blind-unmasking"
POLICY_CLASS_COVERS = (
    "Each round picks masked positions from what is already revealed, the oracle and private randomness, then "
    "draws them independently from the oracle's heads, for good; the last round takes the rest. Outside the "
    "class: choosing positions after seeing their drawn values, remasking, and any temperature other than 1."
)
SAMPLER_ASSUMPTIONS = "Ties in the ranking are broken uniformly at random, and counts use exact arithmetic."
SCHEDULE_CLASS = (
    "Round 1 reveals every A; each later round reveals one group of B, of a size fixed in advance. The groups "
    "have fixed labels, or are relabelled by one private random permutation."
)


@dataclass(frozen=True, kw_only=True)
class Interval(Record):
    lower: Fraction
    upper: Fraction


@dataclass(frozen=True, kw_only=True)
class Score(Record):
    """One schedule. A distance is None where the time or size limit stopped its exact computation."""

    batches: Batches
    tokens_per_step: Batches  # The first round's A bits, then the batches.
    fixed_tv: Fraction | None
    permuted_tv: Fraction | None
    fixed_bounds: Interval | None = field(default=None, repr=False)  # Proved, for a distance past the size limit.
    permuted_bounds: Interval | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Best(Record):
    """The best schedule under one objective. Until it is proved, `tv` is None and `ties` is empty."""

    tv: Fraction | None
    batches: Batches
    tokens_per_step: Batches
    tie_count: int | None
    ties: tuple[Batches, ...] = field(repr=False)  # All of them, unless they are millions.
    lower: Fraction = field(repr=False)
    upper: Fraction = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Share(Record):
    weight: Fraction
    batches: Batches
    tokens_per_step: Batches


@dataclass(frozen=True, kw_only=True)
class Mixture(Record):
    """Draw one of `parts` by weight and permute its labels: at most `upper`. No mixture beats `lower`."""

    lower: Fraction
    upper: Fraction
    parts: tuple[Share, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class OracleResult(SearchResult):
    pairs: int
    rounds: int | None
    bound: Fraction | None = None  # The lower end of the certificate that the result was checked against.


@dataclass(frozen=True, kw_only=True)
class BestSchedules(OracleResult):
    geometric: Score
    equal: Score
    best_fixed: Best
    best_permuted: Best
    best_mixture: Mixture | None = None
    lower: Fraction = field(repr=False)  # Those of `best_fixed`.
    upper: Fraction = field(repr=False)
    table: str | None = None  # The file that was written.
    covers: str = field(default=SCHEDULE_CLASS, repr=False)

    @cached_property
    def landscapes(self) -> tuple[Landscape, ...]:
        """The schedules around the best ones, for pictures. Their distances are computed on first use."""
        return landscapes_around(self._problem, self.best_fixed.batches, self.best_permuted.batches)


@dataclass(frozen=True, kw_only=True)
class ScoredSchedule(OracleResult, Score):
    lower: Fraction = field(repr=False)  # Both hold for either distance.
    upper: Fraction = field(repr=False)
    covers: str = field(default=SCHEDULE_CLASS, repr=False)


@dataclass(frozen=True, kw_only=True)
class SamplerScore(Record):
    sampler: str
    tv: Fraction | None
    in_class: bool  # Whether `policy_bound` covers it.
    tokens_per_step: Batches | None  # None where the counts are random.
    expected_rounds: float | None


@dataclass(frozen=True, kw_only=True)
class SamplerReport(OracleResult):
    assumptions: str = field(default=SAMPLER_ASSUMPTIONS, repr=False)
    policy_class: str = field(default=POLICY_CLASS, repr=False)
    covers: str = field(default=POLICY_CLASS_COVERS, repr=False)


@dataclass(frozen=True, kw_only=True)
class ScoredSampler(SamplerReport, SamplerScore):
    lower: Fraction = field(repr=False)
    upper: Fraction = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ScoredSamplers(SamplerReport):
    samplers: tuple[SamplerScore, ...]


@dataclass(frozen=True, kw_only=True)
class PolicyBound(SearchResult):
    """No policy of the class is below `lower`, and a mixture of `policies` of them is at most `upper`."""

    lower: Fraction
    upper: Fraction
    pairs: int
    rounds: int
    policies: int
    kl: Interval = field(repr=False)  # KL(teacher ‖ oracle), in nats.
    head_error: Fraction = field(repr=False)  # The largest |p(c, m) - tau|.
    mean_head_errors: tuple[Interval, ...] = field(repr=False)  # The share of `kl` after each c.
    kl_budget: Fraction | None = field(default=None, repr=False)
    head_error_budget: Fraction | None = field(default=None, repr=False)
    mean_head_error_budget: Fraction | None = field(default=None, repr=False)
    policy_class: str = POLICY_CLASS
    covers: str = field(default=POLICY_CLASS_COVERS, repr=False)


@dataclass(frozen=True, kw_only=True)
class TableRow(Record):
    name: str
    oracle: Oracle = field(repr=False)
    rounds: int
    schedules: BestSchedules = field(repr=False)
    policy_bound: PolicyBound | None = field(repr=False)
    samplers: tuple[SamplerScore, ...] = field(repr=False)
    stopped: str | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ScheduleTable(SearchResult):
    rows: tuple[TableRow, ...]


# What a checkpoint may build when it reads a row.
ROW_CLASSES = (
    TableRow,
    Oracle,
    BestSchedules,
    Score,
    Best,
    Mixture,
    Share,
    PolicyBound,
    Interval,
    SamplerScore,
    LongFraction,
)
