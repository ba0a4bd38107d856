"""The base class of policies, which say step by step what to call, what to verify and what to output."""

import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError
from callfront.core.numbers import count
from callfront.core.results import Json, Record, SearchResult
from callfront.policies.replies import Features, replying
from callfront.policies.runner import Run, Runner
from callfront.policies.steps import (
    Call,
    Output,
    Produce,
    Stepper,
    Steps,
    Verify,
    producing,
    refuse_awaitable,
    verifying_last,
)

__all__ = [
    "Call",
    "Output",
    "Policy",
    "PolicyRecord",
    "PolicyResult",
    "Produce",
    "Route",
    "Seed",
    "Stepper",
    "Steps",
    "Verify",
]

Seed = int | str | None
LONGEST_ROUTE = 100_000
_FRESH_COINS = random.SystemRandom()  # It has no state for threads, or forked workers, to share.


@dataclass(frozen=True, kw_only=True)
class Route(Record):
    responses: tuple[Any, ...]
    notes: tuple[str, ...]  # One for each reply that took a fallback.


class Policy(ABC):
    """A protocol that can be run, saved and loaded again. It holds no state of any run, so threads may share it."""

    kind: ClassVar[str]

    @abstractmethod
    def steps(self, coins: random.Random) -> Steps:
        """Yield each call or verification, receive its reply, and return the output."""

    @abstractmethod
    def content(self) -> Json:
        """The keys of the stored file that are particular to this kind."""

    def start(self, seed: Seed = None, *, produce: bool = False, verify_last: bool = False) -> Stepper:
        """Begin one run. `seed` fixes the coin tosses of a randomised policy.

        With `produce`, a `Produce` step asks for each artefact that is to be verified or output. With `verify_last`,
        the last guess is verified too, at the cost of one verification more than planned.
        """
        steps = self.steps(_coins(seed))
        steps = verifying_last(steps) if verify_last else steps
        return Stepper(producing(steps, verify_last) if produce else steps)

    def route(self, features: Features = None, *, seed: Seed = None) -> tuple[Any, ...]:
        """The responses to try in order, until one passes. The plan does not verify the last.

        `features` maps each source to its reply, or is a function that is asked only for those needed. One that is
        needed and absent is an input error. A reply that the plan never saw takes its fallback, and
        `routing` says so. A mixture tosses its coin afresh unless `seed` is given. Takes a few microseconds.

        >>> from callfront.policies.building import listing
        >>> listing(["small", "small", "large"]).route()
        ('small', 'small', 'large')
        """
        return self.routing(features, seed=seed).responses

    def routing(self, features: Features = None, *, seed: Seed = None) -> Route:
        """What `route` gives, with its notes."""
        if not self.stops_at_a_pass:
            raise InputError("the plan goes on after an acceptance, so no list describes it; use run or the stepper")
        steps, reply_of = self.steps(_coins(seed)), replying(features)
        responses: list[Any] = []
        reply = None
        while len(responses) < LONGEST_ROUTE:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                return Route(responses=(*responses, end.value.response), notes=end.value.notes)
            if isinstance(step, Call):
                reply = refuse_awaitable(reply_of(step.source), step)
            else:
                responses.append(step.response)
                reply = False
        raise InputError(f"the route has over {LONGEST_ROUTE:,} responses; use run or the stepper, which list lazily")

    @property
    def stops_at_a_pass(self) -> bool:
        """Whether an accepted response is always the output. A plan for a noisy verifier may go on instead."""
        return True

    def run(
        self,
        call: Features,
        verify: Callable[[Any], bool],
        *,
        produce: Callable[[Any], Any] | None = None,
        verify_last: bool = False,
        log: PathLike | None = None,
        seed: int | None = None,
        case: str | int | None = None,
    ) -> Run:
        """Follow the policy: `call(source)` returns a reply and `verify(response)` a bool.

        `call` may be a mapping of features instead. With `produce`, `produce(response)` makes an artefact,
        `verify(artefact)` judges it, and the result holds the one that passed, or else a last, unverified one.
        With `log`, each reply is stored as it arrives, and a run that finds replies there resumes after them. A log
        belongs to one case: the one named by `case`, or else that of these functions and the values that they read.
        """
        with Runner(self, call, verify, produce, verify_last, log, seed, case) as run:
            for work in run.pending_work():
                run.tell(work())
            return run.result()

    async def run_async(
        self,
        call: Features,
        verify: Callable[[Any], Any],
        *,
        produce: Callable[[Any], Any] | None = None,
        verify_last: bool = False,
        log: PathLike | None = None,
        seed: int | None = None,
        case: str | int | None = None,
    ) -> Run:
        """As `run`, where any of the functions may be asynchronous."""
        with Runner(self, call, verify, produce, verify_last, log, seed, case) as run:
            for work in run.pending_work():
                reply = work()
                run.tell(await reply if isinstance(reply, Awaitable) else reply)
            return run.result()

    def to_json(self) -> Json:
        return document("policy", kind=self.kind, **self.content())

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())


@dataclass(frozen=True, kw_only=True)
class PolicyRecord(Record):
    """A result that holds a policy, and so can be run and saved like one."""

    policy: Policy

    def run(self, call: Features, verify: Callable[[Any], bool], **options: Any) -> Run:
        """Follow the policy; see `Policy.run`."""
        return self.policy.run(call, verify, **options)

    async def run_async(self, call: Features, verify: Callable[[Any], Any], **options: Any) -> Run:
        """Follow the policy from asynchronous code; see `Policy.run_async`."""
        return await self.policy.run_async(call, verify, **options)

    def route(self, features: Features = None, *, seed: Seed = None) -> tuple[Any, ...]:
        """The responses to try in order; see `Policy.route`."""
        return self.policy.route(features, seed=seed)

    def save(self, path: PathLike) -> None:
        """Write the policy to a file that `load` and `callfront run` read."""
        self.policy.save(path)


@dataclass(frozen=True, kw_only=True)
class PolicyResult(PolicyRecord, SearchResult):
    """A policy from a search, with that search's status."""


def _coins(seed: Seed) -> random.Random:
    if seed is None:
        return _FRESH_COINS
    return random.Random(seed if isinstance(seed, str) else count("seed", seed))
