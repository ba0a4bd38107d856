"""Assert that a claim about a task with counts or costs is true, by drawing from each row's urn in every order."""

from functools import cache
from itertools import product

import numpy as np

from tests.fuzz.truth_tasks import Table, hull, task_plan, task_price


class Urns(Table):
    def __init__(self, problem, claim):
        super().__init__(problem)
        shape = len(self.prior), len(self.responses)
        self.passes = np.array(problem.get("passes", self.accept), float)
        self.trials = np.broadcast_to(problem.get("trials", 1), shape)
        self.most = self.trials[self.prior > 0].min(axis=0)
        named = problem.get("cost", {}) | claim.get("response_costs", {})
        self.cost = [np.broadcast_to(named.get(str(name), 0), shape[0]).astype(float) for name in self.responses]
        self.least = min(claim["least_leaf"] or 1, shape[0])

    def chance(self, response, failed):
        assert failed.count(response) < self.most[response]
        return np.minimum(
            1, self.passes[:, response] / np.maximum(1, self.trials[:, response] - failed.count(response))
        )

    def runs(self, policy, at=0, mass=None, steps=(), failed=(), paid=0):
        mass, node = self.prior if mass is None else mass, policy["nodes"][at]
        if "toss" in node:
            ways = node["toss"]
        elif "call" in node:
            replies, steps = (
                self.replies(str(node["call"]), node.get("threshold")),
                (*steps, ("call", str(node["call"]))),
            )
            ways = [(rows, dict(node["branches"]).get(reply, node["otherwise"])) for reply, rows in replies.items()]
        else:
            response = self.responses.index(node.get("verify", node.get("output")))
            good, paid = mass * self.chance(response, failed), paid + self.cost[response]
            if "output" in node:
                yield mass.sum(), good.sum(), steps, mass @ paid
                return
            ways, failed = [(1 - self.chance(response, failed), node["rejected"])], (*failed, response)
            yield good.sum(), good.sum(), (steps := (*steps, ("verify", None))), good @ paid
        for chances, to in ways:
            if (mass * chances).any():
                yield from self.runs(policy, to, mass * chances, steps, failed, paid)

    def corners(self, claim, calls, verifications, total, costs=None):
        tests, charged = self.tests(claim, costs), costs is not None

        @cache
        def reach(rows, calls, left, total, failed):
            mass, points = self.prior * rows, []
            for at, response in enumerate(failed):
                mass = mass * (1 - self.chance(response, failed[:at]))
            for response in (j for j, most in enumerate(self.most) if failed.count(j) < most):
                now = np.array([mass @ self.chance(response, failed), mass @ self.cost[response] * charged])
                points.append(now)
                if left and total:
                    later = 0 if claim.get("order") == "source-first" else calls
                    after = reach(rows, later, left - 1, total - 1, tuple(sorted((*failed, response))))
                    points += [now + end + (0, charged and costs["verification"] * mass.sum()) for end in after]
            for _, cost, parts in tests if calls and total else ():
                parts = [tuple(part * rows) for part in parts if part @ rows]
                if len(parts) > 1 and min(map(sum, parts)) >= self.least:
                    ends = product(*(reach(part, calls - 1, left, total - 1, failed) for part in parts))
                    points += [np.sum(one, axis=0) + np.array([0, cost * mass.sum()]) for one in ends]
            return hull(points)

        caps = [np.inf if cap is None else cap for cap in (calls, verifications, total)]
        return reach(tuple(1.0 * (self.prior > 0)), *caps, ())


def cascade_plan(problem, claim, proof):
    task_plan(problem, claim, proof, urns := Urns(problem, claim))
    paid = sum(run[3] for run in urns.runs(proof["policy"]))
    assert np.isclose(claim["expected_cost"] or 0, paid)


def cascade_price(problem, claim, proof):
    task_price(problem, claim, proof, Urns(problem, claim))
