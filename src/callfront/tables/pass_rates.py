"""What groups of draws would earn, estimated without bias from pass counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from callfront.core.results import Record
from callfront.tables.columns import Floats, Indices
from callfront.tables.sources import Noisy, Numeric, Source
from callfront.tables.task import Task

_UNDERFLOW = 750.0  # exp(−750) is 0 as a float.
_BLOCK = 2**18  # Logarithms computed at once, which bounds the memory.


@dataclass(frozen=True, kw_only=True)
class Rate(Record):
    response: Any
    size: int  # The k of pass@k, and the G of a group of rollouts.
    pass_at_k: float
    no_reward: float  # All fail: 1 − pass@k, but with its own digits where it is tiny.
    all_pass: float
    no_signal: float  # All fail or all pass, so that no rollout has an advantage.


@dataclass(frozen=True, kw_only=True)
class SourceRate(Rate):
    """The rates among the prompts at which `source` gives `reply`."""

    source: Any
    reply: Any  # For a numeric source, a quartile as text. None is a missing reply.
    share: float  # The prior mass of those prompts.


@dataclass(frozen=True, kw_only=True)
class Unrewarded(Record):
    """The prompts at which none of a response's logged draws passed."""

    response: Any
    prompts: tuple[Any, ...] = field(repr=False)
    trials: tuple[int, ...] = field(repr=False)  # For each of them.


@dataclass(frozen=True, kw_only=True)
class PassRates(Record):
    prompts: int
    sizes: tuple[int, ...] = field(repr=False)
    rates: tuple[Rate, ...] = field(repr=False)
    by_source: tuple[SourceRate, ...] = field(repr=False)
    unrewarded: tuple[Unrewarded, ...] = field(repr=False)  # One for each response.
    unsolved: tuple[Any, ...] = field(repr=False)  # The prompts that reward no response.
    notes: tuple[str, ...] = field(repr=False)


class Breakdown(NamedTuple):
    """The prompts, divided by a source's reply."""

    source: Any
    replies: Sequence[Any]
    sums: Callable[[Floats], Any]  # From a value for each prompt to a total for each reply.


def breakdown_by(source: Source) -> Breakdown:
    if isinstance(source, Noisy):
        return Breakdown(source.name, source.replies, lambda values: values @ source.probabilities)
    replies, codes = _quartiles(source.values) if isinstance(source, Numeric) else (source.replies, source.codes)
    codes = codes.astype(np.intp)
    return Breakdown(source.name, replies, lambda values: np.bincount(codes, values, len(replies)))


def most_draws(task: Task) -> Indices:
    """How often a policy may draw each response: its fewest trials on any row, since more has no unbiased estimate."""
    if task.trials is None:
        return np.ones(len(task.responses), dtype=np.int64)
    return np.asarray(task.trials[task.weights > 0].min(axis=0))


