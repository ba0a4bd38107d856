"""Check bounds on the information frontier. A channel proves the upper bound, and a reference prior the lower.

Sums are taken in integers, and their rounding errors are carried in Arb's intervals (`arb`), for which a comparison is
true only if it holds at every point. docs/formats/task-certificates.md defines the symbols: q is the prior, r the
reference prior, μ the channel's distribution of lists, and V(r) the most weight of r that one list covers.
"""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, ctx

from callfront.certify.coverage import none_covers_more, undominated
from callfront.certify.findings import Findings, integer, integers, keyed, listed, require
from callfront.certify.logarithms import weighted_logs
from callfront.certify.task import Task, read_task, real

_TOLERANCE = 1e-12  # A success is met to within this.
_LARGEST_SUM = 2**62 - 1
_PLACES = 64  # Binary places of a probability in fixed point.
_BLOCK = 2**15  # Worlds whose long integers are handled between two looks at the clock.
_POINT = "success bits lower upper"


def check(problem: Any, claim: Any, proof: Any, findings: Findings) -> None:
    task = read_task(problem, findings)
    require(not task.false_accept and not task.false_reject, "the frontier needs an exact verifier")
    extras = "curve budget success_upper verifications_lower"
    claim = keyed(claim, "the claim", f"status gap verifications {_POINT}", extras)
    proof = keyed(proof, "the proof", "points", "beyond")
    require(claim["status"] in ("optimal", "bounded"), "the status is not optimal or bounded")
    gap = Fraction(real(claim["gap"], "the gap", 0))
    size = integer(claim["verifications"], "verifications") + 1
    points = [{key: real(claim[key], key) for key in _POINT.split()}]
    if "curve" in claim:
        curve = [keyed(point, "a point", _POINT) for point in listed(claim["curve"], "the curve")]
        require(curve[-1:] == points, "the claim's own point is not the last of its curve")
        points = curve
    with ctx.workprec(128):
        table = _Table(task, findings)
        for point, witness in zip(points, listed(proof["points"], "the proof's points", len(points)), strict=True):
            _check_point(table, size, point, keyed(witness, "a point's proof", "channel", "reference"))
            closed = Fraction(point["upper"]) - Fraction(point["lower"]) <= gap
            require(closed or claim["status"] == "bounded", "the bounds are too far apart to be optimal")
        span = f"{claim['lower']:.9f} to {claim['upper']:.9f} bits at success {claim['success']:.9g}"
        others = f", and the bounds at {len(points) - 1} more points" if len(points) > 1 else ""
        findings.proved.append(f"for lists of {size}, the frontier lies from {span}{others}")
        if claim.keys() & {"budget", "success_upper", "verifications_lower"} or "beyond" in proof:
            _check_inverse(table, claim, gap, proof.get("beyond"), findings)


def _check_point(table: "_Table", size: int, point: dict[str, Any], witness: dict[str, Any]) -> None:
    success = arb(real(point["success"], "success", 0, 1))
    lower, bits, upper = (real(point[key], key, 0) for key in ("lower", "bits", "upper"))
    require(lower <= bits <= upper, "bits is not between lower and upper")
    reached, cost = table.evaluate(witness["channel"], size)
    require(reached >= success - _TOLERANCE, "the channel does not reach the success")
    require(cost <= upper, "the channel may cost more than the upper bound")
    if lower or "reference" in witness:
        # Both bounds then hold at one success: the one claimed, or the channel's if that is just below it.
        success = min(success, reached.lower())
        proved = table.needs(witness.get("reference"), size, success, lower)
        require(proved, "the reference prior does not prove the lower bound")


def _check_inverse(table: "_Table", claim: dict[str, Any], gap: Fraction, beyond: Any, findings: Findings) -> None:
    """The claim for a budget of bits: the highest success, or the fewest verifications, that it allows."""
    budget = real(claim.get("budget"), "the budget", 0)
    require(claim["upper"] <= Fraction(budget) + gap, "the channel costs more than the budget")
    require(("success_upper" in claim) != ("verifications_lower" in claim), "a budget bounds one quantity")
    if "success_upper" in claim:
        most = real(claim["success_upper"], "success_upper", claim["success"], 1)
        proved = table.reachable <= arb(most) + _TOLERANCE or (
            table.needs(beyond, claim["verifications"] + 1, arb(most), budget)
        )
        require(proved, "the reference prior does not rule out a success over success_upper")
        spent = claim["lower"] >= Fraction(budget) - 2 * gap or table.reachable <= arb(claim["success"]) + _TOLERANCE
        # Near zero bits the frontier is quadratic in the success, so a gap in bits allows its square root in success.
        close = (Fraction(most) - Fraction(claim["success"])) ** 2 <= gap
        require((spent and close) or claim["status"] == "bounded", "a better success is not ruled out")
        findings.proved.append(f"no source of {budget:g} bits gives a success over {most:.9g}")
    else:
        least = integer(claim["verifications_lower"], "verifications_lower", 0, claim["verifications"])
        proved = not least or table.needs(beyond, least, arb(claim["success"]), budget)
        require(proved, "the reference prior does not rule out fewer verifications than verifications_lower")
        tight = least == claim["verifications"]
        require(tight or claim["status"] == "bounded", "fewer verifications than optimal are not ruled out")
        findings.proved.append(f"with {budget:g} bits, that success needs {least} or more verifications")


