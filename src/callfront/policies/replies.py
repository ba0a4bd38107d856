"""Read a source's reply, which may arrive as text from a command or as a JSON value from a log."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.spelling import MISSING_WORDS, VERSION, caseless, composed, match_names, plain_number

Features = Callable[[Any], Any] | Mapping[Any, Any] | None

_TRUTH_VALUES = {"true": 1, "false": 0}


class Unseen(Enum):
    """A reply that is none of those a source is known to give."""

    REPLY = "unseen"


@dataclass(frozen=True)
class SourceType:
    """What a policy remembers of a source: its kind, and the replies that the table held. A numeric one lists none."""

    kind: str
    replies: tuple[Any, ...] = ()
    nearest: bool = False  # Whether the replies are quantities, so that an unseen number counts as the nearest one.

    def read(self, reply: Any) -> Any:
        """The known reply that `reply` stands for, or a numeric source's number; None for a missing reply.

        >>> colour = SourceType("categorical", ("red", 1, None))
        >>> colour.read("Red"), colour.read("1.0"), colour.read(""), colour.read("blue")
        ('red', 1, None, <Unseen.REPLY: 'unseen'>)
        >>> SourceType("categorical", (10, 20), nearest=True).read("17,5")
        20
        >>> SourceType("categorical", (10, 20, None), nearest=True).read("NA") is None
        True
        >>> SourceType("categorical", (10, 20, "?"), nearest=True).read(None)
        '?'
        """
        known = self.read_exactly(reply)
        if known is not Unseen.REPLY or not self.nearest or not self._numbers:
            return known
        value = _meaning(_text(reply))
        if isinstance(value, str):
            return Unseen.REPLY
        value = min(max(value, min(self._numbers)), max(self._numbers))
        return self._numbers[min(self._numbers, key=lambda seen: (abs(seen - value), seen))]

    def read_exactly(self, reply: Any) -> Any:
        """As `read`, but a number that the table never held is unseen."""
        text = _text(reply)
        if self.kind == "numeric":
            if text.strip().lower() in MISSING_WORDS:
                return None
            # A NumPy float32 is used as it is, since its text has fewer digits than the number that the table held.
            meaning = _meaning(text) if isinstance(reply, str) or not hasattr(reply, "__float__") else reply
            return Unseen.REPLY if isinstance(meaning, str) else _as_float(meaning)
        for spelling in (text, composed(text)):
            if spelling in self._by_text:
                return self._by_text[spelling]
        if self.nearest and text.strip().lower() in MISSING_WORDS:  # Among numbers, these words all mean the same.
            gaps = [known for word, known in self._by_text.items() if word.strip().lower() in MISSING_WORDS]
            if len(gaps) == 1:
                return gaps[0]
        known = self._by_meaning.get(_meaning(text), Unseen.REPLY)
        # The versions 3.1 and 3.10 are equal as numbers. A reply that is already a float has lost that difference.
        if isinstance(reply, str) and not self.nearest and _are_two_versions(text.strip(), str(known)):
            return Unseen.REPLY
        return known

    @cached_property
    def _by_text(self) -> dict[str, Any]:
        spelt = {str(reply): reply for reply in self.replies if reply is not None}
        spelt = {composed(text): reply for text, reply in spelt.items()} | spelt
        return spelt if None not in self.replies else {"": None} | spelt

    @cached_property
    def _by_meaning(self) -> dict[Any, Any]:
        """Other spellings, such as "1.0" for 1, count only where they can mean just one reply."""
        meanings: dict[Any, Any] = {}
        for text, reply in self._by_text.items():
            if meanings.setdefault(_meaning(text), reply) != reply:
                meanings[_meaning(text)] = Unseen.REPLY
        return meanings

    @cached_property
    def _numbers(self) -> dict[float, Any]:
        """The replies that are finite numbers, by value."""
        values = ((_meaning(text), reply) for text, reply in self._by_text.items())
        return {value: reply for value, reply in values if not isinstance(value, str) and abs(value) < 1e308}


def replying(features: Features) -> Callable[[Any], Any]:
    """The function that gives each source's reply during one run."""
    if callable(features):
        return features
    given: Any = {} if features is None else features
    if not hasattr(given, "keys"):
        raise InputError(f"the features are {quoted(given)}; give a mapping from name to value, or a function")
    asked = set()

    def reply_of(source: Any) -> Any:
        if source in asked:
            raise InputError(f"the plan calls {quoted(source)} again for a fresh draw; give a function or --call")
        asked.add(source)
        # An unnamed source goes by its index, as a number or as text. A row of the table has the header `source:NAME`.
        keys = source, str(source), f"source:{source}"
        for key in keys:
            if key in given:
                return given[key]
        if respelt := match_names(keys[1:], given.keys()):
            return given[next(iter(respelt.values()))]
        among = f"which is not among {quoted(list(given.keys()))}" if len(given) else "and none is given"
        raise InputError(
            f"the plan needs the feature {quoted(source)}, {among}; give it, as None or an empty value if it is unknown"
        )

    return reply_of


def _text(reply: Any) -> str:
    """A reply as text, which is empty for None and for the missing values of NumPy and pandas."""
    missing = reply is None or (not isinstance(reply, str) and str(reply) in ("nan", "<NA>", "NaT"))
    return "" if missing else str(reply)


def _meaning(text: str) -> Any:
    """The number that `text` spells, with true as 1 and false as 0; or else the text without regard to case."""
    word = caseless(text)
    if "_" not in word and word.lstrip("+-") != "nan":  # Python would read both "1_0" and "nan" as numbers.
        digits = word if word.replace(".", "", 1).isdigit() else plain_number(word)
        for parse in (int, float):  # Integers come first, since long ids would collide as floats.
            try:
                return parse(digits)
            except ValueError:
                continue
    return _TRUTH_VALUES.get(word, word)


def _are_two_versions(first: str, second: str) -> bool:
    """Whether two spellings of one number name different versions. 3 and 3.0 do not."""
    return first != second and all("." in text and re.match(VERSION, text) for text in (first, second))


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
