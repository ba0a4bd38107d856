"""A noisy verifier: Proposition 8, Theorem 13, Appendix K, and the noise levels of Appendix U.2."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Setting
from callfront.paper.rows import Row, holds
from callfront.paper.statements.audits import audited, bounding
from callfront.paper.statements.calls import ORDERS
from callfront.paper.statements.claims import ROUNDING, SOLVED, at_most, below, equal
from callfront.paper.statements.formulas import divergence, h2, kl_plus, mutual_information, root
from callfront.paper.statements.instances import Instance
from callfront.paper.statements.ledger import ledger_of
from callfront.paper.statements.protocols import Builder, random_protocol
from callfront.paper.statements.recursions import Bellman

_FLIPS = 0.01, 0.1, 0.3, 0.45
_SHARES = 0.0, 0.05, 0.5, 1.0  # Of the flip, as the error allowed.
_GRID = [(flip, share * flip) for flip, share in product(_FLIPS, _SHARES)]

Points = Sequence[tuple[float, float]]  # Each ε with its δ.


def _noisy_bit(flip: float, one: float = 0.5) -> Instance:
    return Instance(np.array([1 - one, one]), np.eye(2, dtype=bool), 1, flip, flip)


def proposition_8(setting: Setting) -> Iterator[Row]:
    values, garbled, capacities, first_form, second_form = [], [], [], [], []
    for run in audited(setting, "proposition-8", setting.size(300, 24), noisy=True):
        instance, cap = run.instance, run.instance.verifications
        unaided, capacity = Bellman(instance).best(0, cap, prior=run.reference), _capacity(instance)
        values.append((unaided, run.report.slack.unaided))
        garbled.append((run.report.slack.unaided, instance.unaided(run.reference)))
        capacities.append((capacity, cf.converse(instance.task, verifications=cap, success=run.success).capacity))
        first_form.append((kl_plus(run.success, unaided) - divergence(instance.prior, run.reference), run.information))
        single = Instance(instance.prior, instance.accept, 0).frontier(run.success).lower
        second_form.append((single - cap * capacity, run.information))
    yield equal("V_n^G is the best success with no source", values)
    yield at_most("V_n^G ≤ V_n", garbled)
    yield from bounding("(i) kl₊(s ‖ V_n^G(r)) ≤ D(q ‖ r) + B_aux", first_form)
    yield equal("cap(G) is a verdict's most information", capacities, SOLVED)
    yield from bounding("(i) B_aux ≥ R_0(q, s) − n cap(G)", second_form)
    yield from _zero_error("(ii) ")

    cases = list(product((0.01, 0.1, 0.3), (0.01, 0.1, 0.3)))
    errors = {case: _errors(*case) for case in cases}
    yield equal(
        "(ii) interleaving reaches the error εη", ((flip * miss, errors[flip, miss][0]) for flip, miss in cases)
    )
    yield equal(
        "(ii) source-first: min(η / 2, ε (1 + η) / 2)",
        ((min(miss / 2, flip * (1 + miss) / 2), errors[flip, miss][1]) for flip, miss in cases),
    )
    yield equal(
        "(ii) exhaustive search finds both",
        (
            (1 - Bellman(_noisy_bit(flip), _misses(miss), interleaved=order == ORDERS[0]).best(1, 1), error)
            for flip, miss in cases
            for order, error in zip(ORDERS, errors[flip, miss], strict=True)
        ),
    )
    ratios = ((1 / (2 * miss), first / mixed) for (flip, miss), (mixed, first) in errors.items() if flip == miss)
    yield equal("(ii) at ε = η their ratio is 1 / (2η)", ratios)
    yield equal(
        "calling both sources first also reaches εη", ((flip * miss, _both(flip, miss)) for flip, miss in cases)
    )


def _capacity(instance: Instance) -> float:
    """By a search over the law of the verifier's input."""
    from scipy.optimize import minimize_scalar

    wrong, missed = instance.false_accept, instance.false_reject
    verdicts = np.array([[1 - wrong, wrong], [missed, 1 - missed]])
    best = minimize_scalar(lambda p: -mutual_information(verdicts * [[1 - p], [p]]), bounds=(0, 1), method="bounded")
    return -float(best.fun)


