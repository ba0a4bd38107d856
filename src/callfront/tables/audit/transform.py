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

_MOST_CELLS = 2**25  # Nodes, and the responses that wait at each.


@dataclass(frozen=True, kw_only=True)
class Reordered(Record):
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
    _refuse_watching_sources(task, policy)
    cells = 0

    def state(index: int, tried: tuple[Any, ...], calls: int) -> Any:
        nonlocal cells
        waiting = dict.fromkeys(tried)
        while isinstance(node := policy.nodes[index], VerifyNode):
            if calls + len(waiting) >= caps.total or len(waiting) >= caps.verifications:
                node = OutputNode(node.response)
                break
            waiting[node.response] = None
            index = node.rejected
        cells += 8 + len(waiting) * (16 if isinstance(node, OutputNode) else 1)
        if cells > _MOST_CELLS:
            raise InputError(
                f"the source-first policy would pass the limit of {_MOST_CELLS:,} cells; use a smaller one"
            )
        if isinstance(node, OutputNode):
            return Listing(waiting | {node.response: None})
        calls += isinstance(node, CallNode | DesignedNode)
        if waiting and (calls > caps.calls or calls + len(waiting) > caps.total):
            return Listing(waiting)
        return index, tuple(waiting), calls

    def step(given: tuple[int, tuple[Any, ...], int], place: Place) -> Node:
        return relinked(policy.nodes[given[0]], lambda child: place(state(child, *given[1:])))

    return replace(policy, nodes=tuple(grown(state(0, (), 0), step)))


def _refuse_watching_sources(task: Task, policy: TreePolicy) -> None:
    """A source ignores verifications unless, after one, it answers by another kernel than it does elsewhere."""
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
