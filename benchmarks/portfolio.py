"""`cf.portfolio` beside a random forest that picks one solver, on ASlib's scenarios and their own folds.

    python -m benchmarks.portfolio                    # The time and memory of a fit, in half a minute.
    python -m benchmarks.portfolio aslib_data/*/      # The gap closed on each scenario, in about five minutes.
    python -m benchmarks.portfolio --proofs aslib_data/*/

`--keep FILE` stores the forest's scores, and reads them the next time. Times are processor seconds on one thread.
"""

import argparse
import json
import resource
import time
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks import timing
from benchmarks.verbs_inputs import run_times

MOST_INSTANCES = 2100


def forest_gap(task, seed):
    """scikit-learn's forest predicts each solver's PAR10, and the best gets what the features leave of the cutoff."""
    from sklearn.ensemble import RandomForestRegressor

    runs = task.timing
    raw = np.column_stack([np.array(source.to_json(), dtype=float) for source in task.sources]).clip(-1e30, 1e30)
    paid = runs.feature_seconds([source.name for source in task.sources])
    costs = np.minimum(runs.run_times, 10 * task.cutoff).mean(axis=1)
    picks = np.zeros(len(task), int)
    for fold in np.unique(runs.folds):
        new = runs.folds == fold
        medians = np.ma.median(np.ma.masked_invalid(raw[~new]), axis=0).filled(0)
        columns = np.where(np.isnan(raw), medians, raw)
        forest = RandomForestRegressor(100, max_features="sqrt", random_state=seed).fit(columns[~new], costs[~new])
        picks[new] = forest.predict(columns[new]).argmin(axis=1)
    finish = paid[:, None] + runs.run_times[np.arange(len(task)), :, picks]
    single, virtual = costs.mean(axis=0).min(), costs.min(axis=1).mean()
    return (single - np.where(finish <= task.cutoff, finish, 10 * task.cutoff).mean()) / (single - virtual)


def scenarios(folders):
    for folder in folders:
        try:
            task = cf.load(folder)
        except cf.InputError as error:
            print(f"left out: {error}")
            continue
        if task.sources and task.cutoff and len(task) <= MOST_INSTANCES:
            yield folder.name, task
        else:
            print(f"left out: {folder.name}, with {len(task):,} instances and {len(task.sources)} features")


def gaps(folders, keep, seed):
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    scores = {}
    print("| Scenario | Instances × solvers | Forest | Portfolio | No features |\n|---|---|---|---|---|")
    for name, task in scenarios(folders):
        if (key := f"{name} {seed}") not in kept:
            kept[key] = forest_gap(task, seed)
            if keep:
                keep.write_text(json.dumps(kept))
        fitted, fixed = cf.portfolio(task, seed=seed), cf.portfolio(task, features=False)
        scores[name] = kept[key], fitted.gap_closed, fixed.gap_closed
        proved = " (proved)" if fixed.status == "optimal" else ""
        print(f"| {name} | {len(task):,} × {len(task.responses)} | {cells(scores[name])}{proved} |", flush=True)
    # An -ALGO scenario repeats another's runs, and adds features of the solvers.
    for rows in (list(scores.values()), [row for name, row in scores.items() if not name.endswith("-ALGO")]):
        print(f"| Mean of {len(rows)} | | {cells(np.mean(rows, axis=0))} |")
    print(f"The worst shortfall against the forest is {max(forest - ours for forest, ours, _ in scores.values()):.3f}.")


def cells(figures):
    return " | ".join(f"{figure:.3f}" for figure in figures)


def proofs(folders):
    for name, task in scenarios(folders):
        result, seconds = timed(lambda task=task: cf.portfolio(task, features=False, folds=0, certificate=True))
        verdict, checking = timed(lambda result=result: cf.check(result))
        bounds = f"{result.lower:.1f} to {result.upper:.1f}"
        print(f"{name}: {result.status}, {bounds}, in {seconds:.2f} s; {verdict.verdict} in {checking:.2f} s")


def timed(work):
    return timing.timed(work, time.process_time)


def speed():
    cf.portfolio(*run_times(100, 0), folds=0)  # Loads the kernels.
    (task,) = run_times(1300, 0, solvers=11, features=140)
    result, seconds = timed(lambda: cf.portfolio(task, folds=0))
    print(f"A fit of 1,300 × 11 × 140 takes {seconds:.2f} s.")
    rows = [{source.name: source.values[row].item() for source in task.sources} for row in range(300)]
    seconds = timed(lambda: [result.policy.schedule(row, 20.0) for row in rows])[1]
    print(f"A schedule takes {1000 * seconds / len(rows):.2f} ms.")
    print(f"With ten folds, a fit takes {timed(lambda: cf.portfolio(task))[1]:.1f} s.")
    print(f"The process has used {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB at most.")
    from sklearn.ensemble import RandomForestRegressor

    columns = np.column_stack([source.values for source in task.sources])
    forest, seconds = timed(lambda: RandomForestRegressor(100, max_features="sqrt").fit(columns, task.cost))
    each = timed(lambda: [forest.predict(columns[row : row + 1]) for row in range(50)])[1] / 50
    print(f"scikit-learn's forest takes {seconds:.2f} s for a fit, and {1000 * each:.2f} ms for a prediction.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--proofs", action="store_true", help="time the fixed schedule's search and its check")
    arguments = parser.parse_args()
    if arguments.proofs:
        proofs(arguments.folders)
    elif arguments.folders:
        gaps(arguments.folders, arguments.keep, arguments.seed)
    else:
        speed()
