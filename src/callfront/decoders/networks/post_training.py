"""The in-weight learner's acquisition, and the target phase (*Verification with Transfer*, Appendix S)."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.core.fields import Array
from callfront.decoders.binary import as_bits, as_numbers
from callfront.decoders.cosets import Cosets
from callfront.decoders.networks.trained import Trained
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.runs import LOST, Run, Runs
from callfront.search.driver import Driver

LEARNING_RATE = 3e-4
GROUP = 8
LEARNT = 0.9
PATIENCE = 30  # Times the rollouts that the target is expected to take.
SFT_STEPS, GRPO_GROUPS, KL_WEIGHT = 300, 25, 0.1


class Acquired(NamedTuple):
    model: Transformer
    calls: list[int]  # For each source,
    probabilities: list[float]  # and that of its label when its turn ended.


class WeightLearner(Trained):
    """Acquires each label by gradient steps on the source's prompt, in the first uncertain context."""

    cheap_targets = 2**12
    sample_size = 32
    acquisition = "sft"
    seed = 0

    def group(self, cosets: Cosets) -> int:
        return 1

    def log_probabilities(self, cosets: Cosets, labels: Array) -> tuple[Array, None]:
        draws = np.random.default_rng([self.seed, *labels[0]])
        return self.distribution(self.acquire(cosets.sources, labels[0], draws).model, (), labels), None

    def odds(self, model: Transformer, sources: tuple[int, ...], labels: Array, targets: Array) -> Tensor:
        return self._odds(model, self.course.known, self.course.words.sources, targets)

    @torch.no_grad()
    def held_out_accuracy(self) -> float | None:
        """The share of contexts that never showed their target in which it is decoded greedily all the same."""
        words, count = self.course.words, self.course.held_out
        if not count:
            return None
        targets = words.values(self.course.worlds[:count])[:, words.sources :]
        odds = self._odds(self.model, np.arange(count), words.sources, targets).cpu().numpy()
        return float(((odds > 0) == targets).all(axis=1).mean())

    @torch.enable_grad()
    def acquire(self, sources: tuple[int, ...], labels: Array, draws: np.random.Generator) -> Acquired:
        """SFT spends one call on a label. GRPO spends one on each rollout, and never sees the label itself."""
        model, sft = copy.deepcopy(self.model), self.acquisition == "sft"
        optimiser = _adam(model)  # One state for all the sources, as in the paper.
        acquired = Acquired(model, [], [])
        for source, label in zip(sources, labels.tolist(), strict=True):
            with torch.no_grad():
                reference = self._label_logs(self.model, source, label)
            steps = 0
            while (right := (logs := self._label_logs(model, source, label))[1].exp().item()) < LEARNT:
                if steps == (SFT_STEPS if sft else GRPO_GROUPS):
                    break
                if sft:
                    loss = -logs[1]
                else:
                    rewards = draws.random(GROUP) < right
                    loss = group_loss(logs[rewards.astype(int)], rewards)
                if self.acquisition == "grpo-kl":
                    loss = loss + KL_WEIGHT * (logs.exp() * (logs - reference)).sum()
                _descend(optimiser, loss)
                steps += 1
            acquired.calls.append(1 if sft else GROUP * steps)
            acquired.probabilities.append(right)
        return acquired

    def _label_logs(self, model: Transformer, source: int, label: int) -> Tensor:
        """The log-probabilities of the wrong answer and of the right one."""
        odds = self._odds(model, self.course.known, source, np.zeros((1, self.course.words.bits), int))[0]
        return functional.logsigmoid(torch.cat((-odds, odds)) * (2 * label - 1))

    def _odds(self, model: Transformer, contexts: int | Array, query: int, answers: Array) -> Tensor:
        count = len(answers)
        logits = model(self.course.sequences(np.broadcast_to(contexts, count), np.full(count, query), answers))
        return (logits[:, 1] - logits[:, 0]).unflatten(0, (count, -1))


def group_loss(logs: Tensor, rewards: Array) -> Tensor:
    """GRPO without clipping. A group that all fails, or all passes, has no gradient."""
    advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-8)
    return -(logs.new_tensor(advantages) * logs).mean()


def post_train(learner: Any, cosets: Cosets, count: int, seed: int, driver: Driver) -> Runs:
    """Both phases on `count` secrets, which are the same for every curriculum."""
    words = learner.course.words
    runs: list[Run] = []
    while len(runs) < count and not (driver.should_stop(lambda: f"run {len(runs) + 1} of {count}") and runs):
        draws = np.random.default_rng([seed, 3, len(runs)])
        (values,) = words.values(draws.integers(1 << words.width, size=1))
        labels, target = values[None, list(cosets.sources)], int(as_numbers(values[words.sources :]))
        if isinstance(learner, WeightLearner):
            model, calls, probabilities = learner.acquire(cosets.sources, labels[0], draws)
        else:
            model, calls, probabilities = copy.deepcopy(learner.model), [1] * labels.size, [1.0] * labels.size
        (logs,) = learner.distribution(model, cosets.sources, labels)
        locked = [spent for spent, probability in zip(calls, probabilities, strict=True) if probability < LOST]
        rollouts, discovered_at = _target_phase(learner, model, cosets, labels, target, draws)
        runs.append(
            Run(
                calls=sum(calls),
                locked_in=len(locked),
                locked_in_calls=sum(locked),
                coset_mass=float(np.exp(logs[cosets.targets(labels)]).sum()),
                bits_used=cosets.target_rank + float(logs[target]) / math.log(2),
                samples=math.exp(-logs[target]) if logs[target] > -700 else math.inf,
                target_rollouts=rollouts,
                discovered_at=discovered_at,
            )
        )
    return Runs.of(runs)


@torch.enable_grad()
def _target_phase(
    learner: Trained, model: Transformer, cosets: Cosets, labels: Array, target: int, draws: np.random.Generator
) -> tuple[int, int | None]:
    """GRPO until P(A*) ≥ 0.9, or min(30 / P_0, 30 · 2^k) + 50 rollouts. Returns those, and the first accepted."""
    optimiser, rollouts, first = _adam(model), 0, None
    (chances,) = np.exp(learner.distribution(model, cosets.sources, labels))
    cap = int(PATIENCE / max(chances[target], 2.0**-cosets.bits)) + 50
    while chances[target] < LEARNT and rollouts < cap:
        drawn = draws.choice(len(chances), min(GROUP, cap - rollouts), p=chances)
        rewards = drawn == target
        if first is None and rewards.any():
            first = rollouts + 1 + int(rewards.argmax())
        rollouts += len(drawn)
        bits = as_bits(drawn, cosets.bits)
        odds = learner.odds(model, cosets.sources, labels.repeat(len(bits), axis=0), bits)
        _descend(optimiser, group_loss(functional.logsigmoid(odds * odds.new_tensor(2 * bits - 1)).sum(1), rewards))
        (chances,) = np.exp(learner.distribution(model, cosets.sources, labels))
    return rollouts, 0 if rollouts == 0 else first


def _adam(model: Transformer) -> torch.optim.Adam:
    return torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)


def _descend(optimiser: torch.optim.Adam, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
