"""Assert that a claim about a task is true, from the cost and success of every policy. Floats, with some room."""

import math
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np

ROOM = 1e-7
COUNTS = ("calls", "verifications", "total")


class Table:
    def __init__(self, problem):
        if "target" in problem:
            problem = _worlds_of(problem)
        self.problem, size = problem, len(problem["prior"])
        self.prior = np.array(problem["prior"], float) / max(problem["prior"])
        self.prior /= self.prior.sum()
        self.responses = problem.get("responses", list(range(size)))
        rows = [[answer == name for name in self.responses] for answer in problem.get("answers", range(size))]
        self.accept = np.array([list(map(int, row)) for row in problem.get("accept", rows)], float)
        self.passing = np.where(self.accept, 1 - problem.get("false_reject", 0), problem.get("false_accept", 0))

    def replies(self, name, threshold):
        """Each reply's chance in each world."""
        cells, kind = self.problem["sources"][name], self.problem["kinds"][name]
        if kind == "noisy":
            columns = cells.items() if isinstance(cells, dict) else enumerate(np.transpose(cells))
            return {str(reply): np.array(column, float) for reply, column in columns}
        if kind == "numeric":
            cells = [None if cell is None else "low" if cell <= threshold else "high" for cell in cells]
        return {reply: np.array([cell is reply or cell == reply for cell in cells], float) for reply in cells}

    def runs(self, policy, at=0, mass=None, steps=()):
        """The mass, the successful mass, the steps and the cost of responses of every run that can happen."""
        mass, node = self.prior if mass is None else mass, policy["nodes"][at]
        if "output" in node:
            yield mass.sum(), mass @ self.accept[:, self.responses.index(node["output"])], steps, 0
            return
        if "toss" in node:
            ways = node["toss"]
        elif "verify" in node:
            passing, steps = self.passing[:, self.responses.index(node["verify"])], (*steps, ("verify", None))
            ways = [(passing, node["accepted"]), (1 - passing, node["rejected"])]
        elif "kernel" in node:
            span, steps = node["kernel"], (*steps, ("call", None))
            yes = np.array([span["low"] <= place < span["high"] for place in policy["scales"][span["scale"]]])
            ways = [(yes == reply, to) for reply, to in node["branches"]]
        else:
            noisy, steps = self.problem["kinds"][str(node["call"])] == "noisy", (*steps, ("call", str(node["call"])))
            branches = {str(reply) if noisy else reply: to for reply, to in node["branches"]}
            replies = self.replies(str(node["call"]), node.get("threshold")).items()
            ways = [(chances, branches.get(reply, node["otherwise"])) for reply, chances in replies]
        for chances, to in ways:
            if (mass * chances).any():
                yield from self.runs(policy, to, mass * chances, steps)

    def tests(self, claim, costs):
        """Each call that may be made: its source, its cost, and the chances of its replies."""
        cuts = {entry["source"]: entry["candidates"] for entry in claim["thresholds"]}
        for name in (entry["source"] for entry in claim["thresholds"] if entry.get("narrowed") is False):
            cuts[name] = sorted(set(self.problem["sources"][name]) - {None})
        if claim.get("designed"):
            return [(None, costs["call"], [y, 1 - y]) for y in map(np.array, product((0, 1), repeat=len(self.prior)))]
        return [
            (name, costs["sources"].get(name, costs["call"]) if costs else 0, list(self.replies(name, cut).values()))
            for name, kind in self.problem.get("kinds", {}).items()
            for cut in (cuts.get(name, []) if kind == "numeric" else [None])
        ]

    def corners(self, claim, calls, verifications, total, costs=None):
        """The corners (success, cost) of what mixtures of policies reach within the caps."""
        tests, kinds = self.tests(claim, costs), self.problem.get("kinds", {})
        verifying = costs["verification"] if costs else 0

        @cache
        def reach(mass, calls, left, total, used):
            mass, steps = np.array(mass), []
            if total and calls:
                for name, cost, parts in tests:
                    once = kinds.get(name) == "noisy" and not self.problem.get("repeat", True)
                    steps += [(cost, parts, calls - 1, left, used | {name} if once else used)] * (name not in used)
            if total and left:
                later = 0 if claim.get("order") == "source-first" else calls
                steps += [(verifying, [p, 1 - p], later, left - 1, used) for p in self.passing.T]
            points = [(float((mass @ self.accept).max()), 0.0)]
            for cost, parts, more_calls, more, now in steps:
                if len(parts := [tuple(mass * part) for part in parts if (mass * part).any()]) > 1:
                    ends = [reach(part, more_calls, more, total - 1, now) for part in parts]
                    points += [np.sum(one, axis=0) + np.array([0, cost * mass.sum()]) for one in product(*ends)]
            return hull(points)

        caps = [math.inf if cap is None else cap for cap in (calls, verifications, total)]
        return reach(tuple(self.prior), *caps, frozenset())


def task_plan(problem, claim, proof, table=None):
    table, budget = table or Table(problem), claim["budget"]
    runs, caps = list(table.runs(proof["policy"])), {name: budget[name] for name in COUNTS}
    assert abs(sum(run[1] for run in runs) - claim["success"]) < ROOM
    for name, counts in zip(COUNTS, zip(*(_counts(run[2]) for run in runs), strict=True), strict=True):
        assert max(counts) <= claim[name] and (caps[name] is None or max(counts) <= caps[name])
    assert claim["status"] == "bounded" or claim["lower"] == claim["upper"]

    def best(**tighter):
        return table.corners(claim, **caps | tighter)[-1][0]

    if (objective := budget["objective"]) == "success":
        assert claim["lower"] - ROOM < best() < claim["upper"] + ROOM
    else:
        wanted = best() if budget["success"] is None else budget["success_float"]
        assert claim["success"] > wanted - ROOM and claim[objective] <= claim["upper"]
        # Only whole weights tell a tie from a near miss.
        room = 1e-13 if all(type(weight) is int and 0 < weight < 1000 for weight in problem["prior"]) else -ROOM
        room = -ROOM if "passes" in problem else room
        assert not claim["lower"] or best(**{objective: claim["lower"] - 1}) < wanted - room


