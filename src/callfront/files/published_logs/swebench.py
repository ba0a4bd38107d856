"""SWE-bench's results: the harness's report, a submission's files, and the leaderboard's data."""

from collections import Counter
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, place, quoted, warn
from callfront.core.results import Json
from callfront.core.spelling import match_names
from callfront.files.published_logs.runs import Run, Tool, folder_of, parsed, stem_of
from callfront.files.text import read_bytes

TOOL = Tool("SWE-bench", "instance_id", sources=("repo",), unique_ids=True)
DETAILS, BY_REPOSITORY = "per_instance_details.json", "resolved_by_repo.json"
_NAMED_BY_FOLDER = ("results", "per_instance_details", "eval_results", "report")


def read_results(data: Json, path: Path, board: Any) -> list[Run]:
    """The runs in any of these files; none if it is another. `board` picks one of several leaderboards."""
    if "leaderboards" in data:
        entries = _entries(data["leaderboards"], board)
        uses = Counter(entry["name"] for entry in entries)
        names = [entry["name"] if uses[entry["name"]] == 1 else entry["folder"] for entry in entries]
        return [
            _detailed(entry["per_instance_details"], path, name) for entry, name in zip(entries, names, strict=True)
        ]
    if isinstance(data.get("resolved_ids", data.get("resolved")), list):
        return [_listed(data, path)]
    if _are_details(data):
        return [_detailed(data, path, _model(path))]
    if data and all(map(_are_details, data.values())):
        return [_detailed(details, path, model) for model, details in data.items()]
    return []


def _entries(boards: list[Json], wanted: Any) -> list[Json]:
    """The entries of one leaderboard that give each problem's result."""
    detailed = {
        board["name"]: entries
        for board in boards
        if (entries := [entry for entry in board["results"] if entry.get("per_instance_details")])
    }
    if wanted is None and detailed:
        wanted, *others = detailed
        if others:
            warn(f"The leaderboard is {quoted(wanted)}; --sheet picks another of {quoted(others)}.")
    if not (found := match_names([str(wanted)], detailed)):
        raise InputError(f"the leaderboards with each problem's result are {quoted(list(detailed))}; give --sheet one")
    return detailed[found[str(wanted)]]


def _are_details(data: Any) -> bool:
    """Whether this maps ids to results. The harness's report on a single patch does too, but is not a model's run."""
    if not isinstance(data, dict) or not data or not all("__" in problem for problem in data):
        return False
    return all(
        isinstance(result, bool) or (isinstance(result, dict) and "resolved" in result and "patch_exists" not in result)
        for result in data.values()
    )


def _detailed(details: Json, path: Path, model: str) -> Run:
    rows = [
        (result if isinstance(result, dict) else {"resolved": result}) | _problem(problem)
        for problem, result in details.items()
    ]
    return Run(TOOL, path, model, "", rows, ["resolved"])


def _listed(lists: Json, path: Path) -> Run:
    """From lists of ids. An empty patch or an error is a failure, and a problem without a prediction has no outcome."""
    resolved = set(lists["resolved_ids" if "resolved_ids" in lists else "resolved"])
    untried = set(lists.get("incomplete_ids", ()))
    own = (
        ids for key, ids in lists.items() if isinstance(ids, list) and not key.startswith(("unstopped", "unremoved"))
    )
    rows = [
        _problem(problem) | {"resolved": None if problem in untried else problem in resolved}
        for problem in sorted({problem for ids in own for problem in ids})
    ]
    run = Run(TOOL, path, _model(path), "", rows, ["resolved"])
    run.omits_failures = not lists.keys() & {"generated", "unresolved", "unresolved_ids", "submitted_ids"}
    if run.omits_failures and (totals := path.with_name(BY_REPOSITORY)).is_file():
        with place(BY_REPOSITORY):
            run.totals = {repo: int(counts["total"]) for repo, counts in parsed(read_bytes(totals)).items()}
    return run


def _problem(name: str) -> Json:
    """An id is OWNER__REPOSITORY-NUMBER. SWE-bench Pro has a prefix, and one or two commits in place of the number."""
    owner, _, rest = name.removeprefix("instance_").partition("__")
    parts = rest.split("-")
    end = next((at for at, part in enumerate(parts) if at and len(part) == 40), max(1, len(parts) - 1))
    return {"instance_id": name, "repo": f"{owner}/{'-'.join(parts[:end])}"}


def _model(path: Path) -> str:
    if stem_of(path) not in _NAMED_BY_FOLDER:
        return stem_of(path)
    return folder_of(path, 2 if folder_of(path) == "results" else 1)


def add_failures(runs: list[Run], listed: list[str] | None) -> None:
    """Give a row to each failure that a submission's results.json leaves out.

    The problems are those of a run that lists all, or those `listed` by the user. Failing that, the number in each
    repository tells how many problems no run names, and these get made-up ids.
    """
    partial = [run for run in runs if run.omits_failures]
    if not partial:
        return
    problems = {row["instance_id"] for run in runs if not run.omits_failures for row in run.rows} or set(listed or ())
    if not problems:
        problems = _with_unnamed(partial)
    for run in partial:
        named = {row["instance_id"] for row in run.rows}
        if named - problems or (run.totals and sum(run.totals.values()) != len(problems)):
            raise InputError(f"{run.path} is for other problems than the rest; give the results of one benchmark")
        run.rows += [_problem(problem) | {"resolved": False} for problem in problems - named]
        run.rows.sort(key=lambda row: row["instance_id"])


def _with_unnamed(runs: list[Run]) -> set[str]:
    totals = next((run.totals for run in runs if run.totals), None)
    if totals is None:
        raise InputError(
            f"{runs[0].path} does not list the problems that failed; keep {BY_REPOSITORY} beside it, or give "
            "--sources-file a table with every instance_id"
        )
    problems = {row["instance_id"] for run in runs for row in run.rows}
    named = Counter(_problem(problem)["repo"] for problem in problems)
    if any(count > totals.get(repo, 0) for repo, count in named.items()) or sum(totals.values()) > 10**6:
        raise InputError(f"the results do not fit the totals in {BY_REPOSITORY}; give the results of one benchmark")
    return problems | {
        f"{repo.replace('/', '__')}-unnamed{number + 1}"
        for repo, total in totals.items()
        for number in range(total - named[repo])
    }
