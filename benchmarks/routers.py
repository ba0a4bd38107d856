"""Held-out success of `cf.plan` beside the best single response and a random-forest router.

    python -m benchmarks.routers TABLE.csv ... [--shuffles 3]

Each table has pass/fail outcomes, equal weights and categorical sources. All methods get the same 5 folds and the same
verifications, and make every choice on the training rows: the plan its calls by inner folds, the forest its settings
out of bag. An interval is 1.96 standard errors over rows, after averaging each row over the shuffles.
"""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold

import callfront as cf
from benchmarks.timing import print_header, print_row

VERIFICATIONS, MOST_CALLS, FOLDS = (0, 1, 2), 3, 5
FOREST_SETTINGS = list(itertools.product((1, 3, 10), ("sqrt", 1.0)))


def planned(task, known, new, verifications):
    """The lists of the plan whose cap on calls does best on inner folds, and that cap; then those of no calls."""
    training = task.subset(known)
    scores = cf.plan(training, calls=MOST_CALLS, verifications=verifications, folds=FOLDS, threads=1).held_out
    calls = max(scores, key=lambda score: (score.held_out, -score.calls)).calls
    features = [{source.name: source.replies[source.codes[row]] for source in task.sources} for row in new]
    plans = [cf.plan(training, calls=cap, verifications=verifications, threads=1) for cap in (calls, 0)]
    return calls, *([list(map(task.responses.index, plan.route(row))) for row in features] for plan in plans)


def forest_orders(task, known, new, length):
    """Two routers from one forest: responses by predicted pass rate, and each by what those before it leave."""
    columns = np.hstack([source.codes[:, None] == np.arange(len(source.replies)) for source in task.sources])
    passed = task.accept[known].astype(float)
    forests = (
        RandomForestRegressor(200, min_samples_leaf=leaf, max_features=width, oob_score=True, random_state=0)
        for leaf, width in FOREST_SETTINGS
    )
    forest = min(
        (forest.fit(columns[known], passed) for forest in forests),
        key=lambda forest: ((forest.oob_prediction_ - passed) ** 2).mean(),
    )
    ranked = np.argsort(-forest.predict(columns[new]), axis=1, kind="stable")[:, :length]
    # A training row weighs as much as it shares leaves with the new one.
    together = forest.apply(columns[new])[:, None, :] == forest.apply(columns[known])
    weights = (together / together.sum(axis=1, keepdims=True)).mean(axis=2) + 1e-9
    covering = []
    for _ in range(length):
        covering.append((weights @ passed).argmax(axis=1))
        weights = weights * (1 - passed[:, covering[-1]].T)
    return ranked, np.array(covering).T


def held_out(task, shuffles):
    """For each cap and method, each row's mean success; and the caps on calls that the inner folds chose."""
    solved, caps = defaultdict(lambda: np.zeros(len(task))), defaultdict(list)
    for shuffle in range(shuffles):
        for known, new in KFold(FOLDS, shuffle=True, random_state=shuffle).split(task.accept):
            ranked, covering = forest_orders(task, known, new, max(VERIFICATIONS) + 1)
            single = [[task.accept[known].sum(axis=0).argmax()]] * len(new)
            for n in VERIFICATIONS:
                calls, plan, fixed = planned(task, known, new, n)
                caps[n].append(calls)
                methods = {"single": single, "list": fixed, "ranked": ranked, "covering": covering, "plan": plan}
                for method, lists in methods.items():
                    hits = [task.accept[row, order[: n + 1]].any() for row, order in zip(new, lists, strict=True)]
                    solved[n, method][new] += np.array(hits) / shuffles
    return solved, caps


def interval(values, sign=""):
    return f"{100 * values.mean():{sign}z.1f} ± {196 * values.std(ddof=1) / len(values) ** 0.5:.1f}".replace("-", "−")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--shuffles", type=int, default=3)
    arguments = parser.parse_args()
    rivals = {"single": "best single", "list": "best list", "ranked": "ranked forest", "covering": "covering forest"}
    differences = []
    print_header("table", "verifications", *rivals.values(), "plan", "its mean cap on calls")
    for path in arguments.tables:
        solved, caps = held_out(cf.load(path), arguments.shuffles)
        for n in VERIFICATIONS:
            cells = (interval(solved[n, method]) for method in (*rivals, "plan"))
            print_row(path.stem, n, *cells, f"{np.mean(caps[n]):.1f}")
            differences.append((path.stem, n, *(interval(solved[n, "plan"] - solved[n, m], "+") for m in rivals)))
    print()
    print_header("table", "verifications", *(f"plan − {name}" for name in rivals.values()))
    for row in differences:
        print_row(*row)


if __name__ == "__main__":
    main()
