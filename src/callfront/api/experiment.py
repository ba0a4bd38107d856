"""The verb `experiment`."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from callfront.api.ruler import ruler
from callfront.api.train import TrainResult, train
from callfront.core.documents import PathLike
from callfront.core.driver import INTERRUPTED, TIME_LIMIT, Driver, on_terminal
from callfront.core.errors import InputError, Interrupted, quoted
from callfront.core.numbers import count
from callfront.core.results import Record
from callfront.decoders import catalogue
from callfront.decoders.catalogue import Job
from callfront.decoders.extras import needing
from callfront.decoders.runs import Runs
from callfront.decoders.scoring import Pool, Score, pooled

_SECRETS_IN_WEIGHT = 3


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    name: str
    training: TrainResult
    score: Score


@dataclass(frozen=True, kw_only=True)
class Group(Record):
    """Trials that differ only in their seeds."""

    name: str
    pool: Pool
    runs: tuple[Runs, ...]  # Of the in-weight learner, for each curriculum.


@dataclass(frozen=True, kw_only=True)
class Channel(Record):
    name: str
    information: float
    oracle_accuracy: float
    accuracies: tuple[float, ...]  # For each seed and learning rate.


@dataclass(frozen=True, kw_only=True)
class Experiment(Record):
    name: str
    jobs: tuple[str, ...] = field(repr=False)  # All that were asked for, finished or not.
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    groups: tuple[Group, ...] = field(default=(), repr=False)
    channels: tuple[Channel, ...] = field(default=(), repr=False)
    # Appendix T's predictions on the degree-controlled banks: P1 and P2, or L1 and L2 at the longer budget.
    degree_decides_use: bool | None = None
    degree_bounds_use: bool | None = None
    stopped: str | None = None


def experiment(
    name: str,
    *,
    folder: PathLike | None = None,
    only: str = "*",
    steps: int | None = None,
    batch: int | None = None,
    secrets: int | None = None,
    dry_run: bool = False,
    device: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Experiment:
    """Train and score one of the neural experiments of *Verification with Transfer*, or the posterior learner's.

    Checkpoints go in `folder`, so a second call resumes the first and trains nothing twice. `only` is a shell
    pattern for the jobs to run, and `dry_run` only lists them. `steps`, `batch` and `secrets` shorten every job.

    >>> experiment("posterior", only="*d8*", dry_run=True).jobs
    ('posterior-independent-d8-b0', 'posterior-independent-d8-b1', 'posterior-independent-d8-b2')
    """
    if name not in catalogue.EXPERIMENTS:
        raise InputError(f"there is no experiment {quoted(name)}; give one of {', '.join(catalogue.EXPERIMENTS)}")
    jobs = {job.name: job for job in catalogue.EXPERIMENTS[name]}
    names = tuple(job for job in jobs or catalogue.CHANNELS if fnmatchcase(job, only))
    if not names:
        raise InputError(f"no job of {name} matches {quoted(only)}; list them with dry_run, and use * as a wildcard")
    clock = Driver(time_limit, threads)
    if dry_run:
        return Experiment(name=name, jobs=names)
    if not jobs:
        with clock:
            channels = _channels(names, catalogue.MESSAGE_STEPS if steps is None else count("steps", steps, 1), clock)
            return clock.deliver(Experiment(name=name, jobs=names, channels=channels, stopped=clock.stopped))
    if folder is not None:
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be made: {error.strerror}; name another folder") from None
    shortened: dict[str, Any] = {key: value for key, value in (("steps", steps), ("batch", batch)) if value is not None}

    def limits() -> dict[str, Any]:
        left = None if time_limit is None else max(0.0, time_limit - clock.elapsed)
        return {"time_limit": left, "threads": clock.threads}

    done: dict[Job, Trial] = {}
    models: dict[str, TrainResult] = {}
    try:
        for job in map(jobs.__getitem__, names):
            bank, model = job.bank(), job.model(shortened)
            if on_terminal():
                print(f"Job {len(done) + 1} of {len(names)}: {job.name}", file=sys.stderr)
            if model not in models:
                out = None if folder is None else Path(folder, f"{model}.safetensors")
                models[model] = train(
                    bank, job.learner, out=out, device=device, **dict(job.options) | shortened, **limits()
                )
            if models[model].stopped:
                return _summary(name, names, done, TIME_LIMIT)
            runs = (secrets or _SECRETS_IN_WEIGHT) if job.acquisition else None
            asked: dict[str, Any] = {"acquisition": job.acquisition, "runs": runs, "secrets": secrets}
            sweep = job.learner in ("in-context", "posterior")
            score = ruler(bank, models[model], curricula=True, sweep=sweep, **asked, **limits())
            if score.stopped:
                return _summary(name, names, done, TIME_LIMIT)
            done[job] = Trial(name=job.name, training=models[model], score=score)
    except KeyboardInterrupt:
        raise Interrupted(_summary(name, names, done, INTERRUPTED)) from None
    return _summary(name, names, done, None)


def _summary(name: str, names: tuple[str, ...], done: dict[Job, Trial], stopped: str | None) -> Experiment:
    members = defaultdict(list)
    for job, trial in done.items():
        members[job.group].append(trial.score)
    groups = []
    for group, scores in members.items():
        by_curriculum = zip(*(score.curricula for score in scores), strict=True)
        runs = ([run for score in same if score.runs for run in score.runs.each] for same in by_curriculum)
        groups.append(Group(name=group, pool=pooled(scores), runs=tuple(Runs.of(each) for each in runs if each)))
    low, high = ([one.score for job, one in done.items() if job.family == f"{kind}-degree"] for kind in ("low", "high"))
    decides = bounds = None
    if low and high:
        decides = all((score.bits_used >= 0.95 * score.bits_delivered) == (score in low) for score in low + high)
        bounds = all(score.bits_used <= score.degrees.count(1) + score.degrees.count(2) + 0.5 for score in high)
    return Experiment(
        name=name,
        jobs=names,
        trials=tuple(done.values()),
        groups=tuple(groups),
        degree_decides_use=decides,
        degree_bounds_use=bounds,
        stopped=stopped,
    )


def _channels(names: tuple[str, ...], steps: int, driver: Driver) -> tuple[Channel, ...]:
    with needing():
        from callfront.decoders.networks.hardware import using_threads
        from callfront.decoders.networks.messages import channel, decode_messages

    channels = []
    for name in names:
        rows = channel(catalogue.CHANNELS[name])
        with using_threads(driver.threads):
            runs = [
                decode_messages(rows, steps, rate, seed)
                for seed in catalogue.MESSAGE_SEEDS
                for rate in catalogue.MESSAGE_RATES
                if not driver.should_stop(partial("the {} channel".format, name))
            ]
        if driver.stopped:
            break
        exact = {"information": runs[0].information, "oracle_accuracy": runs[0].oracle_accuracy}
        channels.append(Channel(name=name, accuracies=tuple(run.accuracy for run in runs), **exact))
    return tuple(channels)
