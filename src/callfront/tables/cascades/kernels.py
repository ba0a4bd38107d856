"""The compiled loops of a cascade's search. The package's docstring defines the terms."""

from typing import Any

import numpy as np

from callfront.jit.kernel import kernel


@kernel
def add_rows(rows: Any, places: Any, task: Any, multisets: Any, first: int, extendable: int, sums: Any) -> None:
    """Add the layers of each of `rows` to the row of `sums` that `places` names.

    They are its mass after each multiset from `first` on, and then for each varying cost, what that mass pays for a
    draw after the first `extendable` of those. `task` is `Draws.arrays`, and `multisets` holds `parent`, `last` and
    `before` of `Multisets`.
    """
    weights, fails, trials, cost, varying = task
    parent, last, before = multisets
    failing = np.empty(len(parent))
    wanted = failing[first:]
    count = len(wanted)
    for index in range(len(rows)):
        row, own = rows[index], sums[places[index]]
        failing[0] = weights[row]
        for multiset in range(1, len(parent)):
            left = max(fails[row, last[multiset]] - before[multiset], 0.0)
            failing[multiset] = failing[parent[multiset]] * (left / (trials[row, last[multiset]] - before[multiset]))
        for multiset in range(count):
            own[multiset] += wanted[multiset]
        for slot in range(len(varying)):
            price, layer = cost[row, varying[slot]], own[count + slot * extendable :]
            for multiset in range(extendable):
                layer[multiset] += wanted[multiset] * price


@kernel
def add_atoms(sums: Any, places: Any, merged: Any) -> None:
    """Add each row of `sums` to the row of `merged` that `places` names."""
    for atom in range(len(places)):
        own, into = sums[atom], merged[places[atom]]
        for layer in range(len(own)):
            into[layer] += own[layer]


@kernel
def least_values(
    table: Any, multisets: Any, draws: Any, splits: Any, caps: Any, rates: Any, values: Any, low: int, high: int
) -> None:
    """Fill `values[multiset, cell]` with the least cost + rate · failure from that state on.

    It does the multisets from `low` up to `high`, and needs those after them to be done. A draw of response j costs
    `prices[j] · table[layers[j] + multiset]`. `caps` has the most verifications in each cell, and `splits` the calls,
    as in `Cells`.
    """
    sizes, following = multisets
    layers, prices = draws
    parents, call_costs, starts, children = splits
    rate, verification, interleaved = rates
    extendable, cells = values.shape
    for multiset in range(high - 1, low - 1, -1):
        best, mass = values[multiset], table[multiset]
        for cell in range(cells):
            best[cell] = np.inf
        for response in range(len(prices)):
            larger = following[multiset, response]
            if larger < 0:
                continue
            price, paid, failed = prices[response], table[layers[response] + multiset], table[larger]
            if larger < extendable:
                later = values[larger]
                for cell in range(cells):
                    after = min(rate * failed[cell], verification * mass[cell] + later[cell])
                    best[cell] = min(best[cell], price * paid[cell] + after)
            else:
                for cell in range(cells):
                    best[cell] = min(best[cell], price * paid[cell] + rate * failed[cell])
        for cell in range(cells):
            if sizes[multiset] > caps[cell]:
                best[cell] = np.inf
        if interleaved or not multiset:
            for split in range(len(parents)):
                value = call_costs[split] * mass[parents[split]]
                for link in range(starts[split], starts[split + 1]):
                    value += best[children[link]]
                best[parents[split]] = min(best[parents[split]], value)
