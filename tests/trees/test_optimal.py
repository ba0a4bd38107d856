"""Plans against brute force on seeded small tasks, through the public verbs."""

import itertools
from functools import cache

import numpy as np
import pytest

import callfront as cf
from callfront.tables.evaluation.flow import flow_of


@pytest.fixture
def tables_of_pairs(monkeypatch):
    """Jobs as small as these would do without them."""
    monkeypatch.setattr("callfront.tables.trees.allocation._UNPAIRED_WORK", 0)


def random_task(seed, noisy=False, rows=None, width=None):
    """Every mix of answers, weights and kinds of source comes up among a few dozen seeds."""
    rng = np.random.default_rng([7, seed])
    rows, responses = rows or rng.integers(1, 25), rng.choice([2, 2, 3, 5, 6])
    if seed % 3 == 0:
        outcome = {"accept": rng.random((rows, responses)) < 0.3}
    else:
        outcome = {"answers": rng.integers(0, responses, rows)}
    prior = [None, rng.integers(0, 4, rows), rng.random(rows), rng.integers(1, 10**9, rows)][seed % 4]
    if prior is not None:
        prior[0] += 1
    sources = {}
    for index in range(width or rng.integers(1, 6)):
        kind = 0 if seed % 5 < 2 else rng.integers(0, 3)
        if noisy and index < 2:
            chances = rng.random((rows, index + 2)) * (rng.random((rows, index + 2)) < 0.8) + [0.01, 0, 0][: index + 2]
            sources[f"s{index}"] = chances / chances.sum(axis=1, keepdims=True)
        elif kind == 2:
            sources[f"s{index}"] = rng.choice([0.5, 1.5, 2.5, np.nan if seed % 2 else 3.5], rows)
        else:
            sources[f"s{index}"] = rng.integers(0, 2 + 2 * kind, rows)
    return cf.Task(prior, **outcome, sources=sources, repeat=seed % 7 > 2)


class BruteForce:
    def __init__(self, task):
        self.task = task
        accept = task.accept if task.accept is not None else task.answers[:, None] == range(len(task.responses))
        self.lists = cache(
            lambda size: np.array(
                [accept[:, chosen].any(axis=1) for chosen in itertools.combinations(range(accept.shape[1]), size)]
            )
        )
        self.tests = []  # Each is a matrix of replies × worlds, and whether it may be repeated.
        for source in task.sources:
            if source.kind == "noisy":
                self.tests.append((source.probabilities.T, task.repeat))
            elif source.kind == "categorical":
                self.tests.append((np.unique(source.codes)[:, None] == source.codes, False))
            else:
                values = source.values
                for cut in np.unique(values[~np.isnan(values)]):
                    self.tests.append((np.array([values <= cut, values > cut, np.isnan(values)]), False))

    def leaf(self, weights, verifications):
        return (self.lists(min(verifications + 1, len(self.task.responses))) @ weights).max()

    def best(self, calls, verifications=99, total=99):
        @cache
        def value(path):
            weights = self.task.prior * np.prod([self.tests[test][0][reply] for test, reply in path], axis=0)
            best = self.leaf(weights, min(verifications, total - len(path)))
            if len(path) < min(calls, total) and best < weights.sum() - 1e-15:
                for test, (replies, again) in enumerate(self.tests):
                    if again or test not in dict(path):
                        paths = (tuple(sorted([*path, (test, reply)])) for reply in range(len(replies)))
                        best = max(best, sum(map(value, paths)))
            return best

        return value(())

    def fixed(self, calls, verifications=99, total=99):
        best = 0
        for size in range(min(calls, total) + 1):
            for subset in itertools.combinations_with_replacement(range(len(self.tests)), size):
                if all(self.tests[test][1] or subset.count(test) == 1 for test in subset):
                    cells = itertools.product(*(self.tests[test][0] for test in subset))
                    weights = (self.task.prior * np.prod(cell, axis=0) for cell in cells)
                    best = max(best, sum(self.leaf(part, min(verifications, total - size)) for part in weights))
        return best


