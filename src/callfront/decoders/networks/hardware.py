"""Where a network runs, and in what precision it trains."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from callfront.core.errors import InputError, quoted


def device_of(name: str | None) -> torch.device:
    """The device named, or else a GPU if there is one."""
    found = torch.accelerator.current_accelerator(check_available=True)
    offered = ["cpu"]
    if found is not None:
        offered += [found.type, *(f"{found.type}:{index}" for index in range(torch.accelerator.device_count()))]
    if name is None:
        return found or torch.device("cpu")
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
def using_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the initial weights, and leave the caller's random numbers alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
