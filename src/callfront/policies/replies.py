"""Read a source's reply, which may arrive as text from a command or as a JSON value from a log."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from callfront.core.errors import InputError, quoted

Features = Callable[[Any], Any] | Mapping[Any, Any] | None

# Among numbers these words mark a gap. Among categories they are replies like any other.
GAPS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_TRUTH = {"true": 1, "false": 0}


class Unseen(Enum):
    """A reply that is none of those a source is known to give."""

    REPLY = "unseen"


@dataclass(frozen=True)
class SourceType:
    """What a policy remembers of a source. A numeric one lists no replies."""

    kind: str
    replies: tuple[Any, ...] = ()

    def read(self, reply: Any) -> Any:
        """The known reply that `reply` spells, or a numeric source's number; None for a missing reply.

        >>> colour = SourceType("categorical", ("red", 1, None))
        >>> colour.read("Red"), colour.read("1.0"), colour.read(""), colour.read("blue")
        ('red', 1, None, <Unseen.REPLY: 'unseen'>)
        """
        text = "" if _is_missing(reply) else str(reply)
        if self.kind == "numeric":
            if text.strip().lower() in GAPS:
                return None
            # A float32 prints shorter than the number that the table held.
            meaning = _meaning(text) if isinstance(reply, str) or not hasattr(reply, "__float__") else reply
            return Unseen.REPLY if isinstance(meaning, str) else _as_float(meaning)
        if text in self._by_text:
            return self._by_text[text]
        return self._by_meaning.get(_meaning(text), Unseen.REPLY)

    @cached_property
    def _by_text(self) -> dict[str, Any]:
        spelt = {str(reply): reply for reply in self.replies if reply is not None}
        return spelt if None not in self.replies else {"": None} | spelt

    @cached_property
    def _by_meaning(self) -> dict[Any, Any]:
        """Other spellings, such as "1.0" for 1, count only where they can mean just one reply."""
        meanings: dict[Any, Any] = {}
        for text, reply in self._by_text.items():
            meanings[_meaning(text)] = Unseen.REPLY if _meaning(text) in meanings else reply
        return meanings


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
        # A source without a name goes by its index, and a row of the table itself has the prefix.
        for key in (source, str(source), f"source:{source}"):
            if key in given:
                return given[key]
        among = f"which is not among {quoted(list(given.keys()))}" if len(given) else "and none is given"
        raise InputError(
            f"the plan needs the feature {quoted(source)}, {among}; give it, as None or an empty value if it is unknown"
        )

    return reply_of


def _is_missing(reply: Any) -> bool:
    return reply is None or (not isinstance(reply, str) and str(reply) in ("nan", "<NA>", "NaT"))


def _meaning(text: str) -> Any:
    word = text.strip().casefold()
    for parse in (int, float):  # Long integers such as ids would collide as floats.
        try:
            if "_" not in word and word.lstrip("+-") != "nan":
                return parse(word)
        except ValueError:
            continue
    return _TRUTH.get(word, word)


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
