"""The verb `schedule`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from callfront.api.policy_bound import read_rounds
from callfront.core.arguments import path_of
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.schedules import benchmark
from callfront.schedules.batches import Batches, count_compositions
from callfront.schedules.distance import Stopped
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle, require_oracle
from callfront.schedules.published import SAMPLERS, SIZES, named_sampler
from callfront.schedules.results import BestSchedules, ScoredSampler, ScoredSamplers
from callfront.schedules.sampler import Sampler
from callfront.schedules.scorer import Scorer
from callfront.schedules.search import require_searchable
from callfront.search.driver import AnyExecutor, Driver, refuse_spreading

MOST_TABLE_ROWS = 10_000_000
MOST_SAMPLER_PAIRS = 64


def schedule(
    oracle: Oracle,
    rounds: int | None = None,
    *,
    batches: Iterable[int] | str | None = None,
    sampler: Sampler | str | None = None,
    mixture: bool = False,
    table: PathLike | None = None,
    bound: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> Any:
    """The exact total variation between the teacher's output and what `rounds` rounds of unmasking generate.

    Round 1 reveals every A, and the other rounds reveal `batches` of B with frozen heads. With fixed labels
    the distance is that of the vector of the groups' mismatch counts; with privately permuted labels it is
    that of their sum (*Fixed-schedule benchmark: exact full-output TV*).

    By default it scores the geometric and equal schedules and finds the best of each kind, with every tie.
    Floats screen the C(pairs + rounds - 2, rounds - 2) schedules, and exact arithmetic decides.

    - `batches` scores one schedule: its sizes, or geometric, equal, llada-sizes, dream-sizes, maskgit-sizes.
    - `sampler` scores a published sampler by name, "all" of them, or your own `Sampler`.
    - `mixture` adds the best random mixture of batch vectors.
    - `table` writes every schedule's exact distances to a CSV or JSON file.
    - `bound` is a certificate of `policy_bound`. It is checked, and every distance is checked against it.
    - `executor` spreads the screen over a cluster, and `checkpoint` names a file from which the search resumes.

    >>> best = schedule(Oracle(3, "1/5", ["1/2", "1/2"], ["1/10", "2/5"]), rounds=3).best_fixed
    >>> best.tv, best.batches, best.tokens_per_step
    (Fraction(187, 2500), (1, 2), (3, 1, 2))
    """
    require_oracle("schedule", oracle)
    rounds = None if rounds is None else read_rounds(rounds)
    if batches is not None and sampler is not None:
        raise InputError("both batches and sampler are given; score one at a time")
    if (batches is not None or sampler is not None) and (mixture or table is not None):
        raise InputError("mixture and table cover every schedule; leave them out with batches or sampler")
    for name, value in (("batches", batches), ("sampler", sampler), ("table", table), ("mixture", mixture or None)):
        if value is not None:
            refuse_spreading(f"a run with {name}", executor, checkpoint)
    if sampler is not None:
        if certificate:
            raise InputError("a sampler's distance has no certificate; leave certificate out")
        samplers, rounds = read_samplers(oracle, sampler, rounds)
    elif batches is not None:
        sizes = _read_batches(oracle, batches, rounds)
        rounds = len(sizes) + 1
    else:
        require_benchmark(oracle, read_rounds(rounds), mixture, table, time_limit)
    with Driver(time_limit, threads) as driver:
        least = None if bound is None else confirmed_bound(bound, oracle, read_rounds(rounds), driver)
        driver.spread(executor, checkpoint, "schedule", oracle, rounds=rounds)
        scorer = Scorer(Model(oracle), driver, least or Fraction(0))
        result: Any
        if sampler is not None:
            result = benchmark.score_samplers(scorer, samplers, rounds, driver)
            result = result if len(samplers) > 1 else _alone(result, samplers[0], scorer.bound)
        elif batches is not None:
            result = benchmark.one_schedule(scorer, sizes, certificate)
        else:
            result = benchmark.best_schedules(scorer, read_rounds(rounds), mixture, certificate, driver)
            if table is not None:
                result = _with_table(result, table, scorer, driver)
        if bound is not None and least is None:
            result = replace(result, **benchmark.ending(driver.stopped))
        return driver.deliver(replace(result, bound=least))


def require_benchmark(
    oracle: Oracle, rounds: int, mixture: bool, table: PathLike | None, time_limit: float | None
) -> None:
    require_searchable(oracle, rounds - 1, time_limit is not None)
    table = None if table is None else path_of("table", table)
    if table is not None and count_compositions(oracle.pairs, rounds - 1) > MOST_TABLE_ROWS:
        raise InputError(f"the table is past the limit of {MOST_TABLE_ROWS:,} rows; give fewer pairs or rounds")
    if mixture:
        from callfront.schedules.mixture import require_mixable

        require_mixable(oracle, rounds - 1)


def confirmed_bound(bound: Any, oracle: Oracle, rounds: int, driver: Driver) -> Fraction | None:
    """The lower end of an all-policy certificate that the checker proved for this oracle; None if it was stopped."""
    from callfront.api.check import check_under
    from callfront.files.load import load

    data = load(bound) if isinstance(bound, str | os.PathLike) else getattr(bound, "certificate", bound)
    if isinstance(data, dict):
        data = data.get("certificate", data)
    if not isinstance(data, dict) or data.get("kind") != "policy_bound":
        raise InputError(
            "bound is no all-policy certificate; make one with policy_bound(..., certificate=True) or "
            "`callfront policy-bound --certificate FILE`"
        )
    stated = data["claim"].get("rounds") if isinstance(data.get("claim"), dict) else None
    if isinstance(stated, int) and stated != rounds:
        raise InputError(f"bound is for {quoted(stated)} rounds, not {rounds}; certify it for {rounds}")
    verdict = check_under(driver, data, oracle)
    if verdict.verdict == "partial" and driver.should_stop():
        return None
    if not verdict.valid:
        raise InputError(f"bound: {verdict.reason}; certify this oracle again with policy-bound")
    return rational("bound", data["claim"]["lower"])


def read_samplers(oracle: Oracle, given: Any, rounds: int | None) -> tuple[list[Sampler], int | None]:
    if oracle.pairs > MOST_SAMPLER_PAIRS:
        raise InputError(f"pairs is {oracle.pairs}, past the samplers' limit of {MOST_SAMPLER_PAIRS}; give fewer")
    if isinstance(given, str) and given.strip().lower() == "all":
        return [named_sampler(name, read_rounds(rounds)) for name in SAMPLERS], rounds
    if isinstance(given, str):
        sampler = named_sampler(given, rounds or 2)  # Only a sampler with a threshold does without rounds.
        return [sampler], rounds if sampler.threshold is not None else read_rounds(rounds)
    sampler = given
    if not isinstance(sampler, Sampler):
        raise InputError(f"sampler is {quoted(given)}; give a name such as llada, or a Sampler(tokens=...)")
    if sampler.threshold is not None:
        return [sampler], rounds
    if (listed := sampler.listed) is None:
        return [sampler], read_rounds(rounds)
    if rounds not in (None, len(listed)):
        raise InputError(f"the sampler lists {len(listed)} rounds but rounds is {rounds}; give one entry per round")
    if sampler.tokens is not None and sum(listed) != 2 * oracle.pairs:
        raise InputError(f"the tokens sum to {sum(listed)}; make them sum to {2 * oracle.pairs}, two for each pair")
    if sampler.rate is not None and listed[-1:] != (1,):
        raise InputError("the last rate is not 1; end the list with 1, since the last round reveals the rest")
    return [sampler], read_rounds(len(listed))


def _read_batches(oracle: Oracle, given: Any, rounds: int | None) -> Batches:
    if isinstance(given, str) and (rule := SIZES.get(given.strip().lower().replace("_", "-"))):
        return rule(oracle.pairs, read_rounds(rounds) - 1)
    if isinstance(given, str | set | dict) or not isinstance(given, Iterable):
        raise InputError(f"batches is {quoted(given)}; give a list of sizes, or one of {', '.join(SIZES)}")
    sizes = tuple(count(f"batches[{i}]", size) for i, size in enumerate(given))
    if sum(sizes) != oracle.pairs:
        raise InputError(
            f"the batches sum to {quoted(sum(sizes))}; make them sum to the {oracle.pairs} pairs, "
            "leaving out the first round's A bits"
        )
    if rounds not in (None, len(sizes) + 1):
        raise InputError(
            f"{len(sizes)} batches take {len(sizes) + 1} rounds with the first, but rounds is {rounds}; "
            "change one, or leave rounds out"
        )
    read_rounds(len(sizes) + 1)
    return sizes


def _alone(result: ScoredSamplers, sampler: Sampler, bound: Fraction) -> ScoredSampler:
    (scored,) = result.samplers
    ends = (bound if scored.in_class else Fraction(0), Fraction(1)) if scored.tv is None else (scored.tv,) * 2
    return ScoredSampler(
        **vars(scored),
        **benchmark.ending(result.stopped),
        pairs=result.pairs,
        rounds=result.rounds if sampler.threshold is None else None,
        lower=ends[0],
        upper=ends[1],
    )


def _with_table(result: BestSchedules, path: PathLike, scorer: Scorer, driver: Driver) -> BestSchedules:
    from callfront.files.schedule_table import write_table

    rounds = read_rounds(result.rounds)
    try:
        write_table(path, scorer.model.oracle, rounds, benchmark.every_schedule(scorer, rounds, driver))
    except Stopped as stop:
        return replace(result, status="bounded", stopped=str(stop))
    return replace(result, table=os.fspath(path))
