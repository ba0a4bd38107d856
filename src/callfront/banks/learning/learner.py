"""Choose the model that the examples support, or abstain.

There are three choices: the span learner or the likelihood learner; linear sources or sources with offsets; and
repeated measurements that err independently or together.

To fit offsets, the examples get one more target bit, which is always 1 and whose coefficients are the offsets. The
likelihood search is repeated with that bit if the first fit has a nearly constant hidden column or an unexplained
source, or if it found no bank. Of the offsets that give the same bank, those with the fewest inverted sources are kept.

If a fit that takes repeated measurements as independent leaves signs of shared errors, their majorities are fitted too,
and the likelier fit is kept.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from callfront.banks.bank import Bank
from callfront.banks.learning.error_rates import count_errors, split_rates
from callfront.banks.learning.evidence import Evidence, weigh, without_copies
from callfront.banks.learning.examples import Examples
from callfront.banks.learning.learned import Learned
from callfront.banks.learning.nearest import row_errors
from callfront.banks.learning.posterior import DECISIVE_BITS, Estimate, estimate
from callfront.banks.learning.span import Span, span_of
from callfront.banks.learning.uniformity import misfit
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.policies.likelihood import Channel
from callfront.search.driver import Driver

_SAMPLE = 512  # Examples that the likelihood search sees, if there are more. The rest only measure the rates.
_SURELY_SPANNED = 40  # Uniform examples fail to span with this many to spare once in 2^40 times.
_LIKELY_SPANNED = 10  # The same, once in a thousand times.
# Offsets are fitted at odds of 2^8 to one. Short of that they count as one more dimension of nuisance, which costs a
# call but implies no false relation. For exact labels, each spare example is worth one bit.
_OFFSET_BITS = 8
_OFFSET_BITS_IF_DECLARED = 4  # Where the declared nuisance leaves no room for that dimension.
_MOST_DECODED = 256  # With more nuisance than this, the offsets are not reduced to the fewest inverted sources.


def learn_bank(
    examples: Examples,
    noise: float | None,
    nuisance: int | None,
    max_nuisance: int | None,
    confidence: float,
    repeat: bool | None,
    offsets: bool | None,
    driver: Driver,
) -> Learned:
    """What `callfront.learn` returns, for checked arguments."""
    repeats, training_calls = examples.repeats, examples.ones.size * examples.repeats
    learner = _Learner(examples, noise, nuisance, confidence, offsets is None, driver)
    if not examples.complete:
        return learner.out_of_time()
    try:
        with stoppable(driver):
            dissent = _count_dissent(examples, noise == 0, driver)
            if repeats > 1 and not dissent:  # Measurements that always agree are copies of one.
                examples = examples.majorities()
            examples = examples.with_constant() if offsets else examples
            learned = replace(learner, examples=examples, dissent_rate=dissent / training_calls).learn()
    except ReductionStopped:
        learned = learner.out_of_time()
    learned = replace(learned, evidence=replace(learned.evidence, repeats=repeats, training_calls=training_calls))
    if learned.nuisance is not None and max_nuisance is not None and learned.nuisance > max_nuisance:
        reason = f"the fitted nuisance is {learned.nuisance}, past the limit of {max_nuisance}"
        return replace(learned, bank=None, reason=reason, flip_rates=(), row_doubts=(), persistent_rates=())
    if repeat is None:
        return learned
    return replace(learned, persistent_rates=(0.0,) * len(learned.flip_rates) if repeat else learned.flip_rates)


@dataclass(frozen=True)
class _Learner:
    examples: Examples
    noise: float | None
    nuisance: int | None
    confidence: float
    may_add_offsets: bool  # Whether it is still for the examples to decide.
    driver: Driver
    dissent_rate: float = 0.0  # The share of measurements that disagree with their majority.

    def learn(self) -> Learned:
        examples, learner = self.examples, self
        span = span_of(examples, self._stop)
        k, rank = span.target_width - examples.affine, span.target_rank - examples.affine
        if self.may_add_offsets and span.has_constant and span_of(examples.without_sources(), self._stop).has_constant:
            # Some target bits always sum to 1. That is either chance, or one of them is fixed by the others.
            learner = replace(self, may_add_offsets=False)
            if len(examples) >= rank + _LIKELY_SPANNED:
                rank -= 1
        if rank < k:
            advice = "give more examples"
            if len(examples) >= k + _LIKELY_SPANNED:
                advice = "drop the bits that others fix, or give more varied examples"
            return self._abstain(span, f"the targets span {rank} of their {k} dimensions; {advice}")
        return learner._by_span(span) if self.noise == 0 or self._plainly_clean(span) else learner._by_likelihood(span)

    def out_of_time(self) -> Learned:
        learned = self._abstain(None, "the search ended before it had a bank; allow more time")
        return replace(learned, learner="span" if self.noise == 0 else "likelihood", stopped=self.driver.stopped)

    def _by_span(self, span: Span) -> Learned:
        too_large, bits_short = self.nuisance is not None and span.nuisance > self.nuisance, 0
        # With no example to spare, the columns span every column, the constant one too.
        if self.may_add_offsets and span.has_constant and len(self.examples) > len(span.rows):
            spare = without_copies(self.examples, len(span.rows) - 1) - len(span.rows)
            bits_short = (_OFFSET_BITS_IF_DECLARED if too_large else _OFFSET_BITS) - spare
            if bits_short <= 0:
                affine = self._with_offsets()
                return affine._by_span(span_of(affine.examples, self._stop))
        if too_large:
            reason = f"without noise the labels need a nuisance of {span.nuisance}, not {self.nuisance}"
            return self._abstain(span, f"{reason}; allow for noise, or for more nuisance")
        evidence = self._evidence(span)
        if bits_short:  # Offsets may explain one dimension of this span, and then it is not the true bank.
            certainty = min(evidence.certainty, 1 / (1 + 2.0**-bits_short))
            evidence = replace(evidence, certainty=certainty, more_examples=max(evidence.more_examples, bits_short))
        if not self._plainly_clean(span):
            outside, significant = misfit(self.examples, span, self.noise == 0)
            # Flipped labels and missed dimensions each put some fresh examples outside the span.
            evidence = replace(evidence, coverage=evidence.coverage * (1 - outside))
            if significant:
                evidence = replace(evidence, certainty=0.0, more_examples=0)
        sources = self.examples.ones.shape[1]
        return Learned(
            bank=self._bank(span),
            reason=None,
            learner="span",
            nuisance=span.nuisance,
            noise=self.dissent_rate,
            flip_rates=(self.dissent_rate,) * sources,
            row_doubts=(0.0,) * sources,
            persistent_rates=(0.0,) * sources,
            evidence=evidence,
        )

    def _by_likelihood(self, span: Span) -> Learned:
        sample = self._sample()
        found = self._estimate(sample)
        if found is None:
            return self.out_of_time()
        settled = found.bits_over_coins >= DECISIVE_BITS and (found.clean or not found.suggests_offsets)
        if self.may_add_offsets and not settled and not span_of(sample.without_sources()).has_constant:
            affine = self._estimate(sample := sample.with_constant())
            if affine is not None:
                bits = affine.bits_over_coins + _offset_prior_bits(affine.span) - _OFFSET_BITS
                if bits > max(found.bits_over_coins, DECISIVE_BITS):
                    return self._with_offsets()._from_estimate(replace(affine, bits_over_coins=bits), sample, None)
        return self._from_estimate(found, sample, span)

    def _estimate(self, sample: Examples) -> Estimate | None:
        """The likeliest bank, with repeated measurements taken as independent or only by their majorities."""
        found = estimate(sample, self.noise, self.nuisance, self.driver)
        if found is None or sample.repeats == 1 or self._stop():
            return found
        # Taken as independent, persistent errors either stay as unanimous errors or are absorbed as nuisance.
        unanimous = count_errors(sample, found.span, self._stop)[:, -1].any()
        if found.bits_over_coins >= DECISIVE_BITS and not unanimous and not found.span.lone_flips.any():
            return found
        # Both are measured against coins with the same disagreements among measurements, so their bits compare.
        voted = estimate(sample.majorities(), None, self.nuisance, self.driver)
        return voted if voted is not None and voted.bits_over_coins > found.bits_over_coins else found

    def _from_estimate(self, found: Estimate, sample: Examples, span: Span | None) -> Learned:
        """`span` is that of all the examples, if it is at hand."""
        bits, stopped = found.bits_over_coins, self.driver.stopped
        if bits < DECISIVE_BITS:
            banks = "of small nuisance" if self.nuisance is None else f"of nuisance {self.nuisance}"
            reason = f"no bank {banks} explains the labels better than independent coins do"
            advice = "give more examples, or measure each label several times"
            return replace(self._abstain(span, f"{reason}; {advice}", bits), learner="likelihood", stopped=stopped)
        if found.clean and not self.dissent_rate:
            span = span or span_of(self.examples, self._stop)
            allowed = self.nuisance is None or span.nuisance <= self.nuisance
            if allowed and len(span_of(sample).rows) == len(span.rows):
                learned = self._by_span(span)
                return replace(learned, evidence=replace(learned.evidence, bits_over_coins=bits), stopped=stopped)
        noise, flip_rates, persistent_rates = self._rates(found, len(sample) < len(self.examples))
        return Learned(
            bank=self._bank(found.span),
            reason=None,
            learner="likelihood",
            nuisance=found.span.nuisance,
            noise=noise if self.noise is None else self.noise,
            flip_rates=tuple(flip_rates.tolist()),
            row_doubts=tuple(found.row_doubts.tolist()),
            persistent_rates=tuple(persistent_rates.tolist()),
            evidence=self._evidence(found.span, found),
            stopped=self.driver.stopped,
        )

    def _rates(self, found: Estimate, sampled: bool) -> tuple[float, Array, Array]:
        """The common flip rate, each source's flip rate, and each source's rate of persistent errors."""
        noise, rates, repeats = found.noise, found.flip_rates, self.examples.repeats
        if repeats == 1:
            if sampled:
                counts = count_errors(self.examples, found.span, self._stop)
                counted = np.minimum(0.5, counts[:, 1] / counts.sum(axis=1))
                rates, noise = np.maximum(rates, counted), max(noise, float(np.median(counted) or counted.mean()))
            return noise, rates, rates  # Nothing shows that asking again would help.
        independent, persistent = split_rates(count_errors(self.examples, found.span, self._stop))
        # Counting against the nearest fit misses the errors that the fit absorbed, and its own rates allow for those.
        if found.repeats == 1:
            votes = Channel(np.full(len(rates), repeats), independent, np.zeros(len(rates)))
            absorbed = rates.sum() / (persistent + votes.vote_errors()).sum()
            persistent = np.minimum(0.5, persistent * max(1, absorbed))
        either = independent + persistent - 2 * independent * persistent
        rates = either if found.repeats == 1 else np.maximum(rates, either)
        return float(np.median(rates)), rates, persistent

    def _plainly_clean(self, span: Span) -> bool:
        """Whether the span was complete early, relates the sources, and then held for hundreds of examples.

        Stray errors would have gone on adding dimensions to it.
        """
        nuisance = span.nuisance - (self.may_add_offsets and span.has_constant)
        return (
            not self.noise
            and nuisance < self.examples.ones.shape[1]
            and (self.nuisance is None or nuisance <= self.nuisance)
            and span.spanning[-1] < len(span.rows) + _SURELY_SPANNED <= len(self.examples) - _SAMPLE
            and self.examples.repeats == 1
        )

    def _sample(self) -> Examples:
        """Random examples for the likelihood search, with enough others that their targets span."""
        size = max(_SAMPLE, 4 * self.examples.targets.shape[1])
        if len(self.examples) <= size:
            return self.examples
        drawn = np.random.default_rng(0).choice(len(self.examples), size, replace=False)
        return self.examples.rows(np.union1d(drawn, span_of(self.examples.without_sources(), self._stop).spanning))

    def _with_offsets(self) -> "_Learner":
        return replace(self, examples=self.examples.with_constant(), may_add_offsets=False)

    def _bank(self, span: Span) -> Bank:
        return span.bank(self.examples.names, _offsets(span) if self.examples.affine else None)

    def _abstain(self, span: Span | None, reason: str, bits: float | None = None) -> Learned:
        return Learned(
            bank=None,
            reason=reason,
            learner="span",
            nuisance=None,
            noise=self.noise,
            flip_rates=(),
            row_doubts=(),
            persistent_rates=(),
            evidence=replace(self._evidence(span), certainty=0.0, coverage=0.0, bits_over_coins=bits),
        )

    def _evidence(self, span: Span | None, found: Estimate | None = None) -> Evidence:
        examples = self.examples
        counted = len(examples) if span is None else without_copies(examples, max(0, len(span.rows) - examples.affine))
        shape = (counted, examples.targets.shape[1], examples.ones.shape[1], (found or examples).repeats)
        known = shape, 0 if span is None else span.nuisance, self.nuisance, self.confidence
        if found is None:
            return weigh(*known)
        return weigh(*known, found.row_doubts.tolist(), found.noise, found.bits_over_coins, found.unrelated)

    def _stop(self) -> bool:
        return self.driver.should_stop(lambda: "reading the examples")


def _count_dissent(examples: Examples, refuse_ties: bool, driver: Driver) -> int:
    """The measurements that disagree with their majority."""
    if examples.repeats == 1:
        return 0
    dissent = seen = 0
    for batch in examples.batches():
        if seen and driver.should_stop():
            raise ReductionStopped
        if refuse_ties and not (margins := batch.margins).all():
            row, column = np.argwhere(margins == 0)[0].tolist()
            source = quoted(column if examples.names is None else examples.names[column])
            raise InputError(
                f"example {seen + row + 1}, source {source}: the measurements split evenly, so there is no majority; "
                "measure an odd number of times, or do not set noise to 0"
            )
        dissent, seen = dissent + int(batch.dissent.sum()), seen + len(batch)
    return dissent


def _offsets(span: Span) -> Array:
    """The offsets in a span whose last target bit is constant.

    Adding a word of the nuisance code gives the same bank, so this takes the version with the fewest inverted sources.
    """
    k = span.target_width
    offsets = span.rows[k - 1 : k, k:]
    return (offsets if span.nuisance > _MOST_DECODED else row_errors(offsets, np.ones_like(offsets), span))[0]


def _offset_prior_bits(span: Span) -> float:
    """How much likelier the fitted offsets are if, half of the time, only a few sources are inverted.

    The search takes every offset for a fair coin, which would charge J bits for one inverted source in J.
    """
    offsets = _offsets(span)
    sources, inverted = len(offsets), int(offsets.sum())
    if not inverted:
        return -math.inf
    sparse = sources - span.nuisance - math.log2((sources + 1) * math.comb(sources, inverted))
    return float(np.logaddexp2(0, sparse)) - 1
