"""Views of a certificate's check and of the self-test."""

from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.show.marks import bars
from callfront.show.view import Status, Table, Tone, View

if TYPE_CHECKING:
    from callfront.api.check import Check
    from callfront.schedules.self_test import SelfTest

_TONES: dict[str, Tone] = {"valid": "good", "partial": "open", "invalid": "bad"}


def check_view(result: "Check") -> View:
    claims = [(claim, True) for claim in result.proved] + [(claim, False) for claim in result.unproved]
    counts = [("proved", len(result.proved)), ("not proved", len(result.unproved))]
    lines = [f"  {'proved' if proved else 'not proved'}: {claim}" for claim, proved in claims]
    return View(
        answer=f"{result.verdict}: {result.reason}",
        status=Status(result.verdict, _TONES[result.verdict]),
        figures=[bars("claims", "What the checker proved, without trusting the solver.", "claims", counts, {0})],
        tables=[Table.of("claims", "Claims", ("claim", "proved"), claims).printed(lines=lambda: lines)],
    )


def self_test_view(result: "SelfTest") -> View:
    cases, failed = sum(check.cases for check in result.checks), sum(len(check.failures) for check in result.checks)
    rows = [(check.name, check.cases, len(check.failures)) for check in result.checks]
    outcome = "passed all" if result.passed else f"failed {failed:,}"
    return View(
        answer=f"The self-test {outcome} of its {counted(cases, 'case')}.",
        status=Status("passed", "good") if result.passed else Status("failed", "bad"),
        figures=[bars("cases", "The cases of each check.", "cases", [row[:2] for row in rows])],
        tables=[Table.of("checks", "Checks", ("check", "cases", "failures"), rows).printed()],
        notes=[f"Failed: {case}" for check in result.checks for case in check.failures],
    )
