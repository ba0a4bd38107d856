"""The text of a question about a bank."""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array

# What a user gives as `prompt`: a template, or a function of the source indices and their labels. Where every
# problem has its own bank, the function takes that bank first.
Wording = str | Callable[..., str]

# The labels come last, so that the prompts of all secrets share a long prefix in a key-value cache.
TEMPLATE = """\
The bits w0 to w{last} are secret, and ^ means XOR. Find the {bits} target bits:
{target}
Reply with only these {bits} bits, in order and separated by spaces. If several replies fit, give any one.
These facts are known:
{sources}
Their values, in order, are: {labels}
Answer:"""

INTERACTIVE_TEMPLATE = """\
The bits w0 to w{last} are secret, and ^ means XOR. Find the {bits} target bits:
{target}
The tool call_source tells you the value of one of these sources:
{sources}
The tool verify tells you whether a guess at all the target bits is right.
Calls allowed: {calls}. Verifications allowed: {verifications}.
End by replying with only the {bits} bits, in order and separated by spaces. If several replies fit, give any one."""

_FIELDS = ("bits", "width", "last", "target", "sources", "labels", "facts")
_INTERACTIVE_FIELDS = (*_FIELDS[:5], "calls", "verifications")
_FIELD = re.compile(r"\{(\w+)\}")


class Prompt:
    """The user's function or template, or else the default template, as a function of sources and labels.

    >>> Prompt(Bank(["10"], ["11", "01"]), "{facts}; {target}?")((0,), (1,))
    'z0 = w0 ^ w1 = 1; a0 = w0?'
    """

    def __init__(self, bank: Bank, wording: Wording | None, fresh: bool = False, interactive: bool = False) -> None:
        default, fields = (INTERACTIVE_TEMPLATE, _INTERACTIVE_FIELDS) if interactive else (TEMPLATE, _FIELDS)
        self.bank, self.wording, self.fresh = bank, default if wording is None else wording, fresh
        self._equations: dict[str, str] = {}
        if callable(self.wording):
            if interactive:
                raise InputError("an interactive prompt has no labels to pass to a function; give a template")
            require_arguments("the prompt function", self.wording, fresh)
            return
        if not isinstance(self.wording, str):
            raise InputError(f"prompt is {quoted(wording)}; give a template, or a function of sources and labels")
        used = _FIELD.findall(self.wording)
        for name in used:
            if name not in fields:
                raise InputError(f"the prompt has the unknown field {quoted(name)}; use {', '.join(fields)}")
        if not interactive and not {"labels", "facts"} & set(used):
            raise InputError("the prompt never shows the labels; give text, not a path, with {labels} or {facts} in it")
        if (fresh or interactive) and not ("target" in used and {"sources", "facts"} & set(used)):
            raise InputError("the prompt never shows the bank; give text with {target} and {sources} in it")

    def __call__(self, sources: tuple[int, ...], labels: tuple[int, ...], **caps: int) -> str:
        """The interactive form gives no labels, and its `calls` and `verifications`."""
        if callable(self.wording):
            text = self.wording(self.bank, sources, labels) if self.fresh else self.wording(sources, labels)
            if not isinstance(text, str) or not text:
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
            "facts": "\n".join(f"{line} = {label}" for line, label in zip(lines, labels, strict=not caps)),
            **{name: str(cap) for name, cap in caps.items()},
        }
        return _FIELD.sub(lambda found: values[found[1]] or "(none)", self.wording)

    def _equation(self, name: str, row: Array, offset: int) -> str:
        if name not in self._equations:
            terms = [f"w{column}" for column in row.nonzero()[0].tolist()]
            if offset or not terms:
                terms.append(str(offset))
            self._equations[name] = f"{name} = {' ^ '.join(terms)}"
        return self._equations[name]


def require_arguments(name: str, function: Callable[..., Any], fresh: bool) -> None:
    """Refuse a user's function that cannot take the sources and labels, after the bank if that is `fresh`."""
    wanted = "three arguments: (bank, sources, labels)" if fresh else "two arguments: (sources, labels)"
    try:
        with suppress(ValueError):  # Some built-in callables have no signature.
            inspect.signature(function).bind(*[()] * (3 if fresh else 2))
    except TypeError:
        raise InputError(f"{name} must take {wanted}") from None


def answer_text(bits: Sequence[int]) -> str:
    return " ".join(map(str, bits))