def task_price(problem, claim, proof, table=None):
    table, costs = table or Table(problem), claim["costs"]
    successes, prices = np.transpose(table.corners(claim, claim["calls"], claim["verifications"], None, costs))
    points = claim.get("curve", [claim])
    room = ROOM * max(1, costs["call"], costs["verification"], *costs["sources"].values(), prices[-1])
    for point, witness in zip(points, proof["points"], strict=True):
        success = spent = 0
        for mass, solved, steps, drawn in table.runs(witness["policy"]):
            calls, verifications, _ = _counts(steps)
            assert verifications <= claim["verifications"] and (claim["calls"] is None or calls <= claim["calls"])
            assert claim["order"] == "interleaved" or all(action == "call" for action, _ in steps[:calls])
            paid = sum(costs["sources"].get(name, costs["call"]) for action, name in steps if action == "call")
            success, spent = success + solved, spent + drawn + mass * (paid + verifications * costs["verification"])
        assert abs(success - point["success"]) < ROOM and abs(spent - point["expected_cost"]) < room
        least = np.interp(success, successes, prices)
        assert point["lower"] - room < least < point["upper"] + room
        assert claim["status"] == "bounded" or spent < least + room
    if claim.get("budget") is not None:
        assert spent < claim["budget"] + room
        assert claim["status"] == "bounded" or success > np.interp(claim["budget"] - room, prices, successes) - ROOM
    assert claim["reachable"] is None or abs(claim["reachable"] - successes[-1]) < ROOM
    if claim["status"] == "optimal" and "curve" in claim:
        drawn = np.interp(successes, *np.transpose([(point["success"], point["upper"]) for point in points]))
        assert np.allclose(drawn, prices, atol=10 * room) and points[-1]["success"] > successes[-1] - ROOM


def frontier(problem, claim, proof):
    table, n = Table(problem), claim["verifications"]
    for point in claim.get("curve", [claim]):
        least, most = _bits(table, n, point["success"])
        assert point["lower"] < most + ROOM and least < point["upper"] + ROOM
        assert claim["status"] == "bounded" or point["upper"] - point["lower"] <= claim["gap"] * (1 + ROOM)
    if "budget" in claim:
        assert claim["upper"] < claim["budget"] + claim["gap"] + ROOM
    if "success_upper" in claim:
        assert _bits(table, n, claim["success_upper"] + 1e-6)[1] > claim["budget"] - ROOM
    if claim.get("verifications_lower"):
        assert _bits(table, claim["verifications_lower"] - 1, claim["success"])[1] > claim["budget"] - ROOM


def _bits(table, verifications, success):
    """Bounds on the frontier, from Blahut and Arimoto's iteration over every list, at many slopes at once."""
    width, prior = len(table.responses), table.prior
    lists = combinations(range(width), min(verifications + 1, width))
    covers = np.array([table.accept[:, members].max(axis=1) for members in lists]).T
    slopes = np.geomspace(0.01, 40, 150)
    factors, law = np.exp(slopes[:, None, None] * (covers - 1)), np.full((len(slopes), 1, covers.shape[1]), 1.0)
    for _ in range(150):
        law /= law.sum(axis=2, keepdims=True)
        norms = (factors * law).sum(axis=2, keepdims=True)
        growth, channel = prior @ (factors / norms), factors * law / norms
        law = law * growth[:, None]
    reached, free = (channel * covers).sum(axis=2) @ prior, -np.log(norms[:, :, 0]) @ prior
    least = (free - np.log(growth.max(axis=1)) - slopes * (1 - success)).max()
    corners = np.transpose(
        hull([((prior @ covers).max(), 0), *zip(reached, free - slopes * (1 - reached), strict=True)])
    )
    return least / math.log(2), np.interp(success - 1e-11, *corners, right=math.inf) / math.log(2)


def hull(points):
    """The lower right convex hull, from the cheapest point to the most successful."""
    kept = []
    for success, cost in sorted(map(tuple, points), key=lambda point: (point[1], -point[0])):
        if not kept or success > kept[-1][0] + 1e-14:
            kept.append((success, cost))
            while len(kept) > 2:
                before, after = ((b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(kept[-3:]))
                if before < after:
                    break
                del kept[-2]
    return kept


def _counts(steps):
    calls = sum(action == "call" for action, _ in steps)
    return calls, len(steps) - calls, len(steps)


def _worlds_of(bank):
    from tests.banks.oracle import dot

    q, rows = bank["field"], bank["sources"]
    latent = list(product(range(q), repeat=len(bank["target"][0])))
    answers = [[dot(map(int, row), vector, q) for row in bank["target"]] for vector in latent]
    named = rows.items() if isinstance(rows, dict) else enumerate(rows)
    sources = {str(name): [dot(map(int, row), vector, q) for vector in latent] for name, row in named}
    responses = [list(answer) for answer in {*map(tuple, answers)}]
    kinds = dict.fromkeys(sources, "categorical")
    return {"prior": [1] * len(latent), "answers": answers, "responses": responses, "sources": sources, "kinds": kinds}
