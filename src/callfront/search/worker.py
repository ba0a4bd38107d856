"""The functions that a cluster's workers run, and their cache of problems."""

import os
import pickle
import threading
from functools import cache
from importlib.metadata import version
from typing import Any

from callfront.core import clock

DONE, FAILED, UNKNOWN_PROBLEM, OTHER_VERSION = range(4)  # The first entry of a reply.

_MOST_PROBLEMS = 4
_problems: dict[str, Any] = {}  # By token, least recently used first. Each stays pickled until it is first used.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # Otherwise a child could inherit the lock while another thread holds it.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def own_version() -> str:
    return version("callfront")


def work(wanted_version: str, token: str, problem: bytes | None, states: bytes) -> tuple[int, Any, float]:
    """Run a batch of slices. The reply holds the outcome, the pickled results, and the seconds that they took.

    Every release must keep this signature, so that it can report a version mismatch to another release's client.
    """
    if own_version() != wanted_version:
        return OTHER_VERSION, own_version(), 0.0
    if problem is not None:
        hold(token, problem)
    try:
        with _lock:
            if (portable := _problems.pop(token, None)) is None:
                return UNKNOWN_PROBLEM, None, 0.0
            portable = _problems[token] = pickle.loads(portable) if isinstance(portable, bytes) else portable
        start = clock.now()
        results = [portable.advance(state) for state in pickle.loads(states)]
        seconds = clock.now() - start
        return DONE, pickle.dumps(results), seconds
    except Exception as error:  # Sent as a reply, so that a failed future always means a failed cluster.
        return FAILED, error, 0.0


def hold(token: str, problem: bytes) -> None:
    """Cache a pickled problem, so that later batches need only send its token."""
    with _lock:
        _problems.setdefault(token, problem)
        while len(_problems) > _MOST_PROBLEMS:
            del _problems[next(iter(_problems))]


def forget(tokens: list[str]) -> None:
    """Free the problems and their memos."""
    with _lock:
        for token in tokens:
            _problems.pop(token, None)
