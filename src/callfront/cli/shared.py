"""The options that verbs share, and the one way in which a result leaves the command."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from callfront.core.errors import InputError, Interrupted

INVALID, BAD_INPUT, STOPPED_EARLY, PARTIAL = 1, 2, 3, 4

Certificate = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a proof that `callfront check` confirms.")
]
PolicyOut = Annotated[
    Path | None, typer.Option("--out", "--save", metavar="FILE", help="Save the plan for `callfront run`.")
]
Field = Annotated[
    int | None,
    typer.Option(metavar="Q", help="The field's size. [default: the one the file declares, else 2]"),
]


@dataclass(frozen=True, kw_only=True)
class Output:
    """The forms in which a result is wanted."""

    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False


def guard_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse a place that cannot be written, or would lose a file, before any time goes into a search."""
    taken = [path for path in inputs if path is not None]
    for path in filter(None, outputs):
        for other in taken:
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise InputError(f"writing {path} would replace {other}; name another file")
        if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
            raise InputError(f"{path} cannot be written; name a file in a folder that exists and is writable")
        taken.append(path)


def answer(
    solve: Callable[[], Any],
    describe: Callable[[Any], str],
    output: Output,
    *,
    inputs: Iterable[Path | None] = (),
    certificate: Path | None = None,
    out: Path | None = None,
) -> Any:
    """Solve, write the files asked for, print, and exit with status 3 if the search was cut short."""
    from callfront.core.documents import json_text, write_json
    from callfront.core.driver import INTERRUPTED, TIME_LIMIT

    guard_outputs((certificate, out), inputs)
    try:
        result = solve()
    except Interrupted as interrupted:
        result = interrupted.result
    print(json_text(result.to_json()).rstrip() if output.as_json else describe(result))
    if certificate is not None and result.certificate is not None:
        write_json(certificate, result.certificate)
    if out is not None:
        result.save(out)
    if getattr(result, "stopped", None) in (TIME_LIMIT, INTERRUPTED):
        raise typer.Exit(STOPPED_EARLY)
    return result
