"""The spellings within one column of labels: which are one value, which are versions, and which are in doubt."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from callfront.core.arguments import choice
from callfront.core.errors import quoted
from callfront.core.spelling import MISSING_WORDS, VERSION, ZERO_ENDED_VERSION, caseless, composed, plain_number
from callfront.tables.columns import CellError, Codes, Label, number

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+|,(?:0{1,2}|0{4,}))?")  # Not 1,000, which may be a thousand.
_CASELESS_WORDS = frozenset(("true", "false", "yes", "no", "pass", "fail", *MISSING_WORDS))
_NAMES_A_VERSION = re.compile(r"version|(?<![a-z])(ver|release)(?![a-z])", re.IGNORECASE)


def letter_case_of(given: Any) -> str | None:
    return None if given is None else choice("letter_case", given, ("merge", "keep"))


def merge_spellings(
    labels: Sequence[Label], codes: Any, column: str, letter_case: str | None
) -> tuple[tuple[Label, ...], Codes]:
    """A column's distinct `labels` and its rows' `codes`, with each value under the first of its spellings.

    Labels that differ only in letter case are merged, kept or, where `letter_case` is None, refused: `Smooth` is
    probably `smooth`, but the genotype `Aa` is not `aa`.

    >>> labels, codes = merge_spellings(["1", "2", "1.0"], np.array([0, 1, 2, 0]), "group", None)
    >>> labels, codes.tolist()
    (('1', '2'), [0, 1, 0, 0])
    """
    texts = [item for item in labels if type(item) is str]
    joined = "".join(texts)
    if joined.isascii() and "," not in joined and ".0" not in joined and len(set(map(caseless, texts))) == len(texts):
        return tuple(labels), codes  # The usual case, checked quickly since a column may have a million labels.
    key = _key_for(texts, letter_case)
    keys = [key(item) if type(item) is str else item for item in labels]
    if letter_case != "keep":
        exact, keys = keys, [caseless(item) if type(item) is str else item for item in keys]
        if letter_case is None and len(set(keys)) < len(set(exact)):
            raise _case_error(labels, exact, keys, codes, column)
    first: dict[Any, int] = {}
    places = np.array([first.setdefault(item, place) for place, item in enumerate(keys)])
    if len(first) == len(labels):
        return tuple(labels), codes
    kept, merged = np.unique(places, return_inverse=True)
    return tuple(labels[place] for place in kept.tolist()), merged.astype(np.int32)[codes]


def _key_for(texts: list[str], letter_case: str | None) -> Callable[[str], str]:
    """The function under which a column's spellings of one value are equal. It depends on what the column holds."""

    def whole_number_or_word(text: str) -> str:
        whole = _WHOLE_NUMBER.fullmatch(text.strip())
        return whole[1] if whole else text.strip() if letter_case == "keep" else text.strip().lower()

    # Only here is 1.0 the same as 1. Beside 1.1 it may be a version or a section.
    if all(_WHOLE_NUMBER.fullmatch(text.strip()) or text.strip().lower() in _CASELESS_WORDS for text in texts):
        return whole_number_or_word
    return lambda text: composed((plain_number(text) if "," in text else text).strip())


def _case_error(labels: Sequence[Label], exact: list[Any], keys: list[Any], codes: Any, column: str) -> CellError:
    first: dict[Any, int] = {}
    later = next(place for place, key in enumerate(keys) if exact[first.setdefault(key, place)] != exact[place])
    fault = (
        f"{quoted(labels[first[keys[later]]])} and {quoted(labels[later])} differ only in letter case or width; add "
        "--letter-case merge if they are one value, or --letter-case keep if they are two (in Python, letter_case=)"
    )
    return CellError(int(np.argmax(codes == later)), column, fault)


def may_be_versions(labels: Sequence[Label]) -> bool:
    """Whether every label that is a number has the form of a version, as 3.1 does and 3.05 or -3 does not."""
    return all(re.match(VERSION, str(item)) or number(item) is None for item in labels)


def holds_versions(name: Label, labels: Sequence[Label], codes: Codes, few: bool) -> bool:
    """Whether a source's labels are versions that reading them as numbers would merge or put out of order.

    That is plain if its name says so, or if it has `few` numbers and among them 3.9 and 3.10, or 3.10.2. A column that
    could be either, such as one with 2.5 and 2.50, is refused.
    """
    texts = {str(item): code for code, item in enumerate(labels)}
    zero_ended = [text for text in texts if re.match(ZERO_ENDED_VERSION, text)]
    three_parts = any(text.count(".") > 1 and re.match(VERSION, text) for text in texts)
    if (zero_ended or three_parts) and names_a_version(name):
        return True
    if not may_be_versions(labels):
        return False
    if few and (three_parts or any(text.endswith(".10") and f"{text[:-3]}.9" in texts for text in zero_ended)):
        return True
    for text in zero_ended:
        earlier = [f"{text[:-3]}.{minor}" for minor in range(2, 10)] if text.endswith(".10") else []
        for other in (text.rstrip("0"), text[:-1], *earlier):
            if other in texts:
                fault = (
                    f"{quoted(other)} and {quoted(text)} may be versions or numbers; add --kind "
                    f"{quoted(f'{name}=categorical')} for versions, or --kind {quoted(f'{name}=numeric')} for numbers"
                )
                raise CellError(int(np.argmax(codes == texts[text])), f"source:{name}", fault)
    return False


def names_a_version(name: Label) -> bool:
    return bool(_NAMES_A_VERSION.search(str(name)))
