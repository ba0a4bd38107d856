"""Score a learner on the chosen sources, and on the other curricula and budgets that were asked for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from callfront.banks.bank import Bank
from callfront.core import memory
from callfront.core.errors import needing
from callfront.decoders.binary import PackedBank
from callfront.decoders.cosets import Cosets
from callfront.decoders.curricula import CURRICULA, Curricula
from callfront.decoders.learner import Learner
from callfront.decoders.scoring import Score, score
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
