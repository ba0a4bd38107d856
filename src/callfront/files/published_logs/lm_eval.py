"""The samples that lm-evaluation-harness writes under `--log_samples`: MODEL/samples_TASK_DATE.jsonl."""

import io
import json
import re
from pathlib import Path

from callfront.core.errors import place
from callfront.core.results import Json
from callfront.files.published_logs.runs import Run, Tool, folder_of, parsed, stem_of
from callfront.files.records import objects_in
from callfront.files.text import read_bytes

TOOL = Tool("lm-evaluation-harness", "doc_id")
_NAME = re.compile(r"samples_(.+?)(?:_(\d{4}-\d\d-\d\dT[\d.:-]+))?")
_FIRST_KEY, _LAST_KEYS = re.compile(rb'\{"doc_id": \d+'), b', "filter": "'
_AS_TEXT = {"True": True, "False": False}  # The harness writes NumPy's truth values so.
_OF_THE_PROBLEM = ("doc_id", "doc", "target", "doc_hash")
_NO_METRICS = {*_OF_THE_PROBLEM, "arguments", "resps", "filtered_resps", "filter", "prompt_hash", "target_hash"}


def read_samples(content: bytes, path: Path, only_scores: bool) -> list[Run]:
    """A line scores one answer under one filter, so the lines of several filters make one draw."""
    draws: dict[tuple[object, int], Json] = {}
    seen: dict[tuple[object, object], int] = {}
    scores: dict[tuple[str, str], str] = {}
    for sample in (_scores_alone(content) if only_scores else None) or objects_in(content):
        problem, stated = sample["doc_id"], sample.get("filter")
        repeat = seen.get((problem, stated), 0)
        seen[problem, stated] = repeat + 1
        # Early releases do not name the filter, but list every problem again for each.
        draw, kind = (0, f"filter {repeat + 1}") if stated is None else (repeat, stated)
        row = draws.setdefault((problem, draw), {key: sample[key] for key in _OF_THE_PROBLEM if key in sample})
        for metric in sample.get("metrics") or (key for key in sample if key not in _NO_METRICS):
            value = sample.get(metric)
            if isinstance(value := _AS_TEXT.get(value) if isinstance(value, str) else value, int | float):
                row[scores.setdefault((metric, kind), f"{metric},{kind}")] = value
    rows, names = list(draws.values()), list(scores.values())
    if len({kind for _, kind in scores}) == 1:
        short = {name: metric for (metric, _), name in scores.items()}
        rows, names = [{short.get(key, key): value for key, value in row.items()} for row in rows], list(short.values())
    names.sort(key=lambda name: any(row.get(name, 0) not in (0, 1) for row in rows))  # Verdicts go before perplexities.
    named = _NAME.fullmatch(stem_of(path))
    if named is None or named[2] is None:  # The user renamed it, presumably after the model.
        return [Run(TOOL, path, stem_of(path).removeprefix("samples_"), "", rows, names)]
    return [Run(TOOL, path, _model(path, named[2]), named[1], rows, names)]


def _scores_alone(content: bytes) -> list[Json] | None:
    """Each line without the prompts and replies in its middle, which are most of it. None for another layout."""
    parts = []
    for line in io.BytesIO(content):
        first, last = _FIRST_KEY.match(line), line.rfind(_LAST_KEYS)
        if first is None or last < 0 or b'"metrics": [' not in line[last:]:
            return None
        parts.append(first[0] + line[last:])
    try:
        samples: list[Json] = json.loads(b"[" + b",".join(parts) + b"]")
    except (ValueError, RecursionError):
        return None
    return samples


def _model(path: Path, date: str) -> str:
    """From the run's results if they lie beside it, or else from the folder, in whose name `__` stands for `/`."""
    name = None
    if (results := path.with_name(f"results_{date}.json")).is_file():
        with place(results.name):
            name = parsed(read_bytes(results)).get("model_name")
    return str(name or folder_of(path).replace("__", "/"))
