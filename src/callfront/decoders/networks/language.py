"""A Hugging Face causal model as a learner, scored exactly from its log-probabilities."""

import copy
import inspect
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from callfront.core.errors import InputError, quoted
from callfront.core.extras import needing
from callfront.core.fields import Array
from callfront.decoders.binary import as_bits
from callfront.decoders.cosets import Cosets
from callfront.decoders.learner import Learner, joint
from callfront.decoders.networks.hardware import device_of
from callfront.decoders.prompts import answer_text, prompt_of
from callfront.search.driver import on_terminal

Tokens = tuple[int, ...]

_CACHED_TOKENS = 4096  # Summed over the branches that advance together.


class LanguageModel(Learner):
    """A causal model by name or folder, or a loaded `model` with its `tokenizer`.

    Each bit's two answers are renormalised. `prompt` is a template or a function of sources and labels, and goes
    through the model's chat template if it has one, unless `chat` is false. No code that comes with a model is
    run, and only safetensors weights are read.
    """

    most_bits = 12
    cheap_targets = 2**10
    sample_size = 16

    def __init__(
        self, model: Any, tokenizer: Any = None, *, prompt: Any = None, chat: bool = True, device: str | None = None
    ) -> None:
        if isinstance(model, str | os.PathLike):
            self.name = str(model)
            model, own = _load(self.name, device_of(device))
            tokenizer = tokenizer or own
        elif tokenizer is None:
            raise InputError("a loaded model needs its tokenizer; give LanguageModel(model, tokenizer)")
        else:
            self.name = getattr(model, "name_or_path", "") or type(model).__name__
        self.model, self.tokenizer, self.prompt = model, tokenizer, prompt
        self.chat = chat and bool(tokenizer.chat_template)
        self._trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        with _evaluating(model):
            self._resumes = self._probe()

    def group(self, cosets: Cosets) -> int:
        return max(1, 128 >> cosets.bits)

    def log_probabilities(self, cosets: Cosets, labels: Array) -> tuple[Array, Array]:
        prompt, bits = prompt_of(cosets.bank, self.prompt), cosets.bits
        trees = [self.answers(prompt(cosets.sources, tuple(row)), bits) for row in labels.tolist()]
        # A choice is the tokens of a prefix and of its two extensions. They part where the three first differ.
        choices = {
            (n, prefix, bit): (tree[bit][prefix], tree[bit + 1][prefix], tree[bit + 1][prefix + (1 << bit)])
            for n, tree in enumerate(trees)
            for bit in range(bits)
            for prefix in range(1 << bit)
        }
        starts = {place: _shared(three) for place, three in choices.items()}
        if not min(starts.values()) or any(zero == one for _, zero, one in choices.values()):
            raise InputError(
                f"the tokenizer of {self.name} cannot spell this prompt and its answers; change the prompt"
            )
        logs = self.token_logs((text for three in choices.values() for text in three[1:]), min(starts.values()))
        odds, outside = np.zeros((2, len(labels), 1 << bits - 1, bits))
        for place, (_, *answers) in choices.items():
            zero, one = (sum(logs[text[: end + 1]] for end in range(starts[place], len(text))) for text in answers)
            odds[place], outside[place] = one - zero, max(0.0, 1 - math.exp(zero) - math.exp(one))
        # The mass outside is averaged over the prefixes of the true targets.
        prefixes = cosets.targets(labels)[..., None] % (1 << np.arange(bits))
        return joint(odds), np.take_along_axis(outside, prefixes, axis=1).mean(axis=(1, 2))

    def answers(self, prompt: str, bits: int) -> list[list[Tokens]]:
        """[i][p]: the prompt and the first i bits of p, tokenised whole, since a token may span any boundary."""
        if self.chat:
            messages = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        gap = "" if self.chat or prompt[-1].isspace() else " "
        levels = [[prompt]] + [
            [prompt + gap + answer_text(row) for row in as_bits(np.arange(1 << size), size).tolist()]
            for size in range(1, bits + 1)
        ]
        encoded = (self.tokenizer(texts, add_special_tokens=not self.chat, verbose=False) for texts in levels)
        return [[tuple(tokens) for tokens in level["input_ids"]] for level in encoded]

    def token_logs(self, texts: Iterable[Tokens], first: int) -> dict[Tokens, float]:
        """For every prefix of `texts` longer than `first`, the log-probability of its last token."""
        ordered = [*sorted(set(texts)), ()]
        leaves = [text for text, following in pairwise(ordered) if following[: len(text)] != text]
        longest, room = max(map(len, leaves)), getattr(self.model.config, "max_position_embeddings", None)
        if room is not None and longest > room > 0:
            raise InputError(f"the prompt and answer take {longest} tokens but {self.name} reads {room}; shorten it")
        logs: dict[Tokens, float] = {}
        with _evaluating(self.model):
            for root in _split(leaves, 0):
                self._walk([root], 0, None, first, logs)
        return logs

    def _walk(self, groups: list[list[Tokens]], done: int, cache: Any, first: int, logs: dict[Tokens, float]) -> None:
        """Advance each group to the next place where any of them parts. Row i of `cache` has read group i to `done`."""
        end = min(_shared(group) for group in groups)
        inputs = torch.tensor([group[0][0 if cache is None else done : end] for group in groups])
        places = range(max(done + 1, min(first, end)), end + 1)
        options = {"logits_to_keep": len(places)} if self._trims else {}
        output = self.model(input_ids=inputs.to(self.model.device), cache=cache, use_cache=self._resumes, **options)
        for group, rows in zip(groups, output.logits[:, -len(places) :], strict=True):
            for place, row in zip(places, rows.float().log_softmax(dim=-1).cpu().numpy(), strict=True):
                logs |= {text[: place + 1]: float(row[text[place]]) for text in group if len(text) > place}
        cache, width = output.cache if self._resumes else None, max(1, _CACHED_TOKENS // end)
        del output
        branches = [(row, branch) for row, group in enumerate(groups) for branch in _split(group, end)]
        for start in range(0, len(branches), width):
            parents, some = zip(*branches[start : start + width], strict=True)
            own = cache if start + width >= len(branches) else copy.deepcopy(cache)
            if own is not None:
                own.reorder_cache(torch.tensor(parents))
            self._walk(list(some), end, own, first, logs)

    def _probe(self) -> bool:
        """Whether the model can go on from its cache by several tokens. If not, each branch is read from its start.

        Some recurrent models accept that and silently forget their state.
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
    return next((place for place, token in enumerate(low) if token != high[place]), len(low))


def _split(texts: Sequence[Tokens], place: int) -> list[list[Tokens]]:
    """Group the texts that go on after `place` by their token there."""
    groups = defaultdict(list)
    for text in texts:
        if len(text) > place + 1:
            groups[text[place]].append(text)
    return list(groups.values())


def _load(name: str, device: torch.device) -> tuple[Any, Any]:
    with needing():
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils import logging
    from safetensors import SafetensorError

    # Else, for a model with only pickled weights, transformers would ask the Hub to convert them.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    shown, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.set_verbosity_error()
    if not on_terminal():
        logging.disable_progress_bar()
    try:
        model, loading = AutoModelForCausalLM.from_pretrained(
            name,
            trust_remote_code=False,
            use_safetensors=True,
            attn_implementation="eager",  # Left open, a model's configuration could name a kernel to download.
            dtype=torch.float32 if device.type == "cpu" else "auto",
            output_loading_info=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which callfront never runs"
        raise InputError(
            f"the model {quoted(name)} cannot be loaded ({cause}); check the spelling, and give exact, a model file, "
            "or the name or folder of a Hugging Face causal model with safetensors weights"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        if shown:
            logging.enable_progress_bar()
    if loading["missing_keys"]:
        raise InputError(f"{name} is not a whole causal language model; give one that generates text")
    return model.to(device), tokenizer
