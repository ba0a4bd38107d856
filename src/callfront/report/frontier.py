"""The information frontier as text."""

import math

import numpy as np

from callfront.report.text import counted, listed, more, status_line, table
from callfront.tables.coverage.best_list import heaviest
from callfront.tables.frontier.channel import Channel, InclusionChannel, ListChannel
from callfront.tables.frontier.result import Frontier
from callfront.tables.task import Task

_MOST_NAMES, _MOST_ROWS = 12, 5


def describe_frontier(result: Frontier, task: Task) -> str:
    lines = [_headline(result), ""]
    if result.curve is None:
        lines += _channel(result.channel, task) if result.bits else []
    else:
        rows = [(f"{p.success:.6f}", f"{p.bits:.7f}", _down(p.lower), _up(p.upper)) for p in result.curve]
        lines += [*table(("success", "bits", "lower", "upper"), rows), ""]
    if result.sample is not None:
        lines.append(f"Sampled list: {listed(result.sample)}")
    if result.unaided is None:
        lines.append(f"Without a source, the best list found so far is: {listed(result.best_list, _MOST_NAMES)}")
    else:
        lines.append(f"Without a source, success is {result.unaided:.6g}: {listed(result.best_list, _MOST_NAMES)}")
    if result.unsolved:
        lines.append(
            f"No response is accepted in {result.unsolved:,} of {counted(len(task), 'row')}, "
            f"so success stops at {result.reachable:.6g}."
        )
    lines.append("These bits price an ideal source, not the task's own.")
    return "\n".join([*lines, status_line(result, _bounds(result))])


def _headline(result: Frontier) -> str:
    checks = counted(result.verifications, "verification")
    if result.curve is not None:
        return f"The least information that a source must give, with {checks}:"
    cost = f"{result.bits:.7f} bits ({_down(result.lower)} to {_up(result.upper)})"
    if result.success_upper is not None:
        return (
            f"With {result.budget:g} bits and {checks}, success reaches {result.success:.6g} "
            f"(at most {_up(result.success_upper)}).\nThat takes {cost}."
        )
    if result.verifications_lower is not None:
        verb = "takes" if result.verifications_lower == result.verifications else "takes at most"
        return f"With {result.budget:g} bits, success {result.success:.6g} {verb} {checks}.\nIt uses {cost}."
    verb = "needs" if result.status == "optimal" else "needs at most"
    return f"Success {result.success:.6g} with {checks} {verb} {cost}."


def _channel(channel: Channel, task: Task) -> list[str]:
    if isinstance(channel, ListChannel):
        title = f"The source replies with one of {counted(len(channel.lists), 'list')}:"
        header, total = ("chance", "list"), len(channel.lists)
        pairs = zip(channel.probabilities[:_MOST_ROWS], channel.lists, strict=False)
        rows = [(f"{chance:#.4g}", listed(names, _MOST_NAMES)) for chance, names in pairs]
    else:
        assert isinstance(channel, InclusionChannel)
        title = "The source replies with a list, which includes each answer with this chance:"
        header, total = ("chance", "answer"), int(np.count_nonzero(channel.inclusion))
        likeliest = heaviest(channel.inclusion, min(total, _MOST_ROWS)).tolist()
        rows = [(f"{channel.inclusion[answer]:#.4g}", str(task.responses[answer])) for answer in likeliest]
    return [title, *table(header, rows, left=[1]), *more(total, header[1], len(rows)), ""]


def _bounds(result: Frontier) -> str:
    if result.success_upper is not None:
        return f"the best success is from {_down(result.success)} to {_up(result.success_upper)}"
    if result.verifications_lower is not None:
        return f"the fewest verifications are from {result.verifications_lower} to {result.verifications}"
    if result.curve is not None:
        return "each point lies between its bounds"
    return f"the least information is from {_down(result.lower)} to {_up(result.upper)} bits"


def _down(bound: float) -> str:
    return f"{math.floor(bound * 1e7) / 1e7:.7f}"


def _up(bound: float) -> str:
    return f"{math.ceil(bound * 1e7) / 1e7:.7f}"
