"""Tell what a file holds, and hand it to that format's reader."""

from pathlib import Path
from typing import Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.files.text import parse_json, read_bytes


def load(path: PathLike, **options: Any) -> Any:
    """Read a problem, a matrix, a policy or a certificate from a file.

    `options` are those of the problem's constructor, such as `field` for a bank or `kinds` for a task.
    """
    with place(path):
        content = read_bytes(Path(path))
        options = {key: value for key, value in options.items() if value is not None}
        if Path(path).suffix.lower() == ".json" or content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return _from_json(content, options)
        from callfront.files.task import read_task

        return read_task(content, **options)


def _from_json(content: bytes, options: Json) -> Any:
    data = parse_json(content)
    if not isinstance(data, dict):
        raise InputError('the JSON is not an object; a bank is {"target": [...], "sources": [...]}')
    data = _lower_keys(data)
    if data.get("format") == "callfront-certificate":
        return data
    if data.get("format") == "callfront-policy" or "policy" in data:
        from callfront.files.policy import policy_from_json

        return policy_from_json(data.get("policy", data))  # What `plan --json` prints holds one too.
    if "target" in data:
        from callfront.files.bank import bank_from_json

        return bank_from_json(data, **options)
    if data.keys() & {"pairs", "tau", "probs"}:
        from callfront.files.oracle import oracle_from_json

        return oracle_from_json(_lower_keys(parse_json(content, parse_float=str)))  # 0.1 is exactly 1/10.
    if data.keys() & {"prior", "accept", "answers"} or isinstance(data.get("sources"), dict):
        from callfront.files.task import task_from_json

        return task_from_json(data, **options)
    raise InputError(
        f"the keys {quoted(list(data))} name no problem; a bank has target and sources, "
        "a task has prior, accept or answers, and an oracle has pairs, tau, weights and probs"
    )


def _lower_keys(data: Json) -> Json:
    lowered = {key.strip().lower(): value for key, value in data.items()}
    if len(lowered) < len(data):
        raise InputError(f"two of the keys {quoted(list(data))} differ only in case or spaces; remove one")
    return lowered
