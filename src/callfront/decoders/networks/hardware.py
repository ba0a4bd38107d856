"""Where a network runs, in what precision it trains, and on how many threads.

PyTorch spreads each operator over OpenMP threads that busy-wait for each other at its end. A small network runs
hundreds of short operators a step, so if another program takes one of those cores, most of the time goes into
waiting for the thread that lost it. Those threads also do not survive a fork, and a child that uses them hangs.
So our own networks run every operator on one thread, and `thread_map` runs independent passes side by side.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from callfront.core.errors import InputError, quoted

# The parameters × tokens of one pass through a network between two looks at the time limit. With its backward pass,
# that is about a third of a second on one core.
PASS_WORK = 3 * 10**9


def device_of(name: str | None) -> torch.device:
    """The device named, or else a GPU if there is one. Apple's has no float64, so it is used only if named."""
    found = torch.accelerator.current_accelerator(check_available=True)
    offered = ["cpu"]
    if found is not None:
        offered += [found.type, *(f"{found.type}:{index}" for index in range(torch.accelerator.device_count()))]
    if name is None:
        return torch.device("cpu") if found is None or found.type == "mps" else found
    if name not in offered:
        raise InputError(f"device is {quoted(name)}, which this machine lacks; give {' or '.join(offered)}")
    return torch.device(name)


def precision_of(name: str | None, device: torch.device) -> torch.dtype:
    """The type named, or else bfloat16 where the hardware multiplies in it. Weights and sums stay in float32."""
    if name is None:
        if device.type == "cpu":
            native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
        else:
            native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float32
    if name not in ("float32", "bfloat16"):
        raise InputError(f"precision is {quoted(name)}; give float32 or bfloat16")
    return getattr(torch, name)


@contextmanager
def operator_threads(threads: int) -> Iterator[None]:
    """Let each PyTorch operator use this many threads, and restore the caller's setting afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def thread_map(threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that makes up to `threads` calls at once, each with single-threaded operators."""
    with operator_threads(1):
        if threads == 1:
            yield map
        else:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                yield pool.map


def idle_cores() -> int:
    """How many of the cores that this process may use are idle while it sleeps for a moment; at least 1."""
    loads = psutil.cpu_percent(0.05, percpu=True)
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
    return max(1, sum(load < 50 for core, load in enumerate(loads) if core in usable))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the initial weights, and leave the caller's random numbers alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
