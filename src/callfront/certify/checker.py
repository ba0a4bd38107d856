"""Read a certificate's header and pass it to the checker of its kind."""

from importlib import import_module
from typing import Any

from callfront.certify.findings import Findings, TooLarge, integer, keyed, require

# Each is a module here with `check(problem, claim, proof, findings)`.
KINDS = (
    "bank_profile",
    "bank_plan",
    "code_weights",
    "code_distance",
    "frontier",
    "task_plan",
    "task_price",
    "cascade_plan",
    "cascade_price",
    "policy_bound",
    "portfolio",
    "schedule",
    "teacher",
)


def check_certificate(certificate: Any, findings: Findings) -> None:
    """Record in `findings` what is proved and what is not; raise `Invalid` at the first broken rule."""
    parts = keyed(certificate, "the certificate", "format version kind problem claim proof")
    require(parts["format"] == "callfront-certificate", "the format is not callfront-certificate")
    integer(parts["version"], "the format version", 1, 2)
    require(parts["kind"] in KINDS, f"the kind is none of {', '.join(KINDS)}")
    module = import_module(f"callfront.certify.{parts['kind']}")
    findings.progress = "checking the claim"
    try:
        module.check(parts["problem"], parts["claim"], parts["proof"], findings)
    except (TooLarge, MemoryError):
        findings.unproved.append("the rest of the claim: checking it is past the checker's size limit")
