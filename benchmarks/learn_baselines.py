"""The baselines of `plan` beside the exact search and plain Python: `python -m benchmarks.learn_baselines`."""

from itertools import combinations
from statistics import mean, median

import callfront as cf
from benchmarks.learn_trials import Trial
from benchmarks.qsp import reduce
from benchmarks.timing import duration, print_header, print_row, rounded, seconds
from callfront.banks.heuristics.baselines import BASELINES, run_baseline


def basis_of(vectors):
    basis = []
    for vector in vectors:
        if vector := reduce(vector, basis):
            basis.append(vector)
    return basis


def added_rank(u, v):
    return bool(u or v) + bool(u and v and u != v)


def plain_two_exchange(sources, images, chosen):
    """The residual-rank search of the paper's Appendix R.2, on integers as bit vectors. Returns the rank resolved."""
    resolved = len(basis_of(sources[j] for j in chosen)) - len(basis_of(images[j] for j in chosen))
    while True:
        best, unchosen = None, [j for j in range(len(sources)) if j not in chosen]
        for width in (1, 2):
            for dropped in combinations(chosen, width):
                kept = [j for j in chosen if j not in dropped]
                whole, nuisance = basis_of(sources[j] for j in kept), basis_of(images[j] for j in kept)
                left = [(j, reduce(sources[j], whole), reduce(images[j], nuisance)) for j in unchosen]
                for added in combinations(left, width):
                    (_, u, a), (_, v, b) = added[0], added[-1]
                    value = len(whole) - len(nuisance) + added_rank(u, v) - added_rank(a, b)
                    if value > resolved:
                        resolved, best = value, kept + [j for j, _, _ in added]
        if best is None:
            return resolved
        chosen = best


def beside_plain_python(banks):
    """Plain Python gets its starts for nothing, and skips the sizes at which every call gains."""
    ours, theirs = [], []
    for bank in banks:
        starts = run_baseline(bank, "lookahead-2", bool)
        columns, order = starts.columns, starts.orders[-1].tolist()
        sources, images = (
            [int("0" + "".join(map(str, row)), 2) for row in rows] for rows in (columns.rows, columns.images)
        )
        sets = [order[:size] for size in range(1, starts.top + starts.most[-1]) if starts.most[min(size, starts.top)]]
        ours.append(seconds(lambda bank=bank: cf.plan(bank, method="two-exchange")))
        theirs.append(seconds(lambda s=sources, i=images, sets=sets: [plain_two_exchange(s, i, c) for c in sets]))
    ratios = [slow / fast for fast, slow in zip(ours, theirs, strict=True)]
    print(
        f"Two-exchange at (16, 4, 48): {duration(median(ours))} against {duration(median(theirs))} in plain Python; "
        f"the median ratio is {rounded(median(ratios))} and the least {rounded(min(ratios))}.\n"
    )


def by_method(banks, large):
    caps = [cf.plan(bank).total for bank in banks]
    print_header("Method", "success at the exact cap", "least total", "time", "least total at (32, 24, 256)", "time")
    for method in ("whole-basis", *BASELINES, "exact"):
        plans = [lambda bank=bank, method=method, **caps: cf.plan(bank, method=method, **caps) for bank in banks]
        at_cap = [plan(total=cap).success for plan, cap in zip(plans, caps, strict=True) if method != "whole-basis"]
        wide = cf.plan(large, method=method, time_limit=2)
        print_row(
            method,
            f"{float(mean(at_cap)):.3f}" if at_cap else "",
            f"{mean(plan().total for plan in plans):.2f}",
            duration(median(seconds(plan, 0.02) for plan in plans)),
            f"{wide.total}, and at least {wide.lower}",
            duration(seconds(lambda method=method: cf.plan(large, method=method, time_limit=2))),
        )


if __name__ == "__main__":
    seeded = [Trial(seed, (16, 4, 48)).bank for seed in range(32)]
    beside_plain_python(seeded[:8])
    by_method(seeded, Trial(0, (32, 24, 256)).bank)
