"""What a policy achieves, and how far it is from the bounds."""

from dataclasses import dataclass, field
from itertools import accumulate

from callfront.core.errors import InputError, quoted
from callfront.core.information import entropy_terms
from callfront.core.results import Record
from callfront.policies.tree import TreePolicy
from callfront.search.driver import Driver
from callfront.tables.cascades.draws import unused_checker_notes
from callfront.tables.costs import Costs
from callfront.tables.evaluation.flow import flow_of
from callfront.tables.held_out import Units
from callfront.tables.noisy.converse import divergence, ideal_source, lemma_bound, unaided_success
from callfront.tables.stopping import SetupMeter
from callfront.tables.task import Task


@dataclass(frozen=True, kw_only=True)
class Outcome(Record):
    """The runs that end after so many calls and verifications."""

    calls: int
    verifications: int
    probability: float
    success: float  # The part of `probability` that ends in a truly accepted output.


@dataclass(frozen=True, kw_only=True)
class Slack(Record):
    """By how many bits the information exceeds each bound on success within `verifications`."""

    verifications: int
    success: float
    frontier: float  # The information less `frontier_bound`.
    frontier_bound: float  # R_n(q, s), from below (Theorem 2).
    lemma: float  # The information less `lemma_bound`.
    lemma_bound: float  # kl₊(s ‖ unaided) − divergence (Lemma 3, or Proposition 8 under noise).
    unaided: float  # V_n(r), or V_n^G(r).
    divergence: float  # D(q ‖ r).


@dataclass(frozen=True, kw_only=True)
class Audit(Record):
    """What a policy achieves on a task, summed over all its branches."""

    success: float
    interval: tuple[float, float] | None = field(repr=False)  # Of 95%, where the rows look like a sample of cases.
    information: float | None  # Equation (3), in bits; None where too many histories meet at one call.
    information_upper: float
    expected_calls: float
    expected_verifications: float
    expected_cost: float
    calls: int  # The most in any run that can happen, like the next two.
    verifications: int
    total: int
    fallbacks: float  # The expected number of replies that the policy has no branch for.
    law: tuple[Outcome, ...] = field(repr=False)
    success_within: tuple[float, ...] = field(repr=False)  # Entry n: success with at most n verifications.
    slack: Slack | None
    stopped: str | None = None  # What cut the bounds short. They are then weaker, and still sound.
    unfinished: float = 0.0  # The chance of the runs that a stop cut off. Success and counts are then lower bounds.
    notes: tuple[str, ...] = ()


def audit_of(
    task: Task, policy: TreePolicy, costs: Costs, cap: int | None, reference: Task | None, driver: Driver
) -> Audit:
    """`reference` is the task under Lemma 3's prior r; without it there is no slack."""
    flow = flow_of(task, policy, costs=None if costs.counts_calls else costs, meter=SetupMeter(driver))
    law = tuple(
        Outcome(
            calls=calls, verifications=count, probability=float(mass / task.total), success=float(solved / task.total)
        )
        for (calls, count), (mass, solved) in sorted(flow.law.items())
    )
    most = max(outcome.verifications for outcome in law)
    gains = [0.0] * (most + 1)
    for outcome in law:
        gains[outcome.verifications] += outcome.success
    overall = flow.success
    within = (*(min(overall, success) for success in accumulate(gains[:-1])), overall)
    notes = [] if flow.exact else ["too many different histories meet at a call, so the information is only bounded"]
    notes += unused_checker_notes(task, most)
    if flow.absent:
        notes.append(f"no row has the policy's answers {quoted(list(flow.absent))}, so they are never accepted")
    slack = None
    if flow.unfinished:
        # Whatever the other calls are, together they cannot tell more than the entropy of the prior.
        flow.exact, flow.information = False, float(entropy_terms(task.prior).sum())
        notes.append(
            f"runs with a total chance of {flow.unfinished:.6g} were not followed to their end, so the success is "
            f"from {flow.success:.6g} to {min(1.0, flow.success + flow.unfinished):.6g} and the counts are lower bounds"
        )
    elif reference is not None and task.passes is not None:
        notes.append("there is no slack with pass counts: its bounds assume a source that foresees which draws pass")
    elif reference is not None:
        cap = most if cap is None else cap
        success = within[min(cap, most)]
        try:
            unaided = unaided_success(reference, cap, driver)
        except InputError:
            unaided = unaided_success(reference, cap, driver, exact=True)
            notes.append("V_n^G is past the size limit here, so the lemma uses the larger V_n")
        ideal, bound = ideal_source(task, cap, success, driver).lower, lemma_bound(task, reference, success, unaided)
        slack = Slack(
            verifications=cap,
            success=success,
            frontier=flow.information - ideal,
            frontier_bound=ideal,
            lemma=flow.information - bound,
            lemma_bound=bound,
            unaided=unaided,
            divergence=divergence(task.prior, reference.prior),
        )
    units = Units(task)
    return Audit(
        success=flow.success,
        interval=units.share(flow.solved)[1] if units.sampled and not flow.unfinished else None,
        information=flow.information if flow.exact else None,
        information_upper=flow.information,
        expected_calls=flow.expected_calls,
        expected_verifications=flow.expected_verifications,
        expected_cost=flow.cost(costs),
        calls=max(outcome.calls for outcome in law),
        verifications=most,
        total=max(outcome.calls + outcome.verifications for outcome in law),
        fallbacks=flow.fallback,
        law=law,
        success_within=within,
        slack=slack,
        stopped=driver.stopped,
        unfinished=flow.unfinished,
        notes=tuple(notes),
    )