def _misses(miss: float) -> list[Any]:
    """The two sources that report A ≠ r, and miss a true 1 with this chance."""
    kernel = np.array([[1, 0], [miss, 1 - miss]])
    return [kernel, kernel[::-1]]


def _errors(flip: float, miss: float) -> list[float]:
    task = _noisy_bit(flip).with_sources(dict(enumerate(_misses(miss))))
    return [1 - cf.plan(task, calls=1, verifications=1, order=order).success for order in ORDERS]


def _both(flip: float, miss: float) -> float:
    tree, (not_zero, not_one) = Builder(), _misses(miss)
    first = tree.call(not_zero, [tree.call(not_one, [tree.listing([0, 1]), tree.output(0)]), tree.output(1)])
    return 1 - cf.audit(_noisy_bit(flip).task, tree.policy(first), slack=False).success


def _tangent_slope(flip: float) -> float:
    """h₂′(v_ε), which is the log-odds of v_ε: the root of K.2's second form, in which nothing underflows."""
    return root(lambda x: flip * x + math.log2(1 + 2**-x) - 1, math.log2(1 / flip - 1), 1 / flip)


def _tangent(flip: float) -> float:
    return 1 / (1 + 2 ** _tangent_slope(flip))


def _upfront(flip: float, error: float) -> float:
    """Equation (30)."""
    return 1 - h2(error) if error <= _tangent(flip) else (flip - error) * _tangent_slope(flip)


def _best_mixture(flip: float, error: float) -> float:
    """The least 1 − E h₂(v) with E min(v, ε) ≤ δ, as a linear program over 1,001 posteriors, v_ε and δ."""
    from scipy.optimize import linprog

    grid = np.array([*np.linspace(0, 0.5, 1001), _tangent(flip), error])
    costs = [1 - h2(minority) for minority in grid.tolist()]
    return float(linprog(costs, [np.minimum(grid, flip)], [error], [np.ones(len(grid))], [1]).fun)


def _formulas(points: Points) -> Iterator[Row]:
    results = [(flip, error, cf.separation(flip, error=error)) for flip, error in points]
    yield equal("(29): interleaved, h₂(ε) − h₂(δ)", ((h2(e) - h2(d), ours.interleaved) for e, d, ours in results))
    yield equal("(30): source-first, in both ranges", ((_upfront(e, d), ours.source_first) for e, d, ours in results))
    for order, name in zip(ORDERS, ("interleaved", "source_first"), strict=True):
        attained = []
        for flip, error, ours in results:
            ledger = ledger_of(_noisy_bit(flip), getattr(ours, f"{name}_policy"))
            in_order = ledger.source_first or name == "interleaved"
            costs = abs(ledger.information - getattr(ours, name)) <= ROUNDING
            attained.append(in_order and costs and ledger.reaches(1 - error))
        yield holds(f"the {order} protocol has that cost, and error δ", attained)


def _mixtures(points: Points) -> Row:
    pairs = ((_best_mixture(flip, error), cf.separation(flip, error=error).source_first) for flip, error in points)
    return equal("no mixture of posteriors beats (30)", pairs, SOLVED)


def _zero_error(clause: str = "") -> Iterator[Row]:
    results = [(flip, cf.separation(flip, error=0)) for flip in (*_FLIPS, 1e-6)]
    yield equal(
        f"{clause}zero error costs h₂(ε) against 1 bit",
        (pair for flip, ours in results for pair in ((h2(flip), ours.interleaved), (1, ours.source_first))),
    )


