"""The exact posterior on the neural runs' banks, which needs no training: Section 4, Appendix S, half of Table 9."""

import math
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.intervals import mean_interval, seeded_mean
from callfront.paper.item import Parts, Setting
from callfront.paper.rows import holds, seeded
from callfront.paper.trials import drawn_trial

_THEIR_BANKS = 3
_BAYES_LOSS = {(4, 1, 8): "0.44", (4, 2, 12): "0.48", (5, 2, 20): "0.48", (6, 2, 16): "0.48", (8, 3, 32): "0.50"}
# For each d and curriculum: the bits delivered, and the exact posterior's samples and guesses.
_TABLE_9 = {
    5: {"random": ("1.74", "5.3", "3.2"), "greedy": ("2.74", "2.7", "1.8"), "planner": ("2.74", "2.7", "1.8")},
    8: {"random": ("3.58", "8.0", "4.5"), "greedy": ("4.74", "2.7", "1.8"), "planner": ("4.74", "2.7", "1.8")},
    11: {"random": ("5.00", "8.0", "4.5"), "greedy": ("6.58", "3.0", "2.0"), "planner": ("7.00", "2.0", "1.5")},
}


def section_4(setting: Setting) -> Parts:
    every = []
    for shape, loss in _BAYES_LOSS.items():
        d = shape[0] + shape[1]
        banks = [drawn_trial(setting, f"ruler {d}", index, shape, False).bank for index in range(setting.size(200, 40))]
        scores: list[Any] = [
            cf.ruler(bank, "exact", curricula=True, bayes_loss=True, secrets=4) for bank in setting.each(banks)
        ]
        losses = np.array([score.bayes_loss for score in scores])
        yield seeded_mean(f"d = {d}: Bayes-optimal loss, nats", loss, _THEIR_BANKS, losses)
        for curriculum, (bits, samples, guesses) in _TABLE_9.get(d, {}).items():
            own = [one for score in scores for one in score.curricula if one.curriculum == curriculum]
            name, ratios = f"d = {d}, {curriculum}", [2**one.bits_delivered for one in own]
            low, high = map(math.log2, mean_interval(ratios, _THEIR_BANKS))
            yield seeded(f"{name}: bits delivered", bits, np.log2(np.mean(ratios)), (low, high))
            yield seeded_mean(f"{name}: exact samples", samples, _THEIR_BANKS, [one.exact_samples for one in own])
            yield seeded_mean(f"{name}: exact guesses", guesses, _THEIR_BANKS, [one.exact_guesses for one in own])
            every += own
    all_used = (one.bits_used == one.bits_delivered for one in every if one.bits_delivered)
    yield holds("the exact posterior uses all that is delivered", all_used)
