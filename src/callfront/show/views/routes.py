"""The view of a route."""

from collections import Counter
from typing import TYPE_CHECKING

from callfront.policies.commands import as_argument
from callfront.report.text import listed
from callfront.show.marks import bars
from callfront.show.view import Table, View, finish_status

if TYPE_CHECKING:
    from callfront.policies.policy import Route


def route_view(route: "Route") -> View:
    names = list(map(as_argument, route.responses))
    rows = [(place, name, place < len(names)) for place, name in enumerate(names, 1)]
    return View(
        answer=f"Try {listed(names, 8)}, and stop at the first that passes.",
        status=finish_status(),
        figures=[bars("draws", "The most draws of each response.", "draws", list(Counter(names).items()))],
        tables=[Table.of("route", "Route", ("place", "response", "verified"), rows)],
        notes=route.notes,
    )
