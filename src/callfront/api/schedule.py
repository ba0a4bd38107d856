"""The verb `schedule`."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, TypedDict, Unpack, overload

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.matrices import Matrix
from callfront.core.numbers import rational
from callfront.schedules import benchmark
from callfront.schedules.arguments import problem_of, read_batches, read_rounds, read_samplers, require_benchmark
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle
from callfront.schedules.orders import BY_INDEX
from callfront.schedules.published import named_sampler
from callfront.schedules.results import BestSchedules, SamplerReport, ScoredSampler, ScoredSamplers, ScoredSchedule
from callfront.schedules.sampler import Sampler, Unavailable
from callfront.schedules.scorer import Scorer
from callfront.schedules.stopping import Stopped
from callfront.schedules.teachers import families
from callfront.schedules.teachers.results import TeacherOptima, TeacherScore, TeacherScores
from callfront.schedules.teachers.teacher import Teacher
from callfront.search.driver import AnyExecutor, Driver, refuse_spreading


class _Options(TypedDict, total=False):
    """The options of `schedule` that do not decide the type of its result."""

    temperature: Any
    block: int | None
    denoiser: Callable[[tuple[Any, ...], int], Mapping[Any, Any]] | None
    exact: bool | None
    mixture: bool
    table: PathLike | None
    bound: Any
    time_limit: float | None
    threads: int | None
    executor: AnyExecutor
    checkpoint: PathLike | None
    certificate: bool


@overload
def schedule(
    oracle: Teacher | Matrix, rounds: int | None = None, *, sampler: None = None, **options: Unpack[_Options]
) -> TeacherOptima: ...
@overload
def schedule(  # type: ignore[overload-overlap]
    oracle: Teacher | Matrix, rounds: int | None = None, *, sampler: Literal["all"], **options: Unpack[_Options]
) -> TeacherScores: ...
@overload
def schedule(
    oracle: Teacher | Matrix, rounds: int | None = None, *, sampler: Sampler | str, **options: Unpack[_Options]
) -> TeacherScore: ...
@overload
def schedule(
    oracle: Oracle,
    rounds: int | None = None,
    *,
    batches: None = None,
    sampler: None = None,
    **options: Unpack[_Options],
) -> BestSchedules: ...
@overload
def schedule(
    oracle: Oracle,
    rounds: int | None = None,
    *,
    batches: Iterable[int] | str,
    sampler: None = None,
    **options: Unpack[_Options],
) -> ScoredSchedule: ...
@overload
def schedule(  # type: ignore[overload-overlap]
    oracle: Oracle,
    rounds: int | None = None,
    *,
    batches: None = None,
    sampler: Literal["all"],
    **options: Unpack[_Options],
) -> ScoredSamplers: ...
@overload
def schedule(
    oracle: Oracle,
    rounds: int | None = None,
    *,
    batches: None = None,
    sampler: Sampler | str,
    **options: Unpack[_Options],
) -> ScoredSampler: ...
@overload
def schedule(
    oracle: Teacher | Matrix | Oracle,
    rounds: int | None = None,
    *,
    batches: Iterable[int] | str | None,
    sampler: Sampler | str | None,
    **options: Unpack[_Options],
) -> TeacherOptima | TeacherScore | TeacherScores | BestSchedules | ScoredSchedule | SamplerReport: ...
def schedule(
    oracle: Teacher | Matrix | Oracle,
    rounds: int | None = None,
    *,
    batches: Iterable[int] | str | None = None,
    sampler: Sampler | str | None = None,
    temperature: Any = 1,
    block: int | None = None,
    denoiser: Callable[[tuple[Any, ...], int], Mapping[Any, Any]] | None = None,
    exact: bool | None = None,
    mixture: bool = False,
    table: PathLike | None = None,
    bound: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> TeacherOptima | TeacherScore | TeacherScores | BestSchedules | ScoredSchedule | SamplerReport:
    """The exact error of unmasking in `rounds` rounds, for a `Teacher` or an `Oracle`.

    For a teacher, `sampler` scores a published sampler by name, "all" of them, or your own `Sampler`: the total
    variation, the KL, the chance of a valid sequence and the expected rounds. With no sampler it finds the best fixed
    order, the best adaptive policy in KL, and the policy that is most often valid.

    - `temperature` draws tokens in proportion to p^(1 / temperature), and 0 draws the likeliest.
    - `block` fills blocks of that length from left to right, which share the rounds evenly.
    - `denoiser(sequence, index)` replaces the perfect one. It gets the partial sequence, with None where it is masked,
      and returns a dict from tokens to their chances at that index.
    - `exact` asks for fractions or for floats. By default a small problem gets fractions.

    >>> found = schedule(Teacher(["00", "11"]), rounds=1, sampler="llada")
    >>> found.tv, found.valid, round(found.kl, 4)
    (Fraction(1, 2), Fraction(1, 2), 0.6931)

    For an oracle, round 1 reveals every A, and the other rounds reveal `batches` of B with frozen heads. With fixed
    labels the distance is that of the vector of the groups' mismatch counts; with privately permuted labels it is that
    of their sum (*Fixed-schedule benchmark: exact full-output TV*). By default it scores the geometric and equal
    schedules and finds the best of each kind, with every tie. Floats screen the C(pairs + rounds - 2, rounds - 2)
    schedules, and exact arithmetic decides.

    - `batches` scores one schedule: its sizes, or geometric, equal, llada-sizes, dream-sizes, maskgit-sizes.
    - `sampler` is as above. With a temperature, blocks or a rule that reads indices, the pairs are listed as a teacher.
    - `mixture` adds the best random mixture of batch vectors.
    - `table` writes every schedule's exact distances to a CSV or JSON file.
    - `bound` is a certificate of `policy_bound`. It is checked, and every distance is checked against it.
    - `executor` spreads the screen over a cluster, and `checkpoint` names a file from which the search resumes.

    >>> best = schedule(Oracle(3, "1/5", ["1/2", "1/2"], ["1/10", "2/5"]), rounds=3).best_fixed
    >>> best.tv, best.batches, best.tokens_per_step
    (Fraction(187, 2500), (1, 2), (3, 1, 2))
    """
    problem = problem_of(oracle)
    sampling = {"temperature": None if rational("temperature", temperature) == 1 else temperature, "block": block}
    sampling |= {"denoiser": denoiser, "exact": exact}
    if sampler is None and (name := _first_given(sampling)):
        raise InputError(f"{name} is a sampler's setting; give sampler= (--sampler) too, or leave it out")
    if sampler is not None and certificate:
        raise InputError("a sampler's distance has no certificate; leave certificate out")
    if isinstance(problem, Oracle):
        if not _first_given(sampling | {"exact": None}) and not _reads_indices(sampler):
            with suppress(Unavailable):  # The user's own rule turned out to read an index.
                options = mixture, table, bound, time_limit, threads, executor, checkpoint, certificate
                return _of_oracle(problem, rounds, batches, sampler, *options)
        problem, denoiser = _listed_pairs(problem, denoiser)
    if name := _first_given({"batches": batches, "mixture": mixture or None, "table": table, "bound": bound}):
        raise InputError(f"{name} is for an oracle's schedules, with no temperature, block or index; leave it out")
    refuse_spreading("a run on a teacher", executor, checkpoint)
    from callfront.api import schedule_teacher  # Imported late, because it loads Numba.

    if sampler is None:
        return schedule_teacher.best_policies(problem, rounds, certificate, time_limit, threads)
    settings = temperature, block, denoiser, exact, time_limit, threads
    return schedule_teacher.score_samplers(problem, rounds, sampler, *settings)


def _first_given(options: dict[str, Any]) -> str | None:
    return next((name for name, value in options.items() if value is not None), None)


def _reads_indices(sampler: Any) -> bool:
    if isinstance(sampler, str) and sampler.strip().lower() != "all":
        return named_sampler(sampler, 2).name.partition(":")[0] in BY_INDEX
    return isinstance(sampler, Sampler) and (sampler.groups is not None or sampler.order in tuple(BY_INDEX))


def _listed_pairs(oracle: Oracle, denoiser: Any) -> tuple[Teacher, Any]:
    """An oracle's teacher as a list of rows, and the oracle itself as its denoiser."""
    if denoiser is not None:
        raise InputError("an oracle is a denoiser already; leave denoiser out, or give a Teacher")
    if oracle.pairs > families.MOST_LISTED_PAIRS:
        raise InputError(
            f"pairs is {oracle.pairs}, but a temperature, blocks or a rule that reads indices must list every "
            f"string; give at most {families.MOST_LISTED_PAIRS} pairs"
        )
    return families.pairs(oracle.pairs, oracle.tau), families.pair_denoiser(oracle, Model(oracle).head)


