"""`cf.portfolio` beside a random forest that picks one solver, on ASlib's scenarios and their own folds.

    python -m benchmarks.portfolio                    # The time and memory of a fit, in half a minute.
    python -m benchmarks.portfolio aslib_data/*/      # The gap closed on each scenario, in about ten minutes.

`--keep FILE` stores the forest's scores, and reads them the next time. Times are processor seconds on one thread.
"""

import argparse
import json
import resource
import time
from pathlib import Path

import numpy as np

import callfront as cf

MOST_INSTANCES = 2100


def forest_gap(task):
    """scikit-learn's forest predicts each solver's PAR10, and the best gets what the features leave of the cutoff."""
    from sklearn.ensemble import RandomForestRegressor

    timing = task.timing
    raw = np.column_stack([np.array(source.to_json(), dtype=float) for source in task.sources]).clip(-1e30, 1e30)
    paid = timing.feature_seconds([source.name for source in task.sources])
    costs = np.minimum(timing.run_times, 10 * task.cutoff).mean(axis=1)
    picks = np.zeros(len(task), int)
    for fold in np.unique(timing.folds):
        new = timing.folds == fold
        medians = np.ma.median(np.ma.masked_invalid(raw[~new]), axis=0).filled(0)
        columns = np.where(np.isnan(raw), medians, raw)
        forest = RandomForestRegressor(100, max_features="sqrt", random_state=0).fit(columns[~new], costs[~new])
        picks[new] = forest.predict(columns[new]).argmin(axis=1)
    finish = paid[:, None] + timing.run_times[np.arange(len(task)), :, picks]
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


def gaps(folders, keep):
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    rows = []
    print("| Scenario | Instances × solvers | Forest | Portfolio | No features | Proved |\n|---|---|---|---|---|---|")
    for name, task in scenarios(folders):
        if name not in kept:
            kept[name] = forest_gap(task)
            if keep:
                keep.write_text(json.dumps(kept))
        fixed = cf.portfolio(task, features=False)
        rows.append((kept[name], cf.portfolio(task).gap_closed, fixed.gap_closed))
        figures = " | ".join(f"{gap:.3f}" for gap in rows[-1])
        proved = "yes" if fixed.status == "optimal" else ""
        print(f"| {name} | {len(task):,} × {len(task.responses)} | {figures} | {proved} |", flush=True)
    means = " | ".join(f"{mean:.3f}" for mean in np.mean(rows, axis=0))
    print(f"| mean of {len(rows)} | | {means} | |")
    print(f"The worst shortfall against the forest is {max(forest - ours for forest, ours, _ in rows):.3f}.")


def made_up(instances=1300, solvers=11, features=140):
    """Run times that depend on a few of the features, which take 2% of the cutoff to compute."""
    random = np.random.default_rng(0)
    columns = random.normal(size=(instances, features))
    logs = columns[:, :8] @ random.normal(size=(8, solvers)) * 0.6 + random.normal(size=(instances, solvers))
    times = np.minimum(300 * np.exp(logs + 2 * columns[:, 8:9]), 600)
    sources = {f"x{at}": column for at, column in enumerate(columns.T)}
    steps = {"all": {"sources": list(sources), "seconds": 12}}
    cost = dict(enumerate(times.T))
    return cf.Task(accept=times < 600, cost=cost, sources=sources, cutoff=600, timing={"feature_steps": steps})


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def speed():
    cf.portfolio(made_up(100), folds=0)  # Loads the kernels.
    task = made_up()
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
    arguments = parser.parse_args()
    if arguments.folders:
        gaps(arguments.folders, arguments.keep)
    else:
        speed()
