"""Which view shows which result. Both are named as text, so that showing one kind imports no other."""

from importlib import import_module
from typing import Any

from callfront.pictures.view import View

# A result's class, or a base of it, and the function that makes its view. Both are under `callfront`.
_VIEWS = {
    "api.check.Check": "pictures.views.checks.check_view",
    "api.experiment.Experiment": "pictures.views.ruler.experiment_view",
    "api.self_test.SelfTest": "pictures.views.checks.self_test_view",
    "api.train.TrainingRun": "pictures.views.ruler.training_view",
    "decoders.scoring.Pool": "pictures.views.ruler.pool_view",
    "decoders.scoring.Score": "pictures.views.ruler.score_view",
    "linear.distance.Distance": "pictures.views.codes.distance_view",
    "linear.learning.learned.Learned": "pictures.views.banks.learned_view",
    "linear.learning.planning.LearnedPlan": "pictures.views.banks.learned_plan_view",
    "linear.planning.BankPlan": "pictures.views.banks.plan_view",
    "linear.profile.Profile": "pictures.views.banks.profile_view",
    "linear.spectra.Spectra": "pictures.views.codes.spectra_view",
    "linear.weights.Weights": "pictures.views.codes.weights_view",
    "policies.policy.Route": "pictures.views.routes.route_view",
    "paper.results.Reproduction": "paper.view.reproduction_view",
    "policies.runner.Run": "pictures.views.checks.run_view",
    "schedules.results.PolicyBound": "pictures.views.schedules.bound_view",
    "schedules.results.SamplerReport": "pictures.views.schedules.samplers_view",
    "schedules.results.BestSchedules": "pictures.views.schedules.best_view",
    "schedules.results.ScoredSchedule": "pictures.views.schedules.score_view",
    "schedules.results.ScheduleTable": "pictures.views.schedules.table_view",
    "tables.audit.auditing.Audit": "pictures.views.audits.audit_view",
    "tables.audit.transform.Reordered": "pictures.views.audits.reordered_view",
    "tables.frontier.result.Frontier": "pictures.views.frontier.frontier_view",
    "tables.noisy.converse.Converse": "pictures.views.information.converse_view",
    "tables.noisy.planning.NoisyPlan": "pictures.views.plans.noisy_plan_view",
    "tables.noisy.separation.Separation": "pictures.views.information.separation_view",
    "tables.pass_rates.PassRates": "pictures.views.pass_rates.pass_rates_view",
    "tables.price.graphs.GraphEntropy": "pictures.views.information.graph_view",
    "tables.price.results.Price": "pictures.views.prices.price_view",
    "tables.trees.results.TaskPlan": "pictures.views.plans.task_plan_view",
}


def has_view(result: Any) -> bool:
    return _maker(result) is not None


def view_of(result: Any) -> View:
    if (maker := _maker(result)) is None:
        raise TypeError(f"a {type(result).__name__} is a part of a result; show the result that holds it")
    module, _, function = maker.rpartition(".")
    return getattr(import_module(f"callfront.{module}"), function)(result)


def _maker(result: Any) -> str | None:
    names = (f"{kind.__module__}.{kind.__name__}".removeprefix("callfront.") for kind in type(result).__mro__)
    return next((_VIEWS[name] for name in names if name in _VIEWS), None)
