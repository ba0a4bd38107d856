"""Pass rates as text."""

from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

from callfront.report.text import counted, note_lines, paragraphs, table
from callfront.tables.pass_rates import PassRates

_MOST_ROWS, _MOST_SIZES = 60, 10


def describe_pass_rates(result: PassRates) -> str:
    rows = [
        (rate.response, rate.size, *map(_share, (rate.pass_at_k, rate.no_reward, rate.all_pass, rate.no_signal)))
        for rate in result.rates[: _MOST_ROWS + 1]
    ]
    lines = [f"Groups of G draws on {counted(result.prompts, 'prompt')}:"]
    lines += _cut(("response", "G", "pass@G", "no reward", "all pass", "no signal"), rows, [0])
    by_source = ["No reward, by source:", *_by_source(result)] if result.by_source else []
    return paragraphs(lines, by_source, note_lines(result.notes))


def _by_source(result: PassRates) -> list[str]:
    sizes, rows = result.sizes[-_MOST_SIZES:], []
    groups = groupby(result.by_source, lambda rate: (rate.source, rate.reply, rate.share, rate.response))
    for (source, reply, share, response), rates in islice(groups, _MOST_ROWS + 1):
        cells = {rate.size: _share(rate.no_reward) for rate in rates}
        where = source, "(missing)" if reply is None else reply, _share(share), response
        rows.append((*where, *(cells.get(size, "") for size in sizes)))
    return _cut(("source", "reply", "share", "response", *(f"G={size}" for size in sizes)), rows, [0, 1, 3])


def _cut(header: Sequence[str], rows: Sequence[Sequence[Any]], left: list[int]) -> list[str]:
    lines = table(header, rows[:_MOST_ROWS], left)
    return [*lines, "... and so on; --json has all."] if len(rows) > _MOST_ROWS else lines


def _share(value: float) -> str:
    return f"{value:.1e}" if 0 < value < 0.0005 else f"{value:.3f}"
