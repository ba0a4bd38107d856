"""Tell what a file holds, and hand it to that format's reader."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place, quoted
from callfront.core.results import Json
from callfront.core.wrong_type import require_kind
from callfront.files.frames import is_frame
from callfront.files.published_logs.finding import runs_in
from callfront.files.records import holds_records
from callfront.files.roles import KEYWORDS, MissingRoles, roles_of
from callfront.files.text import STANDARD_INPUT, parse_json, read_bytes, suffix_of

if TYPE_CHECKING:
    from callfront.core.matrices import Matrix

_CODE_KEYS = {"rows", "hx", "hz", "stabilizers", "symplectic", "gauge"}
_MAY_NAME_SEQUENCES = re.compile(rb"(?i)\bseq(uences?)?\b")
_STIM = {
    ".stim": re.compile(rb"(?m)^ *(?:DETECTOR|OBSERVABLE_INCLUDE)\b.* rec\[-"),
    ".dem": re.compile(rb"(?m)^ *error\([-+0-9.e]+\) +[DL][0-9]"),
}
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{(?!\s*\{)")


def load(path: PathLike | Any, **options: Any) -> Any:
    """Read a problem, a matrix, a code, a circuit, a policy or a certificate. It may be gzip; `-` is standard input.

    The logs of lm-evaluation-harness, Inspect, EvalPlus and SWE-bench are tasks as they stand. A list of paths, or a
    folder that is no ASlib scenario, holds the logs of several models.

    A table may be CSV, Excel, Parquet or JSON Lines, and a data frame is a task's table. A table is a task if its
    header or these keywords give its columns roles, and otherwise a matrix:

    - `answer`, or `accept`, or `passes` with `trials`: a row for each world;
    - `response` with `outcome`, or with `passes` and `trials`: a row for each draw, counted by `world`;
    - `sources`, `cost`, `world`, `weight` and `group`.

    Each takes a column's name, or names and patterns such as `"solver_*"` where it has several. `passing` says
    which outcomes pass, `missing` whether a pair without one is to `"fail"` or `"drop"` its world, `sources_file`
    joins more columns by world, and `sheet` picks a workbook's sheet. Other `options` are those of the problem's
    constructor, such as `field`, `kinds` or `letter_case`. Time and memory are linear in the file.

    A table with a column `sequence` is a `Teacher`, and `teacher=True` reads any rows as a teacher's sequences.
    """
    return read_file(path, options)


def load_matrix(path: PathLike, field: int | None = None) -> "Matrix":
    """The one matrix in a file. A table is never taken for a task."""
    matrix: Matrix = require_kind(path, read_file(path, {"field": field}, tasks=False), "Matrix")
    return matrix


def load_sparse(path: PathLike, field: int | None = None) -> Any:
    """As `load_matrix`, but a binary matrix that is stored by its entries is one of SciPy's, and may be far larger."""
    from callfront.files.matrix_lists import read_market
    from callfront.files.matrix_numpy import read_npz

    reader = {".mtx": read_market, ".npz": read_npz}.get(suffix_of(Path(path)))
    if reader is None or field not in (None, 2):
        return load_matrix(path, field)
    with place(path):
        found = reader(read_bytes(Path(path)), field, (), keep_sparse=True)
    return found if hasattr(found, "toarray") else require_kind(path, found, "Matrix")


def read_file(path: PathLike | Any, options: Json, tasks: bool | None = None) -> Any:
    """What `load` returns. `tasks` says whether a table of numbers is a task or a matrix, if the caller knows."""
    given = {key: value for key, value in options.items() if value is not None}
    try:
        if is_frame(path):
            from callfront.files.task_or_matrix import task_from_frame

            return task_from_frame(path, roles_of(given), given)
        paths = list(path) if isinstance(path, list | tuple | Iterator) else [path]
        if not paths or not all(isinstance(one, str | os.PathLike) for one in paths):
            raise InputError(f"load was given {quoted(path)}; give a file's path or a data frame, or a list of paths")
        if len(paths) > 1:
            from callfront.files.published_logs.reading import read_logs

            return read_logs(list(map(Path, paths)), roles_of(given), given)
        path = paths[0]
        try:
            return _read(Path(path), given, tasks)
        except MissingRoles as error:
            raise MissingRoles(f"{path}: {error.fault}", error.roles) from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    except MemoryError:
        what = "the data frame" if is_frame(path) else f"{path}: the file"
        raise InputError(f"{what} does not fit in memory; leave out rows or columns that are not needed") from None


