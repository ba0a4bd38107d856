"""A bank's policy: call fixed sources, solve for the target, and verify candidates one at a time."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count as count_up
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, Field
from callfront.core.matrices import read_matrices, stored_rows
from callfront.core.numbers import count
from callfront.core.results import Json
from callfront.policies.policy import Call, Output, Policy, Steps, Verify


@dataclass(frozen=True, eq=False, repr=False)
class LinearPolicy(Policy):
    """Let z be the replies less their `offsets`. The candidates are z · `gains` plus the combinations of `free`.

    Replies that fit the bank have z · `checks`ᵀ = 0.
    """

    kind: ClassVar[str] = "linear"
    field: Field
    sources: tuple[Any, ...]
    gains: Array  # A row for each source.
    free: Array
    checks: Array
    verifications: int
    offsets: Array  # A constant for each source.

    def steps(self, coins: random.Random) -> Steps:
        replies = []
        for source in self.sources:
            replies.append(self.element(source, (yield Call(source))))
        for spent, candidate in enumerate(self.candidates(replies)):
            if spent == self.verifications:
                return Output(candidate, verified=False)
            if (yield Verify(candidate)):
                return Output(candidate, verified=True)
        raise InputError("the verifier rejected every candidate, so the replies contradict the bank; check both")

    def element(self, source: Any, reply: Any) -> int:
        """A reply as an element of the field."""
        text = reply.strip().lower() if isinstance(reply, str) else ""
        words = {"false": 0, "true": 1} if self.field.size == 2 else {}
        value = int(text) if text.isascii() and text.isdigit() and len(text) < 10 else words.get(text, reply)
        if not isinstance(value, Real | np.bool_) or value not in range(self.field.size):
            raise InputError(
                f"source {quoted(source)} replied {quoted(reply)}, which is not in GF({self.field.size}); "
                f"it must reply with a whole number from 0 to {self.field.size - 1}"
            )
        return int(value)  # type: ignore[arg-type]

    def candidates(self, replies: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """The targets that agree with the replies, lazily (*Verification with Transfer*, Appendix M.4)."""
        row = np.array([replies], self.field.dtype)
        if self.offsets.any():
            row = self.field.add(row, self.field.negative(self.offsets))
        (failed,) = self.field.product(row, self.checks.T)[0].nonzero()
        if len(failed):
            involved = [self.sources[i] for i in self.checks[failed[0]].nonzero()[0]]
            raise InputError(
                f"the replies of sources {quoted(involved)} contradict the bank: no latent vector gives them; "
                "check those sources and their rows"
            )
        return self._coset(self.field.product(row, self.gains)[0])

    def content(self) -> Json:
        return {
            "field": self.field.size,
            "sources": list(self.sources),
            **{name: stored_rows(getattr(self, name), self.field) for name in ("gains", "free", "checks")},
            "verifications": self.verifications,
            **stored_offsets(self.offsets),
        }

    def _coset(self, point: Array) -> Iterator[tuple[int, ...]]:
        """`point` plus every combination of `free`, in Gray-code order, so that each costs one vector addition."""
        p = self.field.characteristic
        degree = round(np.log(self.field.size) / np.log(p))
        for step in count_up(1):
            yield tuple(point.tolist())
            digit = next(i for i in count_up() if step % p ** (i + 1))
            direction, power = divmod(digit, degree)
            if direction == len(self.free):
                return
            point = self.field.add(point, self.field.multiply(p**power, self.free[direction]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearPolicy) and self.content() == other.content()

    def __hash__(self) -> int:
        return hash((self.sources, self.verifications))

    def __repr__(self) -> str:
        return f"<LinearPolicy: call {quoted(self.sources)}, then verify up to {quoted(self.verifications)}>"


def from_json(data: Json) -> LinearPolicy:
    keys = ("kind", "field", "sources", "gains", "free", "checks", "verifications")
    content = content_of(data, (*keys, "offsets"), newest=2)
    for key in keys:
        if key not in content:
            raise InputError(f"the policy has no {key!r}; save the plan again")
    field, gains, free = read_matrices({name: content[name] for name in ("gains", "free")}, content["field"])
    _, checks = read_matrices({"checks": content["checks"]}, field.size)
    sources = content["sources"]
    if not isinstance(sources, list) or not set(map(type, sources)) <= {str, int}:
        raise InputError(f"the policy's sources are {quoted(sources)}, not names or indices; save the plan again")
    if len(gains) != len(sources) or (len(checks) and checks.shape[1] != len(sources)) or not gains.shape[1]:
        raise InputError(f"the policy's matrices do not fit its {len(sources)} sources; save the plan again")
    checks = checks.reshape(len(checks), len(sources))
    verifications = count("verifications", content["verifications"])
    offsets = read_offsets(content.get("offsets"), field, len(sources))
    return LinearPolicy(field, tuple(sources), gains, free, checks, verifications, offsets)


def read_offsets(given: Any, field: Field, sources: int) -> Array:
    """An element of the field for each source, as a read-only array; all zero for None."""
    if given is None or (not sources and isinstance(given, list | tuple | np.ndarray) and not len(given)):
        offsets = np.zeros(sources, field.dtype)
        offsets.flags.writeable = False
        return offsets
    (offsets,) = read_matrices({"offsets": [given]}, field.size)[1]
    if len(offsets) != sources:
        raise InputError(f"there are {len(offsets)} offsets for {sources} sources; give one for each")
    return offsets


def stored_offsets(offsets: Array) -> Json:
    """The keys that offsets add to a stored bank or policy. Without any, the file stays in version 1 of its format."""
    return {"version": 2, "offsets": offsets.tolist()} if offsets.any() else {}
