"""What `reproduce` runs: an item is one statement, table, figure or study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from callfront.paper.rows import Row


@dataclass(frozen=True, kw_only=True)
class Setting:
    quick: bool = False
    seed: int = 0
    threads: int | None = None

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def rng(self, stream: str, index: int = 0) -> np.random.Generator:
        """Random draws that depend on the seed, `stream` and `index` alone, and so not on which other items run."""
        return np.random.default_rng([self.seed, crc32(stream.encode()), index])


@dataclass(frozen=True)
class Item:
    name: str  # As typed after `callfront reproduce`.
    title: str
    run: Callable[[Setting], Iterable[Row]]
