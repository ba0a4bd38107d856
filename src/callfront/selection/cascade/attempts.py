"""What each possible attempt does on each problem of a log, under any kind of checker."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.memory import require
from callfront.policies.cascade import Attempt
from callfront.tables.candidates import between
from callfront.tables.cascades.draws import most_draws
from callfront.tables.columns import Floats, Indices
from callfront.tables.task import Task

NONE = -1  # Fills a list's row after its last attempt.
VERDICT = 0.5  # The threshold of a checker that says only 1 or 0.
_MOST_DRAWS = 64  # Of one model on one problem.
_MOST_THRESHOLDS, _FEWEST_THRESHOLDS = 19, 5
_ENOUGH_SCORES = 10
_USUAL_CELLS = 2**22  # Attempts × rows, past which there are fewer thresholds and draws.


class Attempts:
    """An attempt is a model, a threshold, and the number of that model's draws that were rejected before it.

    The tables are attempts × rows, and hold chances given those rejections: that the draw is `rejected` too, that it
    is `won`, which is to be accepted and right, and that it is `right`. Draws are made from the logged ones without
    replacement, which is unbiased for fresh ones. Within a problem, models are independent.
    """

    def __init__(self, task: Task, check: float, thresholds: Sequence[Sequence[float]], draws: Indices) -> None:
        """`check` is the cost of one check. Each model has its `thresholds`, and is drawn at most `draws` times."""
        if task.checker is not None and task.noisy_verifier:
            raise InputError("the log holds its checker's replies, so leave out false_accept and false_reject")
        self.task, self.check = task, check
        self._scored = scored(task)
        self.exact = task.checker is None and not task.noisy_verifier
        keys = [(m, cut, draw) for m, cuts in enumerate(thresholds) for cut in cuts for draw in range(draws[m])]
        require(8 * (5 * len(keys) + 4 * len(draws)) * len(task), "the table of attempts", "use fewer rows or models")
        self.index = {key: place for place, key in enumerate(keys)}
        self.model, self.threshold, self.draw = (np.array(column) for column in zip(*keys, strict=True))
        self.following = np.array([self.index.get((model, cut, draw + 1), NONE) for model, cut, draw in keys])
        passes = task.pass_counts(np.arange(len(task))).T
        self.cost = np.zeros(passes.shape) if task.cost is None else np.ascontiguousarray(task.cost.T)
        self.rejected, self.won = np.empty((2, len(keys), len(task)))
        self.right = self.won if self.exact else np.empty_like(self.won)
        for model, cuts in enumerate(thresholds):
            trials = np.ones(len(task)) if task.trials is None else task.trials[:, model].astype(np.float64)
            passed = passes[model].astype(np.float64)
            for cut in cuts:
                if task.noisy_verifier:
                    chances = _with_error_rates(passed, trials, task.false_accept, task.false_reject)
                else:
                    chances = _with_counts(passed, trials, *self._accepted(model, cut, passed))
                for draw in range(draws[model]):
                    at = self.index[model, cut, draw]
                    self.rejected[at], self.won[at], self.right[at] = np.clip(next(chances), 0, 1)

    def _accepted(self, model: int, threshold: float, passed: Floats) -> tuple[Floats, Floats]:
        """How many of each row's draws the checker accepts, and how many of those are right."""
        if self.task.checker is None:
            return passed, passed
        accepted = self.task.checker[:, model] >= threshold
        return accepted.sum(axis=1), (accepted & (np.arange(accepted.shape[1]) < passed[:, None])).sum(axis=1)

    @cached_property
    def usual(self) -> Indices:
        """Each model's first draw, at the threshold that most often tells right from wrong."""
        accuracy = 2 * (self.won @ self.task.prior) + self.rejected @ self.task.prior  # Up to a constant.
        firsts = (np.flatnonzero((self.model == model) & (self.draw == 0)) for model in range(len(self.cost)))
        return np.array([own[accuracy[own].argmax()] for own in firsts])

    def outcomes(self, lists: Indices, rows: Indices) -> tuple[Floats, Floats]:
        """Lists × rows: the chance of a right answer, and the expected cost. A list's last attempt is not checked."""
        lengths = (lists != NONE).sum(axis=1)
        order = np.argsort(-lengths, kind="stable")  # The lists that go on are then the first ones.
        used, places = np.unique(lists[order], return_inverse=True)
        rejected, won, right = (table[used].take(rows, axis=1) for table in (self.rejected, self.won, self.right))
        cost = self.cost.take(rows, axis=1)[self.model[used]]
        solved, paid = np.zeros((2, len(lists), len(rows)))
        reached = np.ones_like(solved)
        for position, column in enumerate(places.reshape(lists.shape).T[: lengths.max()]):
            going, present = np.count_nonzero(lengths > position + 1), np.count_nonzero(lengths > position)
            checked, last = column[:going], column[going:present]
            solved[going:present] += reached[going:present] * right[last]
            paid[going:present] += reached[going:present] * cost[last]
            solved[:going] += reached[:going] * won[checked]
            paid[:going] += reached[:going] * (cost[checked] + self.check)
            reached[:going] *= rejected[checked]
        return solved[np.argsort(order)], paid[np.argsort(order)]

    def named(self, attempts: Indices) -> tuple[Attempt, ...]:
        """One list, as a policy holds it."""
        return tuple(
            Attempt(self.task.responses[self.model[at]], float(self.threshold[at]) if self._scored else None)
            for at in attempts[attempts != NONE]
        )


