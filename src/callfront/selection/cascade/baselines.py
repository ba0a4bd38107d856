"""What people do without this verb: use one model, or try them from the cheapest up."""

import numpy as np

from callfront.selection.cascade.attempts import NONE, padded
from callfront.selection.cascade.fronts import Setting
from callfront.selection.cascade.results import Baseline
from callfront.selection.folds import Split
from callfront.tables.columns import Indices


def singles(setting: Setting) -> tuple[Baseline, ...]:
    return _scored(setting, setting.attempts.usual[:, None])


def best_single(setting: Setting, folds: list[Split]) -> Baseline:
    """The most successful model, with the figures of picking one on the other folds."""
    attempts, prior = setting.attempts, setting.task.prior
    solved, paid = attempts.right[attempts.usual] * prior, attempts.cost * prior

    def best(rows: Indices) -> int:
        return int(np.lexsort((paid[:, rows].sum(axis=1), -solved[:, rows].sum(axis=1).round(12)))[0])

    success, cost = (sum(float(part[best(one.train), one.test].sum()) for one in folds) for part in (solved, paid))
    return Baseline(models=(setting.task.responses[best(np.arange(len(prior)))],), success=success, expected_cost=cost)


def cheapest_first(setting: Setting) -> tuple[Baseline, ...]:
    """One attempt of each model by rising mean cost, for each length that is allowed."""
    order = setting.attempts.usual[np.argsort(setting.attempts.cost @ setting.task.prior, kind="stable")]
    return _scored(setting, padded([order[: end + 1].tolist() for end in range(len(order[: setting.longest][:64]))]))


def matched(curve: tuple[Baseline, ...], figure: str, value: float) -> Baseline:
    """The mix of two lengths whose `figure` is `value`; or the shortest or longest list, if none has it."""
    place = next((place for place, one in enumerate(curve) if getattr(one, figure) >= value - 1e-12), None)
    if not place:
        return curve[-1 if place is None else 0]
    low, high = curve[place - 1], curve[place]
    chance = (value - getattr(low, figure)) / (getattr(high, figure) - getattr(low, figure))
    return Baseline(
        models=high.models,
        success=low.success + chance * (high.success - low.success),
        expected_cost=low.expected_cost + chance * (high.expected_cost - low.expected_cost),
    )


def _scored(setting: Setting, lists: Indices) -> tuple[Baseline, ...]:
    task, attempts = setting.task, setting.attempts
    success, cost = (part @ task.prior for part in attempts.outcomes(lists, np.arange(len(task))))
    return tuple(
        Baseline(
            models=tuple(task.responses[model] for model in attempts.model[own[own != NONE]]),
            success=float(solved),
            expected_cost=float(paid),
        )
        for own, solved, paid in zip(lists, success, cost, strict=True)
    )
