"""Count the shortest cycles that flip a logical, where the checks are a graph's, without visiting each.

Let the shortest have length d. A closed walk of that length that flips a logical is such a cycle, or else part of it
would be a shorter one. Likewise two paths with the same ends and under d edges in all flip the same logicals. So from
any of its vertices, a shortest cycle is two shortest paths, which meet at a vertex or are joined by an edge, and the
shortest paths to a nearer vertex all flip the same. Counting paths by breadth-first search then counts the cycles.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from callfront.core.fields import Field
from callfront.linear.methods.cycles import Graph
from callfront.search.driver import Driver

Flips = tuple[int, ...]  # The limbs of the logicals that a path flips.


class _Paths(NamedTuple):
    """A set of equally long paths from the root to one vertex."""

    total: int
    flips: Flips
    last_steps: list[tuple[int, "_Paths"]]  # Each last edge, with the paths that lead to it.

    def edges(self, number: int) -> list[int]:
        """The path with this number, from 0 up to `total`."""
        edges, paths = [], self
        while paths.last_steps:
            for edge, before in paths.last_steps:
                if number < before.total:
                    edges.append(edge)
                    paths = before
                    break
                number -= before.total
        return edges


def shortest_cycles(
    field: Field, graph: Graph, length: int, wanted: int, driver: Driver
) -> tuple[int | None, list[tuple[int, ...]]]:
    """The number of the shortest cycles, which have `length` ≥ 2 edges, and `wanted` of them. None if stopped."""
    count, cycles = 0, list[tuple[int, ...]]()
    for one, other in _halves(field, graph, length, driver):
        count += one.total * other.total
        for number in range(min(one.total * other.total, wanted - len(cycles))):
            if driver.should_stop():
                break
            cycles.append(tuple(sorted(one.edges(number % one.total) + other.edges(number // one.total))))
    return None if driver.stopped else count, cycles


def _halves(field: Field, graph: Graph, length: int, driver: Driver) -> Iterator[tuple[_Paths, _Paths]]:
    """Pairs of sets of paths. Each shortest cycle is a path of one set and a path of the other, in exactly one way."""
    starts, edges, ends = graph.starts.tolist(), graph.edges.tolist(), graph.ends.tolist()
    labels, limbs = list(map(tuple, graph.labels.tolist())), graph.labels.shape[1]
    removed: set[int] = set()  # A cycle is counted from its lowest root.

    @cache
    def along(flips: Flips, label: Flips, downward: bool) -> Flips:
        before, step = np.array([flips, label], np.uint64 if field.size == 2 else np.int64)
        return tuple(field.add(before, step if downward else field.negative(step)).tolist())

    for root in np.flatnonzero(graph.is_root).tolist():
        layer, seen = {root: _Paths(1, (0,) * limbs, [])}, {root}
        for depth in range((length + 1) // 2):
            # The last steps to each new vertex, by what they flip. With no logicals, any two paths close a cycle.
            arrivals: dict[int, dict[Flips, list[tuple[int, _Paths]]]] = defaultdict(lambda: defaultdict(list))
            for here, paths in layer.items():
                if driver.should_stop():
                    return
                for edge in edges[starts[here] : starts[here + 1]]:
                    there = ends[edge] ^ here
                    flips = along(paths.flips, labels[edge], here > there) if limbs else (edge,)
                    if 2 * depth + 1 == length:
                        if here < there and there in layer and (not limbs or flips != layer[there].flips):
                            yield _Paths(paths.total, flips, [(edge, paths)]), layer[there]
                    elif there not in seen and there not in removed:
                        arrivals[there][flips].append((edge, paths))
            seen.update(arrivals)
            layer = {}
            for there, by_flips in arrivals.items():
                sets = [_Paths(sum(paths.total for _, paths in steps), key, steps) for key, steps in by_flips.items()]
                layer[there] = earlier = sets[0]
                for later in sets[1:]:  # Only the vertices opposite the root have several.
                    yield earlier, later
                    earlier.last_steps.extend(later.last_steps)
                    earlier = earlier._replace(total=earlier.total + later.total)
        removed.add(root)
