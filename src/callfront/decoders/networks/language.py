"""A Hugging Face causal model as a learner, scored exactly from its log-probabilities."""

import copy
import inspect
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch

from callfront.core import memory
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.decoders.binary import as_bits
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import Learner, abandon_if_stopped, joint
from callfront.decoders.networks.hardware import PASS_WORK, device_of, idle_cores, operator_threads
from callfront.decoders.networks.hugging_face import load_pretrained
from callfront.decoders.prompts import Prompt, Wording, answer_text
from callfront.search.driver import Driver

Tokens = tuple[int, ...]

_CACHED_TOKENS = 4096  # The most tokens in the key-value cache of one batch of branches.
_MIN_PASS_TOKENS = 64  # However large the model, a forward pass may read this many tokens.
_TEXTS_AT_ONCE = 256  # Texts that are tokenised between two looks at the time limit.
_IDLE_CHECK_SECONDS = 1.0


class LanguageModel(Learner):
    """A causal model by name or folder, or a loaded `model` with its `tokenizer`.

    Each bit's two answers are renormalised. `prompt` is a template or a function of sources and labels, and goes
    through the model's chat template if it has one, unless `chat` is false. No code that comes with a model is
    run, and only safetensors weights are read.
    """

    max_bits = 12
    exhaustive_limit = 2**10
    sample_size = 16
    reads_text = True
    knows_one_bank = False

    @operator_threads(1)
    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        prompt: Wording | None = None,
        chat: bool = True,
        device: str | None = None,
    ) -> None:
        if isinstance(model, str | os.PathLike):
            self.name = str(model)
            model, own = load_pretrained(self.name, device_of(device))
            tokenizer = tokenizer or own
        elif tokenizer is None:
            raise InputError("a loaded model needs its tokenizer; give LanguageModel(model, tokenizer)")
        else:
            self.name = getattr(model, "name_or_path", "") or type(model).__name__
        self.model, self.tokenizer, self.prompt = model, tokenizer, prompt
        self.chat = chat and bool(tokenizer.chat_template)
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        with _evaluating(model):
            self._resumes = self._probe()
        self._tokens_per_pass = max(_MIN_PASS_TOKENS, 3 * PASS_WORK // sum(map(torch.numel, model.parameters())))
        self._idle_cores, self._idle_checked = 1, -math.inf

    def configured(
        self, *, prompt: Wording | None = None, chat: bool = True, acquisition: str | None = None, seed: int = 0
    ) -> Self:
        super().configured(acquisition=acquisition)
        return self._replaced(prompt=self.prompt if prompt is None else prompt, chat=self.chat and chat)

    def group_size(self, cosets: Cosets, threads: int) -> int:
        return max(1, 128 >> cosets.bits)

    def log_probabilities(self, cosets: Cosets, labels: Array, driver: Driver) -> tuple[Array, Array]:
        prompt, bits = Prompt(cosets.bank, self.prompt, self.fresh), cosets.bits
        trees = [self.answers(prompt(cosets.sources, row), bits, driver) for row in cosets.observed(labels)]
        # For each bit after each prefix: the tokens of the prefix, of the prefix and 0, and of the prefix and 1.
        # The two answers are scored from the first token on which the three do not all agree.
        choices = {
            (n, prefix, bit): (tree[bit][prefix], tree[bit + 1][prefix], tree[bit + 1][prefix + (1 << bit)])
            for n, tree in enumerate(trees)
            for bit in range(bits)
            for prefix in range(1 << bit)
        }
        starts = {position: _shared(three) for position, three in choices.items()}
        if not min(starts.values()) or any(zero == one for _, zero, one in choices.values()):
            raise InputError(
                f"the tokenizer of {self.name} cannot spell this prompt and its answers; change the prompt"
            )
        logs = self.token_logs((text for three in choices.values() for text in three[1:]), min(starts.values()), driver)
        odds, outside = np.zeros((2, len(labels), 1 << (bits - 1), bits))
        for position, (_, *answers) in choices.items():
            zero, one = (sum(logs[text[: end + 1]] for end in range(starts[position], len(text))) for text in answers)
            odds[position], outside[position] = one - zero, max(0.0, 1 - math.exp(zero) - math.exp(one))
        # The mass outside is averaged over the prefixes of the true targets.
        prefixes = cosets.targets(labels)[..., None] % (1 << np.arange(bits))
        return joint(odds), np.take_along_axis(outside, prefixes, axis=1).mean(axis=(1, 2))

    def answers(self, prompt: str, bits: int, driver: Driver) -> list[list[Tokens]]:
        """[i][p]: the tokens of the prompt and the i bits of p, encoded together since a token may span both."""
        if self.chat:
            messages = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        gap = "" if self.chat or prompt[-1].isspace() else " "
        opening = () if self.chat else self._opening_tokens(prompt)  # A chat template writes its own.
        levels: list[list[Tokens]] = [[] for _ in range(bits + 1)]
        for size, level in enumerate(levels):
            rows = as_bits(np.arange(1 << size), size).tolist()
            texts = [prompt + gap + answer_text(row) if size else prompt for row in rows]
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                abandon_if_stopped(driver)
                encoded = self.tokenizer(texts[start : start + _TEXTS_AT_ONCE], add_special_tokens=False, verbose=False)
                level.extend((*opening, *tokens) for tokens in encoded["input_ids"])
            if not size:
                needed = 200 * len(level[0]) * 2**bits
                memory.require(needed, "scoring this prompt", "shorten it, or give fewer target bits")
        return levels

    def _opening_tokens(self, text: str) -> Tokens:
        """The special tokens, such as BOS, that the tokenizer puts before a text.

        Those that it puts after one, such as EOS, are never used, because the text that we score goes on.
        """
        bare, whole = (
            self.tokenizer(text, add_special_tokens=add, verbose=False)["input_ids"] for add in (False, True)
        )
        starts = (start for start in range(len(whole) - len(bare) + 1) if whole[start : start + len(bare)] == bare)
        return tuple(whole[: next(starts, 0)])

    def token_logs(self, texts: Iterable[Tokens], first: int, driver: Driver) -> dict[Tokens, float]:
        """For every prefix of `texts` longer than `first`, the log-probability of its last token."""
        ordered = [*sorted(set(texts)), ()]
        leaves = [text for text, following in pairwise(ordered) if following[: len(text)] != text]
        longest, context = max(map(len, leaves)), getattr(self.model.config, "max_position_embeddings", None)
        if context is not None and longest > context > 0:
            raise InputError(f"the prompt and answer take {longest} tokens but {self.name} reads {context}; shorten it")
        logs: dict[Tokens, float] = {}

        def walk_all() -> None:
            with _evaluating(self.model):
                for root in _split(leaves, 0):
                    self._walk([root], 0, None, first, logs, driver)

        # OpenMP keeps a pool for each thread that calls it. In a forked child the main thread's pool is dead, and
        # using it would hang, so the work runs on a new thread.
        with operator_threads(1), ThreadPoolExecutor(1) as thread:
            thread.submit(walk_all).result()
        return logs

    def _walk(
        self, groups: list[list[Tokens]], done: int, cache: Any, first: int, logs: dict[Tokens, float], driver: Driver
    ) -> None:
        """Search the trie of the texts depth first, a batch of branches at a time, and fill `logs`.

        The texts of a group share more than `done` tokens, and row i of `cache` holds the first `done` of group i.
        One forward pass takes every group to the next position at which any of them branches.
        """
        abandon_if_stopped(driver)
        end = min(_shared(group) for group in groups)
        if self._resumes:  # A long prompt is read in pieces, but in few enough for this recursion.
            end = min(end, done + max(self._tokens_per_pass // len(groups), end // 100, 1))
        inputs = torch.tensor([group[0][0 if cache is None else done : end] for group in groups])
        positions = range(max(done + 1, min(first, end)), end + 1)
        options = {"logits_to_keep": len(positions)} if self._trims_logits else {}
        torch.set_num_threads(self._threads(driver))
        output = self.model(input_ids=inputs.to(self.model.device), cache=cache, use_cache=self._resumes, **options)
        for group, rows in zip(groups, output.logits[:, -len(positions) :], strict=True):
            for position, row in zip(positions, rows.float().log_softmax(dim=-1).cpu().numpy(), strict=True):
                if position >= first:
                    logs |= {text[: position + 1]: float(row[text[position]]) for text in group if len(text) > position}
        cache = output.cache if self._resumes else None
        del output
        branches = [(row, branch) for row, group in enumerate(groups) for branch in _split(group, end)]
        width = self._batch_size(end)
        for start in range(0, len(branches), width):
            parents, some = zip(*branches[start : start + width], strict=True)
            own = cache if start + width >= len(branches) else copy.deepcopy(cache)
            if own is not None:
                own.reorder_cache(torch.tensor(parents))
            self._walk(list(some), end, own, first, logs, driver)

    def _batch_size(self, length: int) -> int:
        """How many branches of `length` tokens to advance together, so that their caches fit in memory."""
        tokens = _CACHED_TOKENS if self._resumes else min(_CACHED_TOKENS, self._tokens_per_pass)
        if self.model.device.type == "cpu":
            config = self.model.config.get_text_config()
            # Keys and values in float32, with room for the copies that deeper levels of the search will make.
            per_token = 4 * 8 * getattr(config, "hidden_size", 0) * getattr(config, "num_hidden_layers", 0)
            while tokens > length and not memory.fits(tokens * per_token):
                tokens //= 2
        return max(1, tokens // length)

    def _threads(self, driver: Driver) -> int:
        """Threads for the next pass. Each waits for the others after every operator, so each needs an idle core."""
        large = self._tokens_per_pass < _CACHED_TOKENS
        if driver.threads > 1 and large and time.monotonic() - self._idle_checked >= _IDLE_CHECK_SECONDS:
            self._idle_cores, self._idle_checked = idle_cores(), time.monotonic()
        return min(driver.threads, self._idle_cores)

    def _probe(self) -> bool:
        """Test whether the model can continue from its cache by several tokens. If not, each branch is read whole.

        Some recurrent models accept such a call and silently forget their state, so the logits are compared.
        """
        tokens = torch.tensor([[5, 6, 7, 8, 9], [5, 6, 7, 3, 4]], device=self.model.device)
        whole, start = self.model(input_ids=tokens).logits.float(), self.model(input_ids=tokens[:1, :3], use_cache=True)
        noise = (1e-4 if self.model.dtype == torch.float32 else 2e-2) * whole.abs().max()
        if (whole[0, :3] - whole[1, :3]).abs().max() > noise:
            raise InputError(f"{self.name} reads ahead, so it is no causal model; give one that generates text")
        if getattr(start, "cache", None) is None:
            return False
        start.cache.reorder_cache(torch.tensor([0, 0]))
        rest = self.model(input_ids=tokens[:, 3:], cache=start.cache, use_cache=True).logits
        return bool((rest - whole[:, 3:]).abs().max() <= noise)

    def __repr__(self) -> str:
        return f"<LanguageModel {self.name}>"


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """No dropout and no gradients; a model that is being trained is handed back as it was."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training


def _shared(texts: Sequence[Tokens]) -> int:
    """The length of the prefix that all have in common."""
    low, high = min(texts), max(texts)
    return next((position for position, token in enumerate(low) if token != high[position]), len(low))


def _split(texts: Sequence[Tokens], position: int) -> list[list[Tokens]]:
    """Group the texts that go on after `position` by their token there."""
    groups = defaultdict(list)
    for text in texts:
        if len(text) > position + 1:
            groups[text[position]].append(text)
    return list(groups.values())
