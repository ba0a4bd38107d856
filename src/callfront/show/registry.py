"""Which view shows which result. Both are named as text, so that showing one kind imports no other."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from callfront.show.view import View

# A result's class, or a base of it, and the function that makes its view. Both are under `callfront`.
_VIEWS = {
    "api.check.Check": "show.views.checks.check_view",
    "decoders.experiments.Experiment": "show.views.ruler.experiment_view",
    "schedules.self_test.SelfTest": "show.views.checks.self_test_view",
    "decoders.training.TrainingRun": "show.views.ruler.training_view",
    "decoders.scoring.Pool": "show.views.ruler.pool_view",
    "decoders.scoring.Score": "show.views.ruler.score_view",
    "decoders.scoring.SplitScore": "show.views.ruler.split_view",
    "codes.results.Distance": "show.views.distance.distance_view",
    "banks.learning.learned.Learned": "show.views.learning.learned_view",
    "banks.learning.planning.LearnedPlan": "show.views.learning.learned_plan_view",
    "banks.frontier.BankFrontier": "show.views.frontier.bank_frontier_view",
    "banks.noisy.planning.NoisyBankPlan": "show.views.bank_policies.noisy_plan_view",
    "banks.planning.BankPlan": "show.views.banks.plan_view",
    "banks.profile.Profile": "show.views.banks.profile_view",
    "codes.screening.Screening": "show.views.screen.screening_view",
    "codes.spectra.counting.Spectra": "show.views.codes.spectra_view",
    "codes.weights.Weights": "show.views.codes.weights_view",
    "policies.policy.Route": "show.views.runs.route_view",
    "paper.results.Reproduction": "paper.view.reproduction_view",
    "policies.portfolio_run.PortfolioRun": "show.views.portfolio.run_view",
    "selection.portfolio.results.Portfolio": "show.views.portfolio.portfolio_view",
    "selection.portfolio.results.PortfolioScores": "show.views.portfolio.scores_view",
    "policies.runner.Run": "show.views.runs.run_view",
    "schedules.results.PolicyBound": "show.views.schedules.bound_view",
    "schedules.results.SamplerReport": "show.views.schedules.samplers_view",
    "schedules.results.BestSchedules": "show.views.schedules.best_view",
    "schedules.results.ScoredSchedule": "show.views.schedules.score_view",
    "schedules.results.ScheduleTable": "show.views.schedules.table_view",
    "selection.cascade.results.Cascade": "show.views.cascade.cascade_view",
    "schedules.teachers.results.TeacherOptima": "show.views.teachers.optima_view",
    "schedules.teachers.results.TeacherScore": "show.views.teachers.score_view",
    "schedules.teachers.results.TeacherScores": "show.views.teachers.scores_view",
    "tables.audit.auditing.Audit": "show.views.audits.audit_view",
    "tables.audit.transform.Reordered": "show.views.audits.reordered_view",
    "tables.frontier.result.Frontier": "show.views.frontier.frontier_view",
    "tables.noisy.converse.Converse": "show.views.information.converse_view",
    "tables.noisy.planning.NoisyPlan": "show.views.plans.noisy_plan_view",
    "tables.noisy.separation.Separation": "show.views.information.separation_view",
    "tables.pass_rates.PassRates": "show.views.pass_rates.pass_rates_view",
    "tables.price.graphs.GraphEntropy": "show.views.information.graph_view",
    "tables.price.results.Price": "show.views.prices.price_view",
    "tables.results.TaskPlan": "show.views.plans.task_plan_view",
}


def has_view(result: Any) -> bool:
    return _maker(result) is not None


def view_of(result: Any, names: Sequence[Any] | None = None) -> View:
    """`names` are the files or worlds that a command knows, and that the result refers to only by position."""
    if (maker := _maker(result)) is None:
        raise TypeError(f"a {type(result).__name__} is a part of a result; show the result that holds it")
    module, _, function = maker.rpartition(".")
    make = getattr(import_module(f"callfront.{module}"), function)
    return make(result) if names is None else make(result, names)


def _maker(result: Any) -> str | None:
    names = (f"{kind.__module__}.{kind.__name__}".removeprefix("callfront.") for kind in type(result).__mro__)
    return next((_VIEWS[name] for name in names if name in _VIEWS), None)
