"""A noisy verifier: Proposition 8, Theorem 13, Appendix K, and the noise levels of Appendix U.2.

In the paper's notation the verifier flips its verdict with probability ε (`flip`), the error allowed is δ (`error`),
and a source misses a true 1 with probability η (`miss`).
"""

import math
from itertools import pairwise, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.statements.audits import audited
from callfront.paper.statements.calls import ORDERS
from callfront.paper.statements.checks import ROUNDING, SOLVED, Checks, statement
from callfront.paper.statements.formulas import Floats, divergence, h2, kl_plus, mutual_information
from callfront.paper.statements.instances import Instance
from callfront.paper.statements.protocols import TreeBuilder, random_protocol
from callfront.paper.statements.recursions import Bellman
from callfront.paper.statements.transcripts import transcripts_of

_FLIPS = 0.01, 0.1, 0.3, 0.45
_GRID = [(flip, share * flip) for flip, share in product(_FLIPS, (0.0, 0.05, 0.5, 1.0))]  # Pairs (ε, δ).


def _noisy_bit(flip: float, one: float = 0.5) -> Instance:
    """The answer is a bit that is 1 with probability `one`, and there is one noisy verification."""
    return Instance(np.array([1 - one, one]), np.eye(2, dtype=bool), 1, flip, flip)


@statement
def proposition_8(setting: Setting, check: Checks) -> None:
    for run in audited(setting, "proposition-8", setting.size(300, 24), noisy=True):
        instance, cap, bits = run.instance, run.instance.verifications, run.report.information
        unaided, capacity = Bellman(instance).best(0, cap, prior=run.reference), _capacity(instance)
        check.equal("V_n^G is the best success with no source", unaided, run.report.slack.unaided)
        check.at_most("V_n^G ≤ V_n", run.report.slack.unaided, instance.unaided(run.reference))
        bound = kl_plus(run.success, unaided) - divergence(instance.prior, run.reference)
        check.lower_bound("(i) kl₊(s ‖ V_n^G(r)) ≤ D(q ‖ r) + B_aux", bound, bits)
        ours = cf.converse(instance.task, verifications=cap, success=run.success).capacity
        check.equal("cap(G) is a verdict's most information", capacity, ours, SOLVED)
        unverified = Instance(instance.prior, instance.accept, 0).frontier(run.success).lower
        check.lower_bound("(i) B_aux ≥ R_0(q, s) − n cap(G)", unverified - cap * capacity, bits)
    _zero_error(check, "(ii) ")
    for flip, miss in product((0.01, 0.1, 0.3), repeat=2):
        # The two sources report A ≠ 0 and A ≠ 1.
        bit, kernels = _noisy_bit(flip), [np.array([[1, 0], [miss, 1 - miss]]), np.array([[miss, 1 - miss], [1, 0]])]
        task = bit.with_sources(dict(enumerate(kernels)))
        interleaved, source_first = (1 - cf.plan(task, calls=1, verifications=1, order=one).success for one in ORDERS)
        check.equal("(ii) interleaving reaches the error εη", flip * miss, interleaved)
        check.equal("(ii) source-first: min(η / 2, ε (1 + η) / 2)", min(miss, flip * (1 + miss)) / 2, source_first)
        for may_interleave, error in ((True, interleaved), (False, source_first)):
            searched = 1 - Bellman(bit, kernels, interleaved=may_interleave).best(1, 1)
            check.equal("(ii) exhaustive search finds both", searched, error)
        if flip == miss:
            check.equal("(ii) at ε = η their ratio is 1 / (2η)", 1 / (2 * miss), source_first / interleaved)
        check.equal("calling both sources first also reaches εη", flip * miss, _error_after_both(bit, *kernels))


def _capacity(instance: Instance) -> float:
    """The verifier's channel capacity, by a numerical search over the law of its input."""
    from scipy.optimize import minimize_scalar

    wrong, missed = instance.false_accept, instance.false_reject
    verdicts = np.array([[1 - wrong, wrong], [missed, 1 - missed]])
    best = minimize_scalar(lambda p: -mutual_information(verdicts * [[1 - p], [p]]), bounds=(0, 1), method="bounded")
    return -float(best.fun)


def _error_after_both(bit: Instance, not_zero: Floats, not_one: Floats) -> float:
    tree = TreeBuilder()
    first = tree.call(not_zero, [tree.call(not_one, [tree.listing([0, 1]), tree.output(0)]), tree.output(1)])
    return 1 - cf.audit(bit.task, tree.policy(first), slack=False).success


def _tangent(flip: float) -> tuple[float, float]:
    """v_ε of Theorem 13, and the slope h₂′(v_ε) = log2(1 / v_ε − 1).

    v_ε is about 2^(−1/ε), too small to search for directly, so K.2's second equation is solved for the slope.
    """
    from scipy.optimize import brentq

    slope = brentq(lambda x: flip * x + math.log2(1 + 2**-x) - 1, math.log2(1 / flip - 1), 2 / flip)
    return 1 / (1 + 2**slope), slope


