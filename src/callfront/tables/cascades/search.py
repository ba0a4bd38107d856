"""The cascade of least cost + rate · failure, by dynamic programming over cells and multisets."""

from functools import cached_property
from typing import Any

import numpy as np

from callfront.policies.building import Listing, Place, grown
from callfront.policies.tree import CallNode, Node, TreePolicy, VerifyNode
from callfront.search.driver import Driver
from callfront.tables.candidates import source_types
from callfront.tables.cascades.kernels import least_values
from callfront.tables.cascades.rules import Rules
from callfront.tables.cascades.tables import Table
from callfront.tables.columns import Floats
from callfront.tables.costs import Costs
from callfront.tables.hull import Point, already_built
from callfront.tables.task import Task

_TIE = 1 + 2**-47  # Values this close differ only by rounding, and the simpler step wins.
_SLICE = 2**25  # Steps of a sweep between two looks at the driver. A sweep of one slice always ends.
_NO_SPLITS = np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(1, dtype=np.int64), np.zeros(0, dtype=np.int64)


class Cascades:
    """`complete` says whether the table holds every policy that the rules allow."""

    def __init__(self, task: Task, table: Table, rules: Rules, costs: Costs, interleaved: bool, driver: Driver) -> None:
        self._rules, self._driver = rules, driver
        self._task, self._table, self._costs, self._interleaved = task, table, costs, interleaved
        draws, multisets, cells = table.draws, table.multisets, table.cells
        self._layers, self._prices = np.zeros(len(task.responses), dtype=np.int64), draws.cost[0].copy()
        self._layers[draws.varying] = len(multisets.sizes) + len(multisets.following) * np.arange(len(draws.varying))
        self._prices[draws.varying] = 1.0
        self._call_costs = cells.charges(table.tests, costs)
        self._values = np.empty((len(multisets.following), len(cells.depths)))
        firsts = np.flatnonzero(np.diff(cells.parents, prepend=-1, append=-1))
        self._splits = np.zeros((len(cells.depths), 2), dtype=np.int64)
        self._splits[cells.parents[firsts[:-1]]] = np.column_stack([firsts[:-1], firsts[1:]])
        self._caps = np.full(len(cells.depths), rules.size - 1)
        if rules.total is not None:
            self._caps = np.minimum(self._caps, rules.total - cells.depths)
        self.complete = multisets.complete and cells.complete and int(multisets.sizes[-1]) == rules.size
        self._steps = len(cells.depths) * len(task.responses) + 4 * len(cells.children)  # Of a sweep, per multiset.

    @cached_property
    def _shallow(self) -> "Cascades":
        """The search over as many whole levels of cells as one slice can sweep, for use after a stop."""
        depths = self._table.cells.depths
        most = _SLICE // (len(self._values) * (len(self._task.responses) + 8))
        count = max(1, int(np.searchsorted(depths, depths[min(most, len(depths) - 1)])))
        table = self._table.first(count) if count < len(depths) else self._table
        return Cascades(self._task, table, self._rules, self._costs, self._interleaved, Driver())

    def best(
        self, rate: float | None, calls: int | None = None, verifications: int | None = None
    ) -> tuple[Point, bool]:
        """The policy of least cost + `rate` · failure, and whether the sweep of the whole table ended before a stop.

        Without a rate it is one of the highest success, at any cost. Lower caps than the table's may be given, that on
        calls only if the table has one.
        """
        table, cells = self._table, self._table.cells
        caps = self._caps if verifications is None else np.minimum(self._caps, verifications)
        caps = caps if calls is None else np.where(cells.depths > calls, -1, caps)
        scale = float(rate is not None)
        draws, call_costs = (self._layers, scale * self._prices), scale * self._call_costs
        rates = 1.0 if rate is None else rate, scale * self._costs.verification, float(self._interleaved)
        splits = cells.parents, call_costs, cells.starts, cells.children
        multisets = table.multisets.sizes, table.multisets.following
        step = max(1, _SLICE // self._steps)
        for high in range(len(self._values), 0, -step):
            if step < len(self._values) and self._driver.should_stop():
                return self._shallow.best(rate, calls, verifications)[0], False
            least_values(table.entries, multisets, draws, splits, caps, rates, self._values, max(0, high - step), high)
        sums, called = np.zeros(4), []  # Failure, cost, calls and verifications.

        def draw(entries: Floats, values: Floats, multiset: int, least: float) -> tuple[int, bool] | None:
            """Of the responses that attain the value `least`, the likeliest to pass, and whether to verify it."""
            following = table.multisets.following[multiset]
            failed = np.where(following < 0, np.inf, entries[following])
            paid, open_ = draws[1] * entries[self._layers + multiset], (following >= 0) & (following < len(values))
            later = rates[1] * entries[multiset] + np.where(open_, values[following * open_], np.inf)
            for verify, after in enumerate((np.where(following < 0, np.inf, rates[0] * entries[following]), later)):
                if (ties := paid + after <= least * _TIE).any():
                    return int(np.argmin(np.where(ties, failed, np.inf))), bool(verify)
            return None

        def fallback_list(cell: int, multiset: int, cap: int) -> Listing:
            """The best list from here, for a reply that no row of the table gives."""
            entries, values, names = table.entries[:, cell : cell + 1].copy(), np.empty((len(self._values), 1)), []
            least_values(entries, multisets, draws, _NO_SPLITS, np.array([cap]), rates, values, multiset, len(values))
            while (found := draw(entries[:, 0], values[:, 0], multiset, values[multiset, 0])) is not None:
                names.append(self._task.responses[found[0]])
                if not found[1]:
                    break
                multiset = int(table.multisets.following[multiset, found[0]])
            return Listing(names)

        def state(cell: int, multiset: int) -> Any:
            entries, least = table.entries[:, cell], self._values[multiset, cell]
            if (found := draw(entries, self._values[:, cell], multiset, least)) is None:
                return cell, multiset, None
            response, verify = found
            sums[1] += self._prices[response] * entries[self._layers[response] + multiset]
            if verify:
                return cell, multiset, response
            sums[0] += entries[table.multisets.following[multiset, response]]
            return Listing([self._task.responses[response]])

        def node(given: tuple[int, int, int | None], place: Place) -> Node:
            cell, multiset, response = given
            mass = table.entries[multiset, cell]
            if response is not None:
                sums[:] += 0, self._costs.verification * mass, 0, mass
                name = self._task.responses[response]
                return VerifyNode(
                    name, place(Listing([name])), place(state(cell, table.multisets.following[multiset, response]))
                )
            low, high = self._splits[cell]
            starts = cells.starts[low : high + 1]
            values = np.add.reduceat(
                self._values[multiset, cells.children[starts[0] : starts[-1]]], starts[:-1] - starts[0]
            )
            values += call_costs[low:high] * mass
            split = low + int(np.argmax(values <= values.min() * _TIE))
            sums[:] += 0, self._call_costs[split] * mass, mass, 0
            called.append(test := table.tests[cells.tests[split]])
            links = range(cells.starts[split], cells.starts[split + 1])
            otherwise = place(fallback_list(cell, multiset, caps[cells.children[links[0]]]))
            branches = tuple(
                (
                    test.replies[cells.replies[link]],
                    place(state(child, multiset)) if table.entries[multiset, child] else otherwise,
                )
                for link, child in zip(links, cells.children[links], strict=True)
            )
            return CallNode(test.source.name, branches, otherwise, test.threshold)

        policy = TreePolicy(tuple(grown(state(0, 0), node)), source_types(called))
        total = float(table.entries[0, 0])
        cost, made, verified = (sums[1:] / total).tolist()
        success = max(0.0, (total - float(sums[0])) / total)
        return Point(success, cost, made, verified, already_built(policy)), True
