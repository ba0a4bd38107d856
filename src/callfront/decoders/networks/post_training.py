"""Fine-tuning on source labels, and then on the verifier's verdicts (*Verification with Transfer*, Appendix S)."""

import copy
import math
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from callfront.core import memory
from callfront.core.arguments import choice
from callfront.core.fields import Array
from callfront.decoders.binary import as_bits, as_numbers
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import Abandoned, abandon_if_stopped
from callfront.decoders.networks.hardware import operator_threads
from callfront.decoders.networks.trained import Trained
from callfront.decoders.networks.transformer import Transformer
from callfront.decoders.prompts import Wording
from callfront.decoders.runs import ACQUISITIONS, FAILURE_PROBABILITY, Run, Runs
from callfront.search.driver import Driver

LEARNING_RATE = 3e-4
GROUP = 8  # The rollouts in one step of GRPO.
LEARNED = 0.9  # Fine-tuning ends when the right answer has this probability.
PATIENCE = 30  # The target phase gives up after this many times the rollouts that sampling is expected to need.
SFT_STEPS, GRPO_GROUPS, KL_WEIGHT = 300, 25, 0.1


class Acquired(NamedTuple):
    model: Transformer
    calls: list[int]  # For each source, the calls spent on it.
    probabilities: list[float]  # For each source, the probability of its label when the model moved on.


class WeightLearner(Trained):
    """Acquires each label by gradient steps on the source's prompt, in the first uncertain context."""

    exhaustive_limit = 2**12
    sample_size = 32
    acquisition = "sft"
    seed = 0

    def configured(
        self, *, prompt: Wording | None = None, chat: bool = True, acquisition: str | None = None, seed: int = 0
    ) -> Self:
        super().configured(prompt=prompt, chat=chat)
        method = choice("acquisition", "sft" if acquisition is None else acquisition, ACQUISITIONS)
        return self._replaced(acquisition=method, seed=seed, name=f"{self.name} ({method})")

    def group_size(self, cosets: Cosets, threads: int) -> int:
        return 1

    @operator_threads(1)
    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, None]:
        rng = np.random.default_rng([self.seed, *labels[0]])
        return self.distribution(self.acquire(cosets.sources, labels[0], rng, driver).model, (), driver, labels), None

    def odds(self, model: Transformer, sources: tuple[int, ...], labels: Array, targets: Array) -> Tensor:
        return self._odds(model, self.task.known, self.task.packed.sources, targets)

    @torch.no_grad()
    def held_out_accuracy(self, driver: Driver) -> float | None:
        """Greedy decoding's accuracy on the contexts whose target was never trained on; None if it is cut short."""
        packed, count = self.task.packed, self.task.held_out
        if not count:
            return None
        right, step = 0, max(1, self.model.tokens_per_pass // self.task.max_length)
        for start in range(0, count, step):
            if start and driver.should_stop():
                return None
            contexts = np.arange(start, min(start + step, count))
            targets = packed.values(self.task.worlds[contexts])[:, packed.sources :]
            odds = self._odds(self.model, contexts, packed.sources, targets).cpu().numpy()
            right += int(((odds > 0) == targets).all(axis=1).sum())
        return right / count

    @torch.enable_grad()
    def acquire(self, sources: tuple[int, ...], labels: Array, rng: np.random.Generator, driver: Driver) -> Acquired:
        """SFT spends one call on a label. GRPO spends one on each rollout, and never sees the label itself."""
        model, sft = _copy(self.model), self.acquisition == "sft"
        optimiser = _adam(model)  # One state for all the sources, as in the paper.
        acquired = Acquired(model, [], [])
        for source, label in zip(sources, labels.tolist(), strict=True):
            abandon_if_stopped(driver)
            with torch.no_grad():
                reference = self._label_logs(self.model, source, label)
            steps = 0
            while (right := (logs := self._label_logs(model, source, label))[1].exp().item()) < LEARNED:
                if steps == (SFT_STEPS if sft else GRPO_GROUPS):
                    break
                abandon_if_stopped(driver)
                if sft:
                    loss = -logs[1]
                else:
                    rewards = rng.random(GROUP) < right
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
        odds = self._odds(model, self.task.known, source, np.zeros((1, self.task.packed.bits), int))[0]
        return functional.logsigmoid(torch.cat((-odds, odds)) * (2 * label - 1))

    def _odds(self, model: Transformer, contexts: int | Array, query: int, answers: Array) -> Tensor:
        count = len(answers)
        logits = model(self.task.sequences(np.broadcast_to(contexts, count), np.full(count, query), answers))
        return (logits[:, 1] - logits[:, 0]).unflatten(0, (count, -1))


def group_loss(logs: Tensor, rewards: Array) -> Tensor:
    """GRPO without clipping. A group that all fails, or all passes, has no gradient."""
    advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-8)
    return -(logs.new_tensor(advantages) * logs).mean()


