"""Saved policies."""

from importlib import import_module
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.policies.policy import Policy

# Each is a module of `policies` with a `from_json`.
_KINDS = ("cascade", "likelihood", "linear", "portfolio", "staged", "tree")


def policy_from_json(data: Any) -> Policy:
    kind = data.get("kind") if isinstance(data, dict) else None
    if kind not in _KINDS:
        raise InputError(f"the policy's kind is {quoted(kind)}; save the plan again with `plan --out FILE`")
    return import_module(f"callfront.policies.{kind}").from_json(data)
