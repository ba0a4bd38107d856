"""The loops of a cascade's search. A table has a line for each bag's mass, then one for each varying cost."""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel


@kernel
def add_rows(rows: Any, places: Any, task: Any, bags: Any, first: int, drawing: int, sums: Any) -> None:
    """Add each row's lines to `sums[place]`: its mass after each bag from `first` on, and then for `drawing` of those,
    what one more draw costs it there.
    """
    weights, fails, trials, cost, varying = task
    parent, last, before = bags
    failing = np.empty(len(parent))
    wanted = failing[first:]
    count = len(wanted)
    for index in range(len(rows)):
        row, own = rows[index], sums[places[index]]
        failing[0] = weights[row]
        for bag in range(1, len(parent)):
            left = max(fails[row, last[bag]] - before[bag], 0.0)
            failing[bag] = failing[parent[bag]] * (left / (trials[row, last[bag]] - before[bag]))
        for bag in range(count):
            own[bag] += wanted[bag]
        for slot in range(len(varying)):
            price, line = cost[row, varying[slot]], own[count + slot * drawing :]
            for bag in range(drawing):
                line[bag] += wanted[bag] * price


@kernel
def add_atoms(sums: Any, places: Any, merged: Any) -> None:
    for atom in range(len(places)):
        own, into = sums[atom], merged[places[atom]]
        for line in range(len(own)):
            into[line] += own[line]


@kernel
def least_values(table: Any, bags: Any, draws: Any, splits: Any, caps: Any, rates: Any, values: Any) -> None:
    """Fill `values[bag, cell]` with the least cost + rate · failure from there on.

    A draw of response j costs `prices[j] · table[lines[j] + bag]`. `caps` are the most verifications in each cell.
    """
    sizes, following = bags
    lines, prices = draws
    parents, call_costs, starts, children = splits
    rate, verification, interleaved = rates
    drawing, cells = values.shape
    for bag in range(drawing - 1, -1, -1):
        best, mass = values[bag], table[bag]
        for cell in range(cells):
            best[cell] = np.inf
        for response in range(len(prices)):
            larger = following[bag, response]
            if larger < 0:
                continue
            price, paid, failed = prices[response], table[lines[response] + bag], table[larger]
            if larger < drawing:
                later = values[larger]
                for cell in range(cells):
                    after = min(rate * failed[cell], verification * mass[cell] + later[cell])
                    best[cell] = min(best[cell], price * paid[cell] + after)
            else:
                for cell in range(cells):
                    best[cell] = min(best[cell], price * paid[cell] + rate * failed[cell])
        for cell in range(cells):
            if sizes[bag] > caps[cell]:
                best[cell] = np.inf
        for split in range(len(parents) if interleaved or not bag else 0):
            value = call_costs[split] * mass[parents[split]]
            for link in range(starts[split], starts[split + 1]):
                value += best[children[link]]
            best[parents[split]] = min(best[parents[split]], value)
