"""What each multiset of draws does in each cell: summed once, and then read at every rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from callfront.core.memory import fits
from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.cascades.cells import Cells, cells_of
from callfront.tables.cascades.draws import MOST_DRAWS, Draws
from callfront.tables.cascades.multisets import Multisets, count_multisets, multisets_of
from callfront.tables.cascades.rules import Rules, quick_cells
from callfront.tables.cascades.sums import layer_count, summed
from callfront.tables.columns import Floats
from callfront.tables.costs import FREE, Costs
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task

_MOST_STEPS = 2**22  # Multisets × responses.
_MOST_ROW_WORK = 2 * 10**10  # Rows × layers.
_ROW_WORK_AFTER_STOP = 2**27
_SAMPLE_CELLS = 2**14  # Rows × responses.
_MOST_PRODUCTS = 2 * 10**12  # Atoms × layers × cells, unless a time limit governs: under a minute.
_BEAM, _NARROW = 256, 8  # The multisets of each size that are kept where all are too many, and after a stop.
_BEAM_CELLS = 2**24  # Kept multisets × rows.
_QUICKER = 16  # Under a time limit, a table this much smaller than a quick one comes first.


@dataclass(frozen=True, eq=False)
class Table:
    """`entries` is layers × cells."""

    draws: Draws
    tests: list[Test]
    multisets: Multisets
    cells: Cells
    entries: Floats
    work: int  # The multiplications that the sums took.

    def first(self, count: int) -> "Table":
        """The table of the first `count` cells, which are those of the fewest calls."""
        return replace(self, cells=self.cells.first(count), entries=self.entries[:, :count].copy())


def table_of(task: Task, tests: list[Test], rules: Rules, driver: Driver, costs: Costs = FREE) -> Table:
    """The whole table if it fits, else one for fewer calls or fewer multisets. A stop leaves a small one."""
    draws = Draws(task)
    size = min(rules.size, MOST_DRAWS, max(1, _MOST_STEPS // len(rules.draws)))
    counts = count_multisets(rules.draws, size, _MOST_STEPS)
    extendable = sum(counts[:-1])
    layers = sum(counts) + extendable * len(draws.varying)
    small = extendable * len(rules.draws) <= _MOST_STEPS and layers * len(draws.rows) <= _MOST_ROW_WORK
    width = max(1, min(_BEAM, _BEAM_CELLS // len(draws.rows), _MOST_STEPS // (size * len(rules.draws))))
    multisets = multisets_of(
        draws,
        rules.draws,
        size,
        None if small and 24 * layers <= rules.memory and fits(24 * layers) else width,
        SetupMeter(driver),
    )
    layers = layer_count(draws, multisets)
    # A cap that cannot bind is dropped, and then cells are shared between depths.
    calls = None if rules.total is None and (rules.depth or 0) >= len(tests) else rules.depth

    def most_cells(atoms: int) -> int:
        most = rules.memory // (8 * (layers + len(multisets.following)))
        if rules.timed:
            return most
        if rules.depth is None:
            return min(most, quick_cells(layers, atoms))
        return min(most, _MOST_PRODUCTS // (atoms * layers))

    def made(multisets: Multisets, most: Callable[[int], int], summing: Driver) -> Table | None:
        cell_bytes = 9 * (layer_count(draws, multisets) + len(multisets.following))
        usable = [] if calls == 0 else tests
        cells = cells_of(usable, draws.rows, calls, rules.least_leaf, most, cell_bytes, driver, costs)
        sums = summed(draws, multisets, cells, tests, summing)
        return None if sums is None else Table(draws, tests, multisets, cells, *sums)

    preliminary = None
    if rules.timed:
        preliminary = made(
            multisets, lambda atoms: min(most_cells(atoms), quick_cells(layers, atoms) // _QUICKER), driver
        )
        if preliminary is not None and (preliminary.cells.complete or driver.stopped):
            return preliminary
    table = (None if rules.timed and driver.stopped else made(multisets, most_cells, driver)) or preliminary
    if table is None:  # After a stop: no calls, and a few multisets that are chosen on a sample of the rows.
        affordable = max(1, _ROW_WORK_AFTER_STOP // (len(draws.rows) * (1 + len(draws.varying))))
        size, width = min(size, affordable), max(1, min(width, _NARROW, affordable // size))
        few = multisets_of(draws.sample(_SAMPLE_CELLS), rules.draws, size, width, SetupMeter(driver))
        table = made(few, lambda _: 1, Driver())
    assert table is not None
    return table
