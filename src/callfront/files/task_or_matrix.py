"""Read a table as a task or as a matrix, whichever its header and cells show it to be."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from callfront.core.results import Json
from callfront.files import forms
from callfront.files.arff import is_arff, with_class
from callfront.files.delimited import HEAD, find_header
from callfront.files.forking import uses_polars
from callfront.files.frames import read_frame
from callfront.files.roles import Roles, is_role
from callfront.files.table import Table
from callfront.files.text import decode, suffix_of

if TYPE_CHECKING:
    from callfront.tables.task import Task

_LINE = re.compile(rb"[^\r\n]*[\r\n]*")
_NAME = re.compile(r"[^\W\d](?!\()")  # Starts with a letter, but is not a field element as GAP prints it, Z(2).
_WORD = re.compile(r"(?!(true|false|nan|inf|none|null)$).*[^\W\d_e]", re.IGNORECASE)  # No matrix has such an entry.


@uses_polars
def task_from_frame(frame: Any, roles: Roles, options: Json) -> "Task":
    return task_in(read_frame(frame, roles.known), roles, options)


@uses_polars
def task_from_file(content: bytes, suffix: str, roles: Roles, options: Json) -> "Task":
    table = forms.read_table(content, suffix, roles.known, roles.sheet)
    if is_arff(content, suffix):  # Its header declares the labels, so two that differ in case are meant to.
        options = {"letter_case": "keep"} | options
        roles = roles if "cutoff" in options else with_class(table, roles)
    return task_in(table, roles, options)


def task_in(table: Table, roles: Roles, options: Json) -> "Task":
    from callfront.files.task import task_from_table  # Deferred, as a matrix needs none of it.

    if "cutoff" in options:
        from callfront.files.run_times import timed_task

        return timed_task(table, roles, options)
    return task_from_table(table, roles, options)


def task_or_matrix(content: bytes, path: Path, roles: Roles, options: Json, tasks: bool | None) -> Any:
    """What a file holds if no option names its columns. `tasks` says which of the two the caller expects, if either."""
    from callfront.files.matrix import named_reader, read_matrix

    suffix = suffix_of(path)
    if is_arff(content, suffix):
        return task_from_file(content, suffix, roles, options)
    if forms.is_parquet(content) or forms.is_workbook(content, suffix):
        return _from_typed_file(content, path, roles, options, tasks)
    if roles.sheet is None and (tasks is False or named_reader(content, suffix) or not _is_task(content, tasks)):
        return read_matrix(content, suffix, (path.name,), **options)
    return task_from_file(content, suffix, roles, options)


@uses_polars
def _from_typed_file(content: bytes, path: Path, roles: Roles, options: Json, tasks: bool | None) -> Any:
    from callfront.files.matrix import read_matrix

    suffix = suffix_of(path)
    if forms.is_parquet(content):
        table = forms.read_table(content, suffix, is_role, roles.sheet)
        names, first = [column.name for column in table], [column.cells[0] or "" for column in table]
        if tasks or (tasks is None and (any(map(is_role, names)) or any(map(_WORD.match, first)))):
            return task_in(table, roles, options)
        return read_matrix(b"#\n" + forms.as_csv(table, header=False), "", (path.name,), **options)
    if not tasks:
        text = forms.sheet_as_csv(content, roles.sheet, is_role)
        if tasks is False or not _is_task(text, tasks):
            return read_matrix(text, "", (str(roles.sheet or ""), path.name), **options)
    return task_from_file(content, suffix, roles, options)


def _is_task(content: bytes, tasks: bool | None) -> bool:
    """Whether a table has a task's header, or holds words, which only a task can."""
    from callfront.files.matrix_text import is_table_of_words
    from callfront.files.stabilizers import holds_stabilizers

    # Splitting a wide matrix's rows is slow, so the search for a header ends three lines after the last word.
    end = len(content[:HEAD].rstrip(b"0123456789.eE+-,;| \t\r\n"))
    header = find_header(content[: end + sum(map(len, _LINE.findall(content, end, HEAD)[:3]))], is_role)
    named = [bool(_NAME.match(name)) for name in header.names if name]
    has_header = len(named) > 1 and len(header.below) == len(header.names)
    # Under named columns, small letters such as x and y are labels, and not a Pauli string with a cell for each qubit.
    has_labels = has_header and all(named) and all(len(cell) == 1 and cell.islower() for cell in header.below)
    has_labels = has_labels and max(map(len, header.names)) > 1  # A row of single letters may be a generator itself.
    if not tasks and not header.known and not has_labels and holds_stabilizers(content):
        return False
    has_words = any(named) if tasks else all(named) and any(map(_WORD.match, header.below))
    return bool(header.known) or (has_header and has_words) or is_table_of_words(decode(content))