def log_none_drawn(marked: Indices, trials: Indices, size: int) -> Floats:
    """log C(m − c, k) / C(m, k): that k of m trials, drawn without replacement, miss all c marked ones.

    The ratio is symmetric in c and k, and is the product over i < min(c, k) of 1 − max(c, k) / (m − i). Adding the
    factors' logarithms keeps the relative error near that of a float, where log-gamma values would cancel.

    >>> round(float(np.exp(log_none_drawn(np.array([2]), np.array([5]), 2))[0]), 12)
    0.3
    """
    terms, step = np.minimum(marked, size), np.maximum(marked, size)
    possible = (marked + size <= trials) & (terms * (step / trials) < _UNDERFLOW)
    logs, terms = np.where(possible, 0.0, -np.inf), np.where(possible, terms, 0)
    done = 0
    while len(rows := np.flatnonzero(terms > done)):
        places = np.arange(done, min(done + _BLOCK // len(rows) + 1, terms.max()))
        rest, used = (trials - step)[rows, None] - places, places < terms[rows, None]
        # 1 − a / b is 1 / (1 + a / (b − a)), whose subtraction is of integers and so loses nothing.
        logs[rows] -= np.log1p(np.divide(step[rows, None], rest, np.zeros(rest.shape), where=used)).sum(axis=1)
        done += len(places)
    return logs


def estimated(
    task: Task, passes: Indices, trials: Indices, sizes: Sequence[Sequence[int]], breakdowns: Sequence[Breakdown]
) -> tuple[tuple[Rate, ...], tuple[SourceRate, ...]]:
    """The rates of each response at its `sizes`: on all prompts, and then by source and reply."""
    rates = []
    shares = [breakdown.sums(task.prior) for breakdown in breakdowns]
    parts: list[list[list[SourceRate]]] = [[[] for _ in breakdown.replies] for breakdown in breakdowns]
    for column, response in enumerate(task.responses):
        for size, chances in _chances(passes[:, column], trials[:, column], sizes[column]):
            masses = [task.prior * chance for chance in chances]
            means = (float(mass.sum() / task.prior.sum()) for mass in masses)
            rates.append(Rate(response=response, size=size, **_figures(*means)))
            for breakdown, share, part in zip(breakdowns, shares, parts, strict=True):
                totals = np.array([breakdown.sums(mass) for mass in masses])
                for code in np.flatnonzero(share).tolist():
                    where = {"source": breakdown.source, "reply": breakdown.replies[code], "share": float(share[code])}
                    figures = _figures(*(totals[:, code] / share[code]).tolist())
                    part[code].append(SourceRate(response=response, size=size, **figures, **where))
    return tuple(rates), tuple(rate for part in parts for of_reply in part for rate in of_reply)


def unrewarded(task: Task, passes: Indices, trials: Indices) -> tuple[tuple[Unrewarded, ...], tuple[Any, ...]]:
    """The prompts without a pass, for each response and for all together. A prompt without weight is left out."""
    never = (passes == 0) & (task.weights > 0)[:, None]
    names = np.fromiter(task.worlds, dtype=object, count=len(task))
    each = (
        Unrewarded(response=response, prompts=tuple(names[rows].tolist()), trials=tuple(tried[rows].tolist()))
        for response, rows, tried in zip(task.responses, never.T, trials.T, strict=True)
    )
    return tuple(each), tuple(names[never.all(axis=1)].tolist())


def _chances(passes: Indices, trials: Indices, sizes: Sequence[int]) -> Iterator[tuple[int, list[Floats]]]:
    """For each size, each prompt's chances that some draw passes, that none does, and that all do."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in (passes, trials)]
    # Many prompts have the same passes and trials, so compute each distinct pair once.
    _, first, pair_of = np.unique(ranks[0] * len(passes) + ranks[1], return_index=True, return_inverse=True)
    passes, trials = passes[first], trials[first]
    for size in sizes:
        none, every = log_none_drawn(passes, trials, size), log_none_drawn(trials - passes, trials, size)
        yield size, [chance[pair_of] for chance in (np.abs(np.expm1(none)), np.exp(none), np.exp(every))]


def _figures(some: float, none: float, every: float) -> dict[str, Any]:
    return {"pass_at_k": some, "no_reward": none, "all_pass": every, "no_signal": min(1.0, none + every)}


def _quartiles(values: Floats) -> tuple[Sequence[Any], Any]:
    """Each quartile's range as text, followed by None for missing values; and each row's index among those."""
    known = values[~np.isnan(values)]
    if not len(known):
        return [None], np.zeros(len(values), np.intp)
    ends = np.unique(np.quantile(known, (0.25, 0.5, 0.75, 1), method="inverted_cdf"))
    starts = [known.min(), *(known[known > end].min() for end in ends[:-1])]
    spelt = [[str(float(value)).removesuffix(".0") for value in pair] for pair in zip(starts, ends, strict=True)]
    replies = [low if low == high else f"{low} to {high}" for low, high in spelt]
    return [*replies, None], np.searchsorted(ends, values)  # NaN sorts last.
