"""The best cascade at a rate of exchange between cost and failure, by dynamic programming over cells and bags."""

from typing import Any

import numpy as np

from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, Node, TreePolicy, VerifyNode
from callfront.tables.candidates import source_types
from callfront.tables.cascades.kernels import least_values
from callfront.tables.cascades.rules import Rules
from callfront.tables.cascades.tables import Table
from callfront.tables.columns import Floats
from callfront.tables.costs import Costs
from callfront.tables.hull import Point
from callfront.tables.task import Task

_TIE = 1 + 2**-47  # Values this close differ only by rounding, and the simpler step wins.
_NO_SPLITS = np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(1, dtype=np.int64), np.zeros(0, dtype=np.int64)


class Cascades:
    """`complete` says whether the table holds every policy that the rules allow."""

    def __init__(self, task: Task, table: Table, rules: Rules, costs: Costs, interleaved: bool) -> None:
        self._task, self._table, self._costs, self._interleaved = task, table, costs, interleaved
        draws, bags, cells = table.draws, table.bags, table.cells
        self._lines, self._prices = np.zeros(len(task.responses), dtype=np.int64), draws.cost[0].copy()
        self._lines[draws.varying] = len(bags.sizes) + len(bags.following) * np.arange(len(draws.varying))
        self._prices[draws.varying] = 1.0
        self._call_costs = np.array([costs.of(test.source.name) for test in table.tests])[cells.tests].astype(float)
        self._values = np.empty((len(bags.following), len(cells.depths)))
        firsts = np.flatnonzero(np.diff(cells.parents, prepend=-1, append=-1))
        self._splits = np.zeros((len(cells.depths), 2), dtype=np.int64)
        self._splits[cells.parents[firsts[:-1]]] = np.column_stack([firsts[:-1], firsts[1:]])
        self._caps = np.full(len(cells.depths), rules.size - 1)
        if rules.total is not None:
            self._caps = np.minimum(self._caps, rules.total - cells.depths)
        self.complete = bags.complete and cells.complete and int(bags.sizes[-1]) == rules.size

    def best(self, rate: float | None, calls: int | None = None, verifications: int | None = None) -> Point:
        """The policy of least cost + `rate` · failure; without a rate, one of the highest success at any cost.

        Lower caps than the table's may be given, that on calls only if the table has one.
        """
        table, cells = self._table, self._table.cells
        caps = self._caps if verifications is None else np.minimum(self._caps, verifications)
        caps = caps if calls is None else np.where(cells.depths > calls, -1, caps)
        scale = float(rate is not None)
        draws, call_costs = (self._lines, scale * self._prices), scale * self._call_costs
        rates = 1.0 if rate is None else rate, scale * self._costs.verification, float(self._interleaved)
        splits = cells.parents, call_costs, cells.starts, cells.children
        bags = table.bags.sizes, table.bags.following
        least_values(table.entries, bags, draws, splits, caps, rates, self._values)
        sums, called = np.zeros(4), []  # Failure, cost, calls and verifications.

        def draw(entries: Floats, values: Floats, bag: int, least: float) -> tuple[int, bool] | None:
            """A response that attains `least`, the likeliest to pass, and whether to verify it."""
            following = table.bags.following[bag]
            failed = np.where(following < 0, np.inf, entries[following])
            paid, open_ = draws[1] * entries[self._lines + bag], (following >= 0) & (following < len(values))
            later = rates[1] * entries[bag] + np.where(open_, values[following * open_], np.inf)
            for verify, after in enumerate((np.where(following < 0, np.inf, rates[0] * entries[following]), later)):
                if (ties := paid + after <= least * _TIE).any():
                    return int(np.argmin(np.where(ties, failed, np.inf))), bool(verify)
            return None

        def unaided(cell: int, bag: int, cap: int) -> Listing:
            """The best list from here, for a reply that no row of the table gives."""
            entries, values, names = table.entries[:, cell : cell + 1].copy(), np.empty((len(self._values), 1)), []
            least_values(entries, bags, draws, _NO_SPLITS, np.array([cap]), rates, values)
            while (found := draw(entries[:, 0], values[:, 0], bag, values[bag, 0])) is not None:
                names.append(self._task.responses[found[0]])
                if not found[1]:
                    break
                bag = int(table.bags.following[bag, found[0]])
            return Listing(names)

        def state(cell: int, bag: int) -> Any:
            entries, least = table.entries[:, cell], self._values[bag, cell]
            if (found := draw(entries, self._values[:, cell], bag, least)) is None:
                return cell, bag, None
            response, verify = found
            sums[1] += self._prices[response] * entries[self._lines[response] + bag]
            if verify:
                return cell, bag, response
            sums[0] += entries[table.bags.following[bag, response]]
            return Listing([self._task.responses[response]])

        def node(given: tuple[int, int, int | None], place: Place) -> Node:
            cell, bag, response = given
            mass = table.entries[bag, cell]
            if response is not None:
                sums[:] += 0, self._costs.verification * mass, 0, mass
                name = self._task.responses[response]
                return VerifyNode(name, place(Listing([name])), place(state(cell, table.bags.following[bag, response])))
            low, high = self._splits[cell]
            starts = cells.starts[low : high + 1]
            values = np.add.reduceat(self._values[bag, cells.children[starts[0] : starts[-1]]], starts[:-1] - starts[0])
            values += call_costs[low:high] * mass
            split = low + int(np.argmax(values <= values.min() * _TIE))
            sums[:] += 0, self._call_costs[split] * mass, mass, 0
            called.append(test := table.tests[cells.tests[split]])
            links = range(cells.starts[split], cells.starts[split + 1])
            otherwise = place(unaided(cell, bag, caps[cells.children[links[0]]]))
            branches = tuple(
                (
                    test.replies[cells.replies[link]],
                    place(state(child, bag)) if table.entries[bag, child] else otherwise,
                )
                for link, child in zip(links, cells.children[links], strict=True)
            )
            return CallNode(test.source.name, branches, otherwise, test.threshold)

        policy = TreePolicy(tuple(grown(state(0, 0), node)), source_types(called))
        total = float(table.entries[0, 0])
        cost, made, verified = (sums[1:] / total).tolist()
        return Point(max(0.0, (total - float(sums[0])) / total), cost, made, verified, lambda _: policy)
