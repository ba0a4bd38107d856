"""Read a tree policy from a certificate, and follow it on every world in exact arithmetic."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

from callfront.certify.findings import Findings, Invalid, integer, keyed, listed, require
from callfront.certify.task import Task, real

Masses = dict[int, Any]  # The weight with which each world reaches a node: an int, or under noise a Fraction.


@dataclass(frozen=True)
class Followed:
    success: Fraction
    counts: tuple[int, int, int]  # The most calls, verifications and steps on a path of named replies.
    limits: tuple[int, int, int]  # The same on any path, through `otherwise` too.
    thresholds: set[tuple[str, Any]]


def threshold_reply(value: Any, threshold: Any) -> str | None:
    return None if value is None else "low" if value <= threshold else "high"


def follow(task: Task, policy: Any, findings: Findings) -> Followed:
    parts = keyed(policy, "the policy", "format version kind sources nodes")
    require((parts["format"], parts["kind"]) == ("callfront-policy", "tree"), "the policy is not a tree policy")
    integer(parts["version"], "the policy's version", 1, 1)
    known = _known_replies(task, parts["sources"])
    given = listed(parts["nodes"], "nodes")
    require(given, "the policy has no nodes")
    responses = {name: place for place, name in enumerate(task.responses)}
    nodes = [_node(task, known, responses, node, f"node {index}", len(given)) for index, node in enumerate(given)]
    try:
        last_first = list(TopologicalSorter(dict(enumerate(node["next"] for node in nodes))).static_order())
    except CycleError:
        raise Invalid("the policy has a cycle") from None
    if not task.repeat:
        _require_no_repeat(task, nodes, last_first)
    return Followed(
        _success(task, nodes, last_first, findings),
        _longest(nodes, last_first, named=True),
        _longest(nodes, last_first, named=False),
        {(node["call"], node["threshold"]) for node in nodes if "threshold" in node},
    )


def _name(value: Any, where: str) -> Any:
    require(value is None or type(value) in (str, int, float, bool), f"{where} holds a list or an object as a name")
    return value


def _known_replies(task: Task, sources: Any) -> dict[str, set[Any]]:
    """The replies that each source's branches may name. A run reads replies by these, so they must be right."""
    known = {}
    for entry in listed(sources, "the policy's sources"):
        entry = keyed(entry, "a source of the policy", "name kind replies")
        name = str(_name(entry["name"], "a source"))
        source = task.sources.get(name)
        if source is None or source.kind != entry["kind"] or name in known:
            raise Invalid("a source of the policy is repeated, or is not the task's source of that kind")
        replies = {_name(reply, "a source") for reply in listed(entry["replies"], "replies")}
        if source.kind == "noisy":
            replies = set(map(str, replies))
        own = {"noisy": set(map(str, source.replies)), "categorical": source.cells, "numeric": ()}[source.kind]
        require(replies.issuperset(own), "a source of the policy lacks some of the task's replies")
        known[name] = {"low", "high", None} if source.kind == "numeric" else replies
    return known


def _node(
    task: Task, known: dict[str, set[Any]], responses: dict[Any, int], given: Any, where: str, count: int
) -> dict[str, Any]:
    """A node with its `response` as an index, its `branches` as a mapping, and all nodes that can be `next`."""
    require(isinstance(given, dict), f"{where} is not an object")
    if "call" in given:
        name = str(_name(given["call"], where))
        require(name in known, f"{where} calls a source that the policy does not list")
        kind = task.sources[name].kind
        node = keyed(given, where, "call branches otherwise" + " threshold" * (kind == "numeric"))
        node["call"] = name
        if kind == "numeric":
            real(node["threshold"], f"the threshold of {where}")
        pairs = [listed(pair, f"a branch of {where}", 2) for pair in listed(node["branches"], f"{where}'s branches")]
        node["branches"] = {str(reply) if kind == "noisy" else _name(reply, where): to for reply, to in pairs}
        distinct = len(node["branches"]) == len(pairs)
        require(distinct and node["branches"].keys() <= known[name], f"{where} has a repeated or unknown reply")
        node["next"] = [*node["branches"].values(), node["otherwise"]]
    else:
        action = "verify" if "verify" in given else "output"
        node = keyed(given, where, "verify accepted rejected" if action == "verify" else "output")
        require(_name(node[action], where) in responses, f"{where} names a response that the task lacks")
        node["response"] = responses[node[action]]
        node["next"] = [node["accepted"], node["rejected"]] if action == "verify" else []
    for child in node["next"]:
        integer(child, f"a node that {where} leads to", 0, count - 1)
    return node


def _require_no_repeat(task: Task, nodes: list[dict[str, Any]], last_first: list[int]) -> None:
    bits = {name: 1 << place for place, name in enumerate(task.sources) if task.sources[name].kind == "noisy"}
    ahead = [0] * len(nodes)
    for index in last_first:
        for child in nodes[index]["next"]:
            ahead[index] |= ahead[child]
        own = bits.get(nodes[index]["call"], 0) if "call" in nodes[index] else 0
        require(not ahead[index] & own, f"node {index} calls a noisy source that is called again, but repeat is false")
        ahead[index] |= own


def _longest(nodes: list[dict[str, Any]], last_first: list[int], named: bool) -> tuple[int, int, int]:
    ahead = [(0, 0, 0)] * len(nodes)
    for index in last_first:
        node = nodes[index]
        call = "call" in node
        if children := (node["next"][:-1] if call and named else []) or node["next"]:
            calls, verifications, steps = map(max, zip(*(ahead[child] for child in children), strict=True))
            ahead[index] = calls + call, verifications + (not call), steps + 1
    return ahead[0]


def _success(task: Task, nodes: list[dict[str, Any]], last_first: list[int], findings: Findings) -> Fraction:
    arriving: dict[int, Masses] = defaultdict(lambda: defaultdict(int))
    arriving[0].update(enumerate(task.weights))
    covered = 0
    for index in reversed(last_first):
        findings.tick()
        node = nodes[index]
        for world, mass in arriving.pop(index, {}).items():
            if "call" in node:
                for reply, chance in _replies(task, node, world):
                    arriving[node["branches"].get(reply, node["otherwise"])][world] += mass * chance
                continue
            if task.accept is not None:
                accepted = task.accept[world][node["response"]] == "1"
            else:
                accepted = task.answers is not None and task.answers[world] == node["response"]
            if "verify" in node:
                arriving[node["accepted" if accepted else "rejected"]][world] += mass
            elif accepted:
                covered += mass
    return Fraction(covered) / sum(task.weights)


def _replies(task: Task, node: dict[str, Any], world: int) -> list[tuple[Any, Any]]:
    source = task.sources[node["call"]]
    cell = source.cells[world]
    if source.kind == "noisy":
        return [(str(reply), chance) for reply, chance in zip(source.replies, cell, strict=True) if chance]
    return [(threshold_reply(cell, node["threshold"]) if source.kind == "numeric" else cell, 1)]
