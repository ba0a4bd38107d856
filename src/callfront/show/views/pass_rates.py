"""The view of pass rates."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from callfront.core.numbers import counted
from callfront.show.cells import Estimate, listed, note, shown
from callfront.show.marks import MARKERS, SERIES, bars, frame, label, legend, line
from callfront.show.view import Figure, Row, Table, View, finish_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.tables.pass_rates import PassRates

_COLUMNS = ("response", "size", "pass_at_k", "no_reward", "all_pass", "no_signal")
_CURVES = (
    ("pass", "pass_at_k", "k", "pass@k", "The chance that one of k draws passes."),
    ("reward", "no_reward", "G", "share with no reward", "The share of prompts at which all G rollouts fail."),
    ("signal", "no_signal", "G", "share with no signal", "The share at which all G rollouts fail, or all pass."),
)


def pass_rates_view(result: "PassRates") -> View:
    best = max((rate for rate in result.rates if rate.size == result.sizes[-1]), key=lambda rate: rate.pass_at_k)
    figures = [Figure(name, caption, partial(_curves, result, field, x, y)) for name, field, x, y, caption in _CURVES]
    tables = [
        Table.of_fields("rates", "Groups of k draws, by their size k", result.rates, *_COLUMNS).printed(
            most=60, places=3
        )
    ]
    if result.by_source:
        rows = [
            (f"{rate.source}: {'(missing)' if rate.reply is None else rate.reply}", rate.no_reward)
            for rate in result.by_source
            if (rate.response, rate.size) == (best.response, best.size)
        ]
        caption = f"Where {shown(best.response)} earns no reward in {counted(best.size, 'rollout')}."
        figures.append(bars("sources", caption, "share with no reward", rows))
        tables.append(Table.of_fields("sources", "By source", result.by_source, "source", "reply", "share", *_COLUMNS))
        tables.append(_no_reward_table(result))
    tables.append(_prompts_table(result))
    # A share of n prompts has a 95% interval of width about 1/√n, which sets how many digits it has.
    percent = Estimate(0, (0, result.prompts**-0.5), percent=True).alike
    return View(
        answer=f"On {counted(result.prompts, 'prompt')}, {shown(best.response)} has the highest pass@{best.size}, "
        f"{percent(best.pass_at_k)}, and {percent(best.no_signal)} of its groups of that size give no learning signal.",
        summary=[_prompts_sentence(result)],
        status=finish_status(),
        figures=figures,
        tables=tables,
        notes=list(map(note, result.notes)),
    )


def _prompts_sentence(result: "PassRates") -> str:
    whose = "" if len(result.unrewarded) == 1 else " of any response"
    if not result.unsolved:
        return "Every prompt has a draw that passed."
    return f"No draw{whose} passed on {counted(len(result.unsolved), 'prompt')}: {listed(result.unsolved, 5)}."


def _prompts_table(result: "PassRates") -> Table:
    def rows() -> Iterator[Row]:
        unsolved = set(result.unsolved)
        for own in result.unrewarded:
            for prompt, trials in zip(own.prompts, own.trials, strict=True):
                yield own.response, prompt, trials, prompt not in unsolved

    header = ("response", "prompt", "trials", "another passes")
    count = sum(len(own.prompts) for own in result.unrewarded)
    return Table("prompts", "Prompts that gave no reward", header, rows, count).printed(count > 0, most=10)


def _no_reward_table(result: "PassRates") -> Table:
    """One column of the table "sources", with the sizes side by side, which is easier to read in a terminal."""

    def rows() -> Iterator[Row]:
        groups = groupby(result.by_source, lambda rate: (rate.source, rate.reply, rate.share, rate.response))
        for (source, reply, share, response), rates in groups:
            cells = {rate.size: rate.no_reward for rate in rates}
            yield source, "(missing)" if reply is None else reply, share, response, *map(cells.get, result.sizes)

    sizes = [f"G={size}" for size in result.sizes]
    header = ("source", "reply", "share", "response", *sizes)
    table = Table("reward", "No reward, by source", header, rows, on_page=False)
    return table.printed(most=60, places=3, without=sizes[:-10])


def _curves(result: "PassRates", field: str, x: str, y: str, ax: "Axes") -> str | None:
    curves = [list(rates) for _, rates in groupby(result.rates, lambda rate: rate.response)]
    curves.sort(key=lambda rates: -rates[0].pass_at_k)
    for rates, colour, marker in zip(curves, SERIES, MARKERS, strict=False):
        heights = [getattr(rate, field) for rate in rates]
        line(ax, [rate.size for rate in rates], heights, colour, label(rates[0].response), marker=marker)
    ticks = result.sizes[:: 1 + len(result.sizes) // 9]
    ax.set_xscale("log", base=2)
    ax.set_xticks(ticks, list(map(str, ticks)))
    ax.set_xticks([], minor=True)
    ax.set_ylim(-0.03, 1.03)
    frame(ax, x, y)
    legend(ax)
    return f"These are the best {len(SERIES)} of {len(curves):,} responses." if len(curves) > len(SERIES) else None
