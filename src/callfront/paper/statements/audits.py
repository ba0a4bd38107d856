"""Random protocols, each evaluated twice: by `audit`, and by a sum over its transcripts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.statements.formulas import Floats, divergence
from callfront.paper.statements.instances import Instance, hard_instances, nearby_prior
from callfront.paper.statements.protocols import random_protocol
from callfront.paper.statements.transcripts import Transcripts, transcripts_of
from callfront.policies.tree import TreePolicy


@dataclass(frozen=True)
class Audited:
    instance: Instance
    policy: TreePolicy
    reference: Floats  # The reference prior r of Lemma 3.
    report: Any  # What `audit` says of the policy.

    @cached_property
    def transcripts(self) -> Transcripts:
        return transcripts_of(self.instance, self.policy)

    @property
    def success(self) -> float:
        """P(acc = 1, N ≤ n), as audited."""
        return self.report.slack.success

    @property
    def total_divergence(self) -> float:
        """D(q ‖ r) + B_aux, the right side of equation (6), with B_aux as audited."""
        return divergence(self.instance.prior, self.reference) + self.report.information


def audited(setting: Setting, stream: str, count: int, *, noisy: bool = False, **shape: Any) -> Iterator[Audited]:
    """Random protocols on instances that need a source. `shape` goes to `random_protocol`."""
    for instance, rng in hard_instances(setting, stream, count):
        if noisy:
            false_accept, false_reject = rng.uniform(0, 0.4, 2).tolist()
            cap = max(1, instance.verifications)
            instance = replace(instance, verifications=cap, false_accept=false_accept, false_reject=false_reject)
        policy, reference = random_protocol(instance, rng, **shape), nearby_prior(instance.prior, rng)
        report = cf.audit(instance.task, policy, verifications=instance.verifications, reference=reference)
        yield Audited(instance, policy, reference, report)
