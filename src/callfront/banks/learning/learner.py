"""Choose between the span learner and the likelihood learner, and decide when to abstain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from callfront.banks.learning.evenness import missed_share
from callfront.banks.learning.evidence import Evidence, weigh, without_copies
from callfront.banks.learning.examples import Examples
from callfront.banks.learning.learned import Learned
from callfront.banks.learning.span import BITS, Span, span_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array
from callfront.search.driver import Driver

_SAMPLE = 512  # Examples that the likelihood search sees, if there are more. The rest only measure the rates.
_SETTLED = 40  # Spare examples after which uniform ones have spanned, for all purposes.
_SUSPECT = 10  # Spare examples that uniform targets fail to span with once in a thousand times.


@dataclass(frozen=True)
class Learner:
    examples: Examples
    noise: float | None
    nuisance: int | None
    max_nuisance: int | None
    confidence: float

    def learn(self, driver: Driver) -> Learned:
        if self.noise == 0:
            self._refuse_ties()
        span = span_of(self.examples)
        k = span.target_width
        if span.target_rank < k:
            advice = "give more examples"
            if len(self.examples) >= k + _SUSPECT:
                advice = "drop the bits that others fix, or give more varied examples"
            return self._abstain(span, f"the targets span {span.target_rank} of their {k} dimensions; {advice}")
        learned = self._by_span(span) if self.noise == 0 or self._plainly_clean(span) else self._by_fit(span, driver)
        if learned.nuisance is not None and self.max_nuisance is not None and learned.nuisance > self.max_nuisance:
            reason = f"the fitted nuisance is {learned.nuisance}, past the limit of {self.max_nuisance}"
            return replace(learned, bank=None, reason=reason, flip_rates=(), row_doubts=())
        return learned

    def _by_span(self, span: Span) -> Learned:
        if self.nuisance is not None and span.nuisance > self.nuisance:
            reason = f"without noise the labels need a nuisance of {span.nuisance}, not {self.nuisance}"
            return self._abstain(span, f"{reason}; allow for noise, or for more nuisance")
        evidence = self._evidence(span)
        missed = None if self._plainly_clean(span) else missed_share(self.examples, span, self.noise == 0)
        if missed is not None:
            evidence = replace(evidence, certainty=0.0, more_examples=0, coverage=min(evidence.coverage, 1 - missed))
        sources, rate = self.examples.ones.shape[1], self._dissent() / evidence.training_calls
        return Learned(
            bank=span.bank(self.examples.names),
            reason=None,
            learner="span",
            nuisance=span.nuisance,
            noise=rate,
            flip_rates=(rate,) * sources,
            row_doubts=(0.0,) * sources,
            evidence=evidence,
        )

    def _by_fit(self, span: Span, driver: Driver) -> Learned:
        from callfront.banks.learning.posterior import DECISIVE_BITS, estimate

        sample = self._sample(span)
        found = estimate(sample, self.noise, self.nuisance, driver)
        stopped = driver.stopped
        if found is None:
            reason = "the search ended before it had a bank; allow more time"
            return replace(self._abstain(span, reason), learner="likelihood", stopped=stopped)
        bits = found.bits_over_coins
        if bits < DECISIVE_BITS:
            banks = "of small nuisance" if self.nuisance is None else f"of nuisance {self.nuisance}"
            reason = f"no bank {banks} explains the labels better than independent coins do"
            advice = "give more examples, or measure each label several times"
            return replace(self._abstain(span, f"{reason}; {advice}", bits), learner="likelihood", stopped=stopped)
        allowed = self.nuisance is None or span.nuisance <= self.nuisance
        if found.clean and allowed and len(span_of(sample).rows) == len(span.rows) and not self._dissent():
            learned = self._by_span(span)
            return replace(learned, evidence=replace(learned.evidence, bits_over_coins=bits), stopped=stopped)
        rates, noise = found.flip_rates, found.noise
        if sample is not self.examples:
            counted = _flip_rates(self.examples, found.span)
            rates, noise = np.maximum(rates, counted), max(noise, float(np.median(counted) or counted.mean()))
        return Learned(
            bank=found.span.bank(self.examples.names),
            reason=None,
            learner="likelihood",
            nuisance=found.span.nuisance,
            noise=noise if self.noise is None else self.noise,
            flip_rates=tuple(rates.tolist()),
            row_doubts=tuple(found.row_doubts.tolist()),
            evidence=self._evidence(found.span, found.row_doubts, noise, bits, found.pads),
            stopped=stopped,
        )

    def _plainly_clean(self, span: Span) -> bool:
        """Whether the span was soon complete, relates the sources, and then held for hundreds of examples.

        Stray errors would have gone on adding dimensions to it.
        """
        return (
            not self.noise
            and span.nuisance < self.examples.ones.shape[1]
            and (self.nuisance is None or span.nuisance <= self.nuisance)
            and span.spanning[-1] < len(span.rows) + _SETTLED <= len(self.examples) - _SAMPLE
            and self.examples.repeats == 1
        )

    def _sample(self, span: Span) -> Examples:
        size = max(_SAMPLE, 4 * span.target_width)
        if len(self.examples) <= size:
            return self.examples
        drawn = np.random.default_rng(0).choice(len(self.examples), size, replace=False)
        targets = span_of(Examples(self.examples.targets, self.examples.ones[:, :0], 1, None))
        return self.examples.rows(np.union1d(drawn, targets.spanning))

    def _abstain(self, span: Span, reason: str, bits: float | None = None) -> Learned:
        evidence = replace(self._evidence(span), certainty=0.0, coverage=0.0, bits_over_coins=bits)
        nothing: dict[str, Any] = {"bank": None, "nuisance": None, "flip_rates": (), "row_doubts": ()}
        return Learned(reason=reason, learner="span", noise=self.noise, evidence=evidence, **nothing)

    def _evidence(self, span: Span, *fit: Any) -> Evidence:
        examples = self.examples
        counted = without_copies(examples, len(span.rows))
        shape = (counted, span.target_width, examples.ones.shape[1], examples.repeats)
        evidence = weigh(shape, span.nuisance, self.nuisance, self.confidence, *fit)
        return replace(evidence, training_calls=examples.ones.size * examples.repeats)

    def _dissent(self) -> int:
        return 0 if self.examples.repeats == 1 else sum(int(batch.dissent.sum()) for batch in self.examples.batches())

    def _refuse_ties(self) -> None:
        examples = self.examples
        for row, column in np.argwhere(examples.ones == examples.repeats // 2)[:1] if examples.repeats % 2 == 0 else ():
            source = quoted(column if examples.names is None else examples.names[column])
            raise InputError(
                f"example {row + 1}, source {source}: the measurements split evenly, so there is no majority; "
                "measure an odd number of times, or do not set noise to 0"
            )


def _flip_rates(examples: Examples, span: Span) -> Array:
    """For each source, the share of its measurements that differ from the nearest example in `span`."""
    from callfront.banks.learning.nearest import row_errors

    k, flips = span.target_width, np.zeros(examples.ones.shape[1], np.int64)
    for batch in examples.batches():
        margins = batch.margins
        errors = row_errors(batch.labels ^ BITS.product(batch.targets, span.rows[:k, k:]), margins, span)
        flips += (errors * margins + batch.dissent).sum(axis=0, dtype=np.int64)
    return np.minimum(0.5, flips / (len(examples) * examples.repeats))
