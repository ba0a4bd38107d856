"""Every transcript of a protocol, under the true law and under Appendix B's reference law. Nothing is sampled."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from callfront.paper.statements.checks import ROUNDING
from callfront.paper.statements.formulas import Floats, divergence, mutual_information
from callfront.paper.statements.instances import Instance
from callfront.policies.designed import DesignedNode, Span, TossNode
from callfront.policies.tree import OutputNode, TreePolicy, VerifyNode


class Transcript(NamedTuple):
    true: Floats  # P(θ, transcript).
    simulated: Floats  # Its chance in each world when every source is replaced by its posterior predictive.
    calls: int
    verifications: int
    output: int = 0


@dataclass
class Transcripts:
    """All complete transcripts of a protocol, and the sums and properties found while listing them."""

    instance: Instance
    complete: list[Transcript] = field(default_factory=list)
    information: float = 0.0  # B_aux, equation (3).
    alphabet_bits: float = 0.0  # E Σ log2 |Z_t|.
    source_first: bool = True
    deterministic: bool = True  # Whether every reply is a function of the world and the request.
    binary: bool = True  # Whether every call has two replies.

    @property
    def expected_calls(self) -> float:
        return sum(float(end.true.sum()) * end.calls for end in self.complete)

    @property
    def worst_case(self) -> tuple[int, int, int]:
        """The most calls, verifications and both together, in any run that can happen."""
        counts = [(end.calls, end.verifications) for end in self.complete if end.true.any()]
        return max(calls for calls, _ in counts), max(tried for _, tried in counts), max(map(sum, counts))

    def success(self, within: float = math.inf, reference: Floats | None = None) -> float:
        """P(acc = 1, N ≤ `within`); given a reference prior, the same under the reference law."""
        ends = (end for end in self.complete if end.verifications <= within)
        masses = ((end.true if reference is None else reference * end.simulated, end.output) for end in ends)
        return min(1.0, sum(float(mass @ self.instance.accept[:, output]) for mass, output in masses))

    def reaches(self, success: float) -> bool:
        """Whether it has this success, and keeps the instance's cap on verifications."""
        return self.worst_case[1] <= self.instance.verifications and self.success() >= success - ROUNDING

    def overrun(self, within: int) -> float:
        """P(N > `within`)."""
        return sum(float(end.true.sum()) for end in self.complete if end.verifications > within)

    def laws(self, reference: Floats) -> tuple[Floats, Floats]:
        """The true law and the reference law, as transcripts × worlds."""
        ends = self.complete
        return np.array([end.true for end in ends]), np.array([reference * end.simulated for end in ends])

    def change_of_measure(self, reference: Floats) -> float:
        """The left side of equation (6)."""
        return divergence(*self.laws(reference))


def transcripts_of(instance: Instance, policy: TreePolicy) -> Transcripts:
    """Walk `policy` breadth first. It may hold verifications, coin tosses and calls to designed sources."""
    found = Transcripts(instance)
    waiting = [(0, Transcript(instance.prior, np.ones(len(instance.prior)), 0, 0))]
    for index, path in waiting:
        node, (true, simulated, calls, verifications, _) = policy.nodes[index], path
        if isinstance(node, OutputNode):
            found.complete.append(path._replace(output=node.response))
        elif isinstance(node, VerifyNode):
            passes = instance.passes[node.response]
            for child, chance in ((node.accepted, passes), (node.rejected, 1 - passes)):
                waiting.append((child, Transcript(true * chance, simulated * chance, calls, verifications + 1)))
        elif isinstance(node, TossNode):
            for share, child in node.branches:
                waiting.append((child, Transcript(true * share, simulated * share, calls, verifications)))
        else:
            assert isinstance(node, DesignedNode)
            kernel, mass = _kernel(policy, node), float(true.sum())
            replies = kernel.shape[1]
            predictive = true @ kernel / mass if mass else np.full(replies, 1 / replies)
            if mass:
                found.information += mass * mutual_information(true[:, None] * kernel / mass)
            found.alphabet_bits += mass * math.log2(replies)
            found.source_first &= not verifications
            found.deterministic &= bool((kernel.max(axis=1) == 1).all())
            found.binary &= replies == 2
            for child, column, chance in zip(node.children, kernel.T, predictive, strict=True):
                waiting.append((child, Transcript(true * column, simulated * chance, calls + 1, verifications)))
    return found


def _kernel(policy: TreePolicy, node: DesignedNode) -> Floats:
    """Worlds × replies: the probability of each reply to this call."""
    if not isinstance(node.kernel, Span):
        return np.array(node.kernel)
    places = np.array(policy.scales[node.kernel.scale])
    return np.eye(2)[((node.kernel.low <= places) & (places < node.kernel.high)).astype(int)]
