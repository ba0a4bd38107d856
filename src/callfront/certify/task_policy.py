"""Read a tree policy from a certificate, and follow it on every world in exact arithmetic."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from gmpy2 import mpq

from callfront.certify.findings import Findings, Invalid, Number, TooLarge, integer, integers, keyed, listed, require
from callfront.certify.task import Task, real

Masses = dict[int, Any]  # The weight with which each world reaches a node: an int, or under noise a rational.
_MOST_MASSES = 2**23  # Fractional masses held at once, besides four for each world. A long one counts as several.
_MOST_MARKS = 2**32  # Nodes × noisy sources, where none may be repeated.


@dataclass(frozen=True)
class Form:
    """What a policy may do, in any world."""

    nodes: list[dict[str, Any]]
    last_first: list[int]  # Each node comes after all that it leads to.
    limits: tuple[int, int, int]  # The most calls, verifications and steps on any path, through `otherwise` too.
    thresholds: set[tuple[str, Any]]  # Each source that it calls, with a threshold or None.
    interleaved: bool  # Whether a call can follow a verification.


@dataclass(frozen=True)
class Followed(Form):
    """What a policy does on a task."""

    success: Number
    calls: dict[Any, Number]  # The expected number for each source; designed ones share the key None.
    verifications: Number
    counts: tuple[int, int, int]  # As `limits`, but without an `otherwise` that no world takes.


def threshold_reply(value: Any, threshold: Any) -> str | None:
    return None if value is None else "low" if value <= threshold else "high"


def accepts(task: Task, world: int, response: int) -> bool:
    if task.accept is not None:
        return task.accept[world][response] == "1"
    return task.answers is not None and task.answers[world] == response


def accepted_in(task: Task, world: int) -> list[int]:
    if task.accept is not None:
        return [response for response, digit in enumerate(task.accept[world]) if digit == "1"]
    return [] if task.answers is None else [task.answers[world]]


def chance_of_accept(task: Task, world: int, response: int) -> Any:
    """An int where the verdict is certain, so that whole masses stay whole."""
    chance = 1 - task.false_reject if accepts(task, world, response) else task.false_accept
    return chance if 0 < chance < 1 else int(chance)


def replies_in(task: Task, name: str, threshold: Any, world: int) -> list[tuple[Any, Any]]:
    source = task.sources[name]
    cell = source.cells[world]
    if source.kind == "noisy":
        return [(str(reply), chance) for reply, chance in zip(source.replies, cell, strict=True) if chance]
    return [(threshold_reply(cell, threshold) if source.kind == "numeric" else cell, 1)]


def follow(task: Task, policy: Any, findings: Findings, designed: bool = False) -> Followed:
    form = form_of(task, policy, findings, designed)
    # This marks the nodes at which a world goes `otherwise`.
    success, calls, verifications = _expectations(task, form.nodes, form.last_first, findings)
    counts = _longest(form.nodes, form.last_first, named=True)[0]
    return Followed(**vars(form), success=success, calls=calls, verifications=verifications, counts=counts)


def form_of(task: Task, policy: Any, findings: Findings, designed: bool = False) -> Form:
    """With `designed`, every call must be a yes/no question on a scale; without, a call to the task's own source."""
    parts = keyed(policy, "the policy", "format version kind sources nodes", "scales")
    require((parts["format"], parts["kind"]) == ("callfront-policy", "tree"), "the policy is not a tree policy")
    integer(parts["version"], "the policy's version", 1, 1)
    known, scales = _known_replies(task, parts["sources"]), _scales(task, parts.get("scales", {}))
    require(not (known if designed else scales), "the policy mixes up designed sources and the task's own")
    given = listed(parts["nodes"], "nodes")
    require(given, "the policy has no nodes")
    responses = {name: place for place, name in enumerate(task.responses)}
    nodes = [
        _node(task, known, scales, responses, node, f"node {index}") for index, node in enumerate(findings.each(given))
    ]
    for index, node in enumerate(findings.each(nodes)):
        for child in node["next"]:
            integer(child, f"a node that node {index} leads to", 0, len(nodes) - 1)
    try:
        last_first = list(TopologicalSorter(dict(enumerate(node["next"] for node in nodes))).static_order())
    except CycleError:
        raise Invalid("the policy has a cycle") from None
    if not task.repeat:
        _require_no_repeat(task, nodes, last_first)
    ahead = _longest(nodes, last_first, named=False)
    return Form(
        nodes,
        last_first,
        ahead[0],
        {(node["call"], node.get("threshold")) for node in nodes if "otherwise" in node},
        any("verify" in node and calls for node, (calls, _, _) in zip(nodes, ahead, strict=True)),
    )


