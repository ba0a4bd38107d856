"""What each bag of draws does in each cell: summed once, and then read at every rate."""

from collections.abc import Callable
from dataclasses import dataclass

from callfront.search.driver import Driver
from callfront.tables.candidates import Test
from callfront.tables.cascades.cells import Cells, cells_of
from callfront.tables.cascades.draws import Draws
from callfront.tables.cascades.multisets import Bags, bags_of, count_bags
from callfront.tables.cascades.rules import Rules, modest_cells
from callfront.tables.cascades.sums import line_count, summed
from callfront.tables.columns import Floats
from callfront.tables.task import Task

_MOST_STEPS = 2**22  # Bags × responses.
_MOST_ROW_WORK = 2 * 10**10  # Rows × lines.
_MOST_PRODUCTS = 2 * 10**12  # Atoms × lines × cells, unless a time limit governs: under a minute.
_BEAM, _NARROW, _BEAM_CELLS = 256, 8, 2**24
_QUICKER = 16  # Under a time limit, a table this much smaller than a modest one comes first.


@dataclass(frozen=True, eq=False)
class Table:
    """`entries` has a column for each cell; `kernels` describes its lines."""

    draws: Draws
    tests: list[Test]
    bags: Bags
    cells: Cells
    entries: Floats
    work: int  # The products that the sums took.


def table_of(task: Task, tests: list[Test], rules: Rules, driver: Driver) -> Table:
    """The whole table if it fits, else one for fewer calls or fewer bags. A stop leaves a small one."""
    draws = Draws(task)
    size = min(rules.size, max(1, _MOST_STEPS // len(rules.draws)))
    counts = count_bags(rules.draws, size, _MOST_STEPS)
    drawing = sum(counts[:-1])
    lines = sum(counts) + drawing * len(draws.varying)
    fits = drawing * len(rules.draws) <= _MOST_STEPS and lines * len(draws.rows) <= _MOST_ROW_WORK
    width = max(1, min(_BEAM, _BEAM_CELLS // len(draws.rows), _MOST_STEPS // (size * len(rules.draws))))
    bags = bags_of(draws, rules.draws, size, None if fits and 24 * lines <= rules.memory else width)
    lines = line_count(draws, bags)
    # A cap that cannot bind is dropped, and then cells are shared between depths.
    calls = None if rules.total is None and (rules.depth or 0) >= len(tests) else rules.depth

    def most_cells(atoms: int) -> int:
        most = rules.memory // (8 * (lines + len(bags.following)))
        if rules.timed:
            return most
        if rules.depth is None:
            return min(most, modest_cells(lines, atoms))
        return min(most, _MOST_PRODUCTS // (atoms * lines))

    def made(bags: Bags, most: Callable[[int], int], summing: Driver) -> Table | None:
        cells = cells_of([] if calls == 0 else tests, draws.rows, calls, rules.least_leaf, most, driver)
        sums = summed(draws, bags, cells, tests, summing)
        return None if sums is None else Table(draws, tests, bags, cells, *sums)

    quick = None
    if rules.timed:
        quick = made(bags, lambda atoms: min(most_cells(atoms), modest_cells(lines, atoms) // _QUICKER), driver)
        if quick is not None and (quick.cells.complete or driver.stopped):
            return quick
    table = made(bags, most_cells, driver) or quick
    table = table or made(bags_of(draws, rules.draws, size, min(width, _NARROW)), lambda _: 1, Driver())
    assert table is not None
    return table
