"""The steps that a policy yields, and the stepper that takes one run through them."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

from callfront.core.errors import InputError, quoted

LAST_REJECTED = "the verifier rejected the last response too"


@dataclass(frozen=True)
class Call:
    source: Any  # Its name, or its index where it has none.


@dataclass(frozen=True)
class Produce:
    response: Any  # Make a fresh artefact with it: sample the model, say, or run the solver.


@dataclass(frozen=True)
class Verify:
    response: Any
    artefact: Any = field(default=None, repr=False)
    threshold: float | None = field(default=None, repr=False)  # If set, the reply may be a score; this much accepts.


@dataclass(frozen=True)
class Output:
    response: Any
    verified: bool  # Whether the verifier accepted this response during the run.
    notes: tuple[str, ...] = ()  # What the user should know, such as a reply that the plan never saw.
    artefact: Any = field(default=None, repr=False)
    threshold: float | None = field(default=None, repr=False)  # For a verification of an output that has had none.


Steps = Generator[Call | Produce | Verify, Any, Output]


class Stepper:
    """One run of a policy, for callers that own the loop: read `step`, do it, then `tell` the reply."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self.step: Call | Produce | Verify | Output
        self._send(None)

    def tell(self, reply: Any) -> None:
        """Give a source's reply, an artefact or a verdict, whichever `step` asks for."""
        if not isinstance(step := self.step, Output):
            refuse_awaitable(reply, step)
        if isinstance(step, Produce) and reply is None:
            raise InputError(f"produce({quoted(step.response)}) returned None; return the artefact")
        self._send(verdict_of(reply, step) if isinstance(step, Verify) else reply)

    def _send(self, reply: Any) -> None:
        try:
            self.step = self._steps.send(reply)
        except StopIteration as end:
            if end.value is None:
                raise RuntimeError("this run has ended; start another with policy.start()") from None
            self.step = end.value


def verifying_last(steps: Steps) -> Steps:
    """The same steps, and then a verification of the output if the policy left it unverified."""
    output = yield from steps
    if output.verified:
        return output
    if (yield Verify(output.response, threshold=output.threshold)):
        return replace(output, verified=True)
    return replace(output, notes=(*output.notes, LAST_REJECTED))


def producing(steps: Steps, only_verified: bool) -> Steps:
    """Ask for an artefact before each verification, and before an output that has none which passed.

    A rejected artefact is dropped, so the next use of its response is a fresh draw. An accepted one is kept, so a plan
    that doubts its verifier checks the same artefact again.
    """
    passed: dict[Any, Any] = {}
    reply = None
    while True:
        try:
            step = steps.send(reply)
        except StopIteration as end:
            output: Output = end.value
            break
        if isinstance(step, Verify):
            artefact = passed.pop(step.response) if step.response in passed else (yield Produce(step.response))
            if reply := (yield replace(step, artefact=artefact)):
                passed[step.response] = artefact
        else:
            reply = yield step
    if output.verified:
        return replace(output, artefact=passed[output.response])
    return output if only_verified else replace(output, artefact=(yield Produce(output.response)))


def refuse_awaitable(reply: Any, step: Call | Produce | Verify) -> Any:
    """Refuse a forgotten `await`, which would otherwise read as an unseen reply or as an artefact."""
    if hasattr(reply, "__await__"):
        raise InputError(f"the reply to {step} is still to be awaited; await it, or use run_async")
    return reply


def verdict_of(reply: Any, step: Verify) -> bool:
    """Whether a verifier's reply accepts. True and False are verdicts even where a score is expected."""
    # A forgotten `return`, or the string "False", must not pass for a verdict.
    verdict = reply.item() if getattr(reply, "ndim", None) == 0 else reply
    if step.threshold is not None and not isinstance(verdict, bool):
        if not isinstance(verdict, int | float):
            raise InputError(f"verify({quoted(step.response)}) returned {quoted(reply)}; return the checker's score")
        return verdict >= step.threshold
    if not isinstance(verdict, int) or verdict not in (0, 1):
        raise InputError(f"verify({quoted(step.response)}) returned {quoted(reply)}; return True or False")
    return bool(verdict)
