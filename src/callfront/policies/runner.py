"""Follow any policy against the user's sources and verifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Record
from callfront.policies.log import RunLog
from callfront.policies.policy import Call, Output, Policy


@dataclass(frozen=True, kw_only=True)
class Event(Record):
    action: Literal["call", "verify"]
    subject: Any  # The source called or the response verified.
    reply: Any


@dataclass(frozen=True, kw_only=True)
class RunResult(Record):
    answer: Any
    verified: bool  # False for a last guess, which the policy outputs without a check.
    calls: int
    verifications: int
    trace: tuple[Event, ...]
    notes: tuple[str, ...]
    resumed: int  # Steps that were read from the log and not paid for again.


def run(
    policy: Policy,
    call: Callable[[Any], Any],
    verify: Callable[[Any], bool],
    log_path: PathLike | None,
    seed: int | None,
) -> RunResult:
    log = None if log_path is None else RunLog(log_path, policy.to_json(), seed)
    stepper = policy.start(seed if log is None else log.seed)
    resumed = 0 if log is None else len(log.entries)
    trace: list[Event] = []
    while not isinstance(step := stepper.step, Output):
        action: Literal["call", "verify"] = "call" if isinstance(step, Call) else "verify"
        subject = step.source if isinstance(step, Call) else step.response
        if log is not None and len(trace) < resumed:
            reply = log.recall(len(trace), action, subject)
        else:
            reply = call(subject) if action == "call" else _verdict(verify(subject), subject)
        stepper.tell(reply)  # Before logging: a reply that the policy refuses must not be replayed.
        trace.append(Event(action=action, subject=subject, reply=reply))
        if log is not None and len(trace) > resumed:
            log.append(trace[-1].to_json())
    calls = sum(event.action == "call" for event in trace)
    return RunResult(
        answer=step.response,
        verified=step.verified,
        calls=calls,
        verifications=len(trace) - calls,
        trace=tuple(trace),
        notes=step.notes,
        resumed=resumed,
    )


def _verdict(reply: Any, response: Any) -> bool:
    # A forgotten `return`, or the string "False", must not pass for a verdict.
    if not isinstance(reply, int | np.bool_ | np.integer) or reply not in (0, 1):
        raise InputError(f"verify({quoted(response)}) returned {quoted(reply)}; return True or False")
    return bool(reply)
