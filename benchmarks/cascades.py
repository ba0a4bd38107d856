"""Time `price` on evaluation logs, beside a memoised recursion in NumPy: python -m benchmarks.cascades"""

import resource
from functools import cache

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds, timed

SUCCESS, VERIFICATIONS = 0.8, 3


def evaluation_log(problems=5000, models=12, samples=8, features=20):
    """Dearer models are abler, the features tell something of difficulty, and every cost varies by row."""
    random = np.random.default_rng(0)
    flags = random.random((problems, features)) < 0.5
    difficulty = flags @ random.normal(0, 0.5, features) + random.normal(0, 1.5, problems)
    skill = np.linspace(-2, 2, models) + flags @ random.normal(0, 0.3, (features, models))
    chances = 1 / (1 + np.exp(difficulty[:, None] - skill - random.normal(0, 1, skill.shape)))
    cost = np.geomspace(1, 40, models) * random.lognormal(0, 0.4, (problems, 1)) * random.lognormal(0, 0.2, skill.shape)
    sources = {f"feature {index}": column for index, column in enumerate(flags.T)}
    return cf.Task(passes=random.binomial(samples, chances), trials=samples, cost=cost, sources=sources)


def plain_price(task, calls):
    """The same states and the same search for the rate. Each state's sums over its rows are made once."""
    fails, models = task.trials - task.passes, range(len(task.responses))

    @cache
    def rows_of(cell):
        inside = np.ones(len(task), dtype=bool)
        for feature, reply in cell:
            inside &= task.sources[feature].codes == reply
        return task.prior[inside], fails[inside], task.trials[inside], task.cost[inside]

    @cache
    def sums(cell, bag):
        mass, failed, trials, cost = rows_of(cell)
        drawn = np.zeros(len(models))
        for model in bag:
            mass = mass * np.maximum(failed[:, model] - drawn[model], 0) / (trials[:, model] - drawn[model])
            drawn[model] += 1
        return (mass @ cost).tolist(), (mass @ (np.maximum(failed - drawn, 0) / (trials - drawn))).tolist()

    def best(rate):
        @cache
        def value(cell, bag):
            options = []
            for model, paid, failing in zip(models, *sums(cell, bag), strict=True):
                options.append((paid + rate * failing, paid, failing))
                if len(bag) < VERIFICATIONS:
                    later = value(cell, tuple(sorted((*bag, model))))
                    options.append((paid + later[0], paid + later[1], later[2]))
            for feature in {*range(len(task.sources))} - dict(cell).keys() if len(cell) < calls else ():
                no, yes = (value(cell | {(feature, reply)}, bag) for reply in (0, 1))
                options.append((no[0] + yes[0], no[1] + yes[1], no[2] + yes[2]))
            return min(options)

        _, cost, failure = value(frozenset(), ())
        return 1 - failure, cost

    low, high = best(0), best(1e9)
    while True:
        rate = (high[1] - low[1]) / (high[0] - low[0])
        point = best(rate)
        if point[1] > low[1] + rate * (point[0] - low[0]) - 1e-10:
            return low[1] + rate * (SUCCESS - low[0])
        low, high = (point, high) if point[0] < SUCCESS else (low, point)


def main():
    cf.price(evaluation_log(50), calls=1, verifications=1)
    task, caps = evaluation_log(), {"calls": 2, "verifications": VERIFICATIONS}
    print_header("job", "time", "peak memory of the process", "status")
    for name, job in {
        "one point": lambda: cf.price(task, **caps, success=SUCCESS),
        "one budget": lambda: cf.price(task, **caps, budget=5),
        "the whole curve": lambda: cf.price(task, **caps),
        "the whole curve with 5 folds": lambda: cf.price(task, **caps, folds=5),
        "`plan` with 5 folds": lambda: cf.plan(task, **caps, folds=5),
        "one point with 3 calls": lambda: cf.price(task, calls=3, verifications=VERIFICATIONS, success=SUCCESS),
        "one point with 6 verifications": lambda: cf.price(task, calls=2, verifications=6, success=SUCCESS),
    }.items():
        result, spent = timed(job)
        print_row(
            name, duration(spent), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", result.status
        )
    print()
    print_header("problems", "features", "calls", "callfront", "plain recursion", "ratio")
    for problems, features, calls in (200, 4, 1), (5000, 20, 1), (5000, 6, 2):
        task = evaluation_log(problems, features=features)
        asked = {"calls": calls, "verifications": VERIFICATIONS, "success": SUCCESS}
        ours = seconds(lambda task=task, asked=asked: cf.price(task, **asked))
        cost, plain = timed(lambda task=task, calls=calls: plain_price(task, calls))
        assert abs(cost - cf.price(task, **asked).expected_cost) < 1e-8
        print_row(f"{problems:,}", features, calls, duration(ours), duration(plain), rounded(plain / ours))


if __name__ == "__main__":
    main()
