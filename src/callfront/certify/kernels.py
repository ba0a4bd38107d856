"""Run the checker's long loops: in Python while that is quick, and then compiled, on threads.

A kernel is a plain module-level function of arrays and scalars, and so is each helper that it calls. Its first
argument is `stop`. It must return soon after `stop[0]` is set, and what it returns then is never used. It may be run
twice, so it must not change what it reads. In a kernel, `[0][:0]` is an empty list whose type Numba can infer.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

from callfront.certify.findings import Findings

Kernel = Callable[..., Any]
PYTHON_SECONDS = 0.5  # What one check may spend on kernels in Python: about what it costs to load Numba.
_JOBS_PER_THREAD = 16  # Jobs in flight. Results are taken in order, so a long job must not leave the threads idle.
_compiled: dict[Kernel, Kernel] = {}


class _TooSlow(Exception):
    """The check has used up its time for kernels in Python."""


class _PythonStop:
    """Stands in for `stop` in Python, where an exception can end the kernel."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._deadline = time.thread_time() + PYTHON_SECONDS - findings.python_seconds

    def __getitem__(self, _: int) -> int:
        self._findings.tick()
        if time.thread_time() > self._deadline:
            raise _TooSlow
        return 0


def run(findings: Findings, kernel: Kernel, *arguments: Any) -> Any:
    """`kernel(stop, *arguments)`."""
    (result,) = run_each(findings, kernel, [arguments])
    return result


def run_briefly(findings: Findings, kernel: Kernel, *arguments: Any) -> Any:
    """`run` for a job that takes well under a second, and so is not worth a thread."""
    if kernel not in _compiled:
        return run(findings, kernel, *arguments)
    findings.tick()
    return _compiled[kernel](np.zeros(1, np.uint8), *arguments)


@cache
def for_type(kernel: Kernel, dtype: Any) -> Kernel:
    """A copy of `kernel` that is compiled and cached apart, for arguments that hold this type of integer."""
    return FunctionType(kernel.__code__, kernel.__globals__, f"{kernel.__name__}_{dtype}")


def run_each(findings: Findings, kernel: Kernel, jobs: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """`kernel(stop, *job)` for each job, in order. Every job of a kernel must have the same types."""
    jobs = iter(jobs)
    for job in jobs:
        findings.tick()
        if kernel not in _compiled and findings.python_seconds < PYTHON_SECONDS:
            started = time.thread_time()
            try:
                with np.errstate(over="ignore"):  # Compiled integers wrap around silently too.
                    result = kernel(_PythonStop(findings), *job)
            except _TooSlow:
                findings.python_seconds = PYTHON_SECONDS
            else:
                findings.python_seconds += time.thread_time() - started
                yield result
                continue
        stop = np.zeros(1, np.uint8)
        yield from _on_threads(findings, compiled(findings, kernel, stop, *job), stop, chain([job], jobs))
        return


def compiled(findings: Findings, kernel: Kernel, *example: Any) -> Kernel:
    """The machine code of `kernel`, for arguments of the types of `example`."""
    if kernel not in _compiled:
        from callfront.certify.kernel_cache import load_or_compile

        with findings.compiling():
            _compiled[kernel] = load_or_compile(kernel, example)
    return _compiled[kernel]


def _on_threads(findings: Findings, kernel: Kernel, stop: Any, jobs: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
    """The calling thread only waits, so that it can show progress and see the time limit."""
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    pool, pending = ThreadPoolExecutor(findings.threads), deque[Future[Any]]()
    try:
        while True:
            while len(pending) < _JOBS_PER_THREAD * findings.threads and (job := next(jobs, None)) is not None:
                pending.append(pool.submit(kernel, stop, *job))
            if not pending:
                return
            findings.tick()
            if wait([pending[0]], 0.05).done:
                yield pending.popleft().result()
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)