@operator_threads(1)
def post_train(learner: Any, cosets: Cosets, count: int, seed: int, driver: Driver) -> Runs | None:
    """Both phases on `count` secrets, which are the same for every curriculum. A stop keeps the finished runs."""
    runs: list[Run] = []
    # A target is the first latent bits, so without the bank's rows in the seed, all banks would get the same targets.
    rows = learner.task.packed.rows.tolist()
    with suppress(Abandoned):
        while len(runs) < count and not driver.should_stop(lambda: f"run {len(runs) + 1} of {count}"):
            runs.append(_run(learner, cosets, np.random.default_rng([seed, 3, len(runs), *rows]), driver))
    return Runs.of(runs) if runs else None


def _run(learner: Trained, cosets: Cosets, rng: np.random.Generator, driver: Driver) -> Run:
    packed = learner.task.packed
    (values,) = packed.values(rng.integers(1 << packed.width, size=1))
    labels, target = values[None, list(cosets.sources)], int(as_numbers(values[packed.sources :]))
    if isinstance(learner, WeightLearner):
        model, calls, probabilities = learner.acquire(cosets.sources, labels[0], rng, driver)
    else:  # The other learners read each label in their prompt, for one call.
        model, calls, probabilities = _copy(learner.model), [1] * labels.size, [1.0] * labels.size
    (logs,) = learner.distribution(model, cosets.sources, driver, labels)
    locked = [spent for spent, chance in zip(calls, probabilities, strict=True) if chance < FAILURE_PROBABILITY]
    rollouts, discovered_at = _target_phase(learner, model, cosets, labels, target, rng, driver)
    return Run(
        calls=sum(calls),
        locked_in=len(locked),
        locked_in_calls=sum(locked),
        coset_mass=float(np.exp(logs[cosets.targets(labels)]).sum()),
        bits_used=cosets.target_rank + float(logs[target]) / math.log(2),
        samples=math.exp(-logs[target]) if logs[target] > -700 else math.inf,
        target_rollouts=rollouts,
        discovered_at=discovered_at,
    )


@torch.enable_grad()
def _target_phase(
    learner: Trained,
    model: Transformer,
    cosets: Cosets,
    labels: Array,
    target: int,
    rng: np.random.Generator,
    driver: Driver,
) -> tuple[int, int | None]:
    """Run GRPO until P(A*) ≥ 0.9, or for min(30 / P_0, 30 · 2^k) + 50 rollouts.

    Return the number of rollouts, and which of them was the first that the verifier accepted.
    """
    optimiser, rollouts, first = _adam(model), 0, None
    (chances,) = np.exp(learner.distribution(model, cosets.sources, driver, labels))
    limit = int(PATIENCE / max(chances[target], 2.0**-cosets.bits)) + 50
    while chances[target] < LEARNED and rollouts < limit:
        abandon_if_stopped(driver)
        drawn = rng.choice(len(chances), min(GROUP, limit - rollouts), p=chances)
        rewards = drawn == target
        if first is None and rewards.any():
            first = rollouts + 1 + int(rewards.argmax())
        rollouts += len(drawn)
        bits = as_bits(drawn, cosets.bits)
        odds = learner.odds(model, cosets.sources, labels.repeat(len(bits), axis=0), bits)
        _descend(optimiser, group_loss(functional.logsigmoid(odds * odds.new_tensor(2 * bits - 1)).sum(1), rewards))
        (chances,) = np.exp(learner.distribution(model, cosets.sources, driver, labels))
    return rollouts, 0 if rollouts == 0 else first


def _copy(model: Transformer) -> Transformer:
    """A copy to fine-tune, which will also need gradients and Adam's two moments."""
    memory.require(16 * model.size, "fine-tuning this model", "train a smaller one")
    return copy.deepcopy(model)


def _adam(model: Transformer) -> torch.optim.Adam:
    return torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)


def _descend(optimiser: torch.optim.Adam, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
