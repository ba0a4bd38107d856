"""One problem of the interactive form, in the shape of TRL's `environment_factory`."""

import re
from collections.abc import Sequence
from typing import Any

from callfront.decoders.replies import read_answer


class Episode:
    """The sources and the verifier of one problem, under its caps. Pass the class as TRL's `environment_factory`.

    TRL offers the model every public method but `reset`, and builds each tool's schema from its docstring.
    A request that makes no sense is answered in words, and costs nothing.

    >>> episode = Episode()
    >>> episode.reset(answer="0 1", labels=[1, 0], calls=1, verifications=1)
    >>> episode.call_source(0), episode.call_source(1), episode.verify("01")
    ('z0 = 1. Calls left: 0.', 'No calls are left.', 'Accepted.')
    """

    def __init__(self) -> None:
        self.reset(answer="", labels=(), calls=0, verifications=0)

    def reset(self, *, answer: str, labels: Sequence[int], calls: int, verifications: int, **_: Any) -> None:
        """Start the problem in one of an interactive environment's `rows`."""
        self._answer, self._labels, self._most_calls, self._most_verifications = answer, labels, calls, verifications
        self.calls = self.verifications = 0  # Those made so far.
        self.accepted = False

    def call_source(self, source: int) -> str:
        """Learn the value of one source. This spends a call.

        Args:
            source: The source's number, such as 3 for z3.
        """
        named = re.fullmatch(r"[zZ]?([0-9]{1,9})", str(source).strip())
        if not named or (index := int(named[1])) >= len(self._labels):
            return f"There is no such source. Give a number from 0 to {len(self._labels) - 1}."
        if self.calls >= self._most_calls:
            return "No calls are left."
        self.calls += 1
        return f"z{index} = {self._labels[index]}. Calls left: {self._most_calls - self.calls}."

    def verify(self, answer: str) -> str:
        """Learn whether a guess at all the target bits is right. This spends a verification.

        Args:
            answer: The target bits in order, separated by spaces.
        """
        guess = read_answer(str(answer))
        if guess is None or len(guess) != len(self._answer):
            return f"Give one guess, of {len(self._answer.split())} bits separated by spaces."
        if self.verifications >= self._most_verifications:
            return "No verifications are left."
        self.verifications += 1
        if guess != self._answer:
            return f"Rejected. Verifications left: {self._most_verifications - self.verifications}."
        self.accepted = True
        return "Accepted."
