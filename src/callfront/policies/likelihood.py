"""A noisy binary bank's policy: call fixed sources, some several times, and verify the likeliest targets."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.core.matrices import refuse_if_large
from callfront.core.numbers import count
from callfront.core.results import Json
from callfront.policies import linear
from callfront.policies.linear import LinearPolicy, read_offsets, stored_offsets
from callfront.policies.policy import Call, Output, Policy, Steps, Verify

MOST_PATTERNS, MOST_REPEATS = 4096, 255
_MAX_COST = 18.0  # An error pattern that is e^18 times less likely than no error is not worth listing.
_LEAST_RATE = 1e-12


class Channel(NamedTuple):
    """How the replies of some sources go wrong."""

    repeats: Array  # The calls to each source.
    flip_rates: Array  # Each reply is flipped independently at this rate.
    # Twice the chance of an error that all of a source's replies in one run share. Either its fitted row is wrong,
    # which gives the wrong label half of the time, or the source itself repeats its mistake.
    row_doubts: Array

    def wrong_votes(self) -> Array:
        """For each source, the chance that 0, 1, ... of its replies differ from what its row predicts."""
        wrong, repeats = np.arange(self.repeats.max(initial=1) + 1), self.repeats[:, None]
        flip, shared = np.maximum(self.flip_rates, _LEAST_RATE)[:, None], self.row_doubts[:, None] / 2
        right = np.maximum(repeats - wrong, 0)
        ways = np.cumprod(np.where(wrong > 0, np.maximum(repeats + 1 - wrong, 0) / np.maximum(wrong, 1), 1), axis=1)
        chances = (1 - shared) * flip**wrong * (1 - flip) ** right + shared * flip**right * (1 - flip) ** wrong
        return np.where(wrong <= repeats, np.maximum(ways * chances, 1e-300), 0)

    def vote_errors(self) -> Array:
        """For each source, the chance that its majority is wrong; a tie is wrong half of the time."""
        chances = self.wrong_votes()
        losing = np.sign(2 * np.arange(chances.shape[1]) - self.repeats[:, None])
        return (chances * (1 + losing) / 2).sum(axis=1)


class Patterns(NamedTuple):
    """The likeliest ways for independent votes to be wrong."""

    errors: Array  # A row of bits for each.
    costs: Array  # The log-odds of each single error.
    max_cost: float  # Every pattern that costs no more is in the list.
    coverage: float  # The chance that the true pattern is in the list.

    @classmethod
    def of(cls, vote_errors: Array) -> "Patterns":
        # A tiny perturbation breaks ties, so that the list is exactly the patterns under a threshold on the cost.
        costs = np.log1p(-vote_errors) - np.log(vote_errors) + 1e-9 * np.sqrt(np.arange(2, len(vote_errors) + 2))
        totals, errors, max_cost = np.zeros(1), np.zeros((1, -(-len(costs) // 8)), np.uint8), _MAX_COST
        for place, cost in enumerate(costs):
            cheap = totals + cost <= max_cost
            flipped = errors[cheap]
            flipped[:, place // 8] |= 128 >> place % 8
            totals, errors = np.concatenate((totals, totals[cheap] + cost)), np.concatenate((errors, flipped))
            if len(totals) > MOST_PATTERNS:
                kept = np.argsort(totals, kind="stable")[:MOST_PATTERNS]
                totals, errors, max_cost = totals[kept], errors[kept], totals[kept[-1]] + 1e-12
        errors = np.unpackbits(errors, axis=1, count=len(costs))
        return cls(errors, costs, max_cost, min(1.0, np.exp(-totals).sum() * np.prod(1 - vote_errors)))


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodPolicy(Policy):
    """`basis` solves for the target from independent sources; the others are sums of those, given by `sums`.

    The decoder lists the likeliest error patterns on the basis, weighs each by all the replies, and adds up the
    weights of patterns that lead to one target. Replies that disagree are therefore no error.
    """

    kind: ClassVar[str] = "likelihood"
    basis: LinearPolicy  # It has no offsets of its own.
    redundant: tuple[Any, ...]
    sums: Array  # Basis sources × redundant sources.
    channel: Channel  # For the basis, then the redundant sources.
    offsets: Array  # In the same order: 1 for a source whose replies are inverted.
    accepts: int = 1  # The acceptances after which a candidate is output. More than one suits a verifier that errs.
    rejects: int = 1  # The rejections after which it is dropped.

    @property
    def sources(self) -> tuple[Any, ...]:
        return self.basis.sources + self.redundant

    @property
    def repeats_a_label(self) -> bool:
        """Whether some call is a repeat, or to a source that the others determine."""
        return int(self.channel.repeats.sum()) > len(self.basis.sources)

    @property
    def stops_at_a_pass(self) -> bool:
        return self.accepts == 1

    def steps(self, coins: random.Random) -> Steps:
        ones = np.zeros(len(self.sources), np.int64)
        for index, source in enumerate(self.sources):
            for _ in range(self.channel.repeats[index]):
                ones[index] += self.basis.element(source, (yield Call(source)))
        left = self.basis.verifications
        for candidate in self.candidates(ones):
            accepted = rejected = 0
            while rejected < self.rejects:
                if not left or accepted == self.accepts:
                    return Output(candidate, verified=accepted > 0)
                left -= 1
                if (yield Verify(candidate)):
                    accepted += 1
                else:
                    rejected += 1
        return Output(candidate, verified=False, notes=("the verifier rejected every likely answer, this one too",))

    def candidates(self, ones: Array) -> Iterator[tuple[int, ...]]:
        """The targets from the likeliest down, given how many of each source's replies were 1."""
        ones = np.where(self.offsets, self.channel.repeats - ones, ones)
        votes = (2 * ones[: len(self.basis.sources)] > self.channel.repeats[: len(self.basis.sources)]).view(np.uint8)
        representatives = self._classes[2]
        for group in np.argsort(-self.posterior(ones[None])[0], kind="stable"):
            yield from self.basis.candidates(votes ^ representatives[group])

    def posterior(self, ones: Array) -> Array:
        """For each row of counts of ones, with offsets removed, the chance of each class of targets.

        A class is the targets that one set of true labels leaves possible. The errors are assumed to be in the list.
        """
        words, starts, _ = self._classes
        repeats, sources = self.channel.repeats, np.arange(ones.shape[1])
        # The log-odds, source by source, against the label that the votes of the basis predict.
        predicted = self.encoded(2 * ones[:, : len(self.sums)] > repeats[: len(self.sums)])
        against = np.where(predicted, repeats - ones, ones)
        odds = np.log(self._wrong_votes[sources, repeats - against]) - np.log(self._wrong_votes[sources, against])
        logs = odds @ words
        logs -= logs.max(axis=1, keepdims=True)
        weights = np.exp(logs, out=logs)
        if len(starts) < words.shape[1]:
            weights = np.add.reduceat(weights, starts, axis=1)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.of(self.channel.vote_errors()[: len(self.sums)])

    @cached_property
    def _wrong_votes(self) -> Array:
        return self.channel.wrong_votes()

    @cached_property
    def _classes(self) -> tuple[Array, Array, Array]:
        """The error patterns, grouped by how they shift the target.

        Return the patterns extended to all sources, as columns sorted by group; the column at which each group
        starts; and one pattern of each group. Shifts need no reduction modulo `free` before they are compared,
        since `gains` is zero at the leading coordinates of `free`.
        """
        errors = self.patterns.errors
        shifts = np.packbits(self.basis.field.product(errors, self.basis.gains), axis=1)
        order = np.lexsort(shifts.T)
        (starts,) = np.concatenate(([True], (shifts[order[1:]] != shifts[order[:-1]]).any(axis=1))).nonzero()
        return self.encoded(errors[order]).T.astype(float), starts, errors[order[starts]]

    def encoded(self, bits: Array) -> Array:
        """Rows of labels of the basis, followed by the labels that they imply for the redundant sources."""
        return np.concatenate((bits, self.basis.field.product(bits, self.sums)), axis=1)

    def verifying(self, verifications: int) -> "LikelihoodPolicy":
        return replace(self, basis=replace(self.basis, verifications=verifications))

    def content(self) -> Json:
        content = self.basis.content()
        del content["checks"], content["field"]
        verdicts = {"version": 3, "accepts": self.accepts, "rejects": self.rejects}
        return content | {
            "redundant": list(self.redundant),
            "sums": [column.nonzero()[0].tolist() for column in self.sums.T],
            **{name: values.tolist() for name, values in self.channel._asdict().items()},
            **stored_offsets(self.offsets),
            **(verdicts if max(self.accepts, self.rejects) > 1 else {}),
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LikelihoodPolicy) and self.content() == other.content()

    def __hash__(self) -> int:
        return hash((self.basis, self.redundant))

    def __repr__(self) -> str:
        calls, verifications = self.channel.repeats.sum(), quoted(self.basis.verifications)
        return f"<LikelihoodPolicy: {calls} calls to {quoted(self.sources)}, then verify up to {verifications}>"


