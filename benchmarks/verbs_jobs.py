"""What `benchmarks.verbs` times: at least one job for each verb."""

from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks import verbs_inputs as inputs
from benchmarks.verbs_inputs import family, words

SIZES = ("small", "typical", "large")
SIZE = "the size"  # As an option's value, it stands for the size.


@dataclass(frozen=True)
class Job:
    name: str  # The verb, then after a colon the kind of input.
    make: Callable[[int, int], list]
    small: int | None  # None for a variant that compiles nothing of its own, and is not started cold.
    typical: int | None = None
    options: dict = field(default_factory=dict)
    certified: bool = False
    large: int | None = None  # For a search whose work explodes with size; others take ten times the typical.

    @property
    def verb(self):
        return self.name.partition(":")[0]

    @property
    def sizes(self):
        given = self.small, self.typical, self.large or (self.typical and 10 * self.typical)
        return {name: size for name, size in zip(SIZES, given, strict=True) if size}

    def is_among(self, names):
        """Whether its verb or its whole name is one of `names`, or there are none."""
        return not names or self.verb in names or self.name in names

    def keywords(self, size):
        return {key: size if value == SIZE else value for key, value in self.options.items()}


PLAN, LIST = {"calls": 2, "verifications": 1}, {"verifications": 1, "success": 0.7}
CASCADE = {"calls": 1, "verifications": 2}
WIDE = family("portfolio", "sources", worlds=200)
BICYCLE = family("bivariate-bicycle", "length", shuffle=True)
LABELS = family("labels", "examples", target=8, nuisance=3, sources=32, noise="0.05")

JOBS = [
    Job("plan: bank", inputs.bank, 48, 2000, certified=True),
    Job("plan: degenerate bank", inputs.degenerate_bank, None, 2000, certified=True),
    Job("plan: ternary bank", family("clustered", "sources", field=3), 48, 2000, certified=True),
    Job("plan: tall table", inputs.portfolio, 60, 10_000, PLAN, certified=True),
    Job("plan: wide table", WIDE, None, 500, {"calls": 1, "verifications": 1}, certified=True),
    Job("plan: skewed table", inputs.skewed_table, None, 5000, PLAN | {"thresholds": 4}, certified=True),
    Job("plan: noisy verifier", inputs.noisy_table, 60, 5000, {"calls": 1, "verifications": 1}, certified=True),
    Job("run", inputs.bank_policy, 16, 50),
    Job("profile: bank", inputs.bank, 64, 2000, certified=True),
    Job("profile: structured bank", inputs.structured_bank, None, 2000, certified=True),
    Job("frontier: table", inputs.solvable_table, 60, 10_000, LIST, certified=True),
    Job("frontier: skewed curve", inputs.skewed_table, None, 5000, {"verifications": 1}),
    Job("frontier: answers", inputs.zipf, 8, 20_000, LIST, certified=True),
    Job(
        "price: table",
        family("portfolio", "worlds", sources=6),
        60,
        5000,
        {"verifications": 1, "budget": 1},
        certified=True,
    ),
    Job("price: design", inputs.zipf, 8, 10, LIST | {"designed": True}, certified=True, large=12),
    Job("price: cascade", inputs.evaluation, 200, 5000, CASCADE | {"budget": 4}, certified=True),
    Job("cascade", inputs.evaluation, 200, 5000, {"budget": 4}),
    Job("portfolio", inputs.run_times, 60, 500),
    Job("audit", inputs.table_and_policy, 60, 10_000),
    Job("pass-rates", inputs.evaluation, 200, 10_000),
    Job("source-first", inputs.table_and_policy, 60, 10_000),
    Job("converse", inputs.portfolio, 60, 10_000, {"verifications": 1}),
    Job("separation", words("0.01"), 5, 100, {"points": SIZE}),
    Job("graph-entropy", inputs.graph, 5, 12, large=14),
    Job("learn", LABELS, 400, 10_000),
    Job("weights", family("random", "length"), 16, 28, certified=True, large=34),
    Job("weights: long code", family("random", "length", dimension=6), None, 2000, certified=True),
    Job("spectra", family("random", "length", dimension=7), 16, 200),
    Job("distance: surface code", inputs.surface_code, 625, 100_000, certified=True),
    Job("distance: bicycle code", BICYCLE, 144),
    Job("distance: circuit", inputs.memory_circuit, 3, 7, certified=True, large=15),
    Job("screen", inputs.surface_codes, 4, 100, {"at_least": 5}),
    Job("schedule", inputs.oracle, 12, 24, {"rounds": 4}, certified=True, large=52),
    Job("schedule: teacher", inputs.shuffles, 3, 5, {"rounds": 2}, certified=True, large=7),
    Job("policy-bound", inputs.oracle, 8, 16, {"rounds": 4}, certified=True, large=28),
    Job("schedule-table", inputs.oracle, 8, 16, large=28),
    Job("self-test", inputs.oracle, 4),
    Job("ruler", inputs.small_bank, 12, 200, {"learner": "exact", "calls": 3}),
    Job("train", lambda _, seed: inputs.small_bank(12, seed), 2, 4, {"steps": SIZE, "batch": 16}),
    Job("experiment", words("in-context"), 1, options={"dry_run": True}),
    Job("environment", lambda _, seed: inputs.small_bank(12, seed), 50, 2000, {"size": SIZE}),
    Job("check", inputs.plan_certificate, 60, 10_000),
    Job("generate", words("portfolio"), 60, 10_000, {"worlds": SIZE}),
    Job("reproduce", words("figure-2"), 1, options={"quick": True}),
]

# Jobs that spend nearly all their time in the kernels of one search.
SEARCHES = [
    Job("profile: bank", family("independent", "nuisance", target=16, sources=64), 14),
    Job("weights: all", family("random", "length"), 46),
    Job("weights: least", family("random", "length"), 120, options={"up_to": 1}),
    Job("distance", BICYCLE, 288),
    Job("plan: table", family("portfolio", "sources", worlds=2000), 30, options={"calls": 5}),
    Job("plan: skewed table", inputs.skewed_table, 5000, options={"calls": 4, "thresholds": 8}),
    Job("frontier", family("portfolio", "responses", worlds=2000), 100, options={"verifications": 4, "success": "max"}),
    Job("schedule", inputs.oracle, 96, options={"rounds": 5}),
    Job(
        "price: cascade", family("evaluation", "worlds", responses=10, sources=14), 5000, options=CASCADE | {"calls": 2}
    ),
]
