"""The verb `learn`."""

import os
from fractions import Fraction
from typing import Any

import numpy as np

from callfront.banks.learning.learned import Learned
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.files.examples import examples_from, read_examples
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads


def learn(
    targets: Any,
    labels: Any = None,
    noise: float | Fraction | str | None = None,
    nuisance: int | None = None,
    *,
    max_nuisance: int | None = None,
    confidence: float | Fraction | str = 0.99,
    repeat: bool | None = None,
    offsets: bool | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Learned:
    """Fit a binary bank to m × k `targets` and m × J source `labels` (m × J × r when measured r times).

    The path of a CSV file may stand for both. Targets are exact, and each measurement of a label is flipped
    with probability `noise`. The result's `bank` is the most likely one with that `nuisance`, and both are estimated
    where they are None. `noise=0` gives the span of the majority votes (*Verification with Transfer*,
    Proposition 14), in time linear in m; if the labels contradict that, `evidence.uneven` is true and plans claim less.
    Where the examples support no bank, `bank` is None and `reason` says why.

    Columns may be inverted: the bank gets an offset for each source where the examples support that, always with
    `offsets=True`, and never with `offsets=False`. Plans count on a repeated call being a fresh draw only as far as
    repeated measurements show it; `repeat=True` says that it is one, and `repeat=False` that it never is.

    >>> targets = ["00", "01", "10", "11"] * 4
    >>> learned = learn(targets, {"first": [0, 0, 1, 1] * 4, "parity": [0, 1, 1, 0] * 4})
    >>> learned.bank.to_json()["sources"], learned.noise, learned.evidence.more_examples
    ({'first': '10', 'parity': '11'}, 0.0, 0)
    """
    rate = None if noise is None else float(rational("noise", noise))
    if rate is not None and not 0 <= rate < 0.5:
        raise InputError(f"noise is {quoted(noise)}; give the chance that a label is flipped, from 0 to under 0.5")
    level = float(rational("confidence", confidence))
    if not 0 < level <= 1 - 1e-12:
        raise InputError(f"confidence is {quoted(confidence)}; give a probability between 0 and 1, such as 0.99")
    nuisance = None if nuisance is None else count("nuisance", nuisance)
    max_nuisance = None if max_nuisance is None else count("max_nuisance", max_nuisance)
    for name, flag in (("repeat", repeat), ("offsets", offsets)):
        if flag is not None and not isinstance(flag, bool | np.bool_):
            raise InputError(f"{name} is {quoted(flag)}; give True, False, or None to let the examples decide")
    if isinstance(targets, str | os.PathLike) != (labels is None):
        raise InputError("give targets and labels as arrays, or only the path of a CSV file")
    with Driver(time_limit, threads) as driver, matrix_threads(threads):
        examples = read_examples(targets, driver.should_stop) if labels is None else examples_from(targets, labels)
        from callfront.banks.learning.learner import learn_bank

        return driver.deliver(learn_bank(examples, rate, nuisance, max_nuisance, level, repeat, offsets, driver))