def stim_suffix(content: bytes, suffix: str) -> str | None:
    """Which of Stim's two formats this is, if either. Standard input and .txt files are told by their instructions."""
    if suffix in _STIM:
        return suffix
    if suffix not in ("", ".txt"):
        return None
    ends = content[: 2**14] + content[-(2**14) :]
    return next((kind for kind, instruction in _STIM.items() if instruction.search(ends)), None)


def _read(path: Path, options: Json, tasks: bool | None) -> Any:
    suffix, teacher = suffix_of(path), options.pop("teacher", False)
    if suffix == ".safetensors":
        from callfront.files.model import load_learner

        return load_learner(path)
    table_options, given = [key for key in KEYWORDS if key in options], dict(options)
    roles = roles_of(options)
    if path != STANDARD_INPUT and os.path.isdir(path) and tasks is not False:
        from callfront.files.aslib import DESCRIPTION, RUNS, read_scenario
        from callfront.files.published_logs.reading import read_logs

        if (path / DESCRIPTION).exists() or (path / RUNS).exists():
            return read_scenario(path, roles, options)
        return read_logs([path], roles, options)
    content = read_bytes(path)
    if kind := stim_suffix(content, suffix):
        from callfront.files.circuits import read_circuit

        if given.keys() - {"field"} or given.get("field", 2) != 2:
            raise InputError(f"a circuit or an error model takes no {' or '.join(given)}; leave that out")
        return read_circuit(content, is_model=kind == ".dem")
    records = holds_records(content, suffix)
    # JSON Lines whose worlds the user names are an ordinary table, whichever tool wrote them.
    if not (records and "world" in roles.given) and (runs := runs_in(content, path, roles)):
        from callfront.files.published_logs.reading import read_runs

        return read_runs(runs, roles, options)
    is_json = not records and bool(suffix == ".json" or _JSON_OBJECT.match(content))
    if not options and (teacher or _MAY_NAME_SEQUENCES.search(content, 0, 2**14)):
        from callfront.files.teacher import read_teacher

        if (found := read_teacher(content, suffix, is_json, teacher)) is not None:
            return found
    if is_json:
        if table_options:
            raise InputError(f"this JSON file is no table, so it takes no {' or '.join(table_options)}; leave that out")
        return _from_json(content, path.name, options)
    from callfront.files.task_or_matrix import task_from_file, task_or_matrix

    if records or set(table_options) - {"sheet"} or "cutoff" in options:
        return task_from_file(content, suffix, roles, options)
    return task_or_matrix(content, path, roles, options, tasks)


def _from_json(content: bytes, name: str, options: Json) -> Any:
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
    if data.keys() & {"sequences", "transition"} or data.get("format") == "callfront-teacher":
        from callfront.files.teacher import teacher_from_json

        return teacher_from_json(data)
    if "target" in data:
        from callfront.files.bank import bank_from_json

        return bank_from_json(data, **options)
    if data.keys() & _CODE_KEYS or data.get("format") in ("callfront-matrix", "callfront-css"):
        from callfront.files.matrix import matrix_from_json

        return matrix_from_json(data, (name,), **options)
    if data.keys() & {"pairs", "tau", "probs"}:
        from callfront.files.oracle import oracle_from_json

        return oracle_from_json(_lower_keys(parse_json(content, parse_float=str)))  # 0.1 is exactly 1/10.
    if data.keys() & {"prior", "accept", "answers", "passes"} or isinstance(data.get("sources"), dict):
        from callfront.files.task import task_from_json

        return task_from_json(data, **options)
    raise InputError(
        f"the keys {quoted(list(data))} name no problem; a bank has target and sources, "
        "a matrix has rows, a CSS code has hx and hz, another quantum code has stabilizers or gauge, "
        "a task has prior, accept or answers, "
        "a teacher has sequences or transition, and an oracle has pairs, tau, weights and probs"
    )


def _lower_keys(data: Json) -> Json:
    lowered = {key.strip().lower(): value for key, value in data.items()}
    if len(lowered) < len(data):
        raise InputError(f"two of the keys {quoted(list(data))} differ only in case or spaces; remove one")
    return lowered
