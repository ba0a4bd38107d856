"""Whether `cascade` keeps its goal, and how fast it is: python -m benchmarks.cascade [--logs N] [PART ...]

A public table stands for all the problems there are. Logs of 250 are drawn from it with replacement, and each policy
is scored on the whole table. The parts are goals, noise, checker, routing and speed. `--logs 8` takes under 2 minutes.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, seconds
from callfront.selection.folds import splits

PROBLEMS = 250


def swe_bench(folder):
    return cf.load(folder / "swebench_verified_costs.csv")


def live_code_bench(folder):
    """The table has no costs, so each attempt costs 1."""
    models, features = ["Claude*", "DeepSeek*", "GPT*", "Gemini*", "Grok*", "O3*", "O4*"], ["difficulty", "platform"]
    return cf.load(folder / "livecodebench_pass1.csv", accept=models, sources=features, passing=">=50").costing(1)


def altered(table, **parts):
    return cf.Task(accept=table.accept, cost=table.cost, responses=table.responses, **parts)


def trials(table, logs, **question):
    """For each log that supports the goal: the result, and its policy's true success and cost."""
    random, found = np.random.default_rng(0), []
    for _ in range(logs):
        try:
            result = cf.cascade(table.subset(random.integers(len(table), size=PROBLEMS)), **question)
        except cf.InputError:
            continue
        truth = cf.audit(table, result, slack=False)
        found.append((result, truth.success, truth.expected_cost))
    results, success, cost = zip(*found, strict=True)
    return results, np.array(success), np.array(cost)


def cheapest_first(table, success):
    """Its cost at each true success, with a coin between two lengths."""
    order = np.argsort(table.cost.mean(axis=0))
    failing = np.cumprod(~table.accept[:, order], axis=1)
    paid = np.column_stack([np.ones(len(table)), failing[:, :-1]]) * table.cost[:, order]
    return np.interp(success, 1 - failing.mean(axis=0), paid.mean(axis=0).cumsum())


def goals(folder, logs):
    swe, code = swe_bench(folder), live_code_bench(folder)
    print_header(
        "Table", "Goal", "Confidence", "Answered", "Missed", "Success", "Reported", "Cost", "Of cheapest first"
    )
    for name, table, goal, confidence in (
        ("SWE-bench", swe, 0.75, None),
        ("SWE-bench", swe, 0.8, None),
        ("SWE-bench", swe, 0.75, 0.9),
        ("LiveCodeBench", code, 0.88, None),
    ):
        results, success, cost = trials(table, logs, success=goal, confidence=confidence)
        figures = success.mean(), np.mean([one.success for one in results]), cost.mean()
        ratio = f"{cost.mean() / cheapest_first(table, success).mean():.2f}" if table is swe else ""
        counts = f"{len(results)} of {logs}", np.count_nonzero(success < goal)
        print_row(name, goal, confidence or "", *counts, *(f"{figure:.3f}" for figure in figures), ratio)


def noise(folder, logs):
    """Each logged problem gets its own noise, as does each problem that the policy is scored on."""
    table, random = swe_bench(folder), np.random.default_rng(0)

    def noisy(task):
        numbers = {f"number {place}": random.random(len(task)) for place in range(8)}
        return altered(task, sources=numbers | {f"class {k}": random.integers(k, size=len(task)) for k in (2, 5)})

    print_header(
        "Question", "Success without features", "With 10 of noise", "Cost without", "With", "Policies that read one"
    )
    for question in ({"budget": 0.25}, {"success": 0.78}):
        figures, reading = [], 0
        for _ in range(logs):
            log = table.subset(random.integers(len(table), size=PROBLEMS))
            results = [cf.cascade(own, **question) for own in (altered(log), noisy(log))]
            truths = [cf.audit(noisy(table), result, slack=False) for result in results]
            figures.append([*(truth.success for truth in truths), *(truth.expected_cost for truth in truths)])
            reading += bool(results[1].features)
        print_row(question, *(f"{figure:.4f}" for figure in np.mean(figures, axis=0)), f"{reading} of {logs}")


def checker(folder, logs):
    """The judge is simulated: its score is the true outcome, as 0 or 2, plus standard normal noise."""
    table = swe_bench(folder)
    scores = 2 * table.accept + np.random.default_rng(0).normal(size=table.accept.shape)
    print_header("Checker", "Goal", "Answered", "Success", "Reported", "Cost")
    for name, parts in (
        ("a judge's score", {"checker": scores}),
        ("errs on 10%", {"false_accept": 0.1, "false_reject": 0.1}),
    ):
        results, success, cost = trials(altered(table, **parts), logs, success=0.68)
        figures = success.mean(), np.mean([one.success for one in results]), cost.mean()
        print_row(name, 0.68, f"{len(results)} of {logs}", *(f"{figure:.3f}" for figure in figures))


def routing(folder, logs):
    """RouteLLM's MMLU: send at most half of the questions to GPT-4."""
    table = cf.load(folder / "routellm_mmlu.csv", accept=["mixtral", "gpt4"], sources=["subject", "length"])
    table = table.costing({"mixtral": 0, "gpt4": 1})
    print_header("Shuffle", "Success in five folds", "Share sent to GPT-4")
    for seed in range(max(1, logs // 20)):
        truths = [
            cf.audit(table.subset(test), cf.cascade(table.subset(train), attempts=1, budget=0.5), slack=False)
            for train, test in splits(table, 5, seed)
        ]
        print_row(seed, *(f"{mean:.4f}" for mean in np.mean([(t.success, t.expected_cost) for t in truths], axis=0)))


def synthetic_log(problems=5000, models=12, features=20, informative=True, samples=1, scored=False):
    """Dearer models are abler, the features tell something of difficulty, and every cost varies by row."""
    random = np.random.default_rng(0)
    values = random.normal(size=(problems, features))
    signal = values[:, :6] * informative
    skill = (
        np.linspace(-2, 2, models) + signal @ random.normal(0, 0.5, (6, models)) - signal.sum(axis=1, keepdims=True) / 2
    )
    chances = 1 / (1 + np.exp(random.normal(0, 1.5, (problems, 1)) - skill))
    passes, cost = (
        random.binomial(samples, chances),
        np.geomspace(1, 40, models) * random.lognormal(0, 0.4, skill.shape),
    )
    return cf.Task(
        **({"accept": passes} if samples == 1 else {"passes": passes, "trials": samples}),
        cost=cost,
        checker=2 * passes + random.normal(size=skill.shape) if scored else None,
        sources={f"feature {place}": column for place, column in enumerate(values.T)},
    )


def speed(*_):
    cf.cascade(synthetic_log(100), success=0.5)  # Loads the kernels.
    print_header("5,000 × 12 × 20", "Processor time", "Peak memory so far", "Chosen", "Routing")
    for name, options in (
        ("features of noise", {"informative": False}),
        ("informative features", {}),
        ("8 samples of each model", {"samples": 8}),
        ("a checker's scores", {"scored": True}),
    ):
        log, start = synthetic_log(**options), time.process_time()
        result = cf.cascade(log, success=0.8)
        spent, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        features = {source.name: float(source.values[0]) for source in log.sources}
        routed = seconds(lambda: result.route(features), clock=time.process_time)  # noqa: B023
        print_row(name, duration(spent), f"{peak:.0f} MB", result.method, f"{routed * 1e6:.0f} µs")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, goals, noise, checker, routing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/logs"))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data, arguments.logs)
        print()
