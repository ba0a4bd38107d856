"""The planner's speed and exact checks: Table 2, Figures 6 and 7, and Appendix P.4."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import mean, median
from typing import Any

import numpy as np

import callfront as cf
from callfront.core.fields import field_of
from callfront.paper.gf2 import generated_subspaces, packed, subspaces
from callfront.paper.intervals import central_interval, reruns
from callfront.paper.item import Parts, Setting, timed
from callfront.paper.results import Chart, Series
from callfront.paper.rows import OTHER_MACHINE, common_value, exact, holds, paper_only, quoted, seeded
from callfront.paper.statements.plain_bank import small_banks
from callfront.paper.trials import Shape, drawn_trial

_TIMEOUT_MS = 15_000.0  # The paper's time limit for GHWs, the program that it compares with.


@dataclass(frozen=True)
class Family:
    """A row of Table 2."""

    name: str
    shape: Shape
    banks: int
    agree: str  # On how many banks the paper's planner and GHWs agree.
    planner_ms: str
    ghws_ms: str
    reed_muller: tuple[int, int] | None = None  # The code's degree and variables.


_FAMILIES = (
    Family("low nuisance", (4, 2, 12), 6, "6/6", "0.37", "30.91"),
    Family("wider low nuisance", (8, 3, 24), 6, "–", "1.49", "timeout"),
    Family("intermediate nuisance", (4, 5, 12), 6, "6/6", "6.87", "50.72"),
    Family("high nuisance", (3, 7, 12), 6, "6/6", "35.46", "18.25"),
    Family("RM(1,3)", (2, 2, 8), 1, "1/1", "0.37", "13.13", (1, 3)),
    Family("RM(1,4)", (2, 3, 16), 1, "1/1", "0.78", "16.44", (1, 4)),
    Family("RM(2,4)", (4, 7, 16), 1, "1/1", "106.79", "18.95", (2, 4)),
)
_SMALL = 4, 3, 11  # The most target bits, nuisance bits and sources of a bank that P.4 solves by enumeration.
_TARGETS = (16, 32, 64)
# For each nuisance, at each of those targets: the mean seconds and the most states.
_SCALING = {
    2: (("0.0009", "5"), ("0.0042", "5"), ("0.0286", "5")),
    4: (("0.0086", "67"), ("0.0434", "67"), ("0.2813", "67")),
    6: (("0.2915", "2543"), ("1.0044", "2796"), ("5.1482", "2825")),
}


def external_banks(family: Family) -> list[Any]:
    """The seeds of Appendix R.1 are published, so these do not follow `--seed`."""
    k, h, sources = family.shape
    if family.reed_muller:
        degree, variables = family.reed_muller
        return [cf.generate("reed-muller-bank", degree=degree, variables=variables, target=k)]
    return [cf.generate("spanning", target=k, nuisance=h, sources=sources, seed=seed) for seed in range(family.banks)]


def external_profiles(setting: Setting, family: Family) -> list[tuple[Any, Any, float]]:
    """Each bank, its certified profile, and the milliseconds that took."""
    banks = setting.each(external_banks(family))
    runs = [(bank, *timed(partial(cf.profile, bank, threads=1, certificate=True))) for bank in banks]
    return [(bank, profile, 1000 * seconds) for bank, profile, seconds in runs]


def table_2(setting: Setting) -> Parts:
    proved = 0
    for family in _FAMILIES:
        runs, name = setting.once(external_profiles, family), family.name
        shapes = {(profile.target_rank, profile.nuisance, len(bank.sources)) for bank, profile, _ in runs}
        yield exact(f"{name}: (k, h, J)", family.shape, common_value(shapes))
        agreeing = (_weights_agree(bank, profile) for bank, profile, _ in runs)
        note = "GHWs is not run. In its place our `weights` finds the relative hierarchy of the two kernels."
        yield holds(f"{name}: profile inverts the weights", agreeing, note=note)
        yield quoted(
            f"{name}: planner, ms", family.planner_ms, round(median(ms for *_, ms in runs), 2), note=OTHER_MACHINE
        )
        yield quoted(f"{name}: GHWs, ms; banks that agree", f"{family.ghws_ms}; {family.agree}")
        proved += sum(profile.status == "optimal" for _, profile, _ in runs)
    yield paper_only(exact("banks that the planner completes", 27, proved))  # With no time limit it always does.
    yield quoted("banks that GHWs completes", "21")
    yield holds("the independent checker confirms the profile", confirmed_profiles(setting))


def confirmed_profiles(setting: Setting) -> Iterator[bool]:
    for family in _FAMILIES:
        for bank, profile, _ in setting.each(setting.once(external_profiles, family)):
            yield cf.check(profile.certificate, problem=bank).valid


def figure_7(setting: Setting) -> Parts:
    series = []
    for family in _FAMILIES:
        times = tuple(ms for *_, ms in setting.once(external_profiles, family))
        ghws, theirs = _TIMEOUT_MS if family.ghws_ms == "timeout" else float(family.ghws_ms), float(family.planner_ms)
        series.append(
            Series(name=family.name, x=(ghws,) * len(times), y=times, theirs=(theirs,) * len(times), style="points")
        )
    slowest = max(max(one.y) for one in series)
    note = "The paper prints a median for each family, and none for each bank. GHWs stopped at 15 s is drawn there."
    yield quoted(
        "slowest family, against our slowest bank, ms", "106.79", round(slowest, 2), note=f"{OTHER_MACHINE} {note}"
    )
    yield Chart(
        title="The 27 banks of the external comparison",
        x_label="GHWs on the paper's machine, ms",
        y_label="planner, ms",
        series=tuple(series),
        x_scale="log",
        y_scale="log",
    )


def _weights_agree(bank: Any, profile: Any) -> bool:
    """Whether the relative weights of Appendix N's two kernels are the budgets at which the profile rises."""
    from callfront.linear.algebra import null_space

    # The target is the first k coordinates, so a source's other coordinates are its image in the quotient.
    code, subcode = (null_space(rows.T, field_of(2)) for rows in (bank.sources[:, len(bank.target) :], bank.sources))
    first_budgets = tuple(profile.resolved.index(t) for t in range(1, profile.resolved[-1] + 1))
    return cf.weights(code, subcode, threads=1).weights == first_budgets


