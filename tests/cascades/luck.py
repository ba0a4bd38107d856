"""Brute force that knows no formula: every order of a row's trials is a world, and every policy is tried on them."""

import random
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise, product


def random_log(seed, counts=True, costs=True):
    """The keywords of a small task, in whole numbers."""
    coins = random.Random(seed)
    rows, names = coins.randint(2, 5), "abc"[: coins.randint(2, 3)]
    most = {name: coins.randint(1, 3) if counts else 1 for name in names}
    trials = {name: [most[name] + (counts and coins.random() < 0.15) for _ in range(rows)] for name in names}
    passes = {name: [coins.randint(0, tried) for tried in trials[name]] for name in names}
    log = {"passes": passes, "trials": trials} if counts else {"accept": passes}
    log["prior"] = [coins.randint(not row, 3) for row in range(rows)]
    log["sources"] = {name: [coins.randrange(coins.choice([2, 2, 3])) for _ in range(rows)] for name in "st"}
    if costs:
        log["cost"] = {
            name: coins.choice([coins.randint(0, 9), [coins.randint(0, 9) for _ in range(rows)]]) for name in names
        }
    return log


def corners(log, calls, verifications, total=99, call=0, check=0, least=1, interleaved=True):
    """The lower hull of (success, cost) over all policies, from its cheapest corner to its most successful."""
    passes = log.get("passes", log.get("accept"))
    names, size = list(passes), len(log["prior"])
    trials = log.get("trials", {name: [1] * size for name in names})
    rows = tuple(row for row in range(size) if log["prior"][row])
    cost = {name: log.get("cost", {}).get(name, 0) for name in names}
    worlds = []
    for row in rows:
        lucks = list(product(*(combinations(range(trials[name][row]), passes[name][row]) for name in names)))
        worlds += [(row, luck, Fraction(log["prior"][row], sum(log["prior"]) * len(lucks))) for luck in lucks]

    @cache
    def reach(cell, drawn, calls, verifications, total):
        alive = [
            (row, luck, mass)
            for row, luck, mass in worlds
            if row in cell
            and not any(place < count for places, count in zip(luck, drawn, strict=True) for place in places)
        ]
        mass, found = sum(world[2] for world in alive), []
        for j, name in enumerate(names):
            if drawn[j] < min(trials[name][row] for row in rows):
                won = sum(mass for _, luck, mass in alive if drawn[j] in luck[j])
                paid = sum(
                    mass * (cost[name][row] if isinstance(cost[name], list) else cost[name]) for row, _, mass in alive
                )
                found.append((won, paid))
                if verifications and total:
                    more = (*drawn[:j], drawn[j] + 1, *drawn[j + 1 :])
                    later = reach(cell, more, calls, verifications - 1, total - 1)
                    found += [(won + s, paid + check * mass + c) for s, c in later]
        for source, replies in log["sources"].items() if calls and total and (interleaved or not any(drawn)) else ():
            fee = call[source] if isinstance(call, dict) else call
            parts = [tuple(row for row in cell if replies[row] == reply) for reply in {replies[row] for row in cell}]
            if min(map(len, parts)) >= least:
                for choice in product(*(reach(part, drawn, calls - 1, verifications, total - 1) for part in parts)):
                    found.append((sum(s for s, _ in choice), fee * mass + sum(c for _, c in choice)))
        return _hull(found)

    return reach(rows, (0,) * len(names), calls, verifications, total)


def _hull(points):
    kept = []
    for success, cost in sorted(set(points), key=lambda point: (point[1], -point[0])):
        if kept and success <= kept[-1][0]:
            continue
        while len(kept) > 1 and (kept[-1][1] - kept[-2][1]) * (success - kept[-1][0]) >= (cost - kept[-1][1]) * (
            kept[-1][0] - kept[-2][0]
        ):
            kept.pop()
        kept.append((success, cost))
    return kept


def midpoints(hull):
    return [((s + t) / 2, (c + d) / 2) for (s, c), (t, d) in pairwise(hull)]