def _scales(task: Task, given: Any) -> dict[str, list[int]]:
    require(isinstance(given, dict), "scales is not an object")
    return {name: integers(places, "a scale", "a place", length=len(task.weights)) for name, places in given.items()}


def read_name(value: Any, where: str) -> Any:
    require(value is None or type(value) in (str, int, float, bool), f"{where} holds a list or an object as a name")
    return value


def _known_replies(task: Task, sources: Any) -> dict[str, set[Any]]:
    """The replies that each source's branches may name. A run reads replies by these, so they must be right."""
    known = {}
    for entry in listed(sources, "the policy's sources"):
        entry = keyed(entry, "a source of the policy", "name kind replies", "nearest")
        require(isinstance(entry.get("nearest", False), bool), "nearest is not true or false")
        name = str(read_name(entry["name"], "a source"))
        source = task.sources.get(name)
        if source is None or source.kind != entry["kind"] or name in known:
            raise Invalid("a source of the policy is repeated, or is not the task's source of that kind")
        replies = {read_name(reply, "a source") for reply in listed(entry["replies"], "replies")}
        if source.kind == "noisy":
            replies = set(map(str, replies))
        own = {"noisy": set(map(str, source.replies)), "categorical": source.cells, "numeric": ()}[source.kind]
        require(replies.issuperset(own), "a source of the policy lacks some of the task's replies")
        known[name] = {"low", "high", None} if source.kind == "numeric" else replies
    return known


def _node(
    task: Task, known: dict[str, set[Any]], scales: dict[str, Any], responses: dict[Any, int], given: Any, where: str
) -> dict[str, Any]:
    """A node with its `response` as an index, its `branches` as a mapping, and all nodes that can be `next`."""
    require(isinstance(given, dict), f"{where} is not an object")
    if "toss" in given:
        pairs = [listed(pair, f"a branch of {where}", 2) for pair in listed(keyed(given, where, "toss")["toss"], where)]
        chances = [mpq(real(chance, f"a chance of {where}", 0, 1)) for chance, _ in pairs]
        total = sum(chances, mpq(0))
        require(abs(total - 1) <= 1e-9, f"the chances of {where} do not sum to 1")
        return {"toss": [chance / total for chance in chances], "next": [to for _, to in pairs]}
    if "kernel" in given:
        span = keyed(keyed(given, where, "call kernel branches")["kernel"], f"the kernel of {where}", "scale low high")
        read_name(given["call"], where)
        require(isinstance(span["scale"], str) and span["scale"] in scales, f"{where} uses an unknown scale")
        pairs = [listed(pair, f"a branch of {where}", 2) for pair in listed(given["branches"], where, 2)]
        require([reply for reply, _ in pairs] == [0, 1], f"the replies of {where} are not 0 and 1")
        yes = range(integer(span["low"], f"the low of {where}"), integer(span["high"], f"the high of {where}"))
        return {"call": None, "places": scales[span["scale"]], "yes": yes, "next": [to for _, to in pairs]}
    if "call" in given:
        name = str(read_name(given["call"], where))
        require(name in known, f"{where} calls a source that the policy does not list")
        kind = task.sources[name].kind
        keys = "call branches otherwise threshold" if kind == "numeric" else "call branches otherwise"
        node = keyed(given, where, keys)
        node["call"] = name
        if kind == "numeric":
            real(node["threshold"], f"the threshold of {where}")
        pairs = [listed(pair, f"a branch of {where}", 2) for pair in listed(node["branches"], f"{where}'s branches")]
        node["branches"] = {str(reply) if kind == "noisy" else read_name(reply, where): to for reply, to in pairs}
        distinct = len(node["branches"]) == len(pairs)
        require(distinct and node["branches"].keys() <= known[name], f"{where} has a repeated or unknown reply")
        node["next"] = [*node["branches"].values(), node["otherwise"]]
    else:
        action = "verify" if "verify" in given else "output"
        node = keyed(given, where, "verify accepted rejected" if action == "verify" else "output")
        label = node[action]
        label = tuple(integer(entry, where) for entry in label) if isinstance(label, list) else read_name(label, where)
        require(label in responses, f"{where} names a response that the task lacks")
        node["response"] = responses[label]
        node["next"] = [node["accepted"], node["rejected"]] if action == "verify" else []
    return node


def _require_no_repeat(task: Task, nodes: list[dict[str, Any]], last_first: list[int]) -> None:
    called = {node["call"] for node in nodes if "otherwise" in node and task.sources[node["call"]].kind == "noisy"}
    if len(called) * len(nodes) > _MOST_MARKS:
        raise TooLarge
    bits = {name: 1 << place for place, name in enumerate(called)}
    ahead = [0] * len(nodes)
    for index in last_first:
        for child in nodes[index]["next"]:
            ahead[index] |= ahead[child]
        own = bits.get(nodes[index]["call"], 0) if "call" in nodes[index] else 0
        require(not ahead[index] & own, f"node {index} calls a noisy source that is called again, but repeat is false")
        ahead[index] |= own


