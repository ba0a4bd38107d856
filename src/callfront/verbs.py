"""Every verb and public name, listed once.

The names in `callfront`, the command and its help follow from these tables, and so do the tests' list of verbs and the
tour of a fresh installation. After a change, `make reference` rewrites the manual's reference and `__init__.pyi`.
"""

from typing import NamedTuple


class Verb(NamedTuple):
    """One verb. By default `pass-rates` is `pass_rates` in `api/pass_rates.py` and `command` in `cli/pass_rates.py`."""

    name: str
    example: str  # Arguments of `callfront`, a command to a line. They run in the repository's root, within seconds.
    function: str | None = ""  # The module that defines the function, if not the default. None if there is no function.
    command: str = ""  # The command's `module:function` in `cli/`, if not the default.
    extra: str | None = None  # The optional dependencies that the example needs.

    @property
    def python_name(self) -> str:
        return self.name.replace("-", "_")


_SAVE_PLAN = "plan examples/portfolio.csv --calls 1 --verifications 1 --out policy.json\n"
_SAVE_CODE = "generate hamming --out code.json\n"

# The keys are the headings of `callfront --help`.
GROUPS = {
    "Choose what to call and what to verify": (
        Verb("cascade", "cascade examples/models.csv --success 0.9 --attempts 4 --out cascade.json"),
        Verb("portfolio", "portfolio examples/run_times.csv --cutoff 300 --folds 3 --out portfolio.json"),
        Verb("plan", "plan examples/portfolio.csv --calls 1 --verifications 1"),
        Verb("price", "price examples/portfolio.csv --verifications 1 --success max"),
        Verb("run", _SAVE_PLAN + "run policy.json --feature integer=yes --feature density=0.02 --route", function=None),
        Verb("audit", _SAVE_PLAN + "audit examples/portfolio.csv policy.json"),
        Verb("pass-rates", "pass-rates examples/models.csv --sizes 1,4"),
        Verb("frontier", "frontier examples/portfolio.csv --verifications 1 --success 0.8"),
    ),
    "Banks of linear sources": (
        Verb("profile", "profile examples/bank.json"),
        Verb("learn", "learn examples/labels.csv --out learned.json"),
    ),
    "Error-correcting codes": (
        Verb("distance", "generate surface --distance 3 --out surface.json\ndistance surface.json"),
        Verb("weights", _SAVE_CODE + "weights code.json"),
        Verb("screen", "screen examples/codes --at-least 4"),
        Verb("spectra", _SAVE_CODE + "spectra code.json --up-to 2"),
    ),
    "Unmasking schedules for diffusion models": (
        Verb("schedule", "schedule examples/teacher.csv --rounds 2 --sampler llada"),
        Verb("policy-bound", "policy-bound examples/oracle.json --rounds 3"),
    ),
    "Train and measure models": (
        Verb("ruler", "ruler examples/bank.json --learner exact"),
        Verb("train", "train examples/bank.json --steps 20 --batch 16 --out model.safetensors", extra="ruler"),
        Verb("environment", "environment examples/bank.json --size 5"),
    ),
    "Proofs and example problems": (
        Verb(
            "check", "plan examples/bank.json --certificate proof.json\ncheck proof.json --problem examples/bank.json"
        ),
        Verb("generate", "generate independent --target 4 --nuisance 2 --sources 10 --out random-bank.json"),
    ),
    "The papers' theorems and tables": (
        Verb("reproduce", "reproduce figure-5", function="paper.reproduce"),
        Verb("separation", "separation 0.01 --error 0.0001", "api.converse", "theorems:separation"),
        Verb("converse", "converse examples/flaky.json --verifications 1", command="theorems:converse"),
        Verb("graph-entropy", "graph-entropy examples/pentagon.txt", command="theorems:graph_entropy"),
        Verb(
            "source-first",
            _SAVE_PLAN + "source-first examples/portfolio.csv policy.json",
            "api.audit",
            "theorems:source_first",
        ),
        Verb("self-test", "self-test examples/oracle.json", command="oracles:self_test"),
        Verb("schedule-table", "schedule-table examples/oracle.json --rounds 3", command="oracles:schedule_table"),
        Verb("experiment", "experiment posterior --only '*d8*' --dry-run"),
    ),
}
VERBS = {verb.name: verb for group in GROUPS.values() for verb in group}

# The module that defines each name of `callfront`.
PUBLIC_NAMES = {
    "Bank": "banks.bank",
    "CssCode": "codes.css",
    "Episode": "decoders.episode",
    "ErrorModel": "codes.circuits.model",
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "LanguageModel": "api.language",
    "Matrix": "core.matrices",
    "Oracle": "schedules.oracle",
    "PlanClassifier": "api.estimator",
    "Sampler": "schedules.sampler",
    "StabilizerCode": "codes.stabilizers.code",
    "Task": "tables.task",
    "Teacher": "schedules.teachers.teacher",
    "load": "files.load",
    "pool": "api.ruler",
} | {
    verb.python_name: verb.function or f"api.{verb.python_name}" for verb in VERBS.values() if verb.function is not None
}
