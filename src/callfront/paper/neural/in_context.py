"""How much the in-context decoder uses: Figures 3, 11 and 12, and Tables 8 and 9."""

import math
from typing import Any

import callfront as cf
from callfront.paper.intervals import mean_interval
from callfront.paper.item import Parts, Setting
from callfront.paper.neural.runs import (
    BANKS,
    DIMENSIONS,
    FEW_BANKS,
    OTHER_BANKS,
    in_context,
    largest_degree,
    on_frontier,
    pooled_row,
    scores,
    trials,
)
from callfront.paper.results import Chart, Series
from callfront.paper.rows import Row, finding, seeded, unjudged

_NO_SOURCES = (
    "The rows without sources are not judged: the coset is then the whole space, and every learner needs "
    "(2^k + 1) / 2 guesses on average. The paper's guesses differ from that by sampling noise."
)
_PERCENT_USED = {5: "100", 6: "84", 7: "49", 8: "14", 11: "0"}
# Bits used, on frontier, coset mass, samples and guesses. The other columns need no training: see `section-4`.
_TABLE_9 = {
    (5, "none"): ("0.00", "1.00", "1.00", "16.0", "8.0"),
    (5, "random"): ("1.40", "0.75", "0.86", "7.8", "4.2"),
    (5, "greedy"): ("2.65", "0.92", "0.96", "2.8", "1.8"),
    (5, "planner"): ("2.74", "1.00", "1.00", "2.7", "1.6"),
    (8, "none"): ("0.00", "1.00", "1.00", "64.0", "34.8"),
    (8, "random"): ("0.44", "0.00", "0.14", "51.8", "24.0"),
    (8, "greedy"): ("0.63", "0.00", "0.06", "45.6", "23.6"),
    (8, "planner"): ("0.65", "0.00", "0.06", "45.2", "20.9"),
    (11, "none"): ("0.00", "1.00", "1.00", "256", "105.2"),
    (11, "random"): ("0.00", "0.00", "0.03", "256", "96.6"),
    (11, "greedy"): ("0.00", "0.00", "0.01", "256", "103.2"),
    (11, "planner"): ("0.00", "0.00", "0.01", "256", "104.1"),
}
# By the end of the job's name: the final loss, and the bits used.
_TABLE_8 = {
    "b0-width64": ("0.693", "-0.01 of 4"),
    "b0-learning_rate0.0003": ("0.693", "-0.04 of 4"),
    "b0": ("0.693", "0.00 of 4"),
    "b0-learning_rate0.003": ("0.693", "0.00 of 4"),
    "b0-width256": ("0.692", "-0.03 of 4"),
    "b0-width256-steps20000": ("0.693", "0.00 of 4"),
    "b0-width256-layers4": ("0.693", "0.01 of 4"),
    "b0-width512": ("0.693", "0.00 of 4"),
    "b1-width64": ("0.617", "1.96 of 5"),
    "b1": ("0.634", "1.00 of 5"),
    "b1-width256": ("0.646", "1.00 of 5"),
    "b2-width64": ("0.692", "0.01 of 5"),
    "b2": ("0.685", "0.77 of 5"),
    "b2-width256": ("0.693", "0.00 of 5"),
}
_SCRATCHPADS = (
    ("small scratchpad, d = 5", "below 0"),
    ("large scratchpad, d = 5", ""),
    ("scratchpad, d = 8", "91"),
    ("plain decoder on its bank", "40"),
)


def _percent_used(setting: Setting, d: int) -> float:
    return 100 * (cf.pool(in_context(setting, d)).fraction_used or 0)


def figure_3(setting: Setting) -> Parts:
    curves = []
    for d in DIMENSIONS:
        banks = in_context(setting, d)
        interval = mean_interval([100 * score.fraction_used for score in banks], BANKS, limits=(0, 100))
        yield seeded(
            f"d = {d}: bits used, % of delivered", _PERCENT_USED[d], _percent_used(setting, d), interval, note=FEW_BANKS
        )
        delivered, used = zip(*((one.bits_delivered, one.bits_used) for one in cf.pool(banks).sweep), strict=True)
        curves.append(Series(name=f"d = {d}", x=delivered, y=used, style="joined"))
    ends = (0.0, max(max(curve.x) for curve in curves))
    curves.append(Series(name="exact posterior", x=ends, y=ends, style="dashed"))
    yield Chart(title="Bits used", x_label="bits delivered", y_label="bits used", series=tuple(curves))
    groups = {
        "the 15 banks": scores(setting, "in-context"),
        "further seeds": scores(setting, "seeds", "-seed"),
        "degree-controlled": scores(setting, "degrees"),
    }
    points = tuple(
        Series(name=name, x=tuple(map(largest_degree, group)), y=tuple(s.fraction_used for s in group), style="points")
        for name, group in groups.items()
    )
    yield Chart(title="Use against degree", x_label="largest XOR degree", y_label="fraction used", series=points)


