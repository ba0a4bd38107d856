"""NumPy's matrix products have threads of their own, which a user's `threads` must cap too."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any


@contextmanager
def matrix_threads(threads: int | None) -> Iterator[None]:
    """Hold matrix products to the threads that the user asked for, if any."""
    with nullcontext() if threads is None else _thread_pools().limit(limits=threads, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
