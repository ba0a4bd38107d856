"""Random protocols, each summed twice: by `audit`, and transcript by transcript."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, unjudged
from callfront.paper.statements.claims import ROUNDING, SOLVED, at_most
from callfront.paper.statements.formulas import Floats
from callfront.paper.statements.instances import Instance, hard_instances, nearby_prior
from callfront.paper.statements.ledger import Ledger, ledger_of
from callfront.paper.statements.protocols import random_protocol
from callfront.policies.tree import TreePolicy


@dataclass(frozen=True)
class Run:
    instance: Instance
    policy: TreePolicy
    reference: Floats

    @cached_property
    def report(self) -> Any:
        cap = self.instance.verifications
        return cf.audit(self.instance.task, self.policy, verifications=cap, reference=self.reference)

    @cached_property
    def ledger(self) -> Ledger:
        return ledger_of(self.instance, self.policy)

    @property
    def success(self) -> float:
        """P(acc = 1, N ≤ n), as audited."""
        return self.report.slack.success

    @property
    def information(self) -> float:
        return self.report.information

    @property
    def adds_up(self) -> bool:
        """Whether the two sums agree."""
        ours = self.success, self.report.success, self.information, self.report.expected_calls
        ledger, cap = self.ledger, self.instance.verifications
        literal = ledger.success(cap), ledger.success(), ledger.information, ledger.expected_calls
        return all(abs(left - right) <= ROUNDING for left, right in zip(ours, literal, strict=True))


def audited(setting: Setting, stream: str, count: int, *, noisy: bool = False, **shape: Any) -> list[Run]:
    """Protocols on instances that need a source. `shape` goes to `random_protocol`."""
    runs = []
    for instance, rng in hard_instances(setting, stream, count):
        if noisy:
            false_accept, false_reject = rng.uniform(0, 0.4, 2).tolist()
            cap = max(1, instance.verifications)
            instance = replace(instance, verifications=cap, false_accept=false_accept, false_reject=false_reject)
        policy = random_protocol(instance, rng, **shape)
        runs.append(Run(instance, policy, nearby_prior(instance.prior, rng)))
    return runs


def bounding(what: str, pairs: Sequence[tuple[float, float]]) -> Iterator[Row]:
    """A lower bound on each of several costs. One that is never positive says nothing, so those cases are counted."""
    yield at_most(what, pairs)
    yield unjudged("of these, cases with a positive bound", "", sum(bound > SOLVED for bound, _ in pairs))
