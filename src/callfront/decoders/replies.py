"""Read the one answer in a model's reply."""

import re

# A block of reasoning. One that is never closed runs to the end of the reply.
_REASONING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)
_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>")

# LaTeX and Markdown that change only how the bits look.
_STYLE = re.compile(
    r"\\(?:text[a-z]*|math[a-z]+|left|right|q?quad|[ ,;:!()\[\]\\])|\\(?:begin|end)\{[a-z]+\}"
    r"|```[a-z]*|[$*`~&\"'{}()\[\]]"
)
_NAMED_BIT = r"\ba[_ ]{0,2}([0-9]{1,6})\s*=\s*([01])\b"
_NAMED_BITS = re.compile(rf"{_NAMED_BIT}(?:[\s,;-]+(?:and )?{_NAMED_BIT})*")
_BARE = re.compile(r"\s*([01](?:[\s,]*[01])*)\s*(?:\.\s*)?")
# Bits among words. A blank line ends them, and they are no part of a longer word or number.
_RUN, _END = r"[01](?:[ \t,]*+(?:\r?\n[ \t]*+)?[01])*", r"(?!\w|\.[0-9])"
_BITS = rf"(?>{_RUN}){_END}"
_MARKER = r"(?:<answer>|\\boxed|\\fbox|\banswer(?: is\b|\s*+[:=]| *+\n))"
_NAMES = r"(?:a[a0-9_, ]*+=\s*+)?"  # As in "(a0, a1) = (1, 0)".
_MARKED = re.compile(rf"{_MARKER}[\s:]*+{_NAMES}({_BITS})", re.IGNORECASE)
_ANY_BITS = re.compile(rf"(?<![\w.]){_RUN}{_END}")
_OR = r"(?:\b(?:or|and)\b|/)[\s,]*+(?:(?:maybe|perhaps|possibly|else)\b[\s,]*+)?"
_OR_AFTER = re.compile(rf"[\s,.]*+{_OR}[01]\b", re.IGNORECASE)
_OR_BEFORE = re.compile(rf"(?<![\w.])({_BITS})[\s,.]*+{_OR}(?:(?:the|final)\s*+)*\Z", re.IGNORECASE)
_LOOK_BACK = 500  # Characters before the first marked answer in which an alternative to it is looked for.


def read_answer(reply: object) -> str | None:
    r"""The bits that a reply gives, with spaces between them; None if it gives no answer, or more than one.

    Apart from its reasoning, the reply is only the bits, or marks them: in `<answer>` or `\boxed{}`, or after
    "Answer:" or "the answer is". Bits before the first mark are working, unless they are offered as an alternative.

    >>> read_answer(" 0,1 1.\n"), read_answer(r"so $\boxed{011}$"), read_answer("<think>1 1 1?</think>Answer: 0 1 1")
    ('0 1 1', '0 1 1', '0 1 1')
    >>> read_answer("0 1 1 or 1 1 1"), read_answer("Answer: 0 1 1, or else 1 1 1")
    (None, None)
    """
    if not isinstance(reply, str):
        return None
    text = _NAMED_BITS.sub(_unnamed, _STYLE.sub(" ", _without_reasoning(reply)))
    if bare := _BARE.fullmatch(text):
        return _spaced(bare[1])
    marked = list(_MARKED.finditer(text))
    if not marked or any(_OR_AFTER.match(text, one.end()) for one in marked):
        return None
    answer, before = _spaced(marked[0][1]), text[: marked[0].start()]
    unmarked = _ANY_BITS.findall(text, marked[0].end())
    if earlier := _BARE.fullmatch(before) or _OR_BEFORE.search(before[-_LOOK_BACK:]):
        unmarked.append(earlier[1])
    # Unmarked bits are an answer, or a list of answers, if their number is a multiple of the answer's.
    offered = {bits for bits in map(_spaced, unmarked) if len(bits.split()) % len(answer.split()) == 0}
    offered |= {_spaced(one[1]) for one in marked}
    return answer if offered == {answer} else None


def _spaced(bits: str) -> str:
    return " ".join(re.findall("[01]", bits))


def _unnamed(named: re.Match[str]) -> str:
    """Turn "a0 = 1, a1 = 0" into "1 0", if the names count up from 0."""
    numbers, bits = zip(*re.findall(_NAMED_BIT, named[0]), strict=True)
    return " ".join(bits) if list(map(int, numbers)) == list(range(len(bits))) else named[0]


def _without_reasoning(reply: str) -> str:
    # Some chat templates end with the opening tag, so that the reply holds only the closing one.
    first = _REASONING_TAG.search(reply)
    if first and first[1]:
        reply = reply[first.end() :]
    outside = _REASONING.split(reply)[::2]
    # The separator keeps the bits on the two sides of a block from being read as one answer.
    return "|".join(text for text in outside if text.strip())
