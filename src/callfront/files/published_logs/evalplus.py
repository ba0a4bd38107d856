"""The results of EvalPlus: MODEL_eval_results.json, or MODEL/eval_results.json."""

import re
from pathlib import Path
from typing import Any

from callfront.core.results import Json
from callfront.files.published_logs.runs import Run, Tool, folder_of, stem_of

TOOL = Tool("EvalPlus", "task_id", unique_ids=True)
_PASSES = ("pass", "success")  # The second is that of the early layout.
_ENDING = re.compile(r"([._-]?samples(-sanitized)?)?[._]?eval_results$")


def read_results(results: Json, path: Path) -> list[Run]:
    """The outcome `plus` is to pass the base tests and the added ones, as EvalPlus counts it. `base` is its checker."""
    rows = [
        {"task_id": problem, "base": base in _PASSES}
        | ({} if plus is None else {"plus": base in _PASSES and plus in _PASSES})
        for problem, draws in results["eval"].items()
        for base, plus in _statuses(draws)
    ]
    model = _ENDING.sub("", stem_of(path)) or folder_of(path)
    benchmark = next(iter(results["eval"])).partition("/")[0]
    if any("plus" in row for row in rows):
        return [Run(TOOL, path, model, benchmark, rows, ["plus", "base"], checker="base")]
    return [Run(TOOL, path, model, benchmark, rows, ["base"])]


def _statuses(draws: Any) -> list[tuple[str, str | None]]:
    """Each draw's status on the base tests, and on the added ones if they were run."""
    if isinstance(draws, list):
        return [(draw["base_status"], draw.get("plus_status")) for draw in draws]
    added = draws.get("plus") or [[None]] * len(draws["base"])
    return [(base[0], plus[0]) for base, plus in zip(draws["base"], added, strict=True)]
