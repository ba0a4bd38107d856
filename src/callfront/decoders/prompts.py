"""A bank and its labels in words, and an answer read back exactly."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array

Prompt = Callable[[tuple[int, ...], tuple[int, ...]], str]

# The labels come last so that all secrets share the rest.
TEMPLATE = """\
The bits w0 to w{last} are secret, and ^ means XOR. Find the {bits} target bits:
{target}
Reply with only these {bits} bits, in order and separated by spaces. If several replies fit, give any one.
These facts are known:
{sources}
Their values, in order, are: {labels}
Answer:"""

_FIELD = re.compile(r"\{(\w+)\}")
_TAGGED = re.compile(r"<answer>(.*?)</answer>", re.DOTALL)
_REPLY = re.compile(r"[01](?:[\s,]*[01])*")


def prompt_of(bank: Bank, prompt: Any) -> Prompt:
    """The user's function or template, or else the default, as a function of sources and labels.

    >>> prompt_of(Bank(["10"], ["11", "01"]), "{facts}; {target}?")((0,), (1,))
    'z0 = w0 ^ w1 = 1; a0 = w0?'
    """
    template = TEMPLATE if prompt is None else prompt
    fixed = {
        "bits": str(len(bank.target)),
        "width": str(bank.target.shape[1]),
        "last": str(bank.target.shape[1] - 1),
        "target": "\n".join(f"a{bit} = {_formula(row)}" for bit, row in enumerate(bank.target)),
    }

    @cache
    def line(source: int) -> str:
        return f"z{source} = {_formula(bank.sources[source])}"

    def filled(sources: tuple[int, ...], labels: tuple[int, ...]) -> str:
        if callable(template):
            if not isinstance(text := template(sources, labels), str) or not text:
                raise InputError(f"the prompt function returned {quoted(text)}; return some text")
            return text
        lines = list(map(line, sources))
        facts = [f"{text} = {label}" for text, label in zip(lines, labels, strict=True)]
        told = fixed | {"sources": "\n".join(lines), "labels": answer_text(labels), "facts": "\n".join(facts)}
        return _FIELD.sub(lambda found: told[found[1]] or "(none)", template)

    if not callable(template):
        if not isinstance(template, str):
            raise InputError(f"prompt is {quoted(prompt)}; give a template, or a function of sources and labels")
        used, known = _FIELD.findall(template), [*fixed, "sources", "labels", "facts"]
        for name in used:
            if name not in known:
                raise InputError(f"the prompt has the unknown field {quoted(name)}; use {', '.join(known)}")
        if not {"labels", "facts"} & set(used):
            raise InputError("the prompt never shows the labels; give text, not a path, with {labels} or {facts} in it")
    return filled


def answer_text(bits: Sequence[int]) -> str:
    return " ".join(map(str, bits))


def read_answer(reply: Any) -> str | None:
    """The bits of a reply that is nothing else, or that has them in its one <answer> tag.

    >>> read_answer(" 0,1 1\\n"), read_answer("so <answer>011</answer>"), read_answer("0 1 1 or 1 1 1")
    ('0 1 1', '0 1 1', None)
    """
    if not isinstance(reply, str):
        return None
    if reply.count("<answer>") == 1 and (tagged := _TAGGED.search(reply)):
        reply = tagged[1]
    return " ".join(re.findall("[01]", reply)) if _REPLY.fullmatch(reply.strip()) else None


def _formula(row: Array) -> str:
    return " ^ ".join(f"w{place}" for place in row.nonzero()[0]) or "0"
