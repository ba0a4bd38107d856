"""Score a learner on the chosen sources, and on the other curricula and budgets that were asked for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from callfront.banks.bank import Bank
from callfront.core import memory
from callfront.core.errors import needing
from callfront.decoders.binary import PackedBank
from callfront.decoders.cosets import Cosets
from callfront.decoders.curricula import CURRICULA, Curricula
from callfront.decoders.learner import Learner
from callfront.decoders.problems import FreshProblems, Problem
from callfront.decoders.scoring import Score, SplitScore, over_problems, score
from callfront.decoders.small_banks import FreshCurricula
from callfront.decoders.training_tasks.batches import held_out
from callfront.decoders.training_tasks.in_context import InContext
from callfront.search.driver import Driver

_BAYES_BATCH = 256


def measure(
    bank: Bank,
    learner: Learner,
    driver: Driver,
    *,
    sources: Iterable[int | str] | None = None,
    curriculum: str | None = None,
    calls: int | None = None,
    curricula: bool = False,
    sweep: bool = False,
    secrets: int | str | None = None,
    seed: int = 0,
    bayes_loss: bool = False,
    runs: int | None = None,
) -> Score:
    """The work of the verb `ruler`, whose options these are. A stop leaves out the scores that had not begun."""
    chooser = Curricula(bank, seed, driver)
    name, chosen = chooser.choose(sources, curriculum, calls)

    @cache  # Several curricula or budgets often choose the same sources.
    def scored(indices: tuple[int, ...], with_runs: bool) -> Score:
        cosets = Cosets(bank, indices)
        result = score(learner, cosets, secrets, seed, driver)
        if runs is None or not with_runs:
            return result
        with needing():
            from callfront.decoders.networks.post_training import post_train

        return replace(result, runs=post_train(learner, cosets, runs, seed, driver))

    def each(choices: Iterable[tuple[str | None, int | None]], with_runs: bool) -> tuple[Score, ...]:
        """A score for each (curriculum, budget). Without a curriculum, the budget cuts the user's own sources."""
        return tuple(
            replace(scored(chooser.sources(name, budget) if name else chosen[:budget], with_runs), curriculum=name)
            for name, budget in choices
            if not driver.should_stop()
        )

    result = replace(scored(chosen, True), curriculum=name)
    if curricula:
        result = replace(result, curricula=each(((other, calls if name else len(chosen)) for other in CURRICULA), True))
    if sweep:
        budgets = range(1 + (chooser.rank if name else len(chosen)))
        result = replace(result, sweep=each(((name, budget) for budget in budgets), False))
    if bayes_loss:
        result = replace(result, bayes_loss=_bayes_loss(bank, driver))
    return replace(result, stopped=driver.stopped)


def measure_split(
    problems: FreshProblems, size: int, seed: int, learner: Learner, driver: Driver, curricula: bool, sweep: bool
) -> SplitScore:
    """Score the first `size` problems, each on its own labels. After a stop, those scored by then are the sample."""
    rules, (bits, width) = problems.rules, problems.bank.target.shape
    calls = rules.calls if rules.sources is None else len(rules.sources)
    name = None if rules.sources is not None else rules.curriculum or "planner"
    budgets = range(1 + (min(width, len(problems.bank.sources)) if rules.sources is None else len(rules.sources)))
    others = [(other, calls) for other in CURRICULA] if curricula else []
    choices = [(name, calls), *others]
    if sweep:
        choices += [(name, budget) for budget in budgets]

    def scores_of(problem: Problem) -> list[Score]:
        """A score for each choice. Several often have the same sources."""
        chooser, own = FreshCurricula(problem.bank, seed, driver), problem.setting.sources
        chosen = [own, *(chooser.sources(how, budget) if how else own[:budget] for how, budget in choices[1:])]
        scores = {}
        for sources in dict.fromkeys(chosen):
            if not driver.should_stop():
                labels = np.array([problem.labels(sources)], np.int64)
                scores[sources] = score(learner, Cosets(problem.bank, sources), None, seed, driver, labels)
        return [] if driver.stopped else [scores[sources] for sources in chosen]

    rows: list[list[Score]] = []
    while len(rows) < size and not driver.should_stop(lambda: f"{len(rows):,} of {size:,} problems scored"):
        if (problem := problems.planned(seed, len(rows), driver)) and (row := scores_of(problem)):
            rows.append(row)
    results = []
    for column, (how, budget) in enumerate(choices):
        most = bits if budget is None else min(bits, budget)
        result = over_problems([row[column] for row in rows], most, learner.name, problems.split)
        results.append(replace(result, curriculum=how))
    swept = 1 + len(others)
    return replace(results[0], curricula=tuple(results[1:swept]), sweep=tuple(results[swept:]), stopped=driver.stopped)


def _bayes_loss(bank: Bank, driver: Driver) -> float | None:
    """The exact posterior's held-out loss on the in-context task, in nats (Appendix S); None if it is stopped."""
    if driver.should_stop():
        return None
    task = InContext(PackedBank.of(bank))
    memory.require(8 * _BAYES_BATCH * task.max_length * len(task.packed.rows), "the Bayes loss", "leave out bayes_loss")
    entropy = weight = 0.0
    for batch in held_out(task, _BAYES_BATCH):
        if driver.should_stop():
            return None
        entropy, weight = entropy + batch.entropy(), weight + batch.total_weight
    return entropy / weight
