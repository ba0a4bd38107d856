"""The options that verbs share, and the one way in which a result leaves the command."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from callfront.core.errors import InputError, Interrupted

# The exit statuses.
INVALID = 1  # A certificate, a comparison or a run failed.
BAD_INPUT = 2
STOPPED_EARLY = 3  # By the time limit or Ctrl-C.
PARTIAL = 4  # Only part of a certificate's claim was proved.

Certificate = Annotated[
    Path | None, typer.Option(metavar="FILE", readable=False, help="Write a proof that `callfront check` confirms.")
]
PolicyOut = Annotated[
    Path | None,
    typer.Option("--out", "--save", metavar="FILE", readable=False, help="Save the plan for `callfront run`."),
]
Success = Annotated[str | None, typer.Option(metavar="P", help="The success to reach, such as 0.9, 7/8 or max.")]
Field = Annotated[
    int | None,
    typer.Option(
        metavar="Q", rich_help_panel="Input", help="The field's size. [default: the one the file declares, else 2]"
    ),
]


@dataclass(frozen=True, kw_only=True)
class Output:
    """The forms in which a result is wanted."""

    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write the result as one HTML page.")
    ] = None
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write its figure: .svg, .png or .pdf.")
    ] = None
    plot_figure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which figure to write. [default: the page's first]")
    ] = None
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Write its table, whole, as CSV.")
    ] = None
    csv_table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which table to write. [default: the page's first]")
    ] = None
    context: typer.Context  # Supplied by Typer; it is not an option.

    def __post_init__(self) -> None:
        """Refuse, before the input is even read, what could only fail after the search."""
        if self.plot_figure is not None and self.plot is None:
            raise InputError("--plot-figure picks what --plot writes; add --plot FILE")
        if self.csv_table is not None and self.csv is None:
            raise InputError("--csv-table picks what --csv writes; add --csv FILE")
        if self.plot is not None:
            from callfront.show.outputs import plot_format

            plot_format(self.plot)

    def writers(self, result: Any) -> Iterator[Callable[[], object]]:
        if self.csv is not None:
            yield partial(result.to_csv, self.csv, table=self.csv_table)
        if self.report is not None:
            from callfront.show.outputs import to_html

            yield partial(to_html, result, self.report, ["callfront", *(self.context.obj or sys.argv[1:])])
        if self.plot is not None:
            yield partial(result.save_plot, self.plot, figure=self.plot_figure)


def guard_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before the search starts, refuse an output that cannot be written or that would replace another file in use."""
    from callfront.core.documents import check_writable

    taken, outputs = [], list(outputs)
    for given in filter(None, inputs):
        if given == Path("-"):
            taken.append(Path("/dev/stdin"))
        elif os.path.isdir(given):  # An ASlib scenario, or logs.
            from callfront.files.published_logs.finding import is_log_in

            taken += [path for path in outputs if path and is_log_in(given, path)]
            taken += [*given.glob("*.arff*"), *given.glob("description.txt")]
        else:
            taken.append(given)
    for path in filter(None, outputs):
        for other in taken:
            if _same_file(path, other):
                raise InputError(f"writing {path} would replace {other}; name another file")
        check_writable(path)
        taken.append(path)


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # One of them does not exist yet.
        return os.path.realpath(first) == os.path.realpath(second)


def answer(
    solve: Callable[[], Any],
    output: Output,
    *,
    certificate: Path | None = None,
    out: Path | None = None,
    names: Sequence[Any] | None = None,
) -> Any:
    """Solve, write the files asked for, print, and exit with status 3 if the search was cut short."""
    from callfront.core.documents import json_text, write_json
    from callfront.search.driver import INTERRUPTED, TIME_LIMIT
    from callfront.show.text import as_text

    result = as_far_as_it_gets(solve)
    steps: list[Callable[[], object]] = [
        lambda: print(json_text(result.to_json()).rstrip() if output.as_json else as_text(result, names))
    ]
    if certificate is not None and result.certificate is not None:
        steps.append(partial(write_json, certificate, result.certificate))
    if out is not None:
        steps.append(partial(result.save, out))
    _each([*steps, *output.writers(result)])
    if getattr(result, "stopped", None) in (TIME_LIMIT, INTERRUPTED):
        raise typer.Exit(STOPPED_EARLY)
    return result


def as_far_as_it_gets(solve: Callable[[], Any]) -> Any:
    """The result, or after Ctrl-C what was known by then."""
    try:
        return solve()
    except Interrupted as interrupted:
        return interrupted.result


def _each(steps: Iterable[Callable[[], object]]) -> None:
    """Take every step before raising any error, so that one failed output does not lose the others."""
    faults: list[Exception] = []
    for step in steps:
        try:
            step()
        except (InputError, OSError) as fault:
            faults.append(fault)
    if refusals := [str(fault) for fault in faults if isinstance(fault, InputError)]:
        raise InputError("; and ".join(refusals))
    if faults:
        raise faults[0]
