"""A policy as a point of the hull."""

from callfront.policies.tree import TreePolicy
from callfront.tables.costs import Costs
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.hull import Point
from callfront.tables.task import Task


def measured(task: Task, policy: TreePolicy, costs: Costs) -> Point:
    flow = flow_of(task, policy)
    return Point(flow.success, flow.cost(costs), flow.expected_calls, flow.expected_verifications, lambda _: policy)
