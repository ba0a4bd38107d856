"""The text of a question about a bank, and the exact reading of a model's reply."""

import re
from collections.abc import Callable, Sequence

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array

# What a user gives as `prompt`: a template, or a function of the source indices and their labels.
Wording = str | Callable[[tuple[int, ...], tuple[int, ...]], str]

# The labels come last, so that the prompts of all secrets share a long prefix in a key-value cache.
TEMPLATE = """\
The bits w0 to w{last} are secret, and ^ means XOR. Find the {bits} target bits:
{target}
Reply with only these {bits} bits, in order and separated by spaces. If several replies fit, give any one.
These facts are known:
{sources}
Their values, in order, are: {labels}
Answer:"""

_FIELDS = ("bits", "width", "last", "target", "sources", "labels", "facts")
_FIELD = re.compile(r"\{(\w+)\}")
# A block of reasoning. One that is never closed runs to the end of the reply.
_REASONING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)
_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>")
_TAGGED = re.compile(r"<answer>(.*?)</answer>", re.DOTALL)
_BITS = re.compile(r"[01](?:[\s,]*[01])*")


class Prompt:
    """The user's function or template, or else the default template, as a function of sources and labels.

    >>> Prompt(Bank(["10"], ["11", "01"]), "{facts}; {target}?")((0,), (1,))
    'z0 = w0 ^ w1 = 1; a0 = w0?'
    """

    def __init__(self, bank: Bank, wording: Wording | None) -> None:
        self.bank, self.wording = bank, TEMPLATE if wording is None else wording
        self._equations: dict[str, str] = {}
        if callable(self.wording):
            return
        if not isinstance(self.wording, str):
            raise InputError(f"prompt is {quoted(wording)}; give a template, or a function of sources and labels")
        used = _FIELD.findall(self.wording)
        for name in used:
            if name not in _FIELDS:
                raise InputError(f"the prompt has the unknown field {quoted(name)}; use {', '.join(_FIELDS)}")
        if not {"labels", "facts"} & set(used):
            raise InputError("the prompt never shows the labels; give text, not a path, with {labels} or {facts} in it")

    def __call__(self, sources: tuple[int, ...], labels: tuple[int, ...]) -> str:
        if callable(self.wording):
            if not isinstance(text := self.wording(sources, labels), str) or not text:
                raise InputError(f"the prompt function returned {quoted(text)}; return some text")
            return text
        bits, width = self.bank.target.shape
        lines = [
            self._equation(f"z{source}", self.bank.sources[source], self.bank.offsets[source]) for source in sources
        ]
        values = {
            "bits": str(bits),
            "width": str(width),
            "last": str(width - 1),
            "target": "\n".join(self._equation(f"a{bit}", self.bank.target[bit], 0) for bit in range(bits)),
            "sources": "\n".join(lines),
            "labels": answer_text(labels),
            "facts": "\n".join(f"{line} = {label}" for line, label in zip(lines, labels, strict=True)),
        }
        return _FIELD.sub(lambda found: values[found[1]] or "(none)", self.wording)

    def _equation(self, name: str, row: Array, offset: int) -> str:
        if name not in self._equations:
            terms = [f"w{column}" for column in row.nonzero()[0].tolist()]
            if offset or not terms:
                terms.append(str(offset))
            self._equations[name] = f"{name} = {' ^ '.join(terms)}"
        return self._equations[name]


def answer_text(bits: Sequence[int]) -> str:
    return " ".join(map(str, bits))


def read_answer(reply: object) -> str | None:
    """The bits of a reply that, apart from its reasoning, is nothing else or has them in its one <answer> tag.

    >>> read_answer(" 0,1 1\\n"), read_answer("so <answer>011</answer>"), read_answer("0 1 1 or 1 1 1")
    ('0 1 1', '0 1 1', None)
    >>> read_answer("<think>1 1 1? No.</think> 0 1 1")
    '0 1 1'
    """
    if not isinstance(reply, str):
        return None
    text = _without_reasoning(reply)
    if text.count("<answer>") == 1 and (tagged := _TAGGED.search(text)):
        text = tagged[1]
    return " ".join(re.findall("[01]", text)) if _BITS.fullmatch(text.strip()) else None


def _without_reasoning(reply: str) -> str:
    # Some chat templates end with the opening tag, so that the reply holds only the closing one.
    first = _REASONING_TAG.search(reply)
    if first and first[1]:
        reply = reply[first.end() :]
    outside = _REASONING.split(reply)[::2]
    # The separator keeps the bits on the two sides of a block from being read as one answer.
    return "|".join(text for text in outside if text.strip())