def figure_11(setting: Setting) -> Parts:
    percents = [100 * score.fraction_used for score in scores(setting, "scratchpad")]
    for (name, theirs), percent in zip(_SCRATCHPADS, percents, strict=True):
        yield unjudged(f"{name}: % used", theirs, round(percent), note=OTHER_BANKS)
    yield finding("at d = 8 the scratchpad beats the plain decoder", True, percents[2] > percents[3])
    ours, printed = tuple(_percent_used(setting, d) for d in DIMENSIONS), tuple(map(float, _PERCENT_USED.values()))
    series = (
        Series(name="in-context", x=DIMENSIONS, y=ours, theirs=printed, style="joined"),
        Series(name="scratchpads", x=(5, 5, 8), y=tuple(percents[:3]), style="points"),
    )
    yield Chart(title="Use against dimension", x_label="latent dimension d", y_label="bits used, %", series=series)


def table_9(setting: Setting) -> Parts:
    for (d, curriculum), (used, frontier, mass, samples, guesses) in _TABLE_9.items():
        banks = [one for score in in_context(setting, d) for one in score.curricula if one.curriculum == curriculum]
        name, targets = f"d = {d}, {curriculum}", 2.0 ** banks[0].target_rank
        fewest = min(one.exact_samples for one in banks)
        # The limits of each mean are those of a decoder that ignores its labels and of the exact posterior.
        ratios, guess_limits = [2**one.bits_used for one in banks], ((fewest + 1) / 2, (targets + 1) / 2)
        for row in (
            pooled_row(f"{name}: bits used", used, ratios, (1, targets / fewest), _bits),
            pooled_row(f"{name}: on frontier", frontier, [one.on_frontier for one in banks], (0, 1)),
            pooled_row(f"{name}: coset mass", mass, [one.coset_mass for one in banks], (0, 1)),
            pooled_row(f"{name}: samples", samples, [one.samples for one in banks], (fewest, targets)),
            pooled_row(f"{name}: guesses", guesses, [one.guesses for one in banks], guess_limits),
        ):
            yield unjudged(row.what, row.theirs, row.ours, note=_NO_SOURCES) if curriculum == "none" else row


def _bits(ratio: float) -> float:
    return math.log2(ratio) if ratio else -math.inf


def _capacities(setting: Setting) -> dict[str, Any]:
    return {trial.name.partition("-d8-")[2]: trial for trial in trials(setting, "capacity")}


def table_8(setting: Setting) -> Parts:
    runs = _capacities(setting)
    for job, (loss, bits) in _TABLE_8.items():
        score, ours = runs[job].score, runs[job].training.loss
        shown = f"{ours:.3f}; {score.bits_used:.2f} of {score.bits_delivered:g}"
        yield unjudged(f"{job}: loss; bits used", f"{loss}; {bits}", shown, note=OTHER_BANKS)
    yield _reaches_the_frontier(runs)


def _reaches_the_frontier(runs: dict[str, Any]) -> Row:
    return finding("some configuration reaches the frontier", False, any(on_frontier(r.score) for r in runs.values()))


def figure_12(setting: Setting) -> Parts:
    runs, series = _capacities(setting), []
    for bank in range(BANKS):
        ends = {64: "-width64", 128: "", 256: "-width256", 512: "-width512"}
        own = {width: runs[f"b{bank}{end}"].score for width, end in ends.items() if f"b{bank}{end}" in runs}
        series.append(
            Series(name=f"bank {bank}", x=tuple(own), y=tuple(s.bits_used for s in own.values()), style="joined")
        )
        series.append(
            Series(name=f"bank {bank}, delivered", x=(64, 512), y=(own[64].bits_delivered,) * 2, style="dashed")
        )
    yield _reaches_the_frontier(runs)
    yield Chart(title="Capacity at d = 8", x_label="width", y_label="bits used", series=tuple(series), x_scale="log")
    steps, used = zip(
        *((runs[job].training.steps, runs[job].score.bits_used) for job in ("b0-width256", "b0-width256-steps20000")),
        strict=True,
    )
    longer = Series(name="bank 0", x=steps, y=used, style="joined")
    yield Chart(title="Training longer at width 256", x_label="steps", y_label="bits used", series=(longer,))
