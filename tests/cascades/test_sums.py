"""Both ways of summing a table give what its definition says."""

import math

import numpy as np
import pytest

import callfront as cf
from callfront.search.driver import Driver
from callfront.tables.candidates import candidate_tests
from callfront.tables.cascades import sums
from callfront.tables.cascades.rules import Rules
from callfront.tables.cascades.tables import table_of


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("by_blocks", [False, True])
def test_every_entry_is_its_cells_sum(seed, by_blocks, monkeypatch):
    random, rows = np.random.default_rng(seed), 400
    for name, value in {"_FEWEST_LAYERS": 0 if by_blocks else math.inf, "_LEAST_WORK": 0, "_ADDITION": 0}.items():
        monkeypatch.setattr(sums, name, value)
    monkeypatch.setattr(sums, "_CACHED", 1)
    monkeypatch.setattr(sums, "_LOWEST", 1 + 2 * seed)
    trials = random.integers(3, 7, (rows, 3))
    cost = {0: random.random(rows), 1: 2, 2: random.random(rows) if seed % 2 else 3}
    sources = {name: random.integers(2, size=rows) for name in "abcde"} | {"f": random.choice(list("xyz"), rows)}
    sources["g"] = np.where(random.random(rows) < 0.1, np.nan, random.random(rows))
    task = cf.Task(random.random(rows), passes=random.binomial(trials, 0.3), trials=trials, cost=cost, sources=sources)
    limits = {"least_leaf": 1 + seed % 3, "thresholds": 4, "memory": 10**9, "timed": False}
    rules = Rules(calls=1 + seed % 3, verifications=3, draws=trials.min(axis=0), **limits)
    table = table_of(task, candidate_tests(task, rules.calls, 4), rules, Driver())
    multisets, cells = table.multisets, table.cells
    assert (table.work < table.entries.size * cells.atoms) == by_blocks

    drawn = np.zeros((len(multisets.sizes), 3), dtype=int)
    for multiset in range(1, len(drawn)):
        drawn[multiset] = drawn[multisets.parent[multiset]] + (np.arange(3) == multisets.last[multiset])
    choose = np.vectorize(math.comb)
    failing = (choose(trials - task.passes, drawn[:, None]) / choose(trials, drawn[:, None])).prod(axis=2)
    layers = [failing, *(failing[: len(multisets.following)] * task.cost[:, place] for place in table.draws.varying)]
    members = np.unpackbits(cells.members, axis=1)[:, cells.atom_of]
    np.testing.assert_allclose(table.entries, (np.vstack(layers) * table.draws.weights) @ members.T, rtol=1e-12)