def attempts_of(task: Task, check: float, longest: int | None) -> Attempts:
    """The attempts that lists of at most `longest` may choose from."""
    room = _USUAL_CELLS // (len(task) * len(task.responses))
    draws = np.minimum(most_draws(task), min(longest or _MOST_DRAWS, _MOST_DRAWS))
    count = 1 if not scored(task) else int(np.clip(room // draws.max(), _FEWEST_THRESHOLDS, _MOST_THRESHOLDS))
    thresholds = [_thresholds(task, model, count) for model in range(len(task.responses))]
    return Attempts(task, check, thresholds, np.minimum(draws, max(8, room // count)))


def scored(task: Task) -> bool:
    """Whether the log's checker gives scores, and not only verdicts."""
    return task.checker is not None and bool(
        ((task.checker != 0) & (task.checker != 1) & ~np.isnan(task.checker)).any()
    )


def checker_notes(task: Task) -> list[str]:
    """A warning for the models whose right draws score lower than their wrong ones."""
    if task.checker is None:
        return []
    right = np.arange(task.checker.shape[2]) < task.pass_counts(np.arange(len(task)))[:, :, None]
    backwards = []
    for model, name in enumerate(task.responses):
        scores = task.checker[:, model]
        passed, failed = (scores[own & ~np.isnan(scores)] for own in (right[:, model], ~right[:, model]))
        if min(len(passed), len(failed)) >= _ENOUGH_SCORES and passed.mean() < failed.mean():
            backwards.append(name)
    note = f"the checker scores the wrong answers of {quoted(backwards)} higher; if lower is better, negate the scores"
    return [note] if backwards else []


def padded(lists: Sequence[Sequence[int]]) -> Indices:
    """Lists of attempts as the rows of one array."""
    table = np.full((len(lists), max(map(len, lists))), NONE)
    for row, attempts in zip(table, lists, strict=True):
        row[: len(attempts)] = attempts
    return table


def _thresholds(task: Task, model: int, most: int) -> list[float]:
    """Thresholds between a model's scores, at even ranks. They depend on no outcome, so all folds may share them."""
    if task.checker is None or most == 1:
        return [VERDICT]
    scores = np.sort(task.checker[:, model], axis=None)
    scores = scores[~np.isnan(scores)]
    gaps = np.flatnonzero(scores[1:] > scores[:-1])
    if len(gaps) > most:
        ranks = np.arange(1, most + 1) * len(scores) // (most + 1)
        gaps = np.unique(gaps[np.searchsorted(gaps, ranks).clip(max=len(gaps) - 1)])
    cuts = list(map(between, scores[gaps].tolist(), scores[gaps + 1].tolist()))
    # A score that equals its threshold is accepted, so a cut must lie above the lower score.
    cuts = [cut if cut > scores[gap] else float(scores[gap + 1]) for cut, gap in zip(cuts, gaps, strict=True)]
    return cuts or scores[:1].tolist() or [VERDICT]


def _with_counts(passed: Floats, trials: Floats, accepted: Floats, won: Floats) -> Iterator[tuple[Floats, ...]]:
    """The three chances of each draw in turn, where each logged draw has its own verdict."""
    rejectable = trials - accepted
    missed = (passed - won) / np.maximum(rejectable, 1)  # The share of right draws among the rejected ones.
    while True:
        left = np.maximum(trials, 1)
        yield rejectable / left, won / left, (won + missed * rejectable) / left
        trials, rejectable = trials - 1, np.maximum(rejectable - 1, 0)


def _with_error_rates(
    passed: Floats, trials: Floats, false_accept: float, false_reject: float
) -> Iterator[tuple[Floats, ...]]:
    """The same where the checker errs at random."""
    belief = np.ones((1, len(passed)))  # Row j: the chance that j of the rejected draws were right.
    while True:
        chances = np.clip((passed - np.arange(len(belief))[:, None]) / np.maximum(trials, 1), 0, 1)
        right = (belief * chances).sum(axis=0)
        after = np.zeros((len(belief) + 1, len(passed)))
        after[:-1] = belief * (1 - chances) * (1 - false_accept)
        after[1:] += belief * chances * false_reject
        rejected = after.sum(axis=0)
        yield rejected, right * (1 - false_reject), right
        belief, trials = after / np.where(rejected > 0, rejected, 1), trials - 1