def _formulas(check: Checks, flip: float, error: float) -> Any:
    """Check equations (29) and (30) at one point, and return the result of `separation` there."""
    ours, (tangent, slope) = cf.separation(flip, error=error), _tangent(flip)
    check.equal("(29): interleaved, h₂(ε) − h₂(δ)", h2(flip) - h2(error), ours.interleaved)
    formula = 1 - h2(error) if error <= tangent else (flip - error) * slope
    check.equal("(30): source-first, in both ranges", formula, ours.source_first)
    costs, policies = (ours.interleaved, ours.source_first), (ours.interleaved_policy, ours.source_first_policy)
    for order, bits, policy in zip(ORDERS, costs, policies, strict=True):
        protocol = transcripts_of(_noisy_bit(flip), policy)
        valid = protocol.reaches(1 - error) and (protocol.source_first or order == "interleaved")
        attained = valid and abs(protocol.information - bits) <= ROUNDING
        check.holds(f"the {order} protocol has that cost, and error δ", attained)
    return ours


def _best_mixtures(check: Checks, what: str) -> None:
    """Compare (30) with a linear program: the least 1 − E h₂(v) with E min(v, ε) ≤ δ, over a grid of posteriors v."""
    from scipy.optimize import linprog

    for flip, error in _GRID:
        grid = np.array([*np.linspace(0, 0.5, 1001), _tangent(flip)[0], error])
        costs = [1 - h2(minority) for minority in grid.tolist()]
        least = linprog(costs, [np.minimum(grid, flip)], [error], [np.ones(len(grid))], [1]).fun
        check.equal(what, least, cf.separation(flip, error=error).source_first, SOLVED)


def _zero_error(check: Checks, clause: str = "") -> None:
    for flip in (*_FLIPS, 1e-6):
        ours = cf.separation(flip, error=0)
        for printed, bits in ((h2(flip), ours.interleaved), (1, ours.source_first)):
            check.equal(f"{clause}zero error costs h₂(ε) against 1 bit", printed, bits)


@statement
def theorem_13(setting: Setting, check: Checks) -> None:
    for flip, error in _GRID:
        _formulas(check, flip, error)
    _best_mixtures(check, "no mixture of posteriors beats (30)")
    for index in range(setting.size(1500, 120)):
        rng, bit = setting.rng("theorem-13", index), _noisy_bit(flip := _FLIPS[1 + index % 3])
        protocol = transcripts_of(bit, random_protocol(bit, rng, calls=2))
        if (error := 1 - protocol.success()) < flip:
            least = cf.separation(flip, error=error)
            check.lower_bound("no random protocol of error under ε beats (29)", least.interleaved, protocol.information)
            if protocol.source_first:
                check.lower_bound("no source-first one beats (30)", least.source_first, protocol.information)
    _zero_error(check)
    limits = [cf.separation(10.0**-power, error=100.0**-power) for power in range(1, 9)]
    gaps = [max(ours.interleaved, 1 - ours.source_first) for ours in limits]
    for shrinks in (*(earlier > later for earlier, later in pairwise(gaps)), gaps[-1] < SOLVED):
        check.holds("δ = ε², ε = 0.1 to 1e-8: the costs near 0 and 1", shrinks)


@statement
def appendix_k(setting: Setting, check: Checks) -> None:
    for flip, error in _GRID:
        ours = cf.separation(flip, error=error)
        bound = cf.converse(ours.task, verifications=1, success=1 - error).capacity_bound
        check.equal("K.1: Fano less the capacity is h₂(ε) − h₂(δ)", h2(flip) - h2(error), bound, SOLVED)
        guess = (flip - error) / (1 - 2 * error)
        joint = np.array([[1 - error, error], [error, 1 - error]]) * [1 - guess, guess]  # X × X̂.
        for printed, found in ((flip, joint[1].sum()), (mutual_information(joint), ours.interleaved)):
            check.equal("K.1: the test channel has that marginal and cost", printed, found)
    for flip, one in product(_FLIPS, (0.005, 0.1, 0.2, 0.5, 0.65, 0.97)):
        error = 1 - cf.plan(_noisy_bit(flip, one).task, calls=0, verifications=1).success
        check.equal("K.2: one verdict leaves the error min(v, ε)", min(one, 1 - one, flip), error)
    for flip in (0.05, 0.1, 0.2, 0.3, 0.45):
        tangent = cf.separation(flip, error=0).tangent
        check.holds("K.2: 0 < v_ε < ε", 0 < tangent < flip)
        check.equal("K.2: Γ(v_ε) = 1", 1, _gamma(flip, tangent))
        for larger, smaller in pairwise(np.linspace(flip, 0, 50, endpoint=False).tolist()):
            pair = _gamma(flip, larger), _gamma(flip, smaller)
            check.below("K.2: Γ falls, so the root is unique", *pair, uses_product=False)
        cross_entropy = -flip * math.log2(tangent) - (1 - flip) * math.log2(1 - tangent)
        check.equal("K.2: −ε log2 v_ε − (1 − ε) log2(1 − v_ε) = 1", 1, cross_entropy)
    for flip, error in _GRID:
        bits = cf.separation(flip, error=error).source_first
        check.lower_bound("K.3: source-first needs 1 − h₂(δ / 2ε)", 1 - h2(error / (2 * flip)), bits)


def _gamma(flip: float, minority: float) -> float:
    """Γ(v) of K.2: the height at ε of the tangent to h₂ at v."""
    return h2(minority) + (flip - minority) * math.log2(1 / minority - 1)


@statement
def noise_levels(setting: Setting, check: Checks) -> None:
    for flip in np.geomspace(0.002, 0.45, 81).tolist():
        ours = _formulas(check, flip, flip**2)
        check.below("interleaving needs fewer bits", ours.interleaved, ours.source_first)
    _best_mixtures(check, "4 noise levels × 4 errors: (30) is the linear program's")
