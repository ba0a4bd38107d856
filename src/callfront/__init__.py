"""Which source calls to make before asking a verifier, how few can suffice, and the proof."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from callfront.api.check import check as check
    from callfront.api.plan import plan as plan
    from callfront.api.profile import profile as profile
    from callfront.core.errors import InputError as InputError
    from callfront.core.errors import Interrupted as Interrupted
    from callfront.files.load import load as load
    from callfront.linear.bank import Bank as Bank

# Names load on first use, because NumPy and Numba take far longer to import than `--help` may.
_HOMES = {
    "Bank": "linear.bank",
    "CssCode": "linear.css",
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "LanguageModel": "api.language",
    "Matrix": "core.matrices",
    "Oracle": "schedules.oracle",
    "PlanClassifier": "api.estimator",
    "Sampler": "schedules.sampler",
    "Task": "tables.task",
    "audit": "api.audit",
    "check": "api.check",
    "converse": "api.converse",
    "distance": "api.distance",
    "environment": "api.environment",
    "experiment": "api.experiment",
    "frontier": "api.frontier",
    "generate": "api.generate",
    "graph_entropy": "api.graph_entropy",
    "learn": "api.learn",
    "load": "files.load",
    "plan": "api.plan",
    "policy_bound": "api.policy_bound",
    "pool": "api.ruler",
    "price": "api.price",
    "profile": "api.profile",
    "ruler": "api.ruler",
    "schedule": "api.schedule",
    "schedule_table": "api.schedule_table",
    "self_test": "api.self_test",
    "separation": "api.converse",
    "source_first": "api.audit",
    "spectra": "api.spectra",
    "train": "api.train",
    "weights": "api.weights",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'callfront' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"callfront.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
