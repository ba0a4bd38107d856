"""Views of samplers and of the best policies on a teacher."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from callfront.core.numbers import counted
from callfront.schedules.teachers.results import (
    Optimum,
    Score,
    TeacherOptima,
    TeacherReport,
    TeacherScore,
    TeacherScores,
)
from callfront.show.cells import between, listed, number, up
from callfront.show.marks import BLUE, GREY, MARKERS, SERIES, bars, frame, label, legend, line
from callfront.show.view import USUAL_SIZE, Figure, Row, Table, View, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TV, _KL = "total variation from the teacher", "KL from the teacher, in nats"
_HEADER = ("sampler", "total variation", "KL", "valid", "expected rounds", "tv lower", "tv upper", "KL upper")
_MISSING = "the values shown hold, and the others were not reached"
_NAMES = {"best_order": "best fixed order", "best_adaptive": "best adaptive", "most_valid": "most valid"}


def score_view(result: TeacherScore) -> View:
    if result.tv is not None:
        outcome = f"is {number(result.tv)} from the teacher in total variation"
    elif result.kl is not None or result.kl_upper is not None:
        outcome = f"has a KL of {number(result.kl) if result.kl is not None else f'at most {up(result.kl_upper)}'} nats"
    else:
        outcome = "was not scored"
    figures, tables = [], [_scores([result], "Its errors")]
    if changes := [*result.gains[:6], *result.losses[:6][::-1]]:
        caption = "The sequences that gain the most chance, and below them those that lose the most."
        figures.append(Figure("sequences", caption, lambda ax: _draw_changes(ax, changes), _figure_size(len(changes))))
    figures.append(_errors([result]))
    tables += [*_changes([result], 3), *_sequences(result)]
    return View(
        answer=f"For {_setting(result)}, {result.sampler} {outcome}.",
        status=search_status(result, _MISSING),
        figures=figures,
        tables=tables,
        notes=_notes(result, [result]),
    )


def scores_view(result: TeacherScores) -> View:
    measure = "tv" if any(score.tv is not None for score in result.samplers) else "kl"
    known = [score for score in result.samplers if getattr(score, measure) is not None]
    # A sampler that sets its own number of rounds may owe a small error to taking more of them.
    timed = [score for score in known if score.curve]
    if best := min(timed or known, key=lambda score: getattr(score, measure), default=None):
        size = f"{number(best.tv)} in total variation" if measure == "tv" else f"a KL of {number(best.kl)} nats"
        outcome = f"the nearest sampler is {best.sampler}, at {size}"
    else:
        outcome = "no sampler was scored"
    own = [score.sampler for score in known if not score.curve]
    points = [(score.sampler, at.rounds, at.tv, at.kl) for score in result.samplers for at in score.curve]
    caption = "Each sampler's error against the rounds that it is given. A cross is one that sets its own, at its mean."
    return View(
        answer=f"For {_setting(result)}, {outcome}.",
        summary=[f"That leaves out {' and '.join(own)}, which may take more rounds."] if own and timed else [],
        status=search_status(result, _MISSING),
        figures=[
            Figure("rounds", caption, lambda ax: _draw_curves(ax, known, measure), (USUAL_SIZE[0], 4.8)),
            _errors(result.samplers),
        ],
        tables=[
            _scores(result.samplers, "The samplers' errors"),
            Table.of("rounds", "The errors by rounds", ("sampler", "rounds", "total variation", "KL"), points),
            *_changes(result.samplers, 0),
        ],
        notes=_notes(result, result.samplers),
    )


def optima_view(result: TeacherOptima) -> View:
    found = {title: best for name, title in _NAMES.items() if (best := getattr(result, name)) is not None}
    order, adaptive, valid = result.best_order, result.best_adaptive, result.most_valid
    outcome = "no optimum was found" if order is None else f"the best fixed order has a KL of {number(order.kl)} nats"
    summary = []
    if adaptive is not None and valid is not None:
        summary = [
            f"The best adaptive policy has {number(adaptive.kl)}, and the most valid one is valid with chance "
            f"{number(valid.valid)}.",
        ]
        if valid.upper < 1:
            summary.append(f"So no policy of the class is nearer than {number(1 - valid.valid)} in total variation.")
    elif order is not None:
        summary = ["The adaptive optima were not reached. That KL is an upper bound on the best adaptive one."]
    rows = [
        (title, best.policy_class, getattr(best, "kl", None), _float(best, "valid")) for title, best in found.items()
    ]
    groups = [] if order is None else [(step, len(group), group) for step, group in enumerate(order.groups or (), 1)]
    values = [(title, best.kl) for title, best in found.items() if hasattr(best, "kl")]
    figures = [bars("optima", "The least KL in each class of policies.", _KL, values)]
    tables = [
        Table.of("optima", "The optima", ("policy", "class", "KL", "valid"), rows).printed(),
        Table.of("order", "The best fixed order", ("round", "tokens", "positions"), groups).printed(),
    ]
    if result.curve:
        figures.insert(0, Figure("rounds", "The least KL against rounds.", lambda ax: _draw_optima(ax, result)))
        fields = "rounds", "order_kl", "adaptive_kl", "valid"
        tables.append(Table.of_fields("rounds", "The optima by rounds", result.curve, *fields))
    if any(best.choices and best.choices.table for best in found.values()):
        title = "The adaptive policies, which reveal all the rest in any other state"
        tables.append(Table("policies", title, ("policy", "round", "state", "reveal"), lambda: _choices(found)))
    return View(
        answer=f"For {result.teacher} in {counted(result.rounds or 0, 'round')}, {outcome}.",
        summary=summary,
        status=search_status(result, _MISSING),
        figures=figures,
        tables=tables,
        notes=[result.covers, f"Rounding moves no figure by more than {up(result.error, 1)}."],
    )


def _setting(result: TeacherReport) -> str:
    parts = [result.teacher]
    if result.rounds is not None:
        parts.append(f"in {counted(result.rounds, 'round')}")
    if result.block is not None:
        parts.append(f"with blocks of {result.block:,}")
    if result.temperature != 1:
        parts.append(f"at temperature {number(result.temperature)}")
    return " ".join(parts)


def _float(record: Any, name: str) -> float | None:
    return getattr(record, f"{name}_float", None)


def _scores(scores: Sequence[Score], title: str) -> Table:
    def row(score: Score) -> Row:
        bounded = score.tv is None and (score.lower, score.upper) != (0, 1)
        figures = _float(score, "tv"), score.kl, _float(score, "valid"), _float(score, "expected_rounds")
        return score.sampler, *figures, *((score.lower, score.upper) if bounded else (None, None)), score.kl_upper

    return Table.of("samplers", title, _HEADER, map(row, scores)).printed()


def _text(sequence: Any) -> str:
    tokens = ["_" if token is None else str(token) for token in sequence]
    return ("" if all(len(token) == 1 for token in tokens) else " ").join(tokens)


def _changes(scores: Sequence[Score], shown: int) -> list[Table]:
    """The gains and the losses. The terminal gets `shown` of each, and the page 3 for each of many samplers."""
    tables, many = [], len(scores) > 1
    for name, title in (("gains", "The sequences that gain the most"), ("losses", "Those that lose the most")):
        rows = [
            (score.sampler, _text(one.sequence), one.teacher, one.sampler)
            for score in scores
            for one in getattr(score, name)[: 3 if many else None]
        ]
        if rows:
            first = 0 if many else 1  # A single sampler needs no column for its name.
            header = ("of", "sequence", "teacher", "sampler")[first:]
            table = Table.of(name, title, header, (row[first:] for row in rows))
            tables.append(table.printed(shown > 0, most=shown))
    return tables


def _sequences(score: Score) -> list[Table]:
    if (table := score._table) is None:
        return []

    def rows() -> Iterator[Row]:
        teacher, sampler = table.chances(), score._chances.astype(float)
        for at in np.argsort(teacher - sampler, kind="stable").tolist():
            yield _text(table.row(at)), float(teacher[at]), float(sampler[at])

    header = "sequence", "teacher", "sampler"
    return [Table("sequences", "Every sequence's chance", header, rows, len(table.codes), on_page=False)]


def _choices(found: dict[str, Optimum]) -> Iterator[Row]:
    for title, best in found.items():
        if best.choices:
            for (step, sequence), group in best.choices.table.items():
                yield title, step, _text(sequence), group


def _notes(result: TeacherReport, scores: Sequence[Score]) -> list[str]:
    notes = ["KL is KL(teacher ‖ sampler), in nats. Valid is the chance of generating one of the teacher's sequences."]
    if error := max((score.error for score in scores if isinstance(score.tv or score.kl or 0, float)), default=0):
        notes.append(f"Rounding moves no figure by more than {up(error, 1)}.")
    for score in scores:
        if len(scores) == 1 and score.tv is None and score.upper < 1:
            notes.append(f"The total variation is only bounded: it is {between(score.lower, score.upper)}.")
    if bounded := [score.sampler for score in scores if score.kl_upper is not None]:
        notes.append(f"For {listed(bounded)}, the KL is only bounded, by its mean over the orders.")
    if missing := [s.sampler for s in scores if len(scores) > 1 and s.tv is s.kl is s.kl_upper is None]:
        notes.append(f"Not reached: {listed(missing)}. Score one alone to see what would fit.")
    return [*notes, result.assumptions]


def _errors(scores: Sequence[Score]) -> Figure:
    rows = [(s.sampler, (s.lower, s.upper) if s.tv is None else s.tv) for s in sorted(scores, key=lambda s: s.upper)]
    return bars("samplers", "The total variation from the teacher, or its bounds.", _TV, rows)


def _figure_size(rows: int) -> tuple[float, float]:
    return USUAL_SIZE[0], 1.2 + 0.3 * rows


def _draw_changes(ax: "Axes", changes: Sequence[Any]) -> None:
    places = np.arange(len(changes))
    ax.barh(places - 0.19, [one.teacher for one in changes], 0.36, color=GREY, label="teacher")
    ax.barh(places + 0.19, [one.sampler for one in changes], 0.36, color=BLUE, label="sampler")
    ax.set_yticks(places, [label(_text(one.sequence), 28) for one in changes], usetex=False)
    ax.set(xlabel="chance", ylim=(len(changes) - 0.4, -0.6))
    ax.grid(False, axis="y")
    legend(ax)


def _draw_curves(ax: "Axes", scores: Sequence[Score], measure: str) -> None:
    for at, score in enumerate(scores):
        colour, marker = SERIES[at % len(SERIES)], MARKERS[(at + 2 * (at // len(SERIES))) % len(MARKERS)]
        if score.curve:
            errors = [error if error != math.inf else None for error in (getattr(p, measure) for p in score.curve)]
            style = ("-", "--", ":")[at // len(SERIES) % 3]
            line(
                ax, [p.rounds for p in score.curve], errors, colour, score.sampler, marker=marker, linestyle=style, ms=4
            )
        elif score.expected_rounds is not None:
            point = [score.expected_rounds], [getattr(score, measure)]
            line(ax, *point, colour, score.sampler, marker="x", linestyle="", ms=7, mew=2)
    frame(ax, "rounds", _TV if measure == "tv" else _KL, "x")
    if scores:
        legend(ax, columns=3)


def _draw_optima(ax: "Axes", result: TeacherOptima) -> None:
    rounds = [point.rounds for point in result.curve]
    line(ax, rounds, [point.order_kl for point in result.curve], SERIES[0], _NAMES["best_order"])
    if any(point.adaptive_kl is not None for point in result.curve):
        adaptive = [point.adaptive_kl for point in result.curve]
        line(ax, rounds, adaptive, SERIES[1], _NAMES["best_adaptive"], marker="s", linestyle="--", ms=4)
    frame(ax, "rounds", _KL, "x")
    legend(ax)
