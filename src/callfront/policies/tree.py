"""A policy as a flat list of nodes: calls, verifications, coin tosses and outputs. Branches may share nodes."""

import math
import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from callfront.core.documents import content_of
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json, plain
from callfront.policies.designed import DesignedNode, Span, TossNode, read_chances, read_kernel, read_scales
from callfront.policies.policy import Call, Output, Policy, Steps, Verify
from callfront.policies.replies import SourceType, Unseen

KINDS = ("categorical", "numeric", "noisy")
LOW, HIGH = "low", "high"  # The replies of a threshold test, beside None for a missing value. LOW is "at most".


@dataclass(frozen=True)
class CallNode:
    source: Any
    branches: tuple[tuple[Any, int], ...]  # Each reply with the node that follows it.
    otherwise: int  # Follows a reply that has no branch.
    threshold: float | None = None  # Set exactly when the source is numeric.

    @property
    def children(self) -> tuple[int, ...]:
        return (*(node for _, node in self.branches), self.otherwise)

    @cached_property
    def following(self) -> dict[Any, int]:
        return dict(self.branches)

    def to_json(self) -> Json:
        test = {} if self.threshold is None else {"threshold": self.threshold}
        branches = [list(branch) for branch in self.branches]
        return {"call": self.source, **test, "branches": branches, "otherwise": self.otherwise}


@dataclass(frozen=True)
class VerifyNode:
    response: Any
    accepted: int
    rejected: int

    @property
    def children(self) -> tuple[int, ...]:
        return self.accepted, self.rejected

    def to_json(self) -> Json:
        return {"verify": plain(self.response), "accepted": self.accepted, "rejected": self.rejected}


@dataclass(frozen=True)
class OutputNode:
    response: Any
    children: ClassVar[tuple[int, ...]] = ()

    def to_json(self) -> Json:
        return {"output": plain(self.response)}


Node = CallNode | DesignedNode | TossNode | VerifyNode | OutputNode