def theorem_13(setting: Setting) -> Iterator[Row]:
    yield from _formulas(_GRID)
    yield _mixtures(_GRID)
    bounds: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for index in range(setting.size(1500, 120)):
        rng, flip = setting.rng("theorem-13", index), _FLIPS[1 + index % 3]
        ledger = ledger_of(_noisy_bit(flip), random_protocol(_noisy_bit(flip), rng, calls=2))
        if (error := 1 - ledger.success()) < flip:
            least = cf.separation(flip, error=error)
            bounds[False].append((least.interleaved, ledger.information))
            if ledger.source_first:
                bounds[True].append((least.source_first, ledger.information))
    yield at_most("no random protocol of error under ε beats (29)", bounds[False])
    yield at_most("no source-first one beats (30)", bounds[True])
    yield from _zero_error()
    limits = [cf.separation(10.0**-power, error=100.0**-power) for power in range(1, 9)]
    gaps = [max(ours.interleaved, 1 - ours.source_first) for ours in limits]
    yield holds(
        "δ = ε², ε = 0.1 to 1e-8: the costs near 0 and 1", [*(a > b for a, b in pairwise(gaps)), gaps[-1] < SOLVED]
    )


def appendix_k(setting: Setting) -> Iterator[Row]:
    results = [(flip, error, cf.separation(flip, error=error)) for flip, error in _GRID]
    converses = (cf.converse(ours.task, verifications=1, success=1 - error) for _, error, ours in results)
    yield equal(
        "K.1: Fano less the capacity is h₂(ε) − h₂(δ)",
        zip((h2(flip) - h2(error) for flip, error in _GRID), (c.capacity_bound for c in converses), strict=True),
        SOLVED,
    )
    channel = []
    for flip, error, ours in results:
        guess = (flip - error) / (1 - 2 * error)
        joint = np.array([[1 - error, error], [error, 1 - error]]) * [1 - guess, guess]  # X × X̂.
        channel += [(flip, joint[1].sum()), (mutual_information(joint), ours.interleaved)]
    yield equal("K.1: the test channel has that marginal and cost", channel)
    yield equal(
        "K.2: one verdict leaves the error min(v, ε)",
        (
            (min(one, 1 - one, flip), 1 - cf.plan(_noisy_bit(flip, one).task, calls=0, verifications=1).success)
            for flip, one in product(_FLIPS, (0.005, 0.1, 0.2, 0.5, 0.65, 0.97))
        ),
    )
    tangents = [(flip, cf.separation(flip, error=0).tangent) for flip in (0.05, 0.1, 0.2, 0.3, 0.45)]
    yield holds("K.2: 0 < v_ε < ε", (0 < tangent < flip for flip, tangent in tangents))
    yield equal("K.2: Γ(v_ε) = 1", ((1, _gamma(flip, tangent)) for flip, tangent in tangents))
    falling = ([_gamma(flip, v) for v in np.linspace(flip, 0, 50, endpoint=False).tolist()] for flip, _ in tangents)
    yield below("K.2: Γ falls, so the root is unique", (pair for values in falling for pair in pairwise(values)))
    yield equal(
        "K.2: −ε log2 v_ε − (1 − ε) log2(1 − v_ε) = 1",
        ((1, -flip * math.log2(v) - (1 - flip) * math.log2(1 - v)) for flip, v in tangents),
    )
    yield from bounding(
        "K.3: source-first needs 1 − h₂(δ / 2ε)",
        [(1 - h2(error / (2 * flip)), ours.source_first) for flip, error, ours in results],
    )


def _gamma(flip: float, minority: float) -> float:
    return h2(minority) + (flip - minority) * math.log2(1 / minority - 1)


def noise_levels(setting: Setting) -> Iterator[Row]:
    points = [(flip, flip**2) for flip in np.geomspace(0.002, 0.45, 81).tolist()]
    yield from _formulas(points)
    results = (cf.separation(flip, error=error) for flip, error in points)
    yield below("interleaving needs fewer bits", ((ours.interleaved, ours.source_first) for ours in results))
    yield replace(_mixtures(_GRID), what="4 noise levels × 4 errors: (30) is the linear program's")
