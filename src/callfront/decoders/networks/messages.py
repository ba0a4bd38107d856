"""The message-to-answer network of *Verification with Transfer*, Appendix L and Table 1."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from callfront.core.fields import Array
from callfront.core.results import Record
from callfront.decoders.networks.hardware import operator_threads, seeded
from callfront.search.driver import Driver

ANSWERS, LISTED = 256, 16  # The decoder succeeds if the true answer is among its LISTED likeliest.
# A message is a revealed answer, a group of the partition, or the erasure.
_FIRST_GROUP, _ERASED = ANSWERS, ANSWERS + LISTED
_BATCH = 512


@dataclass(frozen=True, kw_only=True)
class Decoded(Record):
    information: float
    oracle_accuracy: float
    accuracy: float
    parameters: int


def channel(reveal: float | None) -> Array:
    """P(message | answer): the balanced partition for None, else the answer with this probability or an erasure."""
    answers, rows = np.arange(ANSWERS), np.zeros((ANSWERS, _ERASED + 1))
    if reveal is None:
        rows[answers, _FIRST_GROUP + answers // LISTED] = 1
    else:
        rows[answers, answers], rows[:, _ERASED] = reveal, 1 - reveal
    return rows


@torch.enable_grad()
@operator_threads(1)
def decode_messages(rows: Array, steps: int, learning_rate: float, seed: int, driver: Driver) -> Decoded | None:
    """Train on samples from the channel, then compute the exact top-16 accuracy. It is None if the driver stops it."""
    with seeded(seed):
        model = nn.Sequential(nn.Embedding(rows.shape[1], 64), nn.Linear(64, 128), nn.GELU(), nn.Linear(128, ANSWERS))
    optimiser = torch.optim.Adam(model.parameters(), learning_rate, fused=True)
    joint, rng = rows.T / ANSWERS, np.random.default_rng(seed)
    messages, answers = joint.nonzero()
    mass = joint[messages, answers]
    for _ in range(steps):
        if driver.should_stop():
            return None
        drawn = rng.choice(len(mass), _BATCH, p=mass)
        distinct, which = np.unique(messages[drawn], return_inverse=True)
        logs = functional.log_softmax(model(torch.tensor(distinct)), dim=1)
        optimiser.zero_grad()
        torch.autograd.backward(-logs[which, answers[drawn]].mean())
        optimiser.step()
    lists = model(torch.arange(len(joint))).topk(LISTED).indices.numpy()
    return Decoded(
        information=round(float(mass @ np.log2(mass * ANSWERS / joint.sum(axis=1)[messages])), 12),
        oracle_accuracy=round(float(np.sort(joint)[:, -LISTED:].sum()), 12),
        accuracy=round(float(np.take_along_axis(joint, lists, axis=1).sum()), 12),
        parameters=sum(weight.numel() for weight in model.parameters()),
    )
