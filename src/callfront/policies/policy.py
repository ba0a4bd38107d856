"""A policy is a stepper: asked for its next step it says call, verify or output."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from callfront.core.documents import PathLike, document, write_json
from callfront.core.results import Json, SearchResult

if TYPE_CHECKING:
    from callfront.policies.runner import RunResult


@dataclass(frozen=True)
class Call:
    source: Any  # Its name, or its index where it has none.


@dataclass(frozen=True)
class Verify:
    response: Any


@dataclass(frozen=True)
class Output:
    response: Any
    verified: bool  # Whether the verifier accepted this response during the run.
    notes: tuple[str, ...] = ()  # What the user should know, such as a reply that the plan never saw.


Steps = Generator[Call | Verify, Any, Output]


class Stepper:
    """One run of a policy, for callers that own the loop: read `step`, do it, then `tell` the reply."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self.step: Call | Verify | Output
        self.tell(None)

    def tell(self, reply: Any) -> None:
        try:
            self.step = self._steps.send(reply)
        except StopIteration as end:
            if end.value is None:
                raise RuntimeError("this run has ended; start another with policy.start()") from None
            self.step = end.value


class Policy(ABC):
    """A protocol that can be run, saved and loaded again."""

    kind: ClassVar[str]

    @abstractmethod
    def steps(self, coins: random.Random) -> Steps:
        """Yield each call or verification, receive its reply, and return the output."""

    @abstractmethod
    def content(self) -> Json:
        """The keys of the stored file that are particular to this kind."""

    def start(self, seed: int | None = None) -> Stepper:
        """Begin one run. `seed` fixes the coin tosses of a randomised policy."""
        return Stepper(self.steps(random.Random(seed)))

    def run(
        self,
        call: Callable[[Any], Any],
        verify: Callable[[Any], bool],
        *,
        log: PathLike | None = None,
        seed: int | None = None,
    ) -> "RunResult":
        """Follow the policy: `call(source)` returns a reply and `verify(response)` a bool.

        With `log`, each reply is stored as it arrives, and a run that finds replies there resumes after them.
        """
        from callfront.policies.runner import run

        return run(self, call, verify, log, seed)

    def to_json(self) -> Json:
        return document("policy", kind=self.kind, **self.content())

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())


@dataclass(frozen=True, kw_only=True)
class PolicyResult(SearchResult):
    """A result that holds a policy, and so can be run and saved like one."""

    policy: Policy

    def run(self, call: Callable[[Any], Any], verify: Callable[[Any], bool], **options: Any) -> "RunResult":
        """Follow the policy; see `Policy.run`."""
        return self.policy.run(call, verify, **options)

    def save(self, path: PathLike) -> None:
        """Write the policy to a file that `load` and `callfront run` read."""
        self.policy.save(path)
