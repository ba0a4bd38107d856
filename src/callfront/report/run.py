"""Runs and routes as text."""

from typing import Any

from callfront.policies.commands import as_argument
from callfront.policies.policy import Route
from callfront.policies.runner import Event, Run
from callfront.policies.steps import LAST_REJECTED
from callfront.report.text import counted, note_lines, shown

_MOST_LINES, _MOST_COLUMNS = 20, 200


def describe_run(result: Run) -> str:
    lines = [*map(_step, result.trace), *note_lines(result.notes)]
    lines.append(f"Answer: {_spelt(result.answer)} ({standing(result)})")
    if result.artefact is not None:
        lines += _excerpt(str(result.artefact))
    return "\n".join([*lines, _spending(result)])


def describe_route(route: Route) -> str:
    return "\n".join([*map(_spelt, route.responses), *note_lines(route.notes)])


def standing(result: Run) -> str:
    if result.verified:
        return "accepted by the verifier"
    return "rejected" if LAST_REJECTED in result.notes else "not verified"


def _spending(result: Run) -> str:
    produced = f", {counted(result.produced, 'artefact')}" if result.produced else ""
    resumed = f" ({counted(result.resumed, 'step')} read from the log)" if result.resumed else ""
    return (
        f"Spent {counted(result.calls, 'call')}{produced} and {counted(result.verifications, 'verification')}{resumed}."
    )


def _step(event: Event) -> str:
    if event.action == "verify":
        return f"verify {_spelt(event.subject)}: {'accepted' if event.reply else 'rejected'}"
    reply = shown(event.reply) if event.action == "call" else counted(len(str(event.reply)), "character")
    return f"{event.action} {_spelt(event.subject)}: {reply}"


def _excerpt(artefact: str) -> list[str]:
    lines = artefact.splitlines()
    excerpt = [f"  | {shown(line[:_MOST_COLUMNS].expandtabs())}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES or any(len(line) > _MOST_COLUMNS for line in lines):
        excerpt.append("  ... and so on; --out FILE writes it whole.")
    return excerpt


def _spelt(subject: Any) -> str:
    return shown(as_argument(subject))