class _Table:
    """The task's solvable worlds of positive weight. No other world costs a bit or adds to the success."""

    def __init__(self, task: Task, findings: Findings) -> None:
        self.findings, self.worlds, self.width = findings, len(task.weights), len(task.responses)
        weights = np.array(task.weights, dtype=object)
        counted = weights > 0
        if task.accept is not None:
            accept = (np.frombuffer("".join(task.accept).encode(), np.uint8) == ord("1")).reshape(-1, self.width)
            counted &= accept.any(axis=1)
        self.rows, self.weights = np.flatnonzero(counted), weights[counted]
        self.solvable = int(self.weights.sum())
        self.total = sum(task.weights)
        self.reachable = arb(self.solvable) / self.total
        self.answers = None if task.answers is None else np.array(task.answers)[self.rows]
        if task.accept is not None:
            self.columns = np.ascontiguousarray(accept[counted].T)
            self.undominated = undominated(accept[counted], findings)

    @cached_property
    def _own_logs(self) -> arb:
        return self._logs(self.weights, self.weights)

    def _logs(self, weights: Any, values: Any) -> arb:
        """Σ weight · ln value."""
        total = arb(0)
        for start in range(0, len(weights), _BLOCK):
            self.findings.tick()
            total += weighted_logs(weights[start : start + _BLOCK], values[start : start + _BLOCK])
        return total

    def evaluate(self, channel: Any, size: int) -> tuple[arb, arb]:
        """The channel's success, and Σ q D(W(· | θ) ‖ μ) in bits, which is no less than its information."""
        keys = "miss_factor " + ("lists shares" if self.answers is None else "inclusion")
        channel = keyed(channel, "the channel", keys)
        top, bottom = real(channel["miss_factor"], "miss_factor", 0, 1).as_integer_ratio()
        covered, denominator = self._covered(channel, size)
        self.findings.tick()
        success, nats = arb(int(self.weights[covered == denominator].sum())), arb(0)
        partly = (covered > 0) & (covered < denominator)  # A world that no list covers follows μ, at no cost.
        weights, chances = self.weights[partly], covered[partly].astype(object)
        mass, norms = int(weights.sum()), chances * (bottom - top) + top * denominator
        self.findings.tick()
        hits = arb(int(weights @ (chances * (bottom << _PLACES) // norms))) + arb(0, 1) * mass
        hits /= 2**_PLACES
        self.findings.tick()
        if top < bottom:
            nats = mass * arb(denominator * bottom).log() - self._logs(weights, norms)
            if top:
                nats += (mass - hits) * (arb(top) / bottom).log()
        return (success + hits) / self.total, nats / self.total / arb(2).log()

    def _covered(self, channel: dict[str, Any], size: int) -> tuple[Any, int]:
        """Each world's chance that a list drawn from μ covers it, as integers over one denominator."""
        if self.answers is not None:
            # Chances of at most 1 that sum to at most `size` are those of a mixture of lists (Appendix D.2).
            parts = integers(channel["inclusion"], "inclusion", "an entry of inclusion", _LARGEST_SUM, self.width)
            denominator = max(1, max(parts), -(-sum(parts) // size))
            return np.array(parts)[self.answers], denominator
        lists = listed(channel["lists"], "the lists")
        shares = _summable(channel["shares"], "the shares", len(lists))
        covered = np.zeros(len(self.rows), dtype=np.int64)
        for members, share in zip(lists, shares, strict=True):
            self.findings.tick()
            members = integers(members, "a list", "a response", self.width - 1)
            require(len(members) <= size, "a list is longer than the verifications allow")
            covered += self.columns[list(set(members))].any(axis=0) * np.int64(share)
        return covered, sum(shares)

    def needs(self, reference: Any, size: int, success: arb, bits: float) -> bool:
        """Whether p · (kl₊(s / p ‖ V(r)) − D(q ‖ r)) > `bits`, so that `success` needs more than that."""
        parts = np.array(_summable(reference, "the reference prior", self.worlds))[self.rows]
        require(len(parts) and parts.all(), "the reference prior is 0 on a solvable world")
        denominator, solvable = int(parts.sum()), self.solvable
        self.findings.tick()
        logs = self._own_logs - self._logs(self.weights, parts.astype(object))
        divergence = logs / solvable + (arb(denominator) / solvable).log()
        share = min(arb(1), (success / self.reachable).lower())  # The bound rises with the success.
        needed = arb(bits) * arb(2).log() / self.reachable + divergence

        def suffices(cover: int) -> bool:
            inside, outside = arb(cover) / denominator, arb(denominator - cover) / denominator
            rest = (1 - share) * ((1 - share) / outside).log() if share < 1 else 0
            return bool(inside < share and share * (share / inside).log() + rest > needed)

        most, too_much = 0, denominator  # kl₊ falls as V rises, so find the largest V that would do.
        while too_much - most > 1:
            middle = (most + too_much) // 2
            most, too_much = (middle, too_much) if suffices(middle) else (most, middle)
        if self.answers is None:
            return none_covers_more(self.undominated, parts, size, most, self.findings)
        masses = np.zeros(self.width, dtype=np.int64)
        np.add.at(masses, self.answers, parts)
        return int(np.sort(masses)[-min(size, self.width) :].sum()) <= most


def _summable(value: Any, name: str, length: int) -> list[int]:
    parts = integers(value, name, f"an entry of {name}", _LARGEST_SUM, length)
    require(0 < sum(parts) <= _LARGEST_SUM, f"the sum of {name} is not from 1 to 2^62 - 1")
    return parts