def from_json(data: Json) -> LikelihoodPolicy:
    own = ("redundant", "sums", *Channel._fields)
    shared = ("kind", "sources", "gains", "free", "verifications", "offsets")
    content = content_of(data, (*shared, *own, "accepts", "rejects"), newest=3)
    accepts, rejects = (count(key, content.pop(key, 1), 1) for key in ("accepts", "rejects"))
    offsets = content.pop("offsets", None)
    lists = {key: content.pop(key, None) for key in own}
    basis = linear.from_json(content | {"field": 2, "checks": []})
    size = len(basis.sources)
    redundant = _listed(lists, "redundant", None, lambda name: type(name) in (str, int))
    refuse_if_large("the policy's table of sums", max(size, MOST_PATTERNS), size + len(redundant))
    sums = np.zeros((size, len(redundant)), np.uint8)
    for column, terms in enumerate(_listed(lists, "sums", len(redundant), lambda terms: isinstance(terms, list))):
        sums[_listed({"sums": terms}, "sums", None, lambda term: type(term) is int and 0 <= term < size), column] = 1
    size += len(redundant)
    channel = Channel(
        np.array(_listed(lists, "repeats", size, lambda times: count("repeats", times, 1) <= MOST_REPEATS), int),
        np.array(_listed(lists, "flip_rates", size, lambda rate: type(rate) in (int, float) and 0 <= rate <= 0.5)),
        np.array(_listed(lists, "row_doubts", size, lambda doubt: type(doubt) in (int, float) and 0 <= doubt <= 1)),
    )
    offsets = read_offsets(offsets, basis.field, size)
    return LikelihoodPolicy(basis, tuple(redundant), sums, channel, offsets, accepts, rejects)


def _listed(content: Json, key: str, size: int | None, allowed: Any) -> list[Any]:
    values = content[key]
    if not isinstance(values, list) or size not in (None, len(values)) or not all(map(allowed, values)):
        raise InputError(f"the policy's {key!r} is {quoted(values)}, which does not fit it; save the plan again")
    return values
