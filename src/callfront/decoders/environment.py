"""Problems about banks as a training environment, with an exact reward and a known optimum."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, overload

from callfront.core.errors import InputError, needing, quoted
from callfront.core.fields import field_of
from callfront.core.results import Json
from callfront.decoders.episode import Episode
from callfront.decoders.problems import FixedProblems, FreshProblems, Problem, Rules
from callfront.decoders.prompts import Prompt, Wording, answer_text
from callfront.decoders.replies import read_answer
from callfront.decoders.scoring import mass_interval
from callfront.linear.algebra import basis
from callfront.search.driver import Driver


@dataclass(frozen=True, kw_only=True)
class Played:
    """How an agent did on an interactive environment's problems. All are means over the problems."""

    success: float
    interval: tuple[float, float]  # 95%, for the success on new problems.
    optimum: float  # The highest expected success of any policy under the same caps.
    share_of_optimum: float  # Luck can take it past 1.
    calls: float
    verifications: float


class Environment:
    """`size` problems, each with a secret of its own, and with `fresh` a bank too. Item i depends only on (seed, i).

    Items and `score_answer` have the forms of reasoning-gym; `rows` and `reward` have those of TRL.
    """

    def __init__(
        self, problems: FixedProblems | FreshProblems, rules: Rules, wording: Wording | None, size: int, seed: int
    ) -> None:
        self.problems, self.rules, self.wording, self.size, self.seed = problems, rules, wording, size, seed
        self.stopped: str | None = None  # Why planning ended early.
        self.bank, self.fresh = problems.bank, isinstance(problems, FreshProblems)
        self.sources = problems.setting.sources if isinstance(problems, FixedProblems) else rules.sources
        self.prompt = Prompt(self.bank, wording, self.fresh, rules.interactive)
        self._planned: list[Problem] = []

    def plan_now(self, driver: Driver) -> None:
        """Plan fresh problems here and not when each is read. A stop leaves only those that were finished."""
        assert isinstance(self.problems, FreshProblems)
        done = self._planned
        while len(done) < self.size and not driver.should_stop(lambda: f"{len(done):,} of {self.size:,} planned"):
            if problem := self.problems.planned(self.seed, len(done), driver):
                done.append(problem)
        self.size = len(done)

    @cached_property
    def optimum(self) -> Fraction:
        """The highest expected reward of any policy. With `fresh` it is the items' mean, which plans them all."""
        if not self.size:
            return Fraction(1)
        if isinstance(self.problems, FixedProblems):
            return self.problems.setting.optimum
        return sum((self.problem(index).setting.optimum for index in range(self.size)), Fraction(0)) / self.size

    @property
    def distinct_prompts(self) -> int | None:
        """How many prompts a fixed bank has, at any size and seed: one for each pattern of labels. None if `fresh`."""
        if self.fresh:
            return None
        shown = [] if self.rules.interactive else list(self.sources or ())
        return 1 << len(basis(self.bank.sources[shown], field_of(2)))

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
        return self.item(self.seed, self._position(index))

    def problem(self, index: int) -> Problem:
        """The `bank`, `setting` and `secret` behind an item."""
        return self._problem(self.seed, self._position(index))

    def _position(self, index: int) -> int:
        if not -self.size <= index < self.size:
            raise IndexError(f"there is no problem {index} among {self.size}; give a larger size")
        return operator.index(index) % self.size

    def _problem(self, seed: int, index: int) -> Problem:
        if seed == self.seed and index < len(self._planned):
            return self._planned[index]
        return self.problems.problem(seed, index)

    def item(self, seed: int, index: int, name: str = "callfront") -> Json:
        problem, interactive = self._problem(seed, index), self.rules.interactive
        setting = problem.setting
        sources = tuple(range(len(problem.bank.sources))) if interactive else setting.sources
        labels = problem.labels(sources)
        caps = {"calls": setting.calls, "verifications": setting.verifications} if interactive else {}
        prompt = Prompt(problem.bank, self.wording, True, interactive) if self.fresh else self.prompt
        return {
            "question": prompt(sources, () if interactive else tuple(labels), **caps),
            "answer": answer_text(problem.target),
            "metadata": {
                "source_dataset": name,
                "source_index": index,
                "sources": list(sources),
                "labels": labels,
                "optimum": float(setting.optimum),
                **caps,
            },
        }

    @staticmethod
    def score_answer(answer: str | None, entry: Mapping[str, Any]) -> float:
        """1 if the reply, apart from its reasoning, gives the secret's target and no other answer."""
        return float(read_answer(answer) == entry["answer"])

    def rows(self, chat: bool = False) -> list[Json]:
        """For `datasets.Dataset.from_list`. With `chat`, which tools always need, each prompt is a conversation."""
        return [self.row(item, chat) for item in self]

    @staticmethod
    def row(item: Json, chat: bool) -> Json:
        metadata = item["metadata"]
        hidden = {key: metadata[key] for key in ("labels", "calls", "verifications")} if "calls" in metadata else {}
        prompt = [{"role": "user", "content": item["question"]}] if chat or hidden else item["question"]
        return {"prompt": prompt, "answer": item["answer"], "optimum": metadata["optimum"], **hidden}

    @staticmethod  # So that it pickles even if the environment's prompt function does not.
    def reward(prompts: Any, completions: Sequence[Any], answer: Sequence[str] = (), **others: Any) -> list[float]:
        """A reward function for TRL, which passes it the dataset's columns. It logs their mean `optimum` there."""
        if len(answer) != len(completions):
            raise InputError("reward needs an answer for each completion; keep the answer column of rows()")
        replies = list(map(_reply_text, completions))
        episodes = others.get("environments") or [None] * len(replies)
        if "verifications" in others and "labels" in others and not others.get("environments"):
            raise InputError("interactive problems need their tools; give the trainer environment_factory=cf.Episode")
        if others.get("log_metric") and others.get("optimum"):
            others["log_metric"]("optimum", sum(others["optimum"]) / len(replies))
        return [
            float((isinstance(episode, Episode) and episode.accepted) or read_answer(reply) == right)
            for reply, right, episode in zip(replies, answer, episodes, strict=True)
        ]

    def play(self, agent: Callable[[str, Episode], str | None]) -> Played:
        """Score `agent(question, episode)`, which may use the episode's tools and returns its final reply."""
        if not self.rules.interactive or not self.size:
            raise InputError("play needs interactive problems; give interactive=True, and time to plan them")
        won = optimum = calls = verifications = 0.0
        for item in self:
            episode = Episode()
            episode.reset(**self.row(item, True))
            reply = agent(item["question"], episode)
            won += episode.accepted or self.score_answer(reply, item)
            optimum += item["metadata"]["optimum"]
            calls, verifications = calls + episode.calls, verifications + episode.verifications
        return Played(
            success=won / self.size,
            interval=mass_interval(won / self.size, self.size),
            optimum=optimum / self.size,
            share_of_optimum=won / optimum,
            calls=calls / self.size,
            verifications=verifications / self.size,
        )

    def register(self, name: str = "callfront") -> None:
        """Make `reasoning_gym.create_dataset(name, size=, seed=)` give this environment's problems."""
        if self.rules.interactive:
            raise InputError("reasoning-gym has no tools; use TRL, or leave out interactive")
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
        problems = f"{self.size:,} {'interactive ' if self.rules.interactive else ''}problems"
        if isinstance(self.problems, FreshProblems):
            return f"<Environment: {problems} of the {self.problems.split} split, each with its own bank>"
        return f"<Environment: {problems}, distinct prompts: {self.distinct_prompts:,}, optimum {self.optimum}>"


def _reply_text(completion: str | Sequence[Mapping[str, Any]]) -> str | None:
    """A completion is text or a list of messages, whose content is text, a list of typed parts, or missing."""
    if isinstance(completion, str):
        return completion
    if completion[-1].get("role") == "tool":  # The rollout was cut off before the model's next turn.
        return None
    content = completion[-1].get("content")
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content
