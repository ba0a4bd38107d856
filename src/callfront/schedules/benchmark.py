"""The questions that `schedule` and `schedule_table` answer, each with its result and certificate."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from callfront.core.documents import certificate_of
from callfront.core.results import Json, plain
from callfront.schedules.arguments import read_samplers
from callfront.schedules.batches import Batches, compositions
from callfront.schedules.model import Model
from callfront.schedules.oracle import Oracle
from callfront.schedules.ratios import below
from callfront.schedules.results import (
    Best,
    BestSchedules,
    SamplerScore,
    Score,
    ScoredSampler,
    ScoredSamplers,
    ScoredSchedule,
    TableRow,
)
from callfront.schedules.sampler import Sampler
from callfront.schedules.scorer import Scorer
from callfront.schedules.search import bracketed, compare, score
from callfront.schedules.stopping import Stopped, WorkMeter
from callfront.search.driver import Driver


def best_schedules(scorer: Scorer, rounds: int, mixture: bool, certify: bool, driver: Driver) -> BestSchedules:
    result, test = compare(scorer, rounds - 1, driver), None
    if mixture:
        from callfront.schedules.master import STALLED, TOLERANCE
        from callfront.schedules.mixture import best_mixture

        mixed, test = best_mixture(scorer.model, rounds - 1, result.best_permuted, driver)
        if below(mixed.upper, scorer.bound):
            raise ArithmeticError("the best mixture is below the certified bound")
        result = replace(result, best_mixture=mixed)
        if mixed.lower != mixed.upper and below(mixed.lower + TOLERANCE, mixed.upper):
            result = replace(result, status="bounded", stopped=driver.stopped or result.stopped or STALLED)
    if not certify:
        return result
    claim: Json = {"rounds": rounds, "geometric": _claim(result.geometric), "equal": _claim(result.equal)}
    for name, best in (("best_fixed", result.best_fixed), ("best_permuted", result.best_permuted)):
        if best.tv is not None:
            claim[name] = _best_claim(best)
    if test is not None:
        parts = [{"weight": part.weight, "batches": part.batches} for part in mixed.parts]
        claim["best_mixture"] = {"lower": mixed.lower, "upper": mixed.upper, "parts": parts}
    proof = {} if test is None else {"test": plain(test)}
    return replace(result, certificate=certificate_of("schedule", scorer.model.oracle.to_json(), claim, proof))


def one_schedule(scorer: Scorer, batches: Batches, certify: bool) -> ScoredSchedule:
    scored, rounds = bracketed(scorer, batches), len(batches) + 1
    lower = scored.permuted_bounds.lower if scored.permuted_bounds else Fraction(0)
    upper = scored.fixed_bounds.upper if scored.fixed_bounds else Fraction(1)
    claim = {"rounds": rounds, **_claim(scored)}
    return ScoredSchedule(
        **vars(scored),
        **ending(scorer.stopped),
        certificate=certificate_of("schedule", scorer.model.oracle.to_json(), claim, {}) if certify else None,
        pairs=scorer.model.pairs,
        rounds=rounds,
        lower=max(lower, scorer.bound) if scored.permuted_tv is None else scored.permuted_tv,
        upper=upper if scored.fixed_tv is None else scored.fixed_tv,
    )


def score_samplers(scorer: Scorer, samplers: list[Sampler], rounds: int | None, driver: Driver) -> ScoredSamplers:
    from callfront.schedules.chain import score_sampler

    pairs = scorer.model.pairs
    scores: list[SamplerScore] = []
    stopped, meter = None, WorkMeter(driver, "scoring samplers exactly")
    for sampler in samplers:
        scored, why = score_sampler(scorer.model, sampler, rounds, meter)
        if scored.in_class and scored.tv is not None and below(scored.tv, scorer.bound):
            raise ArithmeticError(f"the distance of {sampler.name} is below the certified bound")
        scores.append(scored)
        stopped = why or stopped
    return ScoredSamplers(**ending(stopped), pairs=pairs, rounds=rounds, samplers=tuple(scores))


def one_sampler(result: ScoredSamplers, sampler: Sampler, bound: Fraction) -> ScoredSampler:
    (scored,) = result.samplers
    ends = (bound if scored.in_class else Fraction(0), Fraction(1)) if scored.tv is None else (scored.tv,) * 2
    return ScoredSampler(
        **vars(scored),
        **ending(result.stopped),
        pairs=result.pairs,
        rounds=None if sampler.until_done else result.rounds,
        lower=ends[0],
        upper=ends[1],
    )


def table_row(
    confirmed_bound: Callable[..., Fraction | None],
    bounds: bool,
    samplers: bool,
    job: tuple[str, Oracle, int],
    driver: Driver,
) -> TableRow:
    """One row of `schedule_table`. `confirmed_bound` runs the checker, which no solver may import."""
    name, oracle, rounds = job
    bound = least = scored = None
    if bounds:
        from callfront.schedules.bound import bound_policies

        bound = bound_policies(oracle, rounds, {}, driver, True)
        least = None if driver.should_stop() else confirmed_bound(bound, oracle, rounds, driver)
    scorer = Scorer(Model(oracle, driver), driver, least or Fraction(0))
    schedules = best_schedules(scorer, rounds, bounds, False, driver)
    if samplers:
        scored = score_samplers(scorer, *read_samplers(oracle, "all", rounds), driver)
    stopped = next((part.stopped for part in (bound, schedules, scored) if part and part.stopped), None)
    return TableRow(
        name=name,
        oracle=oracle,
        rounds=rounds,
        schedules=replace(schedules, bound=least),
        policy_bound=bound and replace(bound, certificate=None),
        samplers=scored.samplers if scored else (),
        stopped=driver.stopped if bounds and least is None else stopped,
    )


def every_schedule(scorer: Scorer, rounds: int, driver: Driver) -> Iterator[Score]:
    """The full enumeration in lexicographic order. It raises `Stopped` rather than leave a row inexact."""
    for row, batches in enumerate(compositions(scorer.model.pairs, rounds - 1)):
        scored = score(scorer, batches)
        if scorer.stopped or driver.should_stop(lambda: f"{row:,} rows written"):  # noqa: B023
            raise Stopped(driver.stopped or scorer.stopped)
        yield scored


def ending(stopped: str | None) -> dict[str, Any]:
    """A result's `status` and `stopped` fields."""
    return {"status": "bounded" if stopped else "optimal", "stopped": stopped}


def _claim(scored: Score) -> Json:
    values = {"batches": scored.batches, "fixed_tv": scored.fixed_tv, "permuted_tv": scored.permuted_tv}
    return {key: value for key, value in values.items() if value is not None}


def _best_claim(best: Best) -> Json:
    claim = {"tv": best.tv, "batches": best.batches, "tie_count": best.tie_count}
    return claim | ({"ties": best.ties} if len(best.ties) == best.tie_count else {})
