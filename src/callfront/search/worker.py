"""What runs in a worker's process."""

import pickle
import threading
import time
from functools import cache
from importlib.metadata import version
from typing import Any

DONE, FAILED, UNKNOWN_PROBLEM, OTHER_VERSION = range(4)  # The first entry of a reply.

_MOST_PROBLEMS = 4
_problems: dict[str, Any] = {}  # By token, the latest used last. Each is a pickle until its first slice comes.
_lock = threading.Lock()


@cache
def own_version() -> str:
    return version("callfront")


def work(wanted_version: str, token: str, problem: bytes | None, states: bytes) -> tuple[int, Any, float]:
    """Advance a batch of slices: how it went, the pickled findings, and the seconds that they took.

    A release must keep this signature, or it could not tell another release's client that they differ.
    """
    if own_version() != wanted_version:
        return OTHER_VERSION, own_version(), 0.0
    from callfront.search.driver import Driver

    if problem is not None:
        hold(token, problem)
    try:
        with _lock:
            if (portable := _problems.pop(token, None)) is None:
                return UNKNOWN_PROBLEM, None, 0.0
            portable = _problems[token] = pickle.loads(portable) if isinstance(portable, bytes) else portable
        start = time.monotonic() - Driver.compile_seconds
        findings = [portable.advance(state) for state in pickle.loads(states)]
        seconds = max(0.0, time.monotonic() - Driver.compile_seconds - start)
        return DONE, pickle.dumps(findings), seconds
    except Exception as error:  # Sent as a reply, so that a failed future always means a failed cluster.
        return FAILED, error, 0.0


def hold(token: str, problem: bytes) -> None:
    with _lock:
        _problems.setdefault(token, problem)
        while len(_problems) > _MOST_PROBLEMS:
            del _problems[next(iter(_problems))]


def forget(tokens: list[str]) -> None:
    """Free the problems and their memos."""
    with _lock:
        for token in tokens:
            _problems.pop(token, None)