def _longest(nodes: list[dict[str, Any]], last_first: list[int], named: bool) -> list[tuple[int, int, int]]:
    """The most calls, verifications and steps from each node. `named` leaves out each `otherwise` that is not taken."""
    ahead = [(0, 0, 0)] * len(nodes)
    for index in last_first:
        node = nodes[index]
        call, verify = "call" in node, "verify" in node
        children = node["next"]
        if named and "otherwise" in node and "otherwise_taken" not in node:
            children = children[:-1] or children
        if children:
            calls, verifications, steps = map(max, zip(*(ahead[child] for child in children), strict=True))
            ahead[index] = calls + call, verifications + verify, steps + call + verify
    return ahead


def _expectations(
    task: Task, nodes: list[dict[str, Any]], last_first: list[int], findings: Findings
) -> tuple[Number, dict[Any, Number], Number]:
    """The success, the calls to each source, and the verifications."""
    arriving: dict[int, Masses] = defaultdict(lambda: defaultdict(int))
    arriving[0].update((world, weight) for world, weight in enumerate(findings.each(task.weights)) if weight)
    # Each world has its own denominators, so the worlds are added up only at the end.
    calls: dict[Any, Masses] = defaultdict(lambda: defaultdict(int))
    covered: Masses = defaultdict(int)
    verifications: Masses = defaultdict(int)
    waiting = 0
    room: dict[int, int] = defaultdict(int)  # What the masses that chance sent to each node take.
    for index in reversed(last_first):
        findings.tick()
        node, masses = nodes[index], arriving.pop(index, {})
        waiting -= room.pop(index, 0)
        if "output" in node:
            for world, mass in findings.each(masses.items()):
                if accepts(task, world, node["response"]):
                    covered[world] += mass
            continue
        spent = calls[node["call"]] if "call" in node else verifications if "verify" in node else None
        exits = _list_exits(task, nodes, index, masses)
        for world, mass in findings.each(masses.items()):
            steps, ways = exits[world] if exits else (1, _next_nodes(task, node, world))
            if spent is not None:
                spent[world] += mass * steps
            for child, chance in ways:
                if chance:
                    arriving[child][world] += (share := mass * chance)
                    if type(share) is not int:
                        findings.tick()
                        size = 1 + share.denominator.bit_length() // 512
                        room[child], waiting = room[child] + size, waiting + size
            if waiting > _MOST_MASSES + 4 * len(task.weights):
                raise TooLarge

    def mean(masses: Masses) -> Number:
        terms = list(masses.values())
        while len(terms) > 1:  # In pairs, so that few sums are long.
            findings.tick()
            terms = [sum(terms[at : at + 2]) for at in findings.each(range(0, len(terms), 2))]
        return sum(terms) / mpq(sum(task.weights))

    return mean(covered), {name: mean(masses) for name, masses in calls.items()}, mean(verifications)


def _list_exits(task: Task, nodes: list[dict[str, Any]], index: int, masses: Masses) -> dict[int, Any]:
    """Each world's verifications down a list of unique answers, and its way out. Empty if `index` starts no such list.

    A node at a time, a long list would take a step for each pair of a world and an answer.
    """
    if "verify" not in nodes[index] or task.answers is None or task.false_accept or task.false_reject:
        return {}
    left, exits, steps = defaultdict(list), dict[int, Any](), 0
    for world in masses:
        left[task.answers[world]].append(world)
    while left and "verify" in (node := nodes[index]):
        steps, index = steps + 1, node["rejected"]
        exits |= dict.fromkeys(left.pop(node["response"], ()), (steps, [(node["accepted"], 1)]))
    return exits | {world: (steps, [(index, 1)]) for worlds in left.values() for world in worlds}


def _next_nodes(task: Task, node: dict[str, Any], world: int) -> list[tuple[int, Any]]:
    """Each node that can follow in a world, with its chance."""
    if "verify" in node:
        chance = chance_of_accept(task, world, node["response"])
        return [(node["accepted"], chance), (node["rejected"], 1 - chance)]
    if "places" in node:
        return [(node["next"][node["places"][world] in node["yes"]], 1)]
    if "call" in node:
        replies = replies_in(task, node["call"], node.get("threshold"), world)
        if not all(reply in node["branches"] for reply, _ in replies):
            node["otherwise_taken"] = True
        return [(node["branches"].get(reply, node["otherwise"]), chance) for reply, chance in replies]
    return list(zip(node["next"], node.get("toss", ()), strict=True))
