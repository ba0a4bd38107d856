"""Tell which tool wrote a file, and find the logs in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from callfront.core.errors import InputError, place, warn
from callfront.files.published_logs import evalplus, inspect_ai, lm_eval, swebench
from callfront.files.published_logs.runs import Run, needs_only_scores, parsed
from callfront.files.records import holds_records
from callfront.files.roles import Roles
from callfront.files.text import read_bytes, suffix_of

_PUBLISHED = (".eval", ".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_MOST_FILES = 100_000
_HEAD = 2**20  # Bytes, within which each tool's keys appear.
_KEYS = re.compile(rb'"(?:eval|leaderboards|resolved|resolved_ids|resolved_instances)"\s*:')
# The start of an object that maps SWE-bench's ids to true or false.
_VERDICTS = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^"]*__[^"]*"\s*:\s*(?:true|false)')


def runs_in(content: bytes, path: Path, roles: Roles) -> list[Run]:
    """The runs in a file that one of the tools wrote, and none for any other file."""
    suffix, head = suffix_of(path), content[:_HEAD]
    try:
        if suffix == ".eval" or (head.startswith(b"PK") and head[30:].startswith(b"_journal/")):
            return inspect_ai.read_archive(content, path)
        if holds_records(content, suffix):
            is_samples = b'"doc_id"' in head and b'"filtered_resps"' in head
            return lm_eval.read_samples(content, path, needs_only_scores(roles)) if is_samples else []
        if not head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") or not (
            _KEYS.search(head) or _VERDICTS.match(head)
        ):
            return []
        data = parsed(content)
        if not isinstance(spec := data.get("eval"), dict):
            return swebench.read_results(data, path, roles.sheet)
        if {"task", "model"} <= spec.keys():
            return inspect_ai.read_log(data, path)
        return evalplus.read_results(data, path) if any("/" in key for key in spec) else []
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        fault = f"lacks {error}" if isinstance(error, KeyError) else "has an entry of the wrong kind"
        raise InputError(f"this looks like an evaluation's log, but it {fault}; give it as its tool wrote it") from None


def runs_under(folder: Path, roles: Roles) -> list[Run]:
    """The runs in a folder, at any depth. Other files are passed over."""
    runs = []
    for path in _candidates(folder):
        if not path.stat().st_size:
            warn(f"Passed over {path}, which is empty.")
            continue
        with place(path.relative_to(folder)):
            runs += runs_in(read_bytes(path), path, roles)
    return runs


def _candidates(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, folders, files in os.walk(folder):
        if swebench.DETAILS in files:  # A submission's other files repeat these results without the costs.
            folders[:], files = [], [swebench.DETAILS]
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if (count := count + 1 + len(files)) > _MOST_FILES:
            raise InputError(f"the folder is past the limit of {_MOST_FILES:,} files; name the logs, or their folder")
        for name in sorted(files):
            path = Path(parent, name)
            if suffix_of(path) in _PUBLISHED and not name.startswith(".") and ".traj." not in name and path.is_file():
                yield path


def tables_in(folder: Path) -> list[Path]:
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$")))
    return [path for path in paths if suffix_of(path) in _TABLES and path.is_file()]


def is_log_in(folder: Path, path: Path) -> bool:
    """Whether reading the folder may read this file, so that no output should replace it."""
    if not path.is_file() or folder.resolve() not in path.resolve().parents:
        return False
    try:
        if path.stat().st_size and runs_in(read_bytes(path), path, Roles({})):
            return True
        return any(map(path.samefile, tables_in(folder))) and not runs_under(folder, Roles({}))
    except InputError:
        return True
