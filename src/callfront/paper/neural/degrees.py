"""Which target bits a decoder uses, against their XOR degree: Tables 10 and 11, and the predictions of Appendix T."""

from collections.abc import Iterable
from typing import Any

from callfront.paper.item import Parts, Setting
from callfront.paper.neural.runs import OTHER_BANKS, experiment, largest_degree, on_frontier, scores
from callfront.paper.rows import finding, unjudged

_CONTROLLED = tuple((kind, bank) for kind in ("low", "high") for bank in range(3))
# Each bit's use: with the b* sources of the zero-error split, with all sources, and at b* after 4 times the steps.
_TABLE_10 = (
    ("0.13 1.00 0.00 1.00", "0.02 1.00 0.03 1.00", "1.00 1.00 0.00 1.00"),
    ("0.00 1.00 0.00 1.00", "0.00 1.00 1.00 1.00", "1.00 1.00 0.00 1.00"),
    ("0.00 0.00 1.00 1.00", "0.00 0.00 1.00 1.00", "0.00 0.00 1.00 1.00"),
    ("0.00 0.02 0.11 1.00", "0.01 0.02 0.03 1.00", "0.00 1.00 0.72 1.00"),
    ("0.00 0.00 1.00 1.00", "0.00 0.00 1.00 1.00", "0.00 0.01 1.00 1.00"),
    ("0.00 0.00 1.00 1.00", "0.02 0.02 1.00 1.00", "0.00 0.00 1.00 1.00"),
)
_TABLE_10_BITS = ("2.17", "2.00", "2.00", "1.16", "2.00", "2.00")  # Used at b*, over all 64 secrets.
# For each bank: each bit's degree (· if the labels leave it open), each seed's bits used, and the bits delivered.
_TABLE_11 = {
    5: ("·1·2: 2.01 of 2", "·222: 2.99 of 3", "·222: 3.00 of 3"),
    6: ("·143: 1.46 1.98 1.90 of 3", "··22: 1.99 of 2", "·222: 3.00 of 3"),
    7: ("2·423: 1.03 0.03 1.01 of 4", "·5222: 3.12 of 4", "·4322: 0.02 of 4"),
    8: ("··3324: 0.00 -0.02 0.48 of 4", "14·233: 1.00 of 5", "3·3343: 0.77 of 5"),
    11: ("·6353323: 0.00 of 7", "·5233443: 0.00 of 7", "62·33354: 0.00 of 7"),
}
_TABLE_11_CONTROLLED = (
    "22·1: 1.97 2.06 of 3",
    "22·2: 2.00 2.08 of 3",
    "·212: 2.00 2.01 of 3",
    "·342: 1.27 1.25 of 3",
    "·421: 2.00 1.99 of 3",
    "·422: 2.00 2.01 of 3",
)


def _listed(values: Iterable[float]) -> str:
    return " ".join(f"{value:z.2f}" for value in values)


def _summary(seeds: list[Any]) -> str:
    degrees = "".join(str(degree or "·") for degree in seeds[0].degrees)
    return f"{degrees}: {_listed(score.bits_used for score in seeds)} of {seeds[0].bits_delivered:g}"


def table_10(setting: Setting) -> Parts:
    short_runs = []
    for (kind, bank), printed, bits in zip(_CONTROLLED, _TABLE_10, _TABLE_10_BITS, strict=True):
        short, long = (scores(setting, name, f"{kind}-degree-d6-b{bank}")[0] for name in ("degrees", "degrees-long"))
        columns = {"at b*": short, "all sources": short.sweep[-1], "at b*, trained longer": long}
        for (column, score), theirs in zip(columns.items(), printed, strict=True):
            yield unjudged(f"{kind} bank {bank}: {column}", theirs, _listed(score.bit_use), note=OTHER_BANKS)
        yield unjudged(f"{kind} bank {bank}: bits used at b*", bits, _listed([short.bits_used]))
        short_runs.append(short)
    uses = [use for score in short_runs for use, degree in zip(score.bit_use, score.degrees, strict=True) if degree]
    yield finding("a determined bit is used ≥ 0.99 or ≤ 0.14", True, all(not 0.14 < use < 0.99 for use in uses))
    yield finding(
        "with all sources some bank uses a₀", False, any(score.sweep[-1].bit_use[0] > 0.5 for score in short_runs)
    )


def table_11(setting: Setting) -> Parts:
    note = f"A cell is the degree of each bit, and the bits used for each training seed. {OTHER_BANKS}"
    for d, printed in _TABLE_11.items():
        for bank, theirs in enumerate(printed):
            seeds = scores(setting, "seeds", f"-d{d}-b{bank}") or scores(setting, "in-context", f"-d{d}-b{bank}")
            yield unjudged(f"d = {d}, bank {bank}", theirs, _summary(seeds), note=note)
    for (kind, bank), theirs in zip(_CONTROLLED, _TABLE_11_CONTROLLED, strict=True):
        yield unjudged(f"{kind} bank {bank}", theirs, _summary(scores(setting, "degrees", f"{kind}-degree-d6-b{bank}")))
    separated = all(on_frontier(score) == (largest_degree(score) <= 2) for score in scores(setting, "in-context"))
    yield finding("on the 15 banks, the frontier means degree ≤ 2", True, separated)


def appendix_t(setting: Setting) -> Parts:
    for name, prefix, bound_held, ranges in (
        ("degrees", "P", True, ("66 to 69", "42 to 67")),
        ("degrees-long", "L", False, ("67 to 100", "67 to 92")),
    ):
        runs = experiment(setting, name)
        yield finding(f"{prefix}1 holds: 95% is used exactly on low banks", False, runs.degree_decides_use)
        yield finding(f"{prefix}2 holds: use ≤ bits of degree ≤ 2, plus 0.5", bound_held, runs.degree_bounds_use)
        for kind, theirs in zip(("low", "high"), ranges, strict=True):
            percents = [100 * score.fraction_used for score in scores(setting, name, f"{kind}-degree")]
            ours = f"{min(percents):z.0f} to {max(percents):z.0f}"
            yield unjudged(f"{prefix}: % used on {kind} banks", theirs, ours, note=OTHER_BANKS)