def proved(task, **budget):
    result = cf.plan(task, certificate=True, threads=1, **budget)
    assert result.status == "optimal"
    assert flow_of(task, result.policy).success == pytest.approx(result.success, abs=1e-12)
    verdict = cf.check(result, task)
    assert verdict.valid, verdict.reason
    return result


@pytest.mark.parametrize("seed", range(120))
def test_caps_give_the_highest_success(seed, tables_of_pairs):
    task = random_task(seed, noisy=seed >= 90)
    oracle = BruteForce(task)
    for caps in [(1, 1, 99), (2, 3, 99), (3, 0, 99), (3, 1, 3), (2, 99, 2), (0, 1, 99)]:
        given = {name: cap for name, cap in zip(("calls", "verifications", "total"), caps, strict=True) if cap < 99}
        result = proved(task, **given)
        assert result.success == pytest.approx(oracle.best(*caps), abs=1e-12)
        if caps[0] in (1, 2):
            assert result.fixed.status == "optimal"
            assert result.fixed.success == pytest.approx(oracle.fixed(*caps), abs=1e-12)
            assert result.no_sources.success == pytest.approx(oracle.best(0, *caps[1:]), abs=1e-12)
            assert result.no_sources.success - 1e-12 <= result.greedy.success <= result.success + 1e-12


@pytest.mark.parametrize("seed", range(20))
def test_deep_plans(seed, tables_of_pairs):
    task = random_task(5 * seed + seed % 2, rows=90, width=6)
    oracle = BruteForce(task)
    for calls, verifications, total in [(4, 0, 99), (5, 0, 99), (4, 1, 99), (4, 3, 5)]:
        result = cf.plan(task, calls=calls, verifications=verifications, total=total)
        assert result.success == pytest.approx(oracle.best(calls, verifications, total), abs=1e-12)
        assert flow_of(task, result.policy).success == pytest.approx(result.success, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_least_counts(seed):
    task = random_task(seed, width=3)
    best = cache(BruteForce(task).best)

    def least(success, value):
        return next(count for count in range(30) if value(count) >= success - 1e-12)

    highest = best(99, 1)
    assert proved(task, verifications=1).calls == least(highest, lambda calls: best(calls, 1))
    wanted = 0.9 * highest
    assert proved(task, verifications=1, success=wanted).calls == least(wanted, lambda calls: best(calls, 1))
    for calls, success in itertools.product((0, 2), (wanted, task.reachable)):
        result = proved(task, calls=calls, success="max" if success == task.reachable else success)
        assert result.verifications == least(success, lambda count, calls=calls: best(calls, count))
    result = proved(task, success=wanted)
    assert result.total == result.lower == least(wanted, lambda total: best(99, 99, total))
    assert result.calls == least(wanted, lambda calls: best(calls, 99, result.total))


@pytest.mark.parametrize("seed", [1, 3, 6, 92])
def test_the_grid_holds_every_smaller_cap(seed):
    task = random_task(seed, noisy=seed > 90, rows=30, width=4)
    grid = cf.plan(task, calls=3, verifications=1, grid=True).grid
    oracle = BruteForce(task)
    assert np.allclose(grid, [[oracle.best(calls, count) for count in range(2)] for calls in range(4)], atol=1e-12)


@pytest.mark.parametrize("answers", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_sources_fill_several_vectors(answers, weighted, tables_of_pairs):
    """The tables of pairs against the checker's plain recursion, with lanes across words and chunks."""
    rng = np.random.default_rng(answers)
    sources = {f"s{index}": rng.random(40) < 0.3 for index in range(35)}
    if answers > 2:
        sources = dict(list(sources.items())[:10]) | {f"m{index}": rng.integers(0, 16, 400)[:40] for index in range(9)}
    task = cf.Task(rng.random(40) if weighted else None, answers=rng.integers(0, answers, 40), sources=sources)
    proved(task, calls=3)
