"""Which source calls to make before asking a verifier, how few can suffice, and the proof."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from callfront.api.audit import audit as audit
    from callfront.api.audit import source_first as source_first
    from callfront.api.check import check as check
    from callfront.api.converse import converse as converse
    from callfront.api.converse import separation as separation
    from callfront.api.distance import distance as distance
    from callfront.api.environment import environment as environment
    from callfront.api.estimator import PlanClassifier as PlanClassifier
    from callfront.api.experiment import experiment as experiment
    from callfront.api.frontier import frontier as frontier
    from callfront.api.generate import generate as generate
    from callfront.api.graph_entropy import graph_entropy as graph_entropy
    from callfront.api.language import LanguageModel as LanguageModel
    from callfront.api.learn import learn as learn
    from callfront.api.pass_rates import pass_rates as pass_rates
    from callfront.api.plan import plan as plan
    from callfront.api.policy_bound import policy_bound as policy_bound
    from callfront.api.price import price as price
    from callfront.api.profile import profile as profile
    from callfront.api.ruler import pool as pool
    from callfront.api.ruler import ruler as ruler
    from callfront.api.schedule import schedule as schedule
    from callfront.api.schedule_table import schedule_table as schedule_table
    from callfront.api.self_test import self_test as self_test
    from callfront.api.spectra import spectra as spectra
    from callfront.api.train import train as train
    from callfront.api.weights import weights as weights
    from callfront.banks.bank import Bank as Bank
    from callfront.codes.css import CssCode as CssCode
    from callfront.core.errors import InputError as InputError
    from callfront.core.errors import Interrupted as Interrupted
    from callfront.core.matrices import Matrix as Matrix
    from callfront.files.load import load as load
    from callfront.paper.reproduce import reproduce as reproduce
    from callfront.schedules.oracle import Oracle as Oracle
    from callfront.schedules.sampler import Sampler as Sampler
    from callfront.tables.task import Task as Task

# Names load on first use, because NumPy and Numba take far longer to import than `--help` may.
_HOMES = {
    "Bank": "banks.bank",
    "CssCode": "codes.css",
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
    "pass_rates": "api.pass_rates",
    "plan": "api.plan",
    "policy_bound": "api.policy_bound",
    "pool": "api.ruler",
    "price": "api.price",
    "profile": "api.profile",
    "reproduce": "paper.reproduce",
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
# These two need an extra, which `import *` must not.
__all__ = sorted(_HOMES.keys() - {"LanguageModel", "PlanClassifier"})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'callfront' has no attribute {name!r}")
    value = getattr(import_module(f"callfront.{_HOMES[name]}"), name)
    if not isinstance(value, type):
        value = import_module("callfront.core.memory").refusing_when_out_of_memory(value)
        value.__module__ = __name__  # So that pickle finds this wrapper, as when a verb is passed to a pool.
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
