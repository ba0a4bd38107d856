"""Views of a certificate's check, the self-test and a run."""

from typing import TYPE_CHECKING

from callfront.policies.commands import as_argument
from callfront.report.run import standing
from callfront.report.text import counted, shown
from callfront.show.cells import cut
from callfront.show.marks import bars
from callfront.show.view import Status, Table, Tone, View

if TYPE_CHECKING:
    from callfront.api.check import Check
    from callfront.api.self_test import SelfTest
    from callfront.policies.runner import Run

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "valid": ("valid", "good"),
    "partial": ("proved only in part", "open"),
    "invalid": ("invalid", "bad"),
}


def check_view(result: "Check") -> View:
    words, tone = _VERDICTS[result.verdict]
    claims = [(claim, True) for claim in result.proved] + [(claim, False) for claim in result.unproved]
    counts = [("proved", len(result.proved)), ("not proved", len(result.unproved))]
    return View(
        answer=f"The certificate is {words}: {result.reason.rstrip('.')}.",
        status=Status(result.verdict, tone),
        figures=[bars("claims", "What the checker proved, without trusting the solver.", "claims", counts, {0})],
        tables=[Table.of("claims", "Claims", ("claim", "proved"), claims)],
    )


def self_test_view(result: "SelfTest") -> View:
    cases, failed = sum(check.cases for check in result.checks), sum(len(check.failures) for check in result.checks)
    rows = [(check.name, check.cases, len(check.failures)) for check in result.checks]
    outcome = "passed all" if result.passed else f"failed {failed:,}"
    return View(
        answer=f"The self-test {outcome} of its {counted(cases, 'case')}.",
        status=Status("passed", "good") if result.passed else Status("failed", "bad"),
        figures=[bars("cases", "The cases of each check.", "cases", [row[:2] for row in rows])],
        tables=[Table.of("checks", "Checks", ("check", "cases", "failures"), rows)],
        notes=[f"Failed: {case}" for check in result.checks for case in check.failures],
    )


def run_view(result: "Run") -> View:
    verdicts = {True: "accepted", False: "rejected"}
    steps = [
        (step, one.action, as_argument(one.subject), verdicts[bool(one.reply)] if one.action == "verify" else one.reply)
        for step, one in enumerate(result.trace, 1)
    ]
    spent = [("calls", result.calls), ("verifications", result.verifications)]
    spent += [("artefacts", result.produced)] * bool(result.produced)
    if result.verified:
        status = Status("verified", "good", "The verifier accepted the answer.")
    elif standing(result) == "rejected":
        status = Status("rejected", "bad", "The verifier rejected the answer.")
    else:
        status = Status("not verified", "open", "The verifier has not accepted the answer.")
    return View(
        answer=f"The answer is {cut(shown(as_argument(result.answer)), 200)}, after {counted(result.calls, 'call')} "
        f"and {counted(result.verifications, 'verification')}.",
        status=status,
        figures=[bars("spent", "What the run spent.", "steps", spent)],
        tables=[Table.of("steps", "Steps", ("step", "action", "subject", "reply"), steps)],
        notes=[*result.notes, *[f"{counted(result.resumed, 'step')} came from the log."] * bool(result.resumed)],
    )
