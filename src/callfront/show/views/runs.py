"""Views of a policy's run, and of its route."""

from collections import Counter
from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.policies.commands import as_argument
from callfront.policies.steps import LAST_REJECTED
from callfront.show.cells import listed, note
from callfront.show.marks import bars
from callfront.show.view import Status, Table, View, finish_status

if TYPE_CHECKING:
    from callfront.policies.policy import Route
    from callfront.policies.runner import Run

_MOST_LINES, _MOST_COLUMNS = 20, 200  # Of an artefact.


def run_view(result: "Run") -> View:
    verdicts = {True: "accepted", False: "rejected"}
    steps = [
        (step, one.action, as_argument(one.subject), verdicts[bool(one.reply)] if one.action == "verify" else one.reply)
        for step, one in enumerate(result.trace, 1)
    ]

    def lines() -> list[str]:
        trace = [
            f"{action} {subject}: {counted(len(str(reply)), 'character') if action == 'produce' else reply}"
            for _, action, subject, reply in steps
        ]
        return trace if result.artefact is None else trace + _excerpt(str(result.artefact))

    if result.verified:
        status = Status("verified", "good", "The verifier accepted the answer.")
    elif LAST_REJECTED in result.notes:
        status = Status("rejected", "bad", "The verifier rejected the answer.")
    else:
        status = Status("not verified", "open", "The verifier has not accepted the answer.")
    spent = [("calls", result.calls), ("verifications", result.verifications)]
    calls = counted(result.calls, "call")
    if result.produced:
        spent.append(("artefacts", result.produced))
        calls += f", {counted(result.produced, 'artefact')}"
    resumed = f" ({counted(result.resumed, 'step')} read from the log)" if result.resumed else ""
    verdict = "accepted by the verifier" if result.verified else status.word
    return View(
        answer=f"Answer: {as_argument(result.answer)} ({verdict})",
        summary=[f"Spent {calls} and {counted(result.verifications, 'verification')}{resumed}."],
        status=status,
        figures=[bars("spent", "What the run spent.", "steps", spent)],
        tables=[Table.of("steps", "Steps", ("step", "action", "subject", "reply"), steps).printed(lines=lines)],
        notes=list(map(note, result.notes)),
    )


def _excerpt(artefact: str) -> list[str]:
    lines = artefact.splitlines()
    excerpt = [f"  | {line[:_MOST_COLUMNS].expandtabs()}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES or any(len(line) > _MOST_COLUMNS for line in lines):
        excerpt.append("  ... and so on; --out FILE writes it whole.")
    return excerpt


def route_view(route: "Route") -> View:
    names = list(map(as_argument, route.responses))
    rows = [(place, name, place < len(names)) for place, name in enumerate(names, 1)]
    notes = list(map(note, route.notes))
    return View(
        answer=f"Try {listed(names, 8)}, and stop at the first that passes.",
        status=finish_status(),
        figures=[bars("draws", "The most draws of each response.", "draws", list(Counter(names).items()))],
        tables=[Table.of("route", "Route", ("place", "response", "verified"), rows)],
        notes=notes,
        bare=[*names, *notes],
    )
