"""The verb `schedule`, for a teacher."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.schedules.published import SAMPLERS
from callfront.schedules.stopping import SIZE_LIMIT, Stopped, WorkMeter
from callfront.schedules.teachers.optima import optima_of
from callfront.schedules.teachers.results import Score, TeacherOptima, TeacherScore, TeacherScores
from callfront.schedules.teachers.scoring import MOST_WORK, SMALL_WORK, Scorer
from callfront.schedules.teachers.stages import plan_of, read_rounds
from callfront.schedules.teachers.teacher import Teacher
from callfront.search.driver import Driver

_COLDEST, _HOTTEST = Fraction(1, 1000), 1000


def best_policies(
    teacher: Teacher, rounds: Any, certificate: bool, time_limit: float | None, threads: int | None
) -> TeacherOptima:
    rounds = read_rounds(rounds)
    with Driver(time_limit, threads) as driver:
        meter = WorkMeter(driver, "searching for the best policies")
        return driver.deliver(optima_of(teacher, rounds, meter, time_limit is not None, certificate))


def score_samplers(
    teacher: Teacher,
    rounds: Any,
    sampler: Any,
    temperature: Any,
    block: Any,
    denoiser: Any,
    exact: Any,
    time_limit: float | None,
    threads: int | None,
) -> TeacherScore | TeacherScores:
    rounds = None if rounds is None else read_rounds(rounds)
    block = None if block is None else count("block", block, 1)
    if (heat := rational("temperature", temperature)) and not _COLDEST <= heat <= _HOTTEST:
        raise InputError(f"temperature is {quoted(temperature)}; give 0, or a number from 0.001 to 1,000")
    if denoiser is not None and not callable(denoiser):
        raise InputError(f"denoiser is {quoted(denoiser)}; give a function of the partial sequence and a position")
    if exact not in (None, True, False):
        raise InputError(f"exact is {quoted(exact)}; give True, False or None")
    every = isinstance(sampler, str) and sampler.strip().lower() == "all"
    with Driver(time_limit, threads) as driver:
        meter = WorkMeter(driver, "scoring samplers")
        scorer = Scorer(teacher, heat, block, denoiser, exact, meter, MOST_WORK if time_limit is None else math.inf)
        if every:  # One table of many samplers must not take many times as long as one may.
            scorer = replace(scorer, most_work=scorer.most_work / 3, small_work=SMALL_WORK // 5)
        scores, stopped, refusal = [], None, None
        for given in SAMPLERS if every else [sampler]:
            if driver.stopped:
                scores.append(Score(sampler=str(given)))
                continue
            plan = plan_of(given, teacher.length, read_rounds(rounds) if every else rounds, block)
            try:
                score, work = scorer.score(plan, rounds)
                if every and not plan.until_done and not driver.stopped:
                    score = replace(score, curve=scorer.curve(plan.name, score, work, read_rounds(rounds)))
            except Stopped as stop:
                score = Score(sampler=plan.name)
                if str(stop) == SIZE_LIMIT:
                    refusal = refusal or scorer.refusal(plan, rounds, stop)
            if score.tv is None or score.kl is None:
                stopped = driver.stopped or SIZE_LIMIT
            scores.append(score)
        if refusal is not None and not every:
            raise refusal
        stopped = stopped or (driver.stopped if any(score.tv is None for score in scores) else None)
        if not every and (plan.until_done or rounds is None):
            rounds = None if plan.until_done else sum(stage.rounds for stage in plan.stages)
        shared: Any = {"status": "bounded" if stopped else "optimal", "stopped": stopped, "teacher": teacher.summary}
        shared |= {"rounds": rounds, "temperature": heat, "block": block}
        result = TeacherScores(samplers=tuple(scores), **shared) if every else TeacherScore(**vars(scores[0]), **shared)
        return driver.deliver(result)
