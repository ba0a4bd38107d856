"""How much memory is left, so that a method is skipped or refused before it would run out."""

from callfront.core.errors import InputError

_NEVER_CHECKED = 32 * 2**20  # Asking the system costs more than a small job does.
_RESERVE = 256 * 2**20  # Left for the interpreter, the compiler and the result.


def available() -> int:
    """The bytes that this process may still allocate, under the machine's memory and any cap on address space."""
    import psutil

    left = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            left = min(left, cap - process.memory_info().vms)
    return max(0, left - _RESERVE)


def fits(size: float) -> bool:
    """Whether `size` more bytes can be allocated."""
    return size <= _NEVER_CHECKED or size <= available()


def require(size: float, what: str, remedy: str) -> None:
    """Refuse `what`, which has no smaller alternative, if its `size` bytes do not fit."""
    if not fits(size):
        raise InputError(f"{what} needs about {size / 1e6:,.0f} MB but {available() / 1e6:,.0f} MB are free; {remedy}")
