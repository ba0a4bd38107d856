"""A result as text for the terminal."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

_DESCRIBERS = {
    "Audit": "report.audit.describe_audit",
    "Reordered": "report.audit.describe_reordered",
    "Profile": "report.bank.describe_profile",
    "BankPlan": "report.bank.describe_plan",
    "LearnedPlan": "report.bank.describe_plan",
    "Weights": "report.codes.describe_weights",
    "Distance": "report.codes.describe_distance",
    "Frontier": "report.frontier.describe_frontier",
    "Learned": "report.learning.describe_learned",
    "NoisyPlan": "report.noisy.describe_noisy_plan",
    "Converse": "report.noisy.describe_converse",
    "Separation": "report.noisy.describe_separation",
    "PassRates": "report.pass_rates.describe_pass_rates",
    "Price": "report.price.describe_price",
    "GraphEntropy": "report.price.describe_graph",
    "Score": "report.ruler.describe_score",
    "Pool": "report.ruler.describe_pool",
    "TrainingRun": "report.ruler.describe_training",
    "Experiment": "report.ruler.describe_experiment",
    "Run": "report.run.describe_run",
    "Route": "report.run.describe_route",
    "SamplerReport": "report.schedules.describe_schedule",
    "BestSchedules": "report.schedules.describe_schedule",
    "ScoredSchedule": "report.schedules.describe_schedule",
    "PolicyBound": "report.schedules.describe_bound",
    "ScheduleTable": "report.schedules.describe_table",
    "SelfTest": "report.schedules.describe_self_test",
    "Spectra": "report.spectra.describe_spectra",
    "TaskPlan": "report.task_plan.describe_task_plan",
    "Reproduction": "paper.text.describe",
}


def as_text(result: Any, names: Sequence[Any] | None = None) -> str:
    """`names` are the files or worlds that the result refers to by position."""
    if type(result).__name__ not in _DESCRIBERS.keys() - {"Weights", "Distance", "Spectra"} | {
        "Check",
        "SamplerScore",
        "ScoredSamplers",
    }:
        from callfront.show.terminal import as_text

        return as_text(result)
    if type(result).__name__ == "Check":
        lines = [f"{result.verdict}: {result.reason}"]
        lines += [f"  proved: {item}" for item in result.proved]
        return "\n".join(lines + [f"  not proved: {item}" for item in result.unproved])
    kind = next(base.__name__ for base in type(result).__mro__ if base.__name__ in _DESCRIBERS)
    module, _, function = _DESCRIBERS[kind].rpartition(".")
    describe = getattr(import_module(f"callfront.{module}"), function)
    if kind in ("Profile", "Frontier"):
        return describe(result, result._problem)
    if kind in ("TaskPlan", "NoisyPlan"):
        return describe(result, result._problem[0])
    if kind == "Price":
        return describe(result, getattr(result._problem, "worlds", None))
    if kind == "Reordered":
        return describe(result, names)
    if kind == "Pool":
        return describe(result, (names or ())[: len(result.scores)])
    if kind == "TrainingRun":
        return describe(result, (names or [None])[0])
    return describe(result)
