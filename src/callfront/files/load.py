"""Tell what a file holds, and hand it to that format's reader."""

import os
import re
from pathlib import Path
from typing import Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files.roles import KEYWORDS, MissingRoles, Roles, is_role, roles_of
from callfront.files.text import STANDARD_INPUT, decode, parse_json, read_bytes, suffix_of

_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{(?!\s*\{)")
_ROWS = re.compile(rb"[^\r\n]*[\r\n]*")
_NAME = re.compile(r"[^\W\d](?!\()")  # Not GAP's Z(2).
_WORD = re.compile(r"(?!(true|false|nan|inf|none|null)$).*[^\W\d_e]", re.IGNORECASE)


def load(path: PathLike | Any, **options: Any) -> Any:
    """Read a problem, a matrix, a policy or a certificate from a file, which may be gzip; `-` is standard input.

    A table may be CSV, Excel, Parquet or JSON Lines. A folder is an ASlib scenario, and a data frame is a task's
    table. A table is a task if its header or these keywords give its columns roles, and otherwise a matrix:

    - `answer`, or `accept`, or `passes` with `trials`: a row for each world;
    - `response` with `outcome`, or with `passes` and `trials`: a row for each draw, counted by `world`;
    - `sources`, `cost`, `world`, `weight` and `group`.

    Each takes a column's name, or names and patterns such as `"solver_*"` where it has several. `passing` says
    which outcomes pass, `missing` whether a pair without one is to `"fail"` or `"drop"` its world, `sources_file`
    joins more columns by world, and `sheet` picks a workbook's sheet. Other `options` are those of the problem's
    constructor, such as `field` or `kinds`. Time and memory are linear in the file.
    """
    return read_file(path, options)


def read_file(path: PathLike | Any, options: Json, tasks: bool | None = None) -> Any:
    """What `load` returns. `tasks` says whether a table of numbers is a task or a matrix, if the caller knows."""
    given = {key: value for key, value in options.items() if value is not None}
    if hasattr(path, "columns") and (hasattr(path, "to_csv") or hasattr(path, "write_csv")):
        roles = roles_of(given)
        return _task(_saved(path), ".csv", roles, given)
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load was given {quoted(path)}; give a file's path")
    try:
        return _read(Path(path), given, tasks)
    except MissingRoles as error:
        raise MissingRoles(f"{path}: {error.fault}", error.roles) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _saved(frame: Any) -> bytes:
    """A data frame of pandas or Polars as CSV."""
    import polars as pl

    try:
        text: str = frame.to_csv() if hasattr(frame, "to_csv") else frame.write_csv()
    except pl.exceptions.PolarsError:
        raise InputError("the data frame holds lists or objects; leave those columns out") from None
    return text.encode(errors="backslashreplace")


def _read(path: Path, options: Json, tasks: bool | None) -> Any:
    suffix = suffix_of(path)
    if suffix == ".safetensors":
        from callfront.files.model import load_learner

        return load_learner(path)
    said = [key for key in KEYWORDS if key in options]
    roles = roles_of(options)
    if path != STANDARD_INPUT and os.path.isdir(path) and tasks is not False:
        from callfront.files.aslib import read_scenario

        return read_scenario(path, roles, options)
    content = read_bytes(path)
    from callfront.files.records import holds_records

    if holds_records(content, suffix):
        return _task(content, suffix, roles, options)
    if suffix == ".json" or _JSON_OBJECT.match(content):
        if said:
            raise InputError(f"this JSON file is no table, so it takes no {' or '.join(said)}; leave that out")
        return _from_json(content, options)
    if set(said) - {"sheet"}:
        return _task(content, suffix, roles, options)
    return _table(content, suffix, roles, options, tasks)


def _task(content: bytes, suffix: str, roles: Roles, options: Json) -> Any:
    from callfront.files.forms import read_table
    from callfront.files.task import task_from_table

    return task_from_table(read_table(content, suffix, roles.known, roles.sheet), roles, options)


def _table(content: bytes, suffix: str, roles: Roles, options: Json, tasks: bool | None) -> Any:
    """A task or a matrix, whichever the table's text shows it to be."""
    from callfront.files import forms
    from callfront.files.matrix import named_reader, read_matrix

    if forms.is_parquet(content):
        table = forms.read_table(content, suffix, is_role, roles.sheet)
        names, first = [column.name for column in table], [column.cells[0] or "" for column in table]
        if tasks or (tasks is None and (any(map(is_role, names)) or any(map(_WORD.match, first)))):
            from callfront.files.task import task_from_table

            return task_from_table(table, roles, options)
        return read_matrix(b"#\n" + forms.as_csv(table, header=False), "", **options)
    if forms.is_workbook(content, suffix):
        if tasks:
            return _task(content, suffix, roles, options)
        text = forms.sheet_as_csv(content, roles.sheet, is_role)
        if tasks is False or not _is_task(text, tasks):
            return read_matrix(text, "", **options)
    elif roles.sheet is None and (tasks is False or named_reader(content, suffix) or not _is_task(content, tasks)):
        return read_matrix(content, suffix, **options)
    return _task(content, suffix, roles, options)


def _is_task(content: bytes, tasks: bool | None) -> bool:
    """Whether a table has a task's header, or holds words, which only a task can."""
    from callfront.files.delimited import HEAD, find_header
    from callfront.files.matrix_text import is_table_of_words

    # A wide matrix's rows need no search for names.
    end = len(content[:HEAD].rstrip(b"0123456789.eE+-,;| \t\r\n"))
    header = find_header(content[: end + sum(map(len, _ROWS.findall(content, end, HEAD)[:3]))], is_role)
    named = [bool(_NAME.match(name)) for name in header.names if name]
    headed = len(named) > 1 and len(header.below) == len(header.names)
    wordy = any(named) if tasks else all(named) and any(map(_WORD.match, header.below))
    return bool(header.known) or (headed and wordy) or is_table_of_words(decode(content))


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
    if data.keys() & {"prior", "accept", "answers", "passes"} or isinstance(data.get("sources"), dict):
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
