"""Runs as text."""

from typing import Any

from callfront.policies.commands import as_argument
from callfront.policies.runner import RunResult
from callfront.report.text import counted, shown


def describe_run(result: RunResult) -> str:
    lines = [
        f"call {_spelt(event.subject)}: {shown(event.reply)}"
        if event.action == "call"
        else f"verify {_spelt(event.subject)}: {'accepted' if event.reply else 'rejected'}"
        for event in result.trace
    ]
    lines += [f"Note: {shown(note)}" for note in result.notes]
    standing = "accepted by the verifier" if result.verified else "not verified"
    lines.append(f"Answer: {_spelt(result.answer)} ({standing})")
    resumed = f" ({counted(result.resumed, 'step')} read from the log)" if result.resumed else ""
    lines.append(f"Spent {counted(result.calls, 'call')} and {counted(result.verifications, 'verification')}{resumed}.")
    return "\n".join(lines)


def _spelt(subject: Any) -> str:
    return shown(as_argument(subject))
