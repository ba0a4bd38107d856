"""Which calls of a policy pay a cost that is charged once on a branch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from callfront.core.errors import InputError
from callfront.policies.building import Place, grown, relinked
from callfront.policies.tree import CallNode, Node, TreePolicy
from callfront.tables.costs import Costs
from callfront.tables.stopping import SetupMeter

_MOST_COPIES = 2**20
_NODE_WORK = 128  # In array cells.


def with_fees(
    policy: TreePolicy, costs: Costs, names: Mapping[Any, Any], meter: SetupMeter
) -> tuple[TreePolicy, list[int], list[float]]:
    """A policy that does the same, each of its nodes' places in `policy`, and what each pays the first time.

    Branches that meet at a node may have paid different fees, so the node is copied for each set of fees that are paid
    and could come up again. `names` gives the task's name for each of the policy's sources.
    """
    own, ahead = dict[int, int](), dict[int, int]()
    for index in reversed(policy.order):
        meter.step(_NODE_WORK)
        node = policy.nodes[index]
        ahead[index] = own[index] = costs.fees_of(names.get(node.source)) if isinstance(node, CallNode) else 0
        for child in node.children:
            ahead[index] |= ahead[child]
    origins, fees = list[int](), list[float]()

    def step(state: tuple[int, int], place: Place) -> Node:
        index, paid = state
        meter.step(_NODE_WORK)
        if len(origins) > len(own) + _MOST_COPIES:
            raise InputError(f"following this policy's costs passes the limit of {_MOST_COPIES:,}; use a smaller one")
        origins.append(index)
        fees.append(costs.amount(own[index] & ~paid))
        return relinked(policy.nodes[index], lambda child: place((child, (paid | own[index]) & ahead[child])))

    return replace(policy, nodes=tuple(grown((0, 0), step))), origins, fees
