"""Measure which SciPy optimisers solve which test problems, and write the table that `callfront plan` reads.

    python examples/measure_optimisers.py table > optimisers.csv
    python examples/measure_optimisers.py feature PROBLEM FEATURE     # a source: prints the reply
    python examples/measure_optimisers.py solve PROBLEM OPTIMISER     # a verifier: exits 0 or 1

A problem's name is FAMILY-DIMENSION-SEED. Its minimum is 0, and an optimiser passes if it brings the value
below a millionth of the starting value within 300 evaluations for each dimension.
"""

import contextlib
import csv
import itertools
import sys
import warnings

import numpy as np
from scipy import optimize

OPTIMISERS = ("Nelder-Mead", "Powell", "CG", "BFGS", "L-BFGS-B", "TNC", "SLSQP")
FEATURES = ("dimension", "anisotropy", "roughness", "bends", "flat")
DIMENSIONS = (2, 3, 5, 8, 12)
SEEDS = range(6)
EVALUATIONS = 300
FAMILIES = {
    "ellipse": lambda x: np.logspace(0, 6, len(x)) @ x**2,
    "rosenbrock": lambda x: optimize.rosen(x + 1),
    "absolute": lambda x: np.abs(x).sum(),
    "maximum": lambda x: np.abs(x).max(),
    "rastrigin": lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(),
    "ripple": lambda x: x @ x * (1 + 1e-4 * np.sin(1e7 * x.sum())),
    "steps": lambda x: (np.round(1e3 * x) ** 2).sum(),
    "powers": lambda x: (np.abs(x) ** np.linspace(2, 8, len(x))).sum(),
    "well": lambda x: 1 - np.exp(-x @ x / 2),
    "ridge": lambda x: x[0] ** 2 + 100 * np.linalg.norm(x[1:]),
}


class Done(Exception):
    """The optimiser has passed, or has used up its evaluations."""


def problem(name):
    """The function and its starting point. Odd seeds rotate the function off the axes."""
    family, dimension, seed = name.split("-")
    rng = np.random.default_rng([int(dimension), int(seed)])
    shift, start = rng.uniform(-2, 2, (2, int(dimension)))
    turn = np.linalg.qr(rng.normal(size=(len(start),) * 2))[0] if int(seed) % 2 else np.eye(len(start))
    return lambda x: float(FAMILIES[family](turn @ (x - shift))), start


def features(name):
    """What a few dozen evaluations near the start show."""
    function, start = problem(name)
    steps = np.eye(len(start))
    curves = [abs(function(start + 0.1 * step) - 2 * function(start) + function(start - 0.1 * step)) for step in steps]
    fine, coarse = ((function(start + h * steps[0]) - function(start - h * steps[0])) / h for h in (1e-8, 1e-3))
    line = np.diff([function(start + t) for t in np.linspace(-3, 3, 25)])
    return {
        "dimension": len(start),
        "anisotropy": round(float(np.log10((max(curves) + 1e-9) / (min(curves) + 1e-9))), 1),
        "roughness": "rough" if abs(fine - coarse) > 0.01 * abs(coarse) else "smooth",
        "bends": "many" if np.count_nonzero(line[1:] * line[:-1] < 0) > 1 else "one",
        "flat": "yes" if abs(fine) < 1e-3 * function(start) else "no",
    }


def solves(name, optimiser):
    function, start = problem(name)
    goal, values = 1e-6 * function(start), []

    def watched(x):
        values.append(function(x))
        if values[-1] <= goal or len(values) >= EVALUATIONS * len(start):
            raise Done
        return values[-1]

    with contextlib.suppress(Done), warnings.catch_warnings(action="ignore"):
        optimize.minimize(watched, start, method=optimiser, tol=1e-12)
    return values[-1] <= goal


def main(action, *names):
    if action == "feature":
        print(features(names[0])[names[1]])
    elif action == "solve":
        sys.exit(0 if solves(*names) else 1)
    else:
        table = csv.writer(sys.stdout, lineterminator="\n")
        table.writerow(["world", *(f"accept:{name}" for name in OPTIMISERS), *(f"source:{name}" for name in FEATURES)])
        for parts in itertools.product(FAMILIES, DIMENSIONS, SEEDS):
            name = "-".join(map(str, parts))
            table.writerow(
                [name, *(int(solves(name, optimiser)) for optimiser in OPTIMISERS), *features(name).values()]
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