def _of_oracle(
    oracle: Oracle,
    rounds: int | None,
    batches: Iterable[int] | str | None,
    sampler: Sampler | str | None,
    mixture: bool,
    table: PathLike | None,
    bound: Any,
    time_limit: float | None,
    threads: int | None,
    executor: AnyExecutor,
    checkpoint: PathLike | None,
    certificate: bool,
) -> BestSchedules | ScoredSchedule | SamplerReport:
    rounds = None if rounds is None else read_rounds(rounds)
    if batches is not None and sampler is not None:
        raise InputError("both batches and sampler are given; score one at a time")
    if (batches is not None or sampler is not None) and (mixture or table is not None):
        raise InputError("mixture and table cover every schedule; leave them out with batches or sampler")
    for name, value in (("batches", batches), ("sampler", sampler), ("table", table), ("mixture", mixture or None)):
        if value is not None:
            refuse_spreading(f"a run with {name}", executor, checkpoint)
    if sampler is not None:
        samplers, rounds = read_samplers(oracle, sampler, rounds)
    elif batches is not None:
        sizes = read_batches(oracle, batches, rounds)
        rounds = len(sizes) + 1
    else:
        require_benchmark(oracle, read_rounds(rounds), mixture, table, time_limit)
    with Driver(time_limit, threads) as driver:
        least = None if bound is None else confirmed_bound(bound, oracle, read_rounds(rounds), driver)
        driver.spread(executor, checkpoint, "schedule", oracle, rounds=rounds)
        scorer = Scorer(Model(oracle, driver), driver, least or Fraction(0))
        result: BestSchedules | ScoredSchedule | SamplerReport
        if sampler is not None:
            scored = benchmark.score_samplers(scorer, samplers, rounds, driver)
            result = scored if len(samplers) > 1 else benchmark.one_sampler(scored, samplers[0], scorer.bound)
        elif batches is not None:
            result = benchmark.one_schedule(scorer, sizes, certificate)
        else:
            result = benchmark.best_schedules(scorer, read_rounds(rounds), mixture, certificate, driver)
            if table is not None:
                result = _with_table(result, table, scorer, driver)
        if bound is not None and least is None:
            result = replace(result, **benchmark.ending(driver.stopped))
        return driver.deliver(replace(result, bound=least))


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


def _with_table(result: BestSchedules, path: PathLike, scorer: Scorer, driver: Driver) -> BestSchedules:
    from callfront.files.schedule_table import write_table

    rounds = read_rounds(result.rounds)
    try:
        write_table(path, scorer.model.oracle, rounds, benchmark.every_schedule(scorer, rounds, driver))
    except Stopped as stop:
        return replace(result, status="bounded", stopped=str(stop))
    return replace(result, table=os.fspath(path))
