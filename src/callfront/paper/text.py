"""A reproduction as terminal text."""

import textwrap

from callfront.paper.results import Reproduction, Section
from callfront.paper.rows import Row
from callfront.report.text import counted, listed, table

_WIDTH = 116
COLUMNS = ("value", "theirs", "ours", "interval", "verdict")
SEEDED = "An interval holds 95% of reruns of the paper's study, so up to one in twenty may differ by chance."
NO_LEAN = "The checks are tests on finite instances; the paper's Lean proofs are not redone."


def describe(result: Reproduction) -> str:
    if result.listed:
        rows = ((item.name, item.title + (" (--neural)" if item.neural else "")) for item in result.items)
        return "\n".join(table(("item", "what it rebuilds"), rows, left=(0, 1)))
    lines = [line for item in result.items for line in (*_section(item), "")]
    differing = result.with_verdict("wrong", "differs")
    if differing and len(result.items) > 1:
        header = ("item", *COLUMNS)
        lines += [
            "Values that differ from the paper",
            *table(header, ((n, *cells_of(row)) for n, row in differing), (0, 1, 5)),
            "",
        ]
    return "\n".join([*lines, summary(result), *remarks(result)])


def summary(result: Reproduction) -> str:
    parts = [
        f"{result.matches:,} of {counted(result.matches + result.wrong, 'exact value')} match",
        f"{result.agrees:,} of {counted(result.agrees + result.differs, 'seeded value')} agree",
        f"{result.quoted:,} quoted",
        f"{result.unjudged:,} not judged",
    ]
    counts = (result.matches + result.wrong, result.agrees + result.differs, result.quoted, result.unjudged)
    said = "; ".join(part for part, number in zip(parts, counts, strict=True) if number)
    return f"{counted(len(result.items), 'item')}{': ' if said else ''}{said}."


def remarks(result: Reproduction) -> list[str]:
    said = {
        SEEDED: any(row.interval for _, row in result.with_verdict("agrees", "differs")),
        "A quick run draws fewer instances, and its intervals are wider.": result.quick,
        NO_LEAN: any(item.name.startswith(("proposition", "theorem", "lemma", "corollary")) for item in result.items),
        f"Not run without --neural: {listed(result.skipped)}.": result.skipped,
        f"Stopped ({result.stopped}) before: {listed(result.unfinished, 8)}.": result.unfinished,
    }
    return [line for line, applies in said.items() if applies]


def notes(item: Section) -> list[str]:
    return list(dict.fromkeys(row.note for row in item.rows if row.note))


def _section(item: Section) -> list[str]:
    lines = [f"{item.name}: {item.title}"]
    if item.rows:
        header, rows = list(COLUMNS), list(map(cells_of, item.rows))
        if not any(row.interval for row in item.rows):
            for cells in (header, *rows):
                del cells[3]
        lines += [f"  {line}" for line in table(header, rows, left=(0, len(header) - 1))]
    for note in notes(item):
        lines += textwrap.wrap(note, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    return lines + [f"  Drawn by --report: {chart.title}" for chart in item.charts]


def cells_of(row: Row) -> list[str]:
    places = len(row.ours.partition(".")[2])  # The interval gets as many decimals as our value.
    interval = "" if row.interval is None else " to ".join(f"{end:z.{places}f}" for end in row.interval)
    return [row.what, row.theirs, row.ours, interval, row.verdict]
