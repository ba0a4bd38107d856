"""What the ruler needs of a learner, and the two learners that need no PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.decoders.cosets import Cosets
from callfront.decoders.prompts import Wording, require_arguments
from callfront.search.driver import Driver

_TOLERANCE = 1e-4  # Wide enough for a float32 softmax.


class Abandoned(Exception):
    """Raised inside a learner to give up a long computation once the driver says stop. Its caller catches it."""


def abandon_if_stopped(driver: Driver) -> None:
    if driver.should_stop():
        raise Abandoned


class Learner(ABC):
    """Maps acquired labels to a distribution over the 2^k targets."""

    name: str
    max_bits = 20  # The largest k that can be scored.
    exhaustive_limit = 2**24  # By default all secrets are scored up to this many (labels, target) pairs.
    sample_size = 256  # The most secrets to sample by default beyond that limit.
    post_trains = False  # Whether it can go on to learn from the verifier.
    reads_text = False
    knows_one_bank = True  # Whether it is told sources only by index, so that it cannot be scored on fresh banks.
    fresh = False  # Whether it is being scored on fresh banks.

    def check(self, bank: Bank) -> None:
        """Refuse a bank that this learner cannot be scored on."""
        if len(bank.target) > self.max_bits:
            raise InputError(
                f"the target has k = {len(bank.target)} bits, and the ruler scores all 2^k targets; "
                f"for the learner {self.name}, give a bank with k ≤ {self.max_bits}"
            )

    def configured(
        self, *, prompt: Wording | None = None, chat: bool = True, acquisition: str | None = None, seed: int = 0
    ) -> Self:
        """This learner with these options of `ruler`. A subclass that takes one of them overrides this method."""
        if prompt is not None or not chat:
            raise InputError(f"the learner {self.name} reads no text; leave out prompt and chat")
        if acquisition is not None:
            raise InputError(f"acquisition is for the in-weight learner, not {self.name}; leave it out")
        return self

    def for_fresh_banks(self) -> Self:
        if self.knows_one_bank:
            raise InputError(
                f"the learner {self.name} knows only the bank that it was trained on; "
                "for fresh banks give a language model, or a function of (bank, sources, labels)"
            )
        return self._replaced(fresh=True)

    def _replaced(self, **attributes: object) -> Self:
        """A shallow copy with other `attributes`. `copy.copy` would rebuild a network, as unpickling does."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self) | attributes)
        return changed

    def group_size(self, cosets: Cosets, threads: int) -> int:
        """How many secrets to hand to `log_probabilities` at once."""
        return 1

    @abstractmethod
    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, Array | None]:
        """For each row of `labels`, the natural logarithm of each target's probability, a at index Σ a_i 2^i.

        A learner that can answer with something other than bits also gives the probability that it put there.
        One that can take long calls `abandon_if_stopped` as it goes.
        """


class Exact(Learner):
    """The exact posterior: uniform on the targets that agree with the labels."""

    name = "exact"
    knows_one_bank = False

    def group_size(self, cosets: Cosets, threads: int) -> int:
        return max(1, 2**18 >> cosets.bits)

    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, None]:
        logs = np.full((len(labels), 1 << cosets.bits), -np.inf)
        np.put_along_axis(logs, cosets.targets(labels), -cosets.free_bits * np.log(2), axis=1)
        return logs, None


class Function(Learner):
    """A user's function of the source indices and their labels, both tuples of integers.

    On fresh banks it is given the bank first.
    """

    knows_one_bank = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = str(getattr(function, "__name__", type(function).__name__))

    def check(self, bank: Bank) -> None:
        require_arguments(f"the learner {self.name}", self.function, self.fresh)
        super().check(bank)

    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, None]:
        rows = [self._probabilities(cosets, row) for row in cosets.observed(labels)]
        with np.errstate(divide="ignore"):
            return np.log(rows), None

    def _probabilities(self, cosets: Cosets, labels: tuple[int, ...]) -> Array:
        given = (cosets.bank, cosets.sources, labels) if self.fresh else (cosets.sources, labels)
        returned, size = self.function(*given), 1 << cosets.bits
        try:
            values = np.asarray(returned.tolist() if hasattr(returned, "detach") else returned)
        except ValueError:
            values = np.asarray(None)
        if values.dtype.kind not in "biufO" or values.shape != (size,):
            fault = f"an array of shape {values.shape}" if values.ndim > 1 else quoted(returned)
        else:
            try:
                values = values.astype(np.float64)
            except (TypeError, ValueError, OverflowError):
                values = np.full(size, np.nan)
            if not np.isfinite(values).all():
                fault = "NaN, infinity or something that is no number"
            elif values.min() < 0:
                fault = f"the negative number {values.min():g}"
            elif abs(values.sum() - 1) > _TOLERANCE:
                fault = f"numbers that sum to {values.sum():g}"
            else:
                return values / values.sum()
        raise InputError(
            f"the learner {self.name} returned {fault} for the labels {quoted(labels)}; "
            f"return {size} probabilities that sum to 1, not logits or logarithms"
        )


def joint(odds: Array) -> Array:
    """Log-probabilities of whole targets, from each bit's log-odds given the bits before it.

    `odds[n, p, i]` is for bit i after the first i bits of p, which ranges over the 2^(k−1) prefixes.

    >>> np.exp(joint(np.array([[[0.0, np.log(3)], [0.0, -np.log(3)]]]))).round(3).tolist()
    [[0.125, 0.375, 0.375, 0.125]]
    """
    logs = np.zeros((len(odds), 1))
    for bit in range(odds.shape[2]):
        given = odds[:, : 1 << bit, bit].astype(np.float64)
        with np.errstate(invalid="ignore"):  # The scorer refuses NaN.
            logs = np.hstack((logs - np.logaddexp(0, given), logs - np.logaddexp(0, -given)))
    return logs
