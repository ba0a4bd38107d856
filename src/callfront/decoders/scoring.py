"""Score a learner against the exact posterior (*Verification with Transfer*, Section 4 and Tables 9 and 10)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.results import Json, Record
from callfront.decoders.cosets import Cosets
from callfront.decoders.degrees import degrees
from callfront.decoders.learner import Learner
from callfront.decoders.runs import Runs
from callfront.search.driver import Driver

FRONTIER_BITS = 0.2
CONFIDENCE = 0.95

_MOST_TARGETS = 2**30
_MOST_SECRETS = 2**20
_CHEAP_SECRETS = 4096
_LEAST_SAMPLE = 16


@dataclass(frozen=True, kw_only=True)
class Measures(Record):
    """What is reported for one set of sources, and for a pool of them."""

    curriculum: str | None = None  # None where the sources were given.
    bits_used: float
    bits_delivered: float
    fraction_used: float | None  # None where nothing is delivered.
    interval: tuple[float, float] | None  # For bits_used, where secrets were sampled.
    on_frontier: float
    coset_mass: float
    top_in_coset: float
    samples: float
    exact_samples: float
    guesses: float
    exact_guesses: float
    stopped: str | None = None
    curricula: tuple[Self, ...] = field(default=(), repr=False)  # The four, if asked for.
    sweep: tuple[Self, ...] = field(default=(), repr=False)  # For each budget from 0, if asked for.

    def to_json(self) -> Json:
        """JSON has no infinity, which a learner earns by ruling the truth out, so there it is null."""
        return _finite(Record.to_json(self))


@dataclass(frozen=True, kw_only=True)
class Score(Measures):
    learner: str
    sources: tuple[int, ...]
    target_rank: int
    secrets: int  # The patterns of labels scored. Each is scored on every target that agrees with it.
    exhaustive: bool
    bit_use: tuple[float, ...]
    degrees: tuple[int | None, ...]
    outside_mass: float | None  # For a language model: the mean probability, at each bit, of neither answer.
    runs: Runs | None = None
    bayes_loss: float | None = None


def score(learner: Learner, cosets: Cosets, secrets: int | str | None, seed: int, driver: Driver) -> Score:
    """Average over all secrets, or over a sample. If the driver stops it, those scored so far are the sample."""
    labels, whole = _labels(learner, cosets, secrets, np.random.default_rng(seed))
    parts: list[dict[str, Array]] = []
    done, group = 0, learner.group(cosets)

    def progress() -> str:
        return f"{len(cosets.sources)} sources: {done:,} of {len(labels):,} secrets scored"

    while done < len(labels) and not (driver.should_stop(progress) and done):
        some = labels[done : done + group]
        logs, outside = learner.log_probabilities(cosets, some)
        if not (np.abs(np.exp(logs).sum(axis=1) - 1) < 1e-6).all():
            raise InputError(f"the learner {learner.name} gave NaN in place of probabilities; repair or retrain it")
        parts.append(_measure(logs, cosets.targets(some)) | ({} if outside is None else {"outside": outside}))
        done += len(some)
    each = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    mean: dict[str, Any] = {key: values.mean(axis=0).tolist() for key, values in each.items()}
    exhaustive, left = whole and done == len(labels), 2.0**cosets.free_bits
    # The mean of P(A*) is the coset's mass over its size. Logarithms keep a mass that would underflow.
    used = cosets.resolved + min(0.0, (np.logaddexp.reduce(each["log_mass"]).item() - math.log(done)) / math.log(2))
    used, ends = _tidy(used), mass_interval(float(np.exp(each["log_mass"]).mean()), done)
    return Score(
        bits_used=used,
        bits_delivered=float(cosets.resolved),
        fraction_used=used / cosets.resolved if cosets.resolved else None,
        interval=None if exhaustive else (cosets.resolved + _log2(ends[0]), cosets.resolved + _log2(ends[1])),
        on_frontier=mean["on_frontier"],
        coset_mass=2.0 ** (used - cosets.resolved),
        top_in_coset=mean["top_in_coset"],
        samples=_tidy(mean["samples"]),
        exact_samples=left,
        guesses=mean["guesses"],
        exact_guesses=(left + 1) / 2,
        learner=learner.name,
        sources=cosets.sources,
        target_rank=cosets.target_rank,
        secrets=done,
        exhaustive=exhaustive,
        bit_use=tuple(map(_tidy, (cosets.open_bits + mean["bit_logs"]).tolist())),
        degrees=degrees(cosets.bank, cosets.sources),
        outside_mass=mean.get("outside"),
        stopped=driver.stopped if done < len(labels) else None,
    )


def mass_interval(mean: float, count: float) -> tuple[float, float]:
    """A 95% interval for the mean of a quantity in [0, 1], whatever its distribution (Hoeffding, 1963, Theorem 1).

    A normal interval would have no width for a learner that fails only on rare secrets.

    >>> [round(end, 3) for end in mass_interval(1.0, 256)]
    [0.986, 1.0]
    """
    mean, allowed = min(mean, 1.0), math.log(2 / (1 - CONFIDENCE)) / count

    def end(far: float) -> float:
        near = mean
        while (middle := (near + far) / 2) not in (near, far) and abs(near - far) > 1e-15:
            divergence = sum(p * math.log(p / q) for p, q in ((mean, middle), (1 - mean, 1 - middle)) if p)
            near, far = (middle, far) if divergence <= allowed else (near, middle)
        return far

    return end(0.0), end(1.0)


def _labels(learner: Learner, cosets: Cosets, secrets: Any, draws: np.random.Generator) -> tuple[Array, bool]:
    """The labels to score, and whether they are all there are. Any first few of them are a fair sample."""
    patterns, size = 2**cosets.rank, 2**cosets.bits
    if secrets is None:
        cheap = patterns <= _CHEAP_SECRETS and patterns * size <= learner.cheap_targets
        secrets = patterns if cheap else min(learner.sample_size, max(_LEAST_SAMPLE, learner.cheap_targets // size))
    count = patterns if secrets == "all" else min(secrets, patterns)
    most = min(_MOST_SECRETS, _MOST_TARGETS // size)
    if count > most:
        raise InputError(
            f"k = {cosets.bits} is too large to score {quoted(secrets)} secrets of 2^{cosets.rank} "
            f"on all 2^k targets; sample at most {most} with secrets="
        )
    if count == patterns:
        return draws.permutation(cosets.all_labels()), True
    return cosets.drawn_labels(draws, count), False


def _measure(logs: Array, targets: Array) -> dict[str, Array]:
    """For each row of log-probabilities, means over the `targets` that agree with its labels."""
    true = np.take_along_axis(logs, targets, axis=1)
    # Ties are broken at random, so tied targets share their mean rank.
    rounded = logs.round(12)
    ranked, mine = np.sort(rounded, axis=1), np.take_along_axis(rounded, targets, axis=1)
    below = [
        np.searchsorted(row, own) + np.searchsorted(row, own, "right") for row, own in zip(ranked, mine, strict=True)
    ]
    with np.errstate(over="ignore"):
        samples = np.exp(-true).mean(axis=1)
    return {
        "log_mass": np.logaddexp.reduce(true, axis=1),
        "on_frontier": (np.abs(true / math.log(2) + math.log2(targets.shape[1])) <= FRONTIER_BITS).mean(axis=1),
        "top_in_coset": (mine == ranked[:, -1:]).sum(axis=1) / (ranked == ranked[:, -1:]).sum(axis=1),
        "samples": samples,
        "guesses": logs.shape[1] - (np.mean(below, axis=1) - 1) / 2,
        "bit_logs": _bit_logs(logs, targets),
    }


def _bit_logs(logs: Array, targets: Array) -> Array:
    """E log2 P(a_i | the bits before it). A bit that follows one of probability 0 is itself counted as lost."""
    columns: list[Array] = []
    after = np.take_along_axis(logs, targets, axis=1)
    while logs.shape[1] > 1:
        half = logs.shape[1] // 2
        logs = np.logaddexp(logs[:, :half], logs[:, half:])
        before = np.take_along_axis(logs, targets & (half - 1), axis=1)
        columns.append((after - np.where(np.isneginf(before), 0, before)).mean(axis=1) / math.log(2))
        after = before
    return np.stack(columns[::-1], axis=1)


@dataclass(frozen=True, kw_only=True)
class Pool(Measures):
    scores: tuple[Score, ...] = field(repr=False)


def pooled(scores: Sequence[Score]) -> Pool:
    """Take the expectations of equation 15 over banks too, each with the same weight."""

    def bits(values: Sequence[float]) -> float:
        return _tidy(float(np.logaddexp2.reduce(values)) - math.log2(len(values)))

    used, delivered = bits([one.bits_used for one in scores]), bits([one.bits_delivered for one in scores])
    # So that the sampled banks' intervals hold all at once, each is taken again as if from fewer secrets.
    sampled = sum(not one.exhaustive for one in scores)
    share = math.log(2 / (1 - CONFIDENCE)) / math.log(2 * max(1, sampled) / (1 - CONFIDENCE))
    ends = [
        [one.bits_used] * 2
        if one.exhaustive
        else [one.bits_delivered + _log2(end) for end in mass_interval(one.coset_mass, one.secrets * share)]
        for one in scores
    ]
    averaged = ("on_frontier", "coset_mass", "top_in_coset", "samples", "exact_samples", "guesses", "exact_guesses")
    return Pool(
        bits_used=used,
        bits_delivered=delivered,
        fraction_used=used / delivered if delivered else None,
        interval=(bits([low for low, _ in ends]), bits([high for _, high in ends])) if sampled else None,
        curriculum=scores[0].curriculum if len({one.curriculum for one in scores}) == 1 else None,
        stopped=next((one.stopped for one in scores if one.stopped), None),
        curricula=tuple(map(pooled, zip(*(one.curricula for one in scores), strict=False))),
        sweep=tuple(map(pooled, zip(*(one.sweep for one in scores), strict=False))),
        scores=tuple(scores),
        **{name: sum(getattr(one, name) for one in scores) / len(scores) for name in averaged},
    )


def _log2(value: float) -> float:
    return math.log2(value) if value else -math.inf


def _tidy(value: float) -> float:
    """Drop rounding noise, so that the exact posterior uses exactly the bits delivered."""
    return float(round(value)) if abs(value) < 2**40 and abs(value - round(value)) < 1e-12 * max(1, value) else value


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
