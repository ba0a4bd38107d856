"""The verb `ruler`, and pooling its results over banks."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from callfront.api.budget import is_word
from callfront.banks.bank import Bank
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place, quoted
from callfront.core.numbers import count
from callfront.decoders.binary import require_binary
from callfront.decoders.environment import Environment
from callfront.decoders.learner import Exact, Function, Learner
from callfront.decoders.problems import FreshProblems, refuse_without_fresh, rules_of
from callfront.decoders.prompts import Prompt, Wording
from callfront.decoders.recipe import LEARNERS
from callfront.decoders.ruler import measure, measure_split
from callfront.decoders.scoring import Pool, Score, SplitScore, pooled
from callfront.decoders.training import TrainingRun
from callfront.files.model import load_learner
from callfront.search.driver import Driver

_SPLIT_SIZE = 200


def ruler(
    bank: Bank | Environment,
    learner: PathLike | Learner | TrainingRun | Callable[..., Any],
    sources: Iterable[int | str] | None = None,
    *,
    curriculum: str | None = None,
    calls: int | None = None,
    fresh: bool = False,
    split: str | None = None,
    degree: int | None = None,
    size: int | None = None,
    curricula: bool = False,
    sweep: bool = False,
    secrets: int | str | None = None,
    seed: int = 0,
    bayes_loss: bool = False,
    prompt: Wording | None = None,
    chat: bool = True,
    acquisition: str | None = None,
    runs: int | None = None,
    device: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Score | SplitScore:
    """Measure how many of the bits that sources deliver a learner uses.

    Bits used, k + log2 E P(A* | labels), are at most the bits delivered, ρ(S) (*Verification with Transfer*,
    equation 15). `learner` is "exact", a trained learner or its file, a Hugging Face model's name or
    folder, or a function of (source indices, labels) that returns 2^k probabilities, a at index Σ a_i 2^i.
    `sources` defaults to those of `plan(bank)`. The learner is asked once for each pattern of labels.

    With `fresh`, it is scored on `size` problems (default 200) of `environment`'s test split, and a function takes
    each problem's bank first. An environment in place of `bank` gives its own problems and prompt.

    >>> bank = Bank(["1000", "0100"], ["1010", "0110", "0010"])
    >>> result = ruler(bank, lambda sources, labels: [1 / 4] * 4, sources=[0, 2])
    >>> result.bits_used, result.bits_delivered, ruler(bank, "exact", [0, 2]).bits_used
    (0.0, 1.0, 1.0)
    """
    wording = prompt
    if isinstance(bank, Environment):
        if fresh or seed or any(option is not None for option in (sources, curriculum, calls, split, degree, size)):
            raise InputError("an environment has its own problems; leave out the options that choose them")
        if bank.rules.interactive:
            raise InputError("the ruler scores a model that is shown labels; use an interactive environment's play")
        wording = bank.wording if prompt is None else prompt
        if isinstance(bank.problems, FreshProblems):
            fresh, split, degree, size = True, bank.problems.split, bank.problems.degree, bank.size
            sources, curriculum, calls = bank.rules.sources, bank.rules.curriculum, bank.rules.calls
        else:
            sources = bank.sources
        seed, bank = bank.seed, bank.bank
    require_binary("ruler", bank)
    seed, size = count("seed", seed), None if size is None else count("size", size, 1)
    if not fresh:
        refuse_without_fresh(split=split, degree=degree, size=size)
    elif secrets is not None or runs is not None or bayes_loss:
        raise InputError("secrets, runs and bayes_loss are for one bank; with fresh, leave them out and give a size")
    if secrets is not None:
        secrets = "all" if is_word(secrets, "all") else count("secrets", secrets, 1)
    Prompt(bank, wording, fresh)  # A faulty template is refused before a model is loaded.
    driver = Driver(time_limit, threads)  # Loading counts against the time limit, but Ctrl-C aborts it at once.
    scored = _learner_of(learner, bank, device)
    prompt = wording if scored.reads_text else prompt
    scored = scored.configured(prompt=prompt, chat=chat, acquisition=acquisition, seed=seed)
    if fresh:
        scored = scored.for_fresh_banks()
    scored.check(bank)
    if device is not None and (isinstance(scored, Exact | Function) or not isinstance(learner, str | os.PathLike)):
        raise InputError("device says where to load a model that is given by name; leave it out")
    if runs is not None:
        runs = count("runs", runs, 1)
        if not scored.post_trains:
            raise InputError("runs goes on training a network; give an in-context, in-weight or posterior learner")
    with driver:
        if fresh:
            rules = rules_of(bank, sources, curriculum, calls, None, False)
            problems = FreshProblems.checked(bank, rules, "test" if split is None else split, degree, driver)
            return driver.deliver(measure_split(problems, size or _SPLIT_SIZE, seed, scored, driver, curricula, sweep))
        result = measure(
            bank,
            scored,
            driver,
            sources=sources,
            curriculum=curriculum,
            calls=calls,
            curricula=curricula,
            sweep=sweep,
            secrets=secrets,
            seed=seed,
            bayes_loss=bayes_loss,
            runs=runs,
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
        raise InputError(f"pool was given {quoted(given or scores)}; give a list of results of ruler, each on one bank")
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
    if is_word(name, "exact"):
        return Exact()
    if name in LEARNERS and not os.path.isdir(name):
        raise InputError(f"the learner {name} must be trained first; run train, and give its model file")
    from callfront.api.language import LanguageModel

    return LanguageModel(name, device=device)
