"""A policy is a stepper: asked for its next step it says call, verify or output."""

import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.core.results import Json, Record, SearchResult
from callfront.policies.replies import Features, replying

if TYPE_CHECKING:
    from callfront.policies.runner import Run

Seed = int | str | None
LONGEST_ROUTE = 100_000
_FRESH_COINS = random.SystemRandom()  # It has no state for threads, or forked workers, to share.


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


@dataclass(frozen=True)
class Output:
    response: Any
    verified: bool  # Whether the verifier accepted this response during the run.
    notes: tuple[str, ...] = ()  # What the user should know, such as a reply that the plan never saw.
    artefact: Any = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Route(Record):
    responses: tuple[Any, ...]
    notes: tuple[str, ...]  # One for each reply that took a fallback.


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
            _settled(reply, step)
        if isinstance(step, Produce) and reply is None:
            raise InputError(f"produce({quoted(step.response)}) returned None; return the artefact")
        self._send(_verdict(reply, step) if isinstance(step, Verify) else reply)

    def _send(self, reply: Any) -> None:
        try:
            self.step = self._steps.send(reply)
        except StopIteration as end:
            if end.value is None:
                raise RuntimeError("this run has ended; start another with policy.start()") from None
            self.step = end.value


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
        from callfront.policies.artefacts import producing, verifying_last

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
                reply = _settled(reply_of(step.source), step)
            else:
                responses.append(step.response)
                reply = False
        raise InputError(f"the route has over {LONGEST_ROUTE:,} responses; use run or the stepper, which list lazily")

    @property
    def stops_at_a_pass(self) -> bool:
        """Whether an accepted response is always the output. A plan for a noisy verifier may doubt it."""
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
    ) -> "Run":
        """Follow the policy: `call(source)` returns a reply and `verify(response)` a bool.

        `call` may be a mapping of features instead. With `produce`, `produce(response)` makes an artefact,
        `verify(artefact)` judges it, and the result holds the one that passed, or else a last, unverified one.
        With `log`, each reply is stored as it arrives, and a run that finds replies there resumes after them.
        """
        from callfront.policies.runner import Runner

        run = Runner(self, call, verify, produce, verify_last, log, seed)
        for work in run.unpaid():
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
    ) -> "Run":
        """As `run`, where any of the functions may be asynchronous."""
        from callfront.policies.runner import Runner

        run = Runner(self, call, verify, produce, verify_last, log, seed)
        for work in run.unpaid():
            reply = work()
            run.tell(await reply if isinstance(reply, Awaitable) else reply)
        return run.result()

    def to_json(self) -> Json:
        return document("policy", kind=self.kind, **self.content())

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())


@dataclass(frozen=True, kw_only=True)
class PolicyResult(SearchResult):
    """A result that holds a policy, and so can be run and saved like one."""

    policy: Policy

    def run(self, call: Features, verify: Callable[[Any], bool], **options: Any) -> "Run":
        """Follow the policy; see `Policy.run`."""
        return self.policy.run(call, verify, **options)

    async def run_async(self, call: Features, verify: Callable[[Any], Any], **options: Any) -> "Run":
        """Follow the policy from asynchronous code; see `Policy.run_async`."""
        return await self.policy.run_async(call, verify, **options)

    def route(self, features: Features = None, *, seed: Seed = None) -> tuple[Any, ...]:
        """The responses to try in order; see `Policy.route`."""
        return self.policy.route(features, seed=seed)

    def save(self, path: PathLike) -> None:
        """Write the policy to a file that `load` and `callfront run` read."""
        self.policy.save(path)


def _coins(seed: Seed) -> random.Random:
    if seed is None:
        return _FRESH_COINS
    return random.Random(seed if isinstance(seed, str) else count("seed", seed))


def _settled(reply: Any, step: Call | Produce | Verify) -> Any:
    """Refuse a forgotten `await`, which would otherwise read as an unseen reply or as an artefact."""
    if hasattr(reply, "__await__"):
        raise InputError(f"the reply to {step} is still to be awaited; await it, or use run_async")
    return reply


def _verdict(reply: Any, step: Verify) -> bool:
    # A forgotten `return`, or the string "False", must not pass for a verdict.
    verdict = reply.item() if getattr(reply, "ndim", None) == 0 else reply
    if not isinstance(verdict, int) or verdict not in (0, 1):
        raise InputError(f"verify({quoted(step.response)}) returned {quoted(reply)}; return True or False")
    return bool(verdict)