def _scaling(setting: Setting, k: int, h: int) -> tuple[float, list[int]]:
    """The mean seconds of a whole profile, and for each bank the states that the paper's planner would visit."""
    trials = [drawn_trial(setting, f"scaling {k} {h}", i, (k, h, 4 * k), False) for i in range(setting.size(120, 12))]
    seconds = mean(timed(partial(cf.profile, trial.bank, threads=1))[1] for trial in setting.each(trials))
    return seconds, [generated_subspaces(trial.support.sources[:, k:]) for trial in setting.each(trials)]


def figure_6(setting: Setting) -> Parts:
    series = []
    for (h, printed), bound in zip(_SCALING.items(), (5, 67, 2825), strict=True):
        yield paper_only(exact(f"subspaces of GF(2)^{h}", bound, len(subspaces(h))))
        ours = tuple(setting.once(_scaling, k, h)[0] for k in _TARGETS)
        theirs = tuple(float(seconds) for seconds, _ in printed)
        series.append(Series(name=f"h = {h}", x=tuple(4 * k for k in _TARGETS), y=ours, theirs=theirs, style="joined"))
    title = "Time of a whole profile, on different machines"
    yield Chart(title=title, x_label="sources J = 4k", y_label="seconds", series=tuple(series), y_scale="log")


def study_p4(setting: Setting) -> Parts:
    for h, printed in _SCALING.items():
        for k, (their_seconds, their_states) in zip(_TARGETS, printed, strict=True):
            seconds, states = setting.once(_scaling, k, h)
            most = reruns(states, 3).max(axis=1)
            yield quoted(f"k = {k}, h = {h}: seconds", their_seconds, round(seconds, 5), note=OTHER_MACHINE)
            note = "Our planner prunes. The states are counted apart, as the subspaces that the sources generate."
            yield seeded(
                f"k = {k}, h = {h}: most states of 3 banks",
                their_states,
                most.mean(),
                central_interval(most),
                note=note,
            )
    count = setting.size(240, 60)
    banks = small_banks(setting, "small banks", count, *_SMALL)
    entries = np.concatenate([np.equal(cf.profile(bank.public, threads=1).resolved, bank.profile) for bank in banks])
    note = "How many entries there are depends on the sizes drawn."
    yield holds(f"budgets of {count} small banks equal enumeration", entries, theirs="1,911 of 1,911", note=note)
    trials = [drawn_trial(setting, "exports", i, (16, 4, 48), i % 2 == 1) for i in range(setting.size(40, 10))]
    proofs = [cf.profile(trial.bank, threads=1, certificate=True).certificate for trial in setting.each(trials)]
    confirmed = (cf.check(proof).valid for proof in setting.each(proofs))
    yield holds("certificates that the checker confirms", confirmed, theirs="40 of 40")
    refused = (cf.check(false).verdict == "invalid" for proof in setting.each(proofs) for false in _tampered(proof))
    yield holds("a wrong rank or missing states are refused", refused)
    yield holds("Theorem 9 equals the best decision tree", _bellman_comparisons(setting), theirs="5,440 of 5,440")


def _tampered(certificate: Any) -> Iterator[Any]:
    overclaimed, unproved = copy.deepcopy(certificate), copy.deepcopy(certificate)
    overclaimed["claim"]["resolved"][1] += 1
    unproved["proof"]["states"] = []
    yield from (overclaimed, unproved)


def _bellman_comparisons(setting: Setting) -> Iterator[bool]:
    """The bank's closed form beside the recursion (8) on a table of its worlds, at 16 pairs of caps a bank."""
    for bank in small_banks(setting, "small banks", setting.size(340, 20), *_SMALL):
        targets, labels = bank.worlds
        task = cf.Task(answers=packed(targets), sources=dict(enumerate(labels.T)))
        for calls, verifications in np.ndindex(4, 4):
            caps: dict[str, Any] = {"calls": calls, "verifications": verifications, "threads": 1}
            yield cf.plan(bank.public, **caps).success == cf.plan(task, **caps).success
