"""Two additions to any policy's steps: making the artefacts that it verifies, and verifying its last guess."""

from dataclasses import replace
from typing import Any

from callfront.policies.policy import Output, Produce, Steps, Verify

LAST_REJECTED = "the verifier rejected the last response too"


def verifying_last(steps: Steps) -> Steps:
    output = yield from steps
    if output.verified:
        return output
    if (yield Verify(output.response)):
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
            if reply := (yield Verify(step.response, artefact)):
                passed[step.response] = artefact
        else:
            reply = yield step
    if output.verified:
        return replace(output, artefact=passed[output.response])
    return output if only_verified else replace(output, artefact=(yield Produce(output.response)))
