"""Follow any policy against the user's sources, producers and verifier."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Record
from callfront.policies.log import RunLog, stored
from callfront.policies.policy import Call, Output, Policy, Produce
from callfront.policies.replies import Features, replying

Action = Literal["call", "produce", "verify"]


@dataclass(frozen=True, kw_only=True)
class Event(Record):
    action: Action
    subject: Any  # The source called, or the response produced or verified.
    reply: Any  # The source's reply, the artefact or the verdict.

    def __repr__(self) -> str:
        return f"Event(action={self.action!r}, subject={quoted(self.subject)}, reply={quoted(self.reply)})"


@dataclass(frozen=True, kw_only=True)
class Run(Record):
    answer: Any
    verified: bool  # False for a last guess, which the policy outputs without a check.
    artefact: Any = field(repr=False)  # What the answer produced; never one that the verifier rejected.
    calls: int
    produced: int
    verifications: int
    trace: tuple[Event, ...]
    notes: tuple[str, ...]
    resumed: int  # Steps that were read from the log and not paid for again.


class Runner:
    """A stepper with its trace and log. Do each piece of `unpaid` work and `tell` its reply, then take the `result`."""

    def __init__(
        self,
        policy: Policy,
        call: Features,
        verify: Callable[[Any], Any],
        produce: Callable[[Any], Any] | None,
        verify_last: bool,
        log: PathLike | None,
        seed: int | None,
    ) -> None:
        self._functions: dict[Action, Any] = {"call": replying(call), "produce": produce, "verify": verify}
        self._free_calls = call is not None and not callable(call)
        self._log = None if log is None else RunLog(log, policy.to_json(), seed)
        self._resumed = 0 if self._log is None else len(self._log.entries)
        self._stepper = policy.start(
            seed if self._log is None else self._log.seed, produce=produce is not None, verify_last=verify_last
        )
        self._trace: list[Event] = []

    def unpaid(self) -> Iterator[Callable[[], Any]]:
        while not isinstance(self._stepper.step, Output):
            action, subject, argument = self._pending()
            if self._log is not None and len(self._trace) < self._resumed:
                self.tell(self._recalled(self._log, action, subject))
            else:
                yield partial(self._functions[action], argument)

    def tell(self, reply: Any) -> None:
        action, subject, _ = self._pending()
        self._stepper.tell(reply)  # Before logging: a reply that the policy refuses must not be replayed.
        reply = bool(reply) if action == "verify" else reply
        self._trace.append(Event(action=action, subject=subject, reply=reply))
        if self._log is not None and len(self._trace) > self._resumed:
            self._log.append(action, subject, reply)

    def result(self) -> Run:
        output, spent = self._stepper.step, Counter(event.action for event in self._trace)
        assert isinstance(output, Output)
        if self._log is not None and len(self._trace) < self._resumed:
            raise InputError(f"{self._log.path} holds steps past this run's end; repeat its options, or use a new log")
        return Run(
            answer=output.response,
            verified=output.verified,
            artefact=output.artefact,
            calls=spent["call"],
            produced=spent["produce"],
            verifications=spent["verify"],
            trace=tuple(self._trace),
            notes=output.notes,
            resumed=self._resumed,
        )

    def _recalled(self, log: RunLog, action: Action, subject: Any) -> Any:
        reply = log.recall(len(self._trace), action, subject)
        # Given features cost nothing to read again, and show a log that was left over from another request.
        if action == "call" and self._free_calls and stored(action, subject, self._functions[action](subject)) != reply:
            raise InputError(f"{log.path} logs another case, whose {quoted(subject)} is {quoted(reply)}; use a new log")
        return reply

    def _pending(self) -> tuple[Action, Any, Any]:
        """The step's action, its subject, and what the user's function is given."""
        step = self._stepper.step
        if isinstance(step, Call):
            return "call", step.source, step.source
        if isinstance(step, Produce):
            return "produce", step.response, step.response
        return "verify", step.response, step.response if step.artefact is None else step.artefact
