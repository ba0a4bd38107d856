"""The view of a screening of many codes."""

from collections import Counter
from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.show.view import Figure, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.codes.screening import Screening


def screening_view(result: "Screening") -> View:
    rows, codes = result.rows, counted(len(result.rows), "code")
    # A code has no distance if k is 0, and a circuit has none if it detects every logical error.
    with_distance = [row for row in rows if row.status != "optimal" or row.upper is not None or row.holds is not None]
    if result.passed is None:
        answer = f"Proved the distances of {sum(row.distance is not None for row in rows):,} of {codes}."
        undecided = sum(row.distance is None for row in with_distance)
    else:
        answer = f"Distance at least {result.at_least}: {len(result.passed):,} of {codes}."
        undecided = sum(row.holds is None for row in with_distance)
    summary = []
    if undecided:
        summary.append(f"Undecided when the search stopped: {undecided:,}.")
    if len(with_distance) < len(rows):
        summary.append(f"With no undetected logical error, and so no distance: {len(rows) - len(with_distance):,}.")

    def draw(ax: "Axes") -> None:
        counts = Counter(row.lower or 0 for row in with_distance)
        ax.bar(list(counts), list(counts.values()))
        ax.set(xlabel="proved lower bound on the distance", ylabel="codes")
        ax.locator_params(integer=True)

    fields = "name", "kind", "length", "logicals", "distance", "lower", "upper", "holds", "status"
    table = Table.of_fields("codes", "Each code", rows, *fields)
    best = sorted(rows, key=lambda row: (not row.holds, -(row.lower or 0), -(row.logicals or 0)))
    return View(
        answer=answer,
        summary=summary,
        status=finish_status(result.stopped, "codes after the last row were not tried"),
        figures=[Figure("distances", "How many codes reach each distance.", draw)],
        tables=[
            table.printed(
                rows=Table.of_fields("", "", best[:20], *fields).rows,
                without=("distance", "status") if result.passed is not None else ("distance", "holds"),
            )
        ],
    )
