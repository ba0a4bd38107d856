"""Protocols to audit: random adaptive trees, and the ones that the paper's proofs construct."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from callfront.paper.statements.formulas import Floats, inclusion
from callfront.paper.statements.instances import Instance
from callfront.policies.designed import DesignedNode, TossNode
from callfront.policies.tree import Node, OutputNode, TreePolicy, VerifyNode


class TreeBuilder:
    """Builds a policy tree from its leaves up. Each method returns the number of its node, to use as a child."""

    def __init__(self) -> None:
        self._nodes: list[Any] = [None]

    def _add(self, node: Node) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def output(self, response: int) -> int:
        return self._add(OutputNode(response))

    def verify(self, response: int, rejected: int, accepted: int | None = None) -> int:
        """By default an accepted response is the output."""
        return self._add(VerifyNode(response, self.output(response) if accepted is None else accepted, rejected))

    def listing(self, responses: Sequence[int]) -> int:
        """Verify all but the last, and output that if none is accepted."""
        first, *rest = responses
        return self.verify(first, self.listing(rest)) if rest else self.output(first)

    def call(self, kernel: Any, children: Sequence[int], name: str | None = None) -> int:
        """`kernel` is worlds × replies. A call without a `name` gets a new source."""
        rows = tuple(map(tuple, np.asarray(kernel, dtype=float).tolist()))
        return self._add(DesignedNode(name or f"source {len(self._nodes)}", tuple(enumerate(children)), rows))

    def ask(self, yes: Any, children: Sequence[int], name: str | None = None) -> int:
        """A yes/no call, given the chance of a yes in each world and the children for no and for yes."""
        chances = np.asarray(yes, dtype=float)
        return self.call(np.column_stack([1 - chances, chances]), children, name)

    def toss(self, chance: float, first: int, second: int) -> int:
        return self._add(TossNode(((chance, first), (1 - chance, second))))

    def policy(self, root: int) -> TreePolicy:
        return TreePolicy((self._nodes[root], *self._nodes[1:]), {})


def random_protocol(
    instance: Instance,
    rng: np.random.Generator,
    *,
    calls: int = 3,
    overrun: int = 0,
    total: int = 5,
    replies: int = 2,
    fixed: bool = False,
) -> TreePolicy:
    """An adaptive, randomised protocol within these caps, which sometimes makes up to `overrun` verifications past n.

    It usually verifies the likeliest response and calls nearly deterministic sources. A purely random protocol would
    succeed so rarely that every lower bound on its information would be zero. A source's kernel depends on the whole
    history or, if `fixed`, only on the earlier requests and replies, as Theorem 7 requires.
    """
    tree, worlds = TreeBuilder(), len(instance.prior)
    kernels: dict[str, Floats] = {}

    def kernel_of(name: str) -> Floats:
        if name not in kernels:
            size = int(rng.integers(2, replies + 1))
            noise = rng.choice([0, 0.1, 1])
            deterministic = np.eye(size)[rng.integers(size, size=worlds)]
            kernels[name] = (1 - noise) * deterministic + noise * rng.dirichlet(np.full(size, 0.5), worlds)
        return kernels[name]

    def response(belief: Floats) -> int:
        return int((belief @ instance.accept).argmax() if rng.random() < 0.9 else rng.integers(len(instance.passes)))

    def grow(belief: Floats, calls: int, tries: int, steps: int, history: str, may_toss: bool = True) -> int:
        """A subtree with at most so many calls, verifications (`tries`) and both together (`steps`)."""
        allowed = np.array([True, min(calls, steps) > 0, min(tries, steps) > 0, may_toss and steps > 1])
        odds = allowed * [0.4, 4, 4 if tries > overrun else 0.25, 0.5]  # To output, call, verify and toss.
        action = np.searchsorted(np.cumsum(odds), rng.random() * odds.sum(), "right")
        if action == 0:
            return tree.output(response(belief))
        if action == 1:
            name = f"{history} {rng.integers(2)}" if fixed else str(len(kernels))
            columns = enumerate(kernel_of(name).T)
            children = [grow(belief * column, calls - 1, tries, steps - 1, f"{name}={z}") for z, column in columns]
            return tree.call(kernels[name], children, name.strip())
        if action == 2:
            passes, after = instance.passes[tried := response(belief)], (calls, tries - 1, steps - 1, history)
            accepted = grow(belief * passes, *after) if rng.random() < 0.3 else None
            return tree.verify(tried, grow(belief * (1 - passes), *after), accepted)
        first, second = (grow(belief, calls, tries, steps, history, False) for _ in range(2))
        return tree.toss(float(rng.random()), first, second)

    return tree.policy(grow(instance.prior, calls, instance.verifications + overrun, total, ""))


def one_observation(lists: Sequence[Sequence[int]], channel: Floats) -> TreePolicy:
    """Appendix C.3: a source names a list, and the learner verifies it."""
    tree = TreeBuilder()
    return tree.policy(tree.call(channel, [tree.listing(members) for members in lists]))


def block_depths(prior: Floats, size: int) -> list[tuple[list[int], int]]:
    """Appendix I.1: the worlds of positive prior in blocks of `size`, each with the length of its codeword."""
    worlds = np.flatnonzero(prior).tolist()
    if len(worlds) <= size:
        return [(worlds, 0)]
    shares = inclusion(prior[worlds], size).tolist()
    order = sorted((math.ceil(-math.log2(share)) + 1, world) for share, world in zip(shares, worlds, strict=True))
    starts = range(0, len(order), size)
    return [([world for _, world in order[start : start + size]], order[start][0]) for start in starts]


def block_code(instance: Instance, covered: Floats | None = None) -> TreePolicy:
    """Appendix I.1's protocol for unique answers: read a block's codeword, a bit a call, and verify the block.

    With `covered`, a first call says yes with that probability in each world, and the protocol gives up after a no.
    """
    tree, prior = TreeBuilder(), instance.prior if covered is None else instance.prior * covered
    words: dict[str, list[int]] = {}
    used = 0.0  # The canonical prefix code: each word is the Kraft sum of those before it, in binary.
    for block, depth in block_depths(prior / prior.sum(), instance.verifications + 1):
        words[format(int(used * 2**depth), f"0{depth}b") if depth else ""] = block
        used += 2.0**-depth

    def read(prefix: str) -> int:
        if prefix in words or not any(word.startswith(prefix) for word in words):
            return tree.listing(words.get(prefix, [0]))
        ones = [world for word, block in words.items() if word.startswith(f"{prefix}1") for world in block]
        return tree.ask(np.isin(np.arange(len(prior)), ones), [read(f"{prefix}0"), read(f"{prefix}1")])

    return tree.policy(read("") if covered is None else tree.ask(covered, [tree.output(0), read("")]))
