"""Whether `cascade` keeps its goal, and how fast it is: python -m benchmarks.cascade [--logs N] [PART ...]

A public table stands for all the problems there are. Logs of 250 are drawn from it with replacement, and each policy
is scored on the whole table. The parts are goals, noise, checker, routing and speed. All take about 10 minutes.
"""

import argparse
import resource
import time
from pathlib import Path
from unittest import mock

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, seconds
from callfront.selection.cascade import solver
from callfront.selection.folds import splits

PROBLEMS = 250


def swe_bench(folder):
    return cf.load(folder / "swebench_verified_costs.csv")


def live_code_bench(folder):
    """The table has no costs, so each attempt costs 1."""
    models, features = ["Claude*", "DeepSeek*", "GPT*", "Gemini*", "Grok*", "O3*", "O4*"], ["difficulty", "platform"]
    return cf.load(folder / "livecodebench_pass1.csv", accept=models, sources=features, passing=">=50").costing(1)


def mmlu(folder):
    return cf.load(folder / "routellm_mmlu.csv", accept=["mixtral", "gpt4"], sources=["subject", "length"])


def altered(table, **parts):
    return cf.Task(accept=table.accept, cost=table.cost, responses=table.responses, **parts)


def trials(table, logs, questions):
    """For each goal and confidence: the reported success, true success and true cost of each log that supports it."""
    random, found = np.random.default_rng(0), {question: [] for question in questions}
    for _ in range(logs):
        log = table.subset(random.integers(len(table), size=PROBLEMS))
        with mock.patch.object(solver, "validated_candidates", once(solver.validated_candidates)):
            for goal, confidence in questions:
                try:
                    result = cf.cascade(log, success=goal, confidence=confidence)
                except cf.InputError:
                    continue
                truth = cf.audit(table, result, slack=False)
                found[goal, confidence].append((result.success, truth.success, truth.expected_cost))
    return {question: np.reshape(figures, (-1, 3)).T for question, figures in found.items()}


def once(fit):
    """The candidates' fits take most of the time and depend on no goal, so the questions about one log share them."""
    fitted = []

    def remembered(*arguments):
        if not fitted:
            fitted.append(fit(*arguments))
        return fitted[0]

    return remembered


def cheapest_first(table, success):
    """Its cost at each true success, with a coin between two lengths."""
    order = np.argsort(table.cost.mean(axis=0))
    failing = np.cumprod(~table.accept[:, order], axis=1)
    paid = np.column_stack([np.ones(len(table)), failing[:, :-1]]) * table.cost[:, order]
    return np.interp(success, 1 - failing.mean(axis=0), paid.mean(axis=0).cumsum())


def goals(folder, logs):
    swe = swe_bench(folder)
    print_header(
        "Table", "Goal", "Confidence", "Answered", "Missed", "Success", "Reported", "Cost", "Of cheapest first"
    )
    for name, table, count, wanted in (
        ("SWE-bench", swe, 4 * logs, (0.7, 0.75, 0.8)),
        ("LiveCodeBench", live_code_bench(folder), logs, (0.84, 0.88)),
        ("MMLU", mmlu(folder).costing({"mixtral": 1, "gpt4": 10}), logs, (0.78,)),
    ):
        questions = [(goal, confidence) for confidence in (None, 0.9) for goal in wanted]
        for (goal, confidence), (reported, success, cost) in trials(table, count, questions).items():
            figures = (f"{part.mean():.3f}" for part in (success, reported, cost))
            ratio = f"{cost.mean() / cheapest_first(table, success).mean():.3f}" if table is swe else ""
            counts = f"{len(success)} of {count}", np.count_nonzero(success < goal)
            print_row(name, goal, confidence or "", *counts, *figures, ratio)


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
    print_header("Checker", "Goal", "Confidence", "Answered", "Missed", "Success", "Reported", "Cost")
    for name, parts in (
        ("a judge's score", {"checker": scores}),
        ("errs on 10%", {"false_accept": 0.1, "false_reject": 0.1}),
    ):
        found = trials(altered(table, **parts), logs, [(0.68, None), (0.68, 0.9)])
        for (goal, confidence), (reported, success, cost) in found.items():
            counts = f"{len(success)} of {logs}", np.count_nonzero(success < goal)
            print_row(name, goal, confidence or "", *counts, *(f"{x.mean():.3f}" for x in (success, reported, cost)))


def routing(folder, logs):
    """RouteLLM's MMLU: send at most half of the questions to GPT-4."""
    table = mmlu(folder).costing({"mixtral": 0, "gpt4": 1})
    print_header("Shuffle", "Success in five folds", "Share sent to GPT-4")
    for seed in range(max(1, logs // 10)):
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
    parser.add_argument("--logs", type=int, default=50)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/logs"))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data, arguments.logs)
        print()