@dataclass(frozen=True, repr=False)
class TreePolicy(Policy):
    """Starts at `nodes[0]`. `sources` holds the kind and the known replies of each source that it calls.

    A path may name a response again, and each repeat after a rejection is a fresh draw.
    A call to a source that the policy designed itself needs no entry in `sources`. Such a call's kernel may read one
    of `scales`, each of which gives every world a whole number.

    >>> nodes = (VerifyNode("a", 1, 2), OutputNode("a"), OutputNode("b"))
    >>> TreePolicy(nodes, {}).run(None, lambda response: False).answer
    'b'
    """

    kind: ClassVar[str] = "tree"
    nodes: Sequence[Node]
    sources: Mapping[Any, SourceType]
    scales: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"TreePolicy(nodes={len(self.nodes)}, sources={len(self.sources)})"

    def steps(self, coins: random.Random) -> Steps:
        fetched: dict[Any, Any] = {}
        verdicts: dict[Any, bool] = {}
        notes = []
        node = self.nodes[0]
        while not isinstance(node, OutputNode):
            if isinstance(node, VerifyNode):
                verdicts[node.response] = bool((yield Verify(node.response)))
                node = self.nodes[node.accepted if verdicts[node.response] else node.rejected]
                continue
            if isinstance(node, TossNode):
                node = self.nodes[coins.choices(node.children, [chance for chance, _ in node.branches])[0]]
                continue
            if isinstance(node, DesignedNode):
                node = self.nodes[node.after((yield Call(node.source)))]
                continue
            source = self.sources[node.source]
            if source.kind == "noisy" or node.source not in fetched:
                fetched[node.source] = yield Call(node.source)
            reply = source.read(fetched[node.source])
            if source.nearest and reply != source.read_exactly(fetched[node.source]):
                notes.append(
                    f"the plan has never seen the reply {quoted(fetched[node.source])} from {quoted(node.source)}, "
                    f"so it took it for the nearest one seen, {quoted(reply)}"
                )
            if node.threshold is not None and reply not in (None, Unseen.REPLY):
                reply = LOW if reply <= node.threshold else HIGH
            if reply not in node.following:
                notes.append(
                    f"the plan has never seen the reply {quoted(fetched[node.source])} from "
                    f"{quoted(node.source)} at this point, so it took its fallback there"
                )
            node = self.nodes[node.following.get(reply, node.otherwise)]
        return Output(node.response, verdicts.get(node.response, False), tuple(notes))

    @cached_property
    def stops_at_a_pass(self) -> bool:
        """Whether every response that the verifier accepts is output at once."""
        return all(
            self.nodes[node.accepted] == OutputNode(node.response)
            for node in map(self.nodes.__getitem__, self.order)
            if isinstance(node, VerifyNode)
        )

    def content(self) -> Json:
        sources = [
            {"name": name, "kind": source.kind, "replies": list(source.replies)}
            | ({"nearest": True} if source.nearest else {})
            for name, source in self.sources.items()
        ]
        scales = {"scales": {name: list(places) for name, places in self.scales.items()}} if self.scales else {}
        return {"sources": sources, **scales, "nodes": [node.to_json() for node in self.nodes]}

    def chances(self, source: Any, row: int) -> dict[Any, float]:
        """How a designed source replies in the world with this row: each reply that can occur, with its chance."""
        nodes = self._designed.get(source, [])
        if len({node.kernel for node in nodes}) != 1:
            raise InputError(f"{quoted(source)} is no designed source with one kernel; read the kernels from `nodes`")
        kernel, replies = nodes[0].kernel, [reply for reply, _ in nodes[0].branches]
        if isinstance(kernel, Span):
            inside = kernel.low <= self.scales[kernel.scale][row] < kernel.high
            return {replies[1 if inside else 0]: 1.0}
        return {reply: chance for reply, chance in zip(replies, kernel[row], strict=True) if chance}

    @cached_property
    def _designed(self) -> dict[Any, list[DesignedNode]]:
        named: dict[Any, list[DesignedNode]] = {}
        for node in self.nodes:
            if isinstance(node, DesignedNode):
                named.setdefault(node.source, []).append(node)
        return named

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The nodes that a run can reach, each before all that follow it. A cycle is an input error."""
        finished: dict[int, bool] = {0: False}  # A depth-first search; False marks the nodes on its current path.
        stack = [(0, iter(self.nodes[0].children))]
        order = []
        while stack:
            child = next(stack[-1][1], None)
            if child is None:
                order.append(stack.pop()[0])
                finished[order[-1]] = True
            elif child not in finished:
                finished[child] = False
                stack.append((child, iter(self.nodes[child].children)))
            elif not finished[child]:
                raise InputError(f"node {stack[-1][0]} leads back to node {child}; remove the cycle")
        return tuple(reversed(order))

    def most(self) -> tuple[int, int, int]:
        """The most calls, verifications and steps on any branch, leaving out those for unseen replies."""
        ahead: dict[int, tuple[int, int, int]] = {}  # For each node, the three counts from there on.
        for index in reversed(self.order):
            node = self.nodes[index]
            if isinstance(node, OutputNode):
                ahead[index] = 0, 0, 0
                continue
            call, verify = isinstance(node, CallNode | DesignedNode), isinstance(node, VerifyNode)
            children = node.children
            if isinstance(node, CallNode) and node.branches:
                children = children[:-1]  # The last is the fallback for unseen replies.
            calls, verifications, steps = map(max, zip(*map(ahead.__getitem__, children), strict=True))
            ahead[index] = calls + call, verifications + verify, steps + call + verify
        return ahead[0]


def from_json(data: Json) -> TreePolicy:
    content = content_of(data, ("kind", "sources", "scales", "nodes"))
    scales = read_scales(content.get("scales", {}))
    sources: dict[Any, SourceType] = {}
    for index, given in enumerate(_listed(content.get("sources", []), "sources")):
        with place(f"source {index}"):
            _expect_keys(given, "name", "kind", "replies", optional="nearest")
            if given["kind"] not in KINDS:
                raise InputError(f"the kind is {quoted(given['kind'])}; give one of {', '.join(KINDS)}")
            if _label(given["name"]) in sources:
                raise InputError(f"the name {quoted(given['name'])} is taken; list each source once")
            replies = tuple(map(_label, _listed(given["replies"], "replies")))
            nearest = given.get("nearest", False)
            if nearest is not False and (nearest is not True or given["kind"] != "categorical"):
                raise InputError(f"nearest is {quoted(nearest)}; give true for a categorical source, or leave it out")
            sources[given["name"]] = SourceType(given["kind"], replies, nearest)
    listed = _listed(content.get("nodes"), "nodes")
    if not listed:
        raise InputError("the policy has no nodes; it needs at least an output")
    known = {name: {LOW, HIGH, None} if s.kind == "numeric" else set(s.replies) for name, s in sources.items()}
    nodes = []
    for index, given in enumerate(listed):
        with place(f"node {index}"):
            nodes.append(_read_node(given, sources, known, scales))
            for child in nodes[-1].children:
                if type(child) is not int or not 0 <= child < len(listed):
                    raise InputError(f"it leads to {quoted(child)}; give a node from 0 to {len(listed) - 1}")
    policy = TreePolicy(tuple(nodes), sources, scales)
    _ = policy.order  # Refuses a cycle.
    return policy


def _read_node(
    given: Any, sources: Mapping[Any, SourceType], known: Mapping[Any, set[Any]], scales: Mapping[str, Any]
) -> Node:
    if not isinstance(given, dict) or not given.keys() & {"call", "verify", "toss", "output"}:
        raise InputError(f"{quoted(given)} is no node; give an object with call, verify, toss or output")
    if "output" in given:
        _expect_keys(given, "output")
        return OutputNode(_response(given["output"]))
    if "verify" in given:
        _expect_keys(given, "verify", "accepted", "rejected")
        return VerifyNode(_response(given["verify"]), given["accepted"], given["rejected"])
    if "toss" in given:
        _expect_keys(given, "toss")
        pairs = _pairs(given["toss"], "toss", "chance")
        read_chances([chance for chance, _ in pairs], len(pairs), "the toss")
        return TossNode(pairs)
    name = _label(given["call"])
    if "kernel" in given:
        _expect_keys(given, "call", "kernel", "branches")
        pairs = _pairs(given["branches"], "branches", "reply")
        if len(dict(pairs)) < len(pairs) or len({str(reply) for reply, _ in pairs}) < len(pairs):
            raise InputError("a reply has two branches; give one for each column of the kernel")
        return DesignedNode(name, pairs, read_kernel(given["kernel"], len(pairs), scales))
    if name not in sources:
        raise InputError(f"it calls the unknown source {quoted(name)}; list that under sources, or give a kernel")
    numeric = sources[name].kind == "numeric"
    keys = ("call", "branches", "threshold") if numeric else ("call", "branches")
    _expect_keys(given, *keys, optional="otherwise")
    threshold: Any = given.get("threshold")
    if numeric and not (type(threshold) in (int, float) and abs(threshold) <= sys.float_info.max):
        raise InputError(f"the threshold is {quoted(threshold)}; give a finite number")
    branches: dict[Any, int] = {}
    for branch in _pairs(given["branches"], "branches", "reply"):
        if branch[0] not in known[name] or branch[0] in branches:
            raise InputError(
                f"the reply {quoted(branch[0])} is repeated or is not one of {quoted(name)}; correct its branch"
            )
        branches[branch[0]] = branch[1]
    if "otherwise" in given:
        return CallNode(name, tuple(branches.items()), given["otherwise"], threshold)
    unlisted = [reply for reply in ((LOW, HIGH) if numeric else sources[name].replies) if reply not in branches]
    if unlisted or not branches:
        raise InputError(f"it has no branch for {quoted(unlisted) if unlisted else 'any reply'}; give one as otherwise")
    # Every known reply has a branch, so only an unknown one takes this fallback, and a run or an audit reports that.
    return CallNode(name, tuple(branches.items()), next(iter(branches.values())), threshold)


def _pairs(given: Any, name: str, first: str) -> tuple[tuple[Any, int], ...]:
    for branch in _listed(given, name):
        if not isinstance(branch, list) or len(branch) != 2:
            raise InputError(f"the branch {quoted(branch)} is not a pair; write [{first}, node]")
    return tuple((_label(label), node) for label, node in given)


def _response(given: Any) -> Any:
    """A name, or a bank's target as a list of whole numbers."""
    target = isinstance(given, list) and given and all(type(entry) is int for entry in given)
    return tuple(given) if target else _label(given)


def _expect_keys(given: Any, *keys: str, optional: str | None = None) -> None:
    if not isinstance(given, dict) or given.keys() - {optional} != set(keys):
        found = list(given) if isinstance(given, dict) else given
        raise InputError(f"it has {quoted(found)}; give exactly the keys {', '.join(keys)}")


def _listed(given: Any, name: str) -> Sequence[Any]:
    if not isinstance(given, list):
        raise InputError(f"{name} is {quoted(given)}; give a list")
    return given


def _label(given: Any) -> Any:
    if isinstance(given, list | dict) or (isinstance(given, float) and not math.isfinite(given)):
        raise InputError(f"{quoted(given)} is no name; give a string or a number")
    return given
