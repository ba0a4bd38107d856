"""How much memory is left, so that a method is skipped or refused before it would run out."""

import errno
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from callfront.core.errors import InputError

_NEVER_CHECKED = 32 * 2**20  # Asking the system takes longer than a job of this size does.
_RESERVE = 256 * 2**20  # Left for the interpreter, the compiler and the result.
_OWN_GROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1: the files of a group's limit and usage, and the statistic for the file cache that can be freed.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
# How the dynamic loader, PyTorch, C++ libraries and the thread library say that they ran out.
_OUT_OF_MEMORY = ("failed to map segment", "can't allocate memory", "std::bad_alloc", "can't start new thread")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def available() -> int:
    """The bytes that may still be allocated, given the machine's memory, a container's limit and `ulimit -v`."""
    import psutil

    left = min(psutil.virtual_memory().available, address_space_left(), *_left_in_cgroups())
    return max(0, int(left) - _RESERVE)


def fits(size: float) -> bool:
    """Whether `size` more bytes can be allocated."""
    return size <= _NEVER_CHECKED or size <= available()


def require(size: float, what: str, remedy: str) -> None:
    """Refuse `what`, which has no smaller alternative, if its `size` bytes do not fit."""
    if not fits(size):
        raise InputError(f"{what} needs about {size / 1e6:,.0f} MB but {available() / 1e6:,.0f} MB are free; {remedy}")


def address_space_left() -> float:
    """The bytes that may still be mapped under `ulimit -v`; infinite without such a limit."""
    if sys.platform != "linux":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return math.inf
    import psutil

    return limit - psutil.Process().memory_info().vms


def refusing_when_out_of_memory(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function`, raising an `InputError` if an allocation fails that no estimate foresaw."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except (MemoryError, OSError, ImportError, RuntimeError) as error:
            if not _is_out_of_memory(error):
                raise
        # Raised after the handler has ended, so that the old traceback no longer keeps the large arrays alive.
        raise InputError(
            "there is not enough memory for this problem; allow more, use fewer threads, or give a smaller input"
        )

    return guarded


def _is_out_of_memory(error: BaseException | None) -> bool:
    if error is None:
        return False
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    # A library that fails to load often raises an error of its own while handling that of the loader.
    return any(words in str(error) for words in _OUT_OF_MEMORY) or _is_out_of_memory(error.__context__)


def _left_in_cgroups() -> Iterator[int]:
    """The bytes left under each limit that a container or a batch system has put on this process."""
    if _OWN_GROUPS.exists():
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in _CGROUP_FILES:
                limit, usage, cache = _CGROUP_FILES[controller]
                own = Path(path.lstrip("/"))
                for group in (own, *own.parents):
                    folder = _CGROUPS / controller / group
                    with suppress(OSError, ValueError):  # The group is hidden from a container, or its limit is "max".
                        left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                        statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                        yield left + int(statistics.get(cache, 0))
