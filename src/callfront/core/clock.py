"""The clock against which time limits are measured. It stands still while a kernel is being compiled."""

import time

# The seconds spent on finished compilations, and when the current one began. One tuple, so that a thread that reads
# it never sees half of an update.
_state: tuple[float, float | None] = (0.0, None)


def now() -> float:
    """Monotonic seconds, without those spent compiling."""
    compiled, began = _state
    return (time.monotonic() if began is None else began) - compiled


def compile_seconds() -> float:
    """How long this process has spent compiling."""
    return _state[0]


def pause() -> None:
    global _state
    _state = _state[0], time.monotonic()


def resume() -> None:
    global _state
    _state = time.monotonic() - now(), None
