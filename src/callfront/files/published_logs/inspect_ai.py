"""The logs of Inspect: one JSON object, or an `.eval` file, which is a ZIP archive of them."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from callfront.core.errors import InputError, place
from callfront.core.memory import require
from callfront.core.results import Json
from callfront.files.published_logs.runs import Run, Tool, parsed

TOOL = Tool("Inspect", "id")
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}  # Correct, partial, incorrect and no answer, as Inspect's metrics count.
_USAGE = {"cost": "total_cost", **{name: name for name in ("total_tokens", "input_tokens", "output_tokens")}}
_ZSTANDARD = 93  # Its number among the methods of ZIP.
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the name and of the extra field.
_BYTES_PARSED = 8  # Of memory, for each byte of JSON.


def read_log(log: Json, path: Path, samples: Iterable[Json] | None = None) -> list[Run]:
    """Each epoch of a sample is a draw. One that ended in an error has no outcome."""
    spec = log["eval"]
    rows: dict[tuple[Any, Any], Json] = {}
    names: dict[str, None] = {}
    for sample in samples or log.get("samples") or ():
        scores = dict(_scores(sample.get("scores") or {}))
        names |= dict.fromkeys(scores)
        usage = sample.get("model_usage") or {}
        own = [usage[spec["model"]]] if spec["model"] in usage else list(usage.values())  # Leaves out a grader's.
        row = {key: sample.get(key) for key in ("id", "metadata", "total_time", "working_time")}
        for column, key in _USAGE.items():
            amounts = [part.get(key) for part in own]
            row[column] = sum(amounts) if amounts and None not in amounts else None
        rows[sample["id"], sample.get("epoch")] = scores | row  # A sample that was run again replaces its first record.
    retries = (str(spec["task_id"]), str(spec.get("created"))) if spec.get("task_id") else None
    benchmark = spec["task"].rpartition("/")[2]
    return [Run(TOOL, path, str(spec["model"]), benchmark, list(rows.values()), list(names), retries=retries)]


def _scores(scores: Json) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        value = score["value"]
        parts = {f"{scorer}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}
        yield from (
            (name, _GRADES.get(part, part)) for name, part in parts.items() if not isinstance(part, list | dict)
        )


def read_archive(content: bytes, path: Path) -> list[Run]:
    """Reading the summaries saves unpacking the transcripts, except in early logs, whose summaries lack the usage."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = dict.fromkeys(archive.namelist())
            header = _member(archive, content, "header.json" if "header.json" in names else "_journal/start.json")
            samples = _member(archive, content, "summaries.json") if "summaries.json" in names else []
            if not any("model_usage" in sample for sample in samples):
                own = [name for name in names if name.startswith("samples/") and name.endswith(".json")]
                samples = (_member(archive, content, name) for name in own) if own else samples
            return read_log(header, path, samples)
    except (zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, RuntimeError):
        raise InputError("the .eval file is damaged or cut short; copy it again") from None


def _member(archive: zipfile.ZipFile, content: bytes, name: str) -> Any:
    entry = archive.getinfo(name)
    require(_BYTES_PARSED * entry.file_size, f"the log's {name}", "give a smaller log")
    if entry.compress_type == _ZSTANDARD:  # `zipfile` unpacks it only from Python 3.14 on.
        import pyarrow as pa

        start = entry.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(content, entry.header_offset))
        packed = pa.BufferReader(content[start : start + entry.compress_size])
        text = pa.CompressedInputStream(packed, "zstd").read(entry.file_size)
        if zlib.crc32(text) != entry.CRC:
            raise zipfile.BadZipFile(name)
    else:
        text = archive.read(entry)
    with place(name):
        return parsed(text)
