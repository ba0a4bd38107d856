"""Score a learner against the exact posterior (*Verification with Transfer*, Section 4 and Tables 9 and 10)."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.results import Json, Record
from callfront.decoders.binary import as_bits
from callfront.decoders.cosets import Cosets
from callfront.decoders.degrees import degrees
from callfront.decoders.learner import Abandoned, Learner
from callfront.decoders.runs import Runs
from callfront.search.driver import Driver

FRONTIER_BITS = 0.2  # A secret is on the frontier if its bits used are this close to the bits delivered.
CONFIDENCE = 0.95

_MAX_PAIRS = 2**30  # Of a secret and a target, in one score.
_MAX_SECRETS = 2**20
_MAX_EXHAUSTIVE_SECRETS = 4096  # By default, more than this many are sampled.
_MIN_SAMPLE = 16
# Between two looks at the time limit: the most secrets to score, and the most bit products to compute their labels.
_MAX_GROUP, _MAX_LABEL_WORK = 4096, 2**24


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
        """A learner that gives the truth probability 0 has infinite figures. JSON has none, so they become null."""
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


def score(
    learner: Learner, cosets: Cosets, secrets: int | str | None, seed: int, driver: Driver, given: Array | None = None
) -> Score:
    """Average over all secrets, or over a sample, or over the `given` rows of labels.

    After a stop, the secrets scored so far are the sample. If there are none, the learner's figures are NaN.
    """
    count = _secret_count(learner, cosets, secrets) if given is None else len(given)
    affordable = _MAX_LABEL_WORK // max(1, cosets.rank * len(cosets.sources))
    group = max(1, min(learner.group_size(cosets, driver.threads), _MAX_GROUP, affordable))
    parts: list[dict[str, Array]] = []
    done = 0

    def progress() -> str:
        return f"{len(cosets.sources)} sources: {done:,} of {count:,} secrets scored"

    with suppress(Abandoned):
        for labels in _label_groups(cosets, count, group, np.random.default_rng(seed)) if given is None else [given]:
            if driver.should_stop(progress) and done:
                break
            logs, outside = learner.log_probabilities(cosets, labels, driver)
            if not (np.abs(np.exp(logs).sum(axis=1) - 1) < 1e-6).all():
                raise InputError(f"the learner {learner.name} gave NaN in place of probabilities; repair or retrain it")
            parts.append(_measure(logs, cosets.targets(labels)) | ({} if outside is None else {"outside": outside}))
            done += len(labels)
    if not done:
        unknown = dict.fromkeys(("log_mass", "on_frontier", "top_in_coset", "samples", "guesses"), np.full(1, np.nan))
        parts.append(unknown | {"bit_logs": np.full((1, cosets.bits), np.nan)})
    each = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    mean: dict[str, Any] = {key: values.mean(axis=0).tolist() for key, values in each.items()}
    exhaustive, coset_size = done == 2**cosets.rank, 2.0**cosets.free_bits
    # The mean of P(A*) is the mean coset mass over the coset's size. Logarithms keep a mass that would underflow.
    log_mass = (np.logaddexp.reduce(each["log_mass"]).item() - math.log(done)) / math.log(2) if done else math.nan
    used = _snapped(cosets.resolved + min(log_mass, 0.0))
    ends = mass_interval(float(np.exp(each["log_mass"]).mean()), done)
    return Score(
        bits_used=used,
        bits_delivered=float(cosets.resolved),
        fraction_used=used / cosets.resolved if cosets.resolved else None,
        interval=None if exhaustive else (cosets.resolved + _log2(ends[0]), cosets.resolved + _log2(ends[1])),
        on_frontier=mean["on_frontier"],
        coset_mass=2.0 ** (used - cosets.resolved),
        top_in_coset=mean["top_in_coset"],
        samples=_snapped(mean["samples"]),
        exact_samples=coset_size,
        guesses=mean["guesses"],
        exact_guesses=(coset_size + 1) / 2,
        learner=learner.name,
        sources=cosets.sources,
        target_rank=cosets.target_rank,
        secrets=done,
        exhaustive=exhaustive,
        bit_use=tuple(map(_snapped, (cosets.independent_bits + mean["bit_logs"]).tolist())),
        degrees=degrees(cosets.bank, cosets.sources, driver.should_stop),
        outside_mass=mean.get("outside"),
        stopped=driver.stopped if done < count else None,
    )


def mass_interval(mean: float, count: float) -> tuple[float, float]:
    """A 95% interval for the mean of a quantity in [0, 1], whatever its distribution (Hoeffding, 1963, Theorem 1).

    A normal interval would have no width for a learner that fails only on rare secrets.

    >>> [round(end, 3) for end in mass_interval(1.0, 256)]
    [0.986, 1.0]
    """
    if not count:
        return 0.0, 1.0
    mean, allowed = min(mean, 1.0), math.log(2 / (1 - CONFIDENCE)) / count

    def end(far: float) -> float:
        """Bisect towards `far` for the point whose relative entropy from `mean` is `allowed`."""
        near = mean
        while (middle := (near + far) / 2) not in (near, far) and abs(near - far) > 1e-15:
            divergence = sum(p * math.log(p / q) for p, q in ((mean, middle), (1 - mean, 1 - middle)) if p)
            near, far = (middle, far) if divergence <= allowed else (near, middle)
        return far

    return end(0.0), end(1.0)


def _secret_count(learner: Learner, cosets: Cosets, secrets: Any) -> int:
    """How many patterns of labels to score, given the user's option `secrets`."""
    patterns, size = 2**cosets.rank, 2**cosets.bits
    if secrets is None:
        if patterns <= _MAX_EXHAUSTIVE_SECRETS and patterns * size <= learner.exhaustive_limit:
            secrets = "all"
        else:
            secrets = min(learner.sample_size, max(_MIN_SAMPLE, learner.exhaustive_limit // size))
    count = patterns if secrets == "all" else min(secrets, patterns)
    most = min(_MAX_SECRETS, _MAX_PAIRS // size)
    if count > most:
        raise InputError(
            f"k = {cosets.bits} is too large to score {quoted(secrets)} secrets of 2^{cosets.rank} "
            f"on all 2^k targets; sample at most {most} with secrets="
        )
    return count


def _label_groups(cosets: Cosets, count: int, group: int, rng: np.random.Generator) -> Iterator[Array]:
    """`count` patterns of labels, `group` at a time: all of them if there are no more, else independent draws.

    The order is random in both cases, so those before a stop are a fair sample.
    """
    order = rng.permutation(count) if count == 2**cosets.rank else None
    for start in range(0, count, group):
        if order is None:
            yield cosets.labels(rng.integers(2, size=(min(group, count - start), cosets.rank)))
        else:
            yield cosets.labels(as_bits(order[start : start + group], cosets.rank))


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
    """E log2 P(a_i | the bits before it). After a bit of probability 0 it is −∞ for every later bit too."""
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
    # Bonferroni's correction: the sampled banks share the 5% chance of error, so that their intervals hold at once.
    # In Hoeffding's bound, a smaller chance of error acts as a sample that is smaller by the factor `share`.
    sampled = sum(not one.exhaustive for one in scores)
    share = math.log(2 / (1 - CONFIDENCE)) / math.log(2 * max(1, sampled) / (1 - CONFIDENCE))
    ends = [
        [one.bits_used] * 2
        if one.exhaustive
        else [one.bits_delivered + _log2(end) for end in mass_interval(one.coset_mass, one.secrets * share)]
        for one in scores
    ]
    return Pool(
        interval=(_mean_bits([low for low, _ in ends]), _mean_bits([high for _, high in ends])) if sampled else None,
        curriculum=scores[0].curriculum if len({one.curriculum for one in scores}) == 1 else None,
        stopped=next((one.stopped for one in scores if one.stopped), None),
        curricula=tuple(map(pooled, zip(*(one.curricula for one in scores), strict=False))),
        sweep=tuple(map(pooled, zip(*(one.sweep for one in scores), strict=False))),
        scores=tuple(scores),
        **_means(scores),
    )


@dataclass(frozen=True, kw_only=True)
class SplitScore(Measures):
    """A score on problems that each have their own bank. `interval` is for the whole split."""

    learner: str
    split: str
    problems: int
    outside_mass: float | None


def over_problems(scores: Sequence[Score], most_bits: int, learner: str, split: str) -> SplitScore:
    """Pool the scores of independent problems, none of which can deliver more than `most_bits`."""
    measures = _means(scores)
    # A problem's 2^(bits used) is from 0 to 2^most_bits, whatever its bank.
    low, high = mass_interval(2.0 ** (measures["bits_used"] - most_bits), len(scores))
    measures["interval"] = (most_bits + _log2(low), most_bits + _log2(high))
    outside = [one.outside_mass for one in scores if one.outside_mass is not None]
    mean_outside = sum(outside) / len(outside) if outside else None
    return SplitScore(**measures, learner=learner, split=split, problems=len(scores), outside_mass=mean_outside)


def _means(scores: Sequence[Score]) -> dict[str, Any]:
    """The pooled fields of `Measures`; NaN if there are no scores."""
    used, delivered = _mean_bits([one.bits_used for one in scores]), _mean_bits([one.bits_delivered for one in scores])
    averaged = ("on_frontier", "coset_mass", "top_in_coset", "samples", "exact_samples", "guesses", "exact_guesses")
    means = {name: sum(getattr(one, name) for one in scores) / (len(scores) or math.nan) for name in averaged}
    fraction = used / delivered if delivered else None
    return {**means, "bits_used": used, "bits_delivered": delivered, "fraction_used": fraction}


def _mean_bits(values: Sequence[float]) -> float:
    with np.errstate(invalid="ignore"):  # A score that was stopped before its first secret is NaN.
        return _snapped(float(np.logaddexp2.reduce(values)) - math.log2(len(values))) if values else math.nan


def _log2(value: float) -> float:
    return math.log2(value) if value else -math.inf


def _snapped(value: float) -> float:
    """Round a value that is all but whole, so that the exact posterior uses exactly the bits delivered."""
    return float(round(value)) if abs(value) < 2**40 and abs(value - round(value)) < 1e-12 * max(1, value) else value


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
