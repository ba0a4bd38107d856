"""A bank as a training environment, with an exact reward and a known optimum."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, overload

import numpy as np

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, needing, quoted
from callfront.core.fields import field_of
from callfront.core.results import Json
from callfront.decoders.prompts import Prompt, answer_text, read_answer
from callfront.linear.algebra import beyond


class Environment:
    """`size` problems, each with a secret of its own. Item i depends only on (seed, i).

    `optimum` is the highest expected reward that any policy can earn on a fresh secret, 2^(ρ(S) − k).
    Items and `score_answer` have the forms of reasoning-gym; `rows` and `reward` have those of TRL.
    """

    def __init__(
        self, bank: Bank, sources: tuple[int, ...], prompt: Prompt, size: int, seed: int, stopped: str | None
    ) -> None:
        self.stopped = stopped  # Why the search for the sources ended early.
        self.bank, self.sources, self.prompt, self.size, self.seed = bank, sources, prompt, size, seed
        acquired = bank.sources[list(sources)]
        _, undetermined = beyond(acquired, bank.target, field_of(2))
        self.optimum = Fraction(1, 2 ** len(undetermined))
        self._rows = np.concatenate((acquired, bank.target))

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Json]:
        return map(self.__getitem__, range(self.size))

    @overload
    def __getitem__(self, index: int) -> Json: ...

    @overload
    def __getitem__(self, index: slice) -> list[Json]: ...

    def __getitem__(self, index: int | slice) -> Json | list[Json]:
        if isinstance(index, slice):
            return [self.item(self.seed, each) for each in range(self.size)[index]]
        if not -self.size <= index < self.size:
            raise IndexError(f"there is no problem {index} among {self.size}; give a larger size")
        return self.item(self.seed, operator.index(index) % self.size)

    def item(self, seed: int, index: int, name: str = "callfront") -> Json:
        secret = np.random.default_rng([seed, index]).integers(2, size=self._rows.shape[1])
        values = self._rows @ secret.astype(np.uint8) & 1  # Overflow keeps the parity.
        labels = (values[: len(self.sources)] ^ self.bank.offsets[list(self.sources)]).tolist()
        target = values[len(self.sources) :].tolist()
        return {
            "question": self.prompt(self.sources, tuple(labels)),
            "answer": answer_text(target),
            "metadata": {
                "source_dataset": name,
                "source_index": index,
                "sources": list(self.sources),
                "labels": labels,
                "optimum": float(self.optimum),
            },
        }

    @staticmethod
    def score_answer(answer: str | None, entry: Mapping[str, Any]) -> float:
        """1 if the reply, apart from its reasoning, is exactly the secret's target. A list of answers earns 0."""
        return float(read_answer(answer) == entry["answer"])

    def rows(self, chat: bool = False) -> list[Json]:
        """For `datasets.Dataset.from_list`. With `chat`, each prompt is a conversation of one message."""
        return [self.row(item, chat) for item in self]

    @staticmethod
    def row(item: Json, chat: bool) -> Json:
        prompt = [{"role": "user", "content": item["question"]}] if chat else item["question"]
        return {"prompt": prompt, "answer": item["answer"], "optimum": item["metadata"]["optimum"]}

    @staticmethod  # So that it pickles even if the environment's prompt function does not.
    def reward(prompts: Any, completions: Sequence[Any], answer: Sequence[str] = (), **_: Any) -> list[float]:
        """A reward function for TRL, which passes it the dataset's `answer` column."""
        if len(answer) != len(completions):
            raise InputError("reward needs an answer for each completion; keep the answer column of rows()")
        pairs = zip(completions, answer, strict=True)
        return [Environment.score_answer(_reply_text(completion), {"answer": right}) for completion, right in pairs]

    def register(self, name: str = "callfront") -> None:
        """Make `reasoning_gym.create_dataset(name, size=, seed=)` give this environment's problems."""
        with needing("reasoning-gym"):
            from reasoning_gym.dataset import ProceduralDataset
            from reasoning_gym.factory import DATASETS, register_dataset
        if name in DATASETS:
            raise InputError(f"reasoning-gym already has a dataset {quoted(name)}; give another name")
        environment = self

        @dataclass
        class Config:
            seed: int | None = environment.seed
            size: int = environment.size

        class Dataset(ProceduralDataset):  # type: ignore[misc]
            score_answer = staticmethod(environment.score_answer)

            def __init__(self, config: Config) -> None:
                super().__init__(config, config.seed, config.size)

            def __getitem__(self, index: int) -> Json:
                return environment.item(self.seed, index, name)

        register_dataset(name, Dataset, Config)

    def __repr__(self) -> str:
        return f"<Environment: {self.size:,} problems, {len(self.sources)} sources, optimum {self.optimum}>"


def _reply_text(completion: str | Sequence[Mapping[str, Any]]) -> str | None:
    """A completion is text or a list of messages, whose content is text, a list of typed parts, or missing."""
    if isinstance(completion, str):
        return completion
    content = completion[-1].get("content")
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content
