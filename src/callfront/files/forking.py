"""Polars in a forked process, such as a worker of `multiprocessing.Pool`.

A fork copies Polars' thread pool but not its threads, so the child's first query waits forever. Polars cannot restart
the pool. A child that inherited Polars therefore runs each job that needs it in a fresh interpreter.
"""

import functools
import io
import logging
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from callfront.core.errors import InputError, warn

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# It takes the caller's module path first, so that it imports the same callfront.
_WORKER = "import sys; sys.path[:] = sys.argv[2:]; from callfront.files.forking import serve; serve(sys.argv[1])"
_FORKED_WITHOUT_EXEC = 0x40  # Linux's process flag PF_FORKNOEXEC.


def _is_fork() -> bool:
    """Whether this process was forked before this module was imported, when no hook of ours could notice."""
    if sys.platform == "linux" and (status := Path("/proc/self/stat")).exists():
        return bool(int(status.read_bytes().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    pools = sys.modules.get("multiprocessing")
    return bool(pools and pools.parent_process() and pools.get_start_method(allow_none=True) != "spawn")


def _after_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules


_inherited_polars = "polars" in sys.modules and _is_fork()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def uses_polars(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Make a module-level function that uses Polars work in a forked child.

    Its arguments, result and errors must pickle, and its result must hold nothing of Polars.
    """

    @functools.wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if not _inherited_polars:
            return function(*arguments, **keywords)
        result: Value = _in_fresh_interpreter(functools.partial(guarded, *arguments, **keywords))
        return result

    return guarded


class _JobPickler(pickle.Pickler):
    """Polars pickles a data frame on its thread pool, so a frame travels as plain lists instead."""

    def reducer_override(self, value: Any) -> Any:
        polars = sys.modules["polars"]
        if isinstance(value, polars.DataFrame):
            return polars.DataFrame, (value.get_columns(),)
        if isinstance(value, polars.Series):
            return polars.Series, (value.name, value.to_list(), value.dtype)
        return NotImplemented


def _in_fresh_interpreter(job: Callable[[], Any]) -> Any:
    # The job goes through a private folder, which leaves standard input free for a table that is piped in.
    with tempfile.TemporaryDirectory(prefix="callfront-") as folder:
        exchange = Path(folder, "job")
        with exchange.open("wb") as stream:
            _JobPickler(stream).dump(job)
        worker = subprocess.run([sys.executable, "-c", _WORKER, exchange, *sys.path], capture_output=True, check=False)
    if worker.returncode:
        reason = (worker.stderr.decode(errors="replace").strip() or f"status {worker.returncode}").splitlines()[-1]
        raise InputError(f"the process that read the table failed ({reason}); load it before forking")
    result, error, warnings = pickle.load(io.BytesIO(worker.stdout))
    for warning in warnings:
        warn(warning)
    if error is not None:
        raise error
    return result


def serve(path: str) -> None:
    """Run the job in this file, and write its result, its input error and its warnings to standard output."""
    logged = BufferingHandler(sys.maxsize)
    logging.getLogger("callfront").addHandler(logged)
    result, error = None, None
    try:
        result = pickle.loads(Path(path).read_bytes())()
    except InputError as refusal:
        error = refusal
    pickle.dump((result, error, [record.getMessage() for record in logged.buffer]), sys.stdout.buffer)
