"""Chromatic entropy against graph entropy (*Verification with Transfer*, Proposition 5)."""

import math
from dataclasses import dataclass, field

import igraph
import numpy as np

from callfront.core.information import entropy_terms
from callfront.core.results import Record
from callfront.tables.columns import Flags, Floats
from callfront.tables.price.subset_kernels import subset_tables, try_splitting
from callfront.tables.task import Task


@dataclass(frozen=True, kw_only=True)
class GraphEntropy(Record):
    """All in bits, but for the calls."""

    graph_entropy: float  # H_K, the information price of naming an independent set that holds the vertex.
    chromatic_entropy: float  # H_χ, the least entropy of a colouring.
    expected_calls: float  # With the best designed yes/no sources; from H_χ to H_χ + 1.
    chromatic_bound: float  # H_K + log2(H_K + 1) + 4, which H_χ never exceeds.
    colouring: tuple[int, ...]  # Each vertex's colour, the heaviest being 0.
    task: Task = field(repr=False, compare=False)


def independent_sets(adjacent: Flags) -> Flags:
    """Vertices × maximal independent sets."""
    graph = igraph.Graph(len(adjacent), np.argwhere(np.triu(adjacent)).tolist())
    sets = sorted(map(sorted, graph.maximal_independent_vertex_sets()))
    return np.array([np.isin(np.arange(len(adjacent)), members) for members in sets]).T


def least_entropy_colouring(sets: Flags, prior: Floats) -> tuple[float, tuple[int, ...]]:
    """A colouring is a split into independent sets, so it is the designed price's recursion with free calls."""
    covers = (1 << np.arange(len(prior))) @ sets
    missed = subset_tables(np.ones(len(prior)), covers)[1]  # By count, since a vertex may have no weight.
    mass = subset_tables(np.array(prior), covers[:1])[0].clip(max=1)
    values = np.where(missed > 0, math.inf, entropy_terms(mass))
    choices = np.zeros(len(values), dtype=np.int32)
    try_splitting(values, choices, mass, 0.0)
    classes, waiting = [], [len(values) - 1]
    for part in waiting:
        if choice := int(choices[part]):
            waiting += choice, part - choice
        else:
            classes.append(part)
    classes.sort(key=lambda part: -mass[part])
    colours = [next(place for place, part in enumerate(classes) if part >> vertex & 1) for vertex in range(len(prior))]
    return float(values[-1]) + 0.0, tuple(colours)
