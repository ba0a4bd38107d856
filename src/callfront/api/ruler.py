"""The verb `ruler`, and pooling its results over banks."""

import copy
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from callfront.api.train import TrainingRun
from callfront.banks.bank import Bank
from callfront.core.arguments import choice
from callfront.core.errors import InputError, place, quoted
from callfront.core.numbers import count
from callfront.decoders.binary import Words, require_binary
from callfront.decoders.cosets import Cosets
from callfront.decoders.curricula import CURRICULA, Curricula
from callfront.decoders.learner import Exact, Function, Learner
from callfront.decoders.prompts import prompt_of
from callfront.decoders.recipe import LEARNERS
from callfront.decoders.runs import ACQUISITIONS
from callfront.decoders.scoring import Pool, Score, pooled, score
from callfront.decoders.training_tasks import course
from callfront.decoders.training_tasks.in_context import InContext
from callfront.files.model import load_learner
from callfront.search.driver import Driver


def ruler(
    bank: Bank,
    learner: Any,
    sources: Iterable[int | str] | None = None,
    *,
    curriculum: str | None = None,
    calls: int | None = None,
    curricula: bool = False,
    sweep: bool = False,
    secrets: int | str | None = None,
    seed: int = 0,
    bayes_loss: bool = False,
    prompt: Any = None,
    chat: bool = True,
    acquisition: str | None = None,
    runs: int | None = None,
    device: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Score:
    """Measure how many of the bits that sources deliver a learner uses.

    Bits used, k + log2 E P(A* | labels), are at most the bits delivered, ρ(S) (*Verification with Transfer*,
    equation 15). `learner` is "exact", a trained learner or its file, a Hugging Face model's name or
    folder, or a function of (source indices, labels) that returns 2^k probabilities, a at index Σ a_i 2^i.
    `sources` defaults to those of `plan(bank)`. The learner is asked once for each pattern of labels.

    >>> bank = Bank(["1000", "0100"], ["1010", "0110", "0010"])
    >>> result = ruler(bank, lambda sources, labels: [1 / 4] * 4, sources=[0, 2])
    >>> result.bits_used, result.bits_delivered, ruler(bank, "exact", [0, 2]).bits_used
    (0.0, 1.0, 1.0)
    """
    require_binary("ruler", bank)
    seed = count("seed", seed)
    secrets = secrets if secrets is None or secrets == "all" else count("secrets", secrets, 1)
    prompt_of(bank, prompt)  # A faulty template is refused before a model is loaded.
    scored = _configured(_learner_of(learner, bank, device), prompt, chat, acquisition, seed)
    scored.check(bank)
    if device is not None and (isinstance(scored, Exact | Function) or not isinstance(learner, str | os.PathLike)):
        raise InputError("device says where to load a model that is given by name; leave it out")
    if runs is not None:
        runs = count("runs", runs, 1)
        if not scored.post_trains:
            raise InputError("runs goes on training a network; give an in-context, in-weight or posterior learner")
    with Driver(time_limit, threads) as driver, _threads(threads):
        chooser = Curricula(bank, seed, driver)
        name, chosen = chooser.choose(sources, curriculum, calls)

        @cache
        def measured(chosen: tuple[int, ...], post_train: bool) -> Score:
            cosets = Cosets(bank, chosen)
            result = score(scored, cosets, secrets, seed, driver)
            if runs is None or not post_train:
                return result
            from callfront.decoders.networks.post_training import post_train as run

            return replace(result, runs=run(scored, cosets, runs, seed, driver))

        def each(choices: Iterable[tuple[str | None, int | None]], post_train: bool) -> tuple[Score, ...]:
            return tuple(
                replace(measured(chooser.sources(name, b) if name else chosen[:b], post_train), curriculum=name)
                for name, b in choices
                if not driver.stopped
            )

        result, budget = measured(chosen, True), calls if name else len(chosen)
        result = replace(
            result,
            curriculum=name,
            curricula=each(((other, budget) for other in CURRICULA), True) if curricula else (),
            sweep=each(((name, b) for b in range(1 + (chooser.rank if name else len(chosen)))), False) if sweep else (),
            bayes_loss=course.bayes_loss(InContext(Words.of(bank))) if bayes_loss else None,
            stopped=driver.stopped,
        )
        return driver.deliver(result)


def pool(scores: Iterable[Score]) -> Pool:
    """Pool results of `ruler` over banks or seeds, as the paper does: average probabilities, then take logarithms.

    >>> bank = Bank(["10", "01"], ["10", "01"])
    >>> round(pool(ruler(bank, "exact", sources) for sources in ([0], [0, 1])).bits_used, 3)
    1.585
    """
    given = tuple(scores) if isinstance(scores, Iterable) else ()
    if not given or not all(isinstance(one, Score) for one in given):
        raise InputError(f"pool was given {quoted(given or scores)}; give a list of results of ruler")
    return pooled(given)


def _learner_of(given: Any, bank: Bank, device: str | None) -> Learner:
    if isinstance(given, TrainingRun):
        return given.learner
    if isinstance(given, Learner):
        return given
    if hasattr(given, "generate") and hasattr(given, "config"):
        raise InputError("a loaded model needs its tokenizer; give cf.LanguageModel(model, tokenizer)")
    if callable(given):
        return Function(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"learner is {quoted(given)}; give exact, a trained learner, a model's name or a function")
    name = str(os.fspath(given))
    if os.path.isfile(name) or name.lower().endswith(".safetensors"):
        with place(name):
            trained = load_learner(name, device)
            trained.check(bank)
            return trained
    if name.strip().lower() == "exact":
        return Exact()
    if name in LEARNERS and not os.path.isdir(name):
        raise InputError(f"the learner {name} must be trained first; run train, and give its model file")
    from callfront.api.language import LanguageModel

    return LanguageModel(name, device=device)


def _configured(learner: Learner, prompt: Any, chat: bool, acquisition: Any, seed: int) -> Learner:
    """A copy with the options that only some kinds of learner take."""
    changed: Any = copy.copy(learner)
    if prompt is not None or not chat:
        if not hasattr(learner, "prompt"):
            raise InputError(f"the learner {learner.name} reads no text; leave out prompt and chat")
        changed.prompt, changed.chat = changed.prompt if prompt is None else prompt, changed.chat and chat
    if hasattr(learner, "acquisition"):
        changed.acquisition = choice("acquisition", "sft" if acquisition is None else acquisition, ACQUISITIONS)
        changed.seed = seed
        changed.name = f"{learner.name} ({changed.acquisition})"
    elif acquisition is not None:
        raise InputError(f"acquisition is for the in-weight learner, not {learner.name}; leave it out")
    return changed


def _threads(threads: int | None) -> AbstractContextManager[None]:
    if threads is None or sys.modules.get("torch") is None:
        return nullcontext()
    from callfront.decoders.networks.hardware import using_threads

    return using_threads(threads)
