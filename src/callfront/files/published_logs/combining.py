"""One task from the runs of several models."""

from collections import Counter, defaultdict
from dataclasses import replace

from callfront.core.errors import InputError, quoted, warn
from callfront.core.results import Json
from callfront.files.published_logs.runs import Run, needs_only_scores, stem_of
from callfront.files.published_logs.stacking import differing_parts, stacked
from callfront.files.published_logs.swebench import add_failures
from callfront.files.records import table_of_objects
from callfront.files.roles import Roles, folded
from callfront.files.task import key_column, second_table, task_from_table
from callfront.tables.task import Task


def task_from_runs(runs: list[Run], roles: Roles, options: Json) -> Task:
    """Problems are worlds and models responses. A role that the user gives replaces the tool's own."""
    runs = _scored(_without_retried(runs))
    tool = runs[0].tool
    if other := next((run for run in runs if run.tool != tool), None):
        raise InputError(f"{runs[0].path} is from {tool.name} and {other.path} from {other.tool.name}; give one kind")
    if fixed := roles.given.keys() & {"answer", "accept", "passes", "trials"}:
        raise InputError(f"a log of {tool.name} has a row for each draw; leave --{min(fixed)} out, or give --outcome")
    by_benchmark = defaultdict(list)
    for run in runs:
        by_benchmark[run.benchmark].append(run)
    several = len(by_benchmark) > 1
    given = {"world": [tool.world], "response": ["model"], "outcome": ["outcome"]}
    second = second_table(roles)
    if any(run.omits_failures for run in runs):
        key = key_column([], second, replace(roles, given=given)) if second else None
        add_failures(runs, None if key is None else key.cells.drop_nulls().to_list())
    asked = roles.given.get("outcome", [None])[0]
    chosen = {benchmark: _outcome(own, asked) for benchmark, own in by_benchmark.items()}
    if asked is None:
        _tell_of_other_scores(runs, chosen)
    if "world" not in roles.given:
        _refuse_other_problems(runs)
    for run in runs:
        for row in run.rows:
            row["outcome"] = row.get(chosen[run.benchmark])
            if several and not tool.unique_ids:
                row[tool.world] = f"{run.benchmark}/{row[tool.world]}"
    if all(run.checker and run.checker != chosen[run.benchmark] for run in runs):
        given["checker"] = [str(runs[0].checker)]
    given["cost"] = ["cost"] if "cost" not in roles.given and _has_costs(runs) else []
    if not second:
        given["sources"] = [*tool.sources, *(["benchmark"] if several else [])]
    constants = {"model": _model_names(runs, several)}
    if several:
        constants["benchmark"] = [run.benchmark for run in runs]
    if needs_only_scores(roles):
        keys = [name for names in given.values() for name in names if name not in constants]
        runs = [replace(run, rows=[{key: row.get(key) for key in keys} for row in run.rows]) for run in runs]
    table = stacked([run.path.name for run in runs], [table_of_objects(run.rows) for run in runs], constants)
    joined = {folded(column.name) for column in second} & set(tool.sources)  # The user's own column is the one meant.
    table = [column for column in table if column.name not in joined]
    given = given | roles.given | {"outcome": ["outcome"]}
    return task_from_table(table, replace(roles, given=given), {"letter_case": "keep"} | options, second)


def _without_retried(runs: list[Run]) -> list[Run]:
    """A retry holds the finished samples of the log before it, so only the last one counts."""
    last = dict(sorted(run.retries for run in runs if run.retries))
    return [run for run in runs if run.retries is None or last[run.retries[0]] == run.retries[1]]


def _scored(runs: list[Run]) -> list[Run]:
    scored = [run for run in runs if run.scores]
    if not scored:
        raise InputError("the log has no scored samples; give one that was written with its samples and scores")
    for run in runs:
        if not run.scores:
            warn(f"Passed over {run.path}, which has no scored samples.")
    return scored


def _outcome(runs: list[Run], asked: str | None) -> str:
    """The score of one benchmark that is the outcome: the one asked for, or the tool's main one."""
    names = runs[0].scores
    if asked is not None:
        # Of a name such as `exact_match,strict-match`, either half will do.
        wanted = folded(asked).removesuffix(",none")
        names = [name for name in names if folded(name) == wanted] or [
            name for name in names if wanted in folded(name).split(",")
        ]
        if not names:
            scores = quoted(runs[0].scores)
            raise InputError(f"--outcome {quoted(asked)} is no score of {runs[0].path.name}; choose from {scores}")
    if lacking := next((run for run in runs if names[0] not in run.scores), None):
        raise InputError(
            f"{runs[0].path} has the score {quoted(names[0])} but {lacking.path} has {quoted(lacking.scores)}; "
            "give --outcome one that all have"
        )
    return names[0]


def _tell_of_other_scores(runs: list[Run], chosen: dict[str, str]) -> None:
    others = dict.fromkeys(
        name for run in runs for name in run.scores if name not in (chosen[run.benchmark], run.checker)
    )
    if others:
        used = " or ".join(map(quoted, dict.fromkeys(chosen.values())))
        warn(f"The outcome is {used}; --outcome picks another of {quoted(list(others))}.")


def _refuse_other_problems(runs: list[Run]) -> None:
    """An id that only counts the problems may stand for different ones in two files. Their digests tell."""
    seen: dict[tuple[str, object], tuple[object, Run]] = {}
    for run in runs:
        for row in run.rows:
            if digest := row.get("doc_hash"):
                problem = row[run.tool.world]
                known, first = seen.setdefault((run.benchmark, problem), (digest, run))
                if known != digest:
                    raise InputError(
                        f"{run.tool.world} {problem} is one problem in {first.path} and another in {run.path}; "
                        f"give runs on the same data, or add --world {run.tool.world} if only the wording differs"
                    )


def _has_costs(runs: list[Run]) -> bool:
    """Whether every draw with an outcome has a cost."""
    known = [(row.get("cost") is not None, run) for run in runs for row in run.rows if row["outcome"] is not None]
    lacking = next((run for priced, run in known if not priced), None)
    if lacking and any(priced for priced, _ in known):
        warn(f"Left out the costs, since {quoted(lacking.model)} lacks some; leave it out, or give --costs.")
    return lacking is None


def _model_names(runs: list[Run], several_benchmarks: bool) -> list[str]:
    """Two runs of a model on one benchmark may differ in any setting, so they are two models, named by path."""
    names = [run.model for run in runs]
    repeats = Counter((run.model, run.benchmark) for run in runs)
    for model in dict.fromkeys(model for (model, _), count in repeats.items() if count > 1):
        places = [at for at, run in enumerate(runs) if run.model == model]
        paths = [runs[at].path.parent for at in places]
        if len(set(paths)) < len(paths) and not several_benchmarks:
            paths = [runs[at].path.with_name(stem_of(runs[at].path)) for at in places]
        for at, part in zip(places, differing_parts(paths), strict=True):
            names[at] = f"{model} ({part})"
    seen: dict[tuple[str, str], Run] = {}
    for name, run in zip(names, runs, strict=True):
        if (first := seen.setdefault((name, run.benchmark), run)) is not run:
            raise InputError(f"{first.path} and {run.path} are both runs of {quoted(run.model)}; keep one")
    return names
