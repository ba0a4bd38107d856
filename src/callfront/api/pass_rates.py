"""The verb `pass_rates`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.core.wrong_type import wrong_type
from callfront.tables.cascades.draws import most_draws, short_row_notes
from callfront.tables.columns import Indices
from callfront.tables.pass_rates import Breakdown, PassRates, breakdown_by, estimated, unrewarded
from callfront.tables.task import Task

MOST_REPLIES, MOST_RATES = 50, 1_000_000


def pass_rates(task: Task, sizes: int | Iterable[int] | None = None, by: Any = None) -> PassRates:
    """pass@k, and the share of prompts whose group of G rollouts earns no reward or gives no learning signal.

    With c passes in m trials, k fresh draws all fail with chance C(m − c, k) / C(m, k) and all pass with chance
    C(c, k) / C(m, k), both without bias for k ≤ m. The rates are their means under the prior, for each response and
    each of `sizes` (by default the powers of 2 up to its fewest trials, and that number). `by` names the sources to
    break them down by; the default is all with at most 50 replies, and a numeric one goes by quartiles. Time is
    linear in prompts × responses × sizes × sources.

    `unrewarded` lists the prompts at which a response never passed, and `unsolved` those at which none did.

    >>> rate = pass_rates(Task(passes={"model": [0, 2, 4]}, trials=4), sizes=2).rates[0]
    >>> round(rate.pass_at_k, 4), round(rate.no_reward, 4), round(rate.no_signal, 4)
    (0.6111, 0.3889, 0.7778)
    """
    passes, trials = _counts(task)
    fewest = most_draws(task).tolist()
    wanted = None if sizes is None else _sizes(sizes)
    notes = list(short_row_notes(task, math.inf if wanted is None else wanted[-1]))
    if wanted is not None and wanted[-1] > (most := max(fewest)):
        fault = (
            f"the size {wanted[-1]:,} has no unbiased estimate, as no response has more than {most:,} of its trials "
            f"on every prompt; give sizes up to {most:,}, or sample more"
        )
        raise InputError(". Note: ".join([fault, *notes]))
    sizes_by_response = [
        sorted({least, *(2**power for power in range(least.bit_length()))})
        if wanted is None
        else [size for size in wanted if size <= least]
        for least in fewest
    ]
    if wanted is not None and (short := [task.responses[at] for at, least in enumerate(fewest) if least < wanted[-1]]):
        notes.append(f"{quoted(short)} get no size above their fewest trials, since it has no unbiased estimate")
    breakdowns = _breakdowns(task, by, notes)
    if sum(map(len, sizes_by_response)) * (1 + sum(len(breakdown.replies) for breakdown in breakdowns)) > MOST_RATES:
        raise InputError(f"that is over {MOST_RATES:,} rates; give fewer sizes, or sources with fewer replies")
    if task.noisy_verifier:
        notes.append("the counts are taken as they stand; the verifier's error rates play no part")
    rates, by_source = estimated(task, passes, trials, sizes_by_response, breakdowns)
    used = tuple(sorted({rate.size for rate in rates}))
    each, unsolved = unrewarded(task, passes, trials)
    return PassRates(
        prompts=len(task),
        sizes=used,
        rates=rates,
        by_source=by_source,
        unrewarded=each,
        unsolved=unsolved,
        notes=tuple(notes),
    )


def _counts(task: Any) -> tuple[Indices, Indices]:
    if not isinstance(task, Task):
        raise wrong_type("pass_rates", task, "a Task")
    if task.passes is not None and task.trials is not None:
        return task.passes, task.trials
    if task.accept is not None:
        return task.accept.astype(np.int64), np.broadcast_to(np.int64(1), task.accept.shape)
    raise InputError("pass rates need a task with outcomes; give passes and trials, a log of samples, or a 0/1 table")


def _sizes(given: Any) -> list[int]:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    sizes = sorted({count("a size", size, 1) for size in listed})
    if not sizes:
        raise InputError("sizes is empty; give one or more, or leave it out")
    return sizes


def _breakdowns(task: Task, by: Any, notes: list[str]) -> list[Breakdown]:
    if by is None:
        breakdowns = list(map(breakdown_by, task.sources))
        notes += [
            f"{quoted(breakdown.source)} has {len(breakdown.replies):,} replies and is left out; "
            "name it in `by` to see them"
            for breakdown in breakdowns
            if len(breakdown.replies) > MOST_REPLIES
        ]
        return [breakdown for breakdown in breakdowns if len(breakdown.replies) <= MOST_REPLIES]
    sources = {str(source.name): source for source in task.sources}
    names = dict.fromkeys(map(str, by if isinstance(by, Iterable) and not isinstance(by, str) else [by]))
    for name in names:
        if name not in sources:
            raise InputError(f"by names {quoted(name)}, which is no source; use one of {quoted(list(sources))}")
    return [breakdown_by(sources[name]) for name in names]
