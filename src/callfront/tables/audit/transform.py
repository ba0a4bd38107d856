"""Move every call before the first verification (*Verification with Transfer*, Theorem 7 and Appendix G)."""

from dataclasses import dataclass, replace
from typing import Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Record
from callfront.policies.building import Listing, Place, grown, relinked
from callfront.policies.designed import DesignedNode
from callfront.policies.policy import Policy
from callfront.policies.tree import CallNode, Node, OutputNode, TreePolicy, VerifyNode
from callfront.tables.audit.auditing import Audit
from callfront.tables.task import Task

_MOST_CELLS = 2**25  # Nodes, and the verifications that are deferred at each.


@dataclass(frozen=True, kw_only=True)
class Reordered(Record):
    """A source-first `policy`, with the audits of the given one and of itself."""

    policy: Policy
    before: Audit
    after: Audit

    def save(self, path: PathLike) -> None:
        self.policy.save(path)


def reordered(task: Task, policy: TreePolicy, caps: Audit) -> TreePolicy:
    """Run `policy` as if every verification were rejected, and then verify what it would have tried.

    That opens branches which no run of `policy` takes. They end where they would pass the counts of `caps`.
    """
    if task.noisy_verifier:
        raise InputError(
            "the task's verifier is noisy, and moving calls forward can then lose success; "
            "search for a plan with order source-first instead"
        )
    _refuse_verdict_dependent_sources(task, policy)
    cells = 0

    def state(index: int, tried: tuple[Any, ...], calls: int) -> Any:
        nonlocal cells
        deferred = dict.fromkeys(tried)
        while isinstance(node := policy.nodes[index], VerifyNode):
            if calls + len(deferred) >= caps.total or len(deferred) >= caps.verifications:
                node = OutputNode(node.response)
                break
            deferred[node.response] = None
            index = node.rejected
        cells += 8 + len(deferred) * (16 if isinstance(node, OutputNode) else 1)
        if cells > _MOST_CELLS:
            raise InputError(
                f"the source-first policy would pass the limit of {_MOST_CELLS:,} cells; use a smaller one"
            )
        if isinstance(node, OutputNode):
            return Listing(deferred | {node.response: None})
        calls += isinstance(node, CallNode | DesignedNode)
        if deferred and (calls > caps.calls or calls + len(deferred) > caps.total):
            return Listing(deferred)
        return index, tuple(deferred), calls

    def step(given: tuple[int, tuple[Any, ...], int], place: Place) -> Node:
        return relinked(policy.nodes[given[0]], lambda child: place(state(child, *given[1:])))

    return replace(policy, nodes=tuple(grown(state(0, (), 0), step)))


def _refuse_verdict_dependent_sources(task: Task, policy: TreePolicy) -> None:
    """Refuse a source that is called after a verification and has several kernels, since it may see the verdict."""
    kernels: dict[str, set[Any]] = {str(source.name): {None} for source in task.sources}
    late: dict[str, int] = {}
    verified: set[int] = set()
    for index in policy.order:
        node = policy.nodes[index]
        if index in verified or isinstance(node, VerifyNode):
            verified.update(node.children)
        if isinstance(node, DesignedNode):
            kernels.setdefault(str(node.source), set()).add((node.kernel, tuple(dict(node.branches))))
        if index in verified and isinstance(node, CallNode | DesignedNode):
            late.setdefault(str(node.source), index)
    for name, index in late.items():
        if len(kernels[name]) > 1:
            raise InputError(
                f"node {index}: the source {quoted(name)} follows a verification and has several kernels, so it "
                "may depend on verifications and cannot be called first; give each fixed source its own name"
            )
