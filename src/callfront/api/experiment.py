"""The verb `experiment`."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

from callfront.api.ruler import ruler
from callfront.api.train import TrainingRun, train
from callfront.core.arguments import choice, path_of
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.extras import needing
from callfront.core.numbers import count
from callfront.core.results import Record
from callfront.decoders import catalogue
from callfront.decoders.catalogue import Job
from callfront.decoders.runs import Runs
from callfront.decoders.scoring import Pool, Score, pooled
from callfront.search.driver import INTERRUPTED, TIME_LIMIT, AnyExecutor, Driver, on_terminal

_SECRETS_IN_WEIGHT = 3


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    name: str
    training: TrainingRun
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
    executor: AnyExecutor = None,
) -> Experiment:
    """Train and score one of the neural experiments of *Verification with Transfer*, or the posterior learner's.

    Models go in `folder`, so a second call resumes the first and trains nothing twice. `only` is a shell
    pattern for the jobs to run, and `dry_run` only lists them. `steps`, `batch` and `secrets` shorten every job.
    `executor` trains the models side by side, each on one thread; its workers must see `folder` at the same path.

    >>> experiment("posterior", only="*d8*", dry_run=True).jobs
    ('posterior-independent-d8-b0', 'posterior-independent-d8-b1', 'posterior-independent-d8-b2')
    """
    name = choice("the experiment", name, catalogue.EXPERIMENTS)
    if not isinstance(only, str):
        raise InputError(f"only is {quoted(only)}; give a pattern such as '*d8*'")
    folder = None if folder is None else path_of("folder", folder)
    jobs = {job.name: job for job in catalogue.EXPERIMENTS[name]}
    names = tuple(job for job in jobs or catalogue.CHANNELS if fnmatchcase(job, only))
    if not names:
        raise InputError(f"no job of {name} matches {quoted(only)}; list them with dry_run, and use * as a wildcard")
    clock = Driver(time_limit, threads)
    if dry_run:
        return Experiment(name=name, jobs=names)
    if not jobs:
        with clock:
            clock.spread(executor, None, "experiment", name)
            channels = _channels(names, catalogue.MESSAGE_STEPS if steps is None else count("steps", steps, 1), clock)
            return clock.deliver(Experiment(name=name, jobs=names, channels=channels, stopped=clock.stopped))
    if folder is not None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be made: {error.strerror}; name another folder") from None
    shortened: dict[str, Any] = {key: value for key, value in (("steps", steps), ("batch", batch)) if value is not None}

    sharing: dict[str, list[Job]] = defaultdict(list)  # Jobs that score the same model go together.
    for job in map(jobs.__getitem__, names):
        sharing[job.model(shortened)].append(job)
    # A worker has a working directory of its own.
    work = partial(_trials, None if folder is None else folder.resolve(), shortened, secrets, device)
    done: dict[Job, Trial] = {}
    try:
        if executor is None:  # `train` and `ruler` hear Ctrl-C themselves, unless this driver takes it over.
            for item in sharing.items():
                done.update(work(item, clock))
                if clock.stopped:
                    break
        else:
            with clock:
                clock.spread(executor, None, "experiment", name)
                for trials in clock.map(work, list(sharing.items())):
                    done.update(trials or {})
    except KeyboardInterrupt:
        clock.stopped = INTERRUPTED
    in_order = {jobs[job]: done[jobs[job]] for job in names if jobs[job] in done}
    return clock.deliver(
        _summary(name, names, in_order, clock.stopped or TIME_LIMIT if len(done) < len(names) else None)
    )


def _trials(
    folder: Path | None,
    shortened: dict[str, Any],
    secrets: int | None,
    device: str | None,
    item: tuple[str, list[Job]],
    driver: Driver,
) -> dict[Job, Trial]:
    """Train one model and score it for each of its jobs, as far as time allows."""
    model, jobs = item
    done: dict[Job, Trial] = {}
    training = None

    def limits() -> dict[str, Any]:
        return {"time_limit": driver.time_left, "threads": driver.threads}

    try:
        for job in jobs:
            if on_terminal():
                print(f"Job {job.name}", file=sys.stderr)
            bank, out = job.bank(), None if folder is None else folder / f"{model}.safetensors"
            options = dict(job.options) | shortened
            training = training or train(bank, job.learner, out=out, device=device, **options, **limits())
            runs = (secrets or _SECRETS_IN_WEIGHT) if job.acquisition else None
            asked: dict[str, Any] = {"acquisition": job.acquisition, "runs": runs, "secrets": secrets}
            sweep = job.learner in ("in-context", "posterior")
            score = (
                None if training.stopped else ruler(bank, training, curricula=True, sweep=sweep, **asked, **limits())
            )
            if score is None or score.stopped:
                driver.stopped = TIME_LIMIT
                break
            done[job] = Trial(name=job.name, training=training, score=score)
    except KeyboardInterrupt:
        driver.stopped = INTERRUPTED
    return done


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
    settings = list(product(catalogue.MESSAGE_SEEDS, catalogue.MESSAGE_RATES))
    results = iter(driver.map(partial(_message_run, steps), list(product(names, settings))))
    channels = []
    for name in names:
        runs: list[Any] = list(islice(results, len(settings)))
        if None not in runs:
            exact = {"information": runs[0].information, "oracle_accuracy": runs[0].oracle_accuracy}
            channels.append(Channel(name=name, accuracies=tuple(run.accuracy for run in runs), **exact))
    return tuple(channels)


def _message_run(steps: int, job: tuple[str, tuple[int, float]], driver: Driver) -> Any:
    with needing():
        from callfront.decoders.networks.hardware import using_threads
        from callfront.decoders.networks.messages import channel, decode_messages

    name, (seed, rate) = job
    with using_threads(driver.threads):
        return decode_messages(channel(catalogue.CHANNELS[name]), steps, rate, seed)
