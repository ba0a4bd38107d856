"""What happens around a compilation: the user is told, time limits are paused, and a fork waits for its end."""

import os
import sys
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from callfront.core import clock
from callfront.core.errors import on_terminal


class _Listener(event.Listener):  # type: ignore[misc]
    depth = 0  # Compiling a function compiles its callees, so the events nest.
    announced = False

    def on_start(self, compiling: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            clock.pause()
        ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("callfront.")
        if ours and not self.announced and on_terminal():
            self.announced = True
            print("Compiling for this processor; later runs start at once.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            clock.resume()


def watch_compilations() -> None:
    event.register("numba:compile", _Listener())
    if hasattr(os, "register_at_fork"):
        # A child that was forked while another thread held Numba's lock could never load a kernel.
        lock = global_compiler_lock
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
