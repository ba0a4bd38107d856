"""Follow any policy against the user's sources, producers and verifier."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol, Self

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json, Record
from callfront.policies.replies import Features, replying
from callfront.policies.steps import Call, Output, Produce, Stepper, Verify, verdict_of

Action = Literal["call", "produce", "verify"]
OLD_LOG = "the log does not name its case, so its verdicts were checked again; its calls were taken on trust"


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


class Runnable(Protocol):
    """What the runner needs of a policy."""

    def start(self, seed: int | None, *, produce: bool, verify_last: bool) -> Stepper: ...

    def to_json(self) -> Json: ...


class Runner:
    """One run, with its trace and log. Call each function of `pending_work`, `tell` its reply, then take the `result`.

    The caller makes the calls, so that one runner serves both ordinary and asynchronous code.
    """

    def __init__(
        self,
        policy: Runnable,
        call: Features,
        verify: Callable[[Any], Any] | None,
        produce: Callable[[Any], Any] | None,
        verify_last: bool,
        log: PathLike | None,
        seed: int | None,
        case: str | int | None,
    ) -> None:
        self._functions: dict[Action, Any] = {"call": replying(call), "produce": produce, "verify": verify}
        self._has_features = call is not None and not callable(call)
        self._trace: list[Event] = []
        self._log, self._logged, self._resumed, self._rechecking = None, 0, 0, False
        if log is not None:
            from callfront.policies.log import RunLog  # Deferred: a run without a log starts faster.

            given = {action: own for action, own in (self._functions | {"call": call}).items() if own is not None}
            self._log = RunLog(log, policy.to_json(), seed, case, {str(action): own for action, own in given.items()})
            actions = [entry.get("action") for entry in self._log.entries]
            # A caller who lacks a function that the plan needs is not running a case, only reading the log back.
            reading = verify is None or (call is None and "call" in actions)
            self._rechecking = self._log.names_no_case and not reading
            self._logged, seed = len(actions), self._log.seed
            if self._rechecking and actions[-1] == "produce":  # No verdict can show that this artefact is ours.
                self._logged -= 1
        elif case is not None:
            raise InputError("case names what a log is about; give a log too, or leave it out")
        self._start = partial(policy.start, seed, produce=produce is not None, verify_last=verify_last)

    def __enter__(self) -> Self:
        try:
            self._stepper = self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._log is not None:
            self._log.close()

    def pending_work(self) -> Iterator[Callable[[], Any]]:
        """A function for each step that the log cannot answer."""
        while not isinstance(self._stepper.step, Output):
            action, subject, argument = self._pending()
            if len(self._trace) < self._logged:
                reply = self._recalled(action, subject)
                if not (self._rechecking and action == "verify"):
                    self._resumed += 1
                    self.tell(reply)
                    continue
            if self._functions[action] is None:
                raise InputError("the run is not finished, and so needs a verifier; give verify")
            yield partial(self._functions[action], argument)

    def tell(self, reply: Any) -> None:
        action, subject, _ = self._pending()
        step = self._stepper.step
        self._stepper.tell(reply)  # Before logging: a reply that the policy refuses must not be replayed.
        reply = verdict_of(reply, step) if isinstance(step, Verify) else reply
        if self._log is not None and len(self._trace) >= self._logged:
            self._log.append(action, subject, reply)
        elif self._log is not None and action == "verify" and reply != self._recalled(action, subject):
            raise InputError(
                f"{self._log.path} logs another case, with another verdict on {quoted(subject)}; use a new log"
            )
        self._trace.append(Event(action=action, subject=subject, reply=reply))

    def result(self) -> Run:
        output, spent = self._stepper.step, Counter(event.action for event in self._trace)
        assert isinstance(output, Output)
        if self._log is not None and len(self._trace) < self._logged:
            raise InputError(f"{self._log.path} holds steps past this run's end; repeat its options, or use a new log")
        return Run(
            answer=output.response,
            verified=output.verified,
            artefact=output.artefact,
            calls=spent["call"],
            produced=spent["produce"],
            verifications=spent["verify"],
            trace=tuple(self._trace),
            notes=(*output.notes, OLD_LOG) if self._rechecking else output.notes,
            resumed=self._resumed,
        )

    def _recalled(self, action: Action, subject: Any) -> Any:
        from callfront.policies.log import stored

        assert self._log is not None
        reply = self._log.recall(len(self._trace), action, subject)
        # Given features cost nothing to read again, so they are compared even where the case has a name.
        if (
            action == "call"
            and self._has_features
            and stored(action, subject, self._functions[action](subject)) != reply
        ):
            raise InputError(
                f"{self._log.path} logs another case, whose {quoted(subject)} is {quoted(reply)}; use a new log"
            )
        return reply

    def _pending(self) -> tuple[Action, Any, Any]:
        """The step's action, its subject, and what the user's function is given."""
        step = self._stepper.step
        if isinstance(step, Call):
            return "call", step.source, step.source
        if isinstance(step, Produce):
            return "produce", step.response, step.response
        return "verify", step.response, step.response if step.artefact is None else step.artefact
