"""Tell what a file holds, and hand it to that format's reader."""

import re
from pathlib import Path
from typing import Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.files.text import decode, parse_json, read_bytes

_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{(?!\s*\{)")
_TASK_WORDS = (b"world", b"weight", b"answer", b"accept", b"source")


def load(path: PathLike, **options: Any) -> Any:
    """Read a problem, a matrix, a policy or a certificate from a file.

    `options` are those of the problem's constructor, such as `field` for a bank or a matrix, or `kinds` for a task.
    A table is a task if its header names one of a task's columns, and otherwise a matrix.
    """
    return read_file(path, options, tasks=True)


def read_file(path: PathLike, options: Json, tasks: bool) -> Any:
    """What `load` returns. Without `tasks`, every table is read as a matrix."""
    with place(path):
        suffix = Path(path).suffix.lower()
        if suffix == ".safetensors":
            from callfront.files.checkpoint import load_learner

            return load_learner(path)
        content = read_bytes(Path(path))
        options = {key: value for key, value in options.items() if value is not None}
        if suffix == ".json" or _JSON_OBJECT.match(content):
            return _from_json(content, options)
        from callfront.files.matrix import named_reader, read_matrix

        if tasks and named_reader(content, suffix) is None and _is_task(content):
            from callfront.files.task import read_task

            return read_task(content, **options)
        return read_matrix(content, suffix, **options)


def _is_task(content: bytes) -> bool:
    """Whether a table has a task's header, or is a table of words, which only a task can be."""
    from callfront.files.matrix_text import is_table_of_words

    lowered = content.lower()
    if any(word in lowered for word in _TASK_WORDS):  # Spares a large matrix the search for a header.
        from callfront.files.task import has_header

        if has_header(decode(content)):
            return True
    return is_table_of_words(decode(content))


def _from_json(content: bytes, options: Json) -> Any:
    data = parse_json(content)
    if isinstance(data, list):
        data = {"rows": data}
    if not isinstance(data, dict):
        raise InputError('the JSON is not an object or a list of rows; a bank is {"target": [...], "sources": [...]}')
    data = _lower_keys(data)
    if data.get("format") == "callfront-certificate":
        return data
    if data.get("format") == "callfront-policy" or "policy" in data:
        from callfront.files.policy import policy_from_json

        return policy_from_json(data.get("policy", data))  # What `plan --json` prints holds one too.
    if data.get("format") == "callfront-learned" or {"bank", "evidence"} <= data.keys():  # Or `learn --json`.
        from callfront.files.learned import learned_from_json

        return learned_from_json(data, **options)
    if "target" in data:
        from callfront.files.bank import bank_from_json

        return bank_from_json(data, **options)
    if data.keys() & {"rows", "hx", "hz"} or data.get("format") in ("callfront-matrix", "callfront-css"):
        from callfront.files.matrix import matrix_from_json

        return matrix_from_json(data, **options)
    if data.keys() & {"pairs", "tau", "probs"}:
        from callfront.files.oracle import oracle_from_json

        return oracle_from_json(_lower_keys(parse_json(content, parse_float=str)))  # 0.1 is exactly 1/10.
    if data.keys() & {"prior", "accept", "answers"} or isinstance(data.get("sources"), dict):
        from callfront.files.task import task_from_json

        return task_from_json(data, **options)
    raise InputError(
        f"the keys {quoted(list(data))} name no problem; a bank has target and sources, "
        "a matrix has rows, a CSS code has hx and hz, a task has prior, accept or answers, "
        "and an oracle has pairs, tau, weights and probs"
    )


def _lower_keys(data: Json) -> Json:
    lowered = {key.strip().lower(): value for key, value in data.items()}
    if len(lowered) < len(data):
        raise InputError(f"two of the keys {quoted(list(data))} differ only in case or spaces; remove one")
    return lowered
