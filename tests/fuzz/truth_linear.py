"""Assert that a claim about a bank or a code is true, by going through every subset or word."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, product

from tests.banks.oracle import dot, rank


def bank_profile(problem, claim, proof):
    resolved, most, target = _bank(problem)
    everything = len(most) - 1
    assert claim["nuisance"] == rank(target + _sources(problem), problem["field"]) - rank(target, problem["field"])
    assert len(claim["resolved"]) == everything + 1
    for calls, subset in enumerate(claim["subsets"]):
        assert len(subset) <= calls and resolved(subset) == claim["resolved"][calls]
        assert most[calls] <= claim["upper" if claim["status"] == "bounded" else "resolved"][calls]


def bank_plan(problem, claim, proof):
    resolved, most, target = _bank(problem)
    q, budget = problem["field"], claim["budget"]
    k = rank(target, q)

    def plan(calls, known, verifications):
        success = min(1, Fraction(verifications + 1, q ** (k - known)))
        return {"calls": calls, "verifications": verifications, "total": calls + verifications, "success": success}

    def allowed(one):
        return all(budget[cap] is None or one[cap] <= budget[cap] for cap in ("calls", "verifications", "total"))

    own = plan(len(claim["sources"]), resolved(claim["sources"]), claim["verifications"])
    assert allowed(own) and (own["calls"], own["success"]) == (claim["calls"], Fraction(claim["success"]))
    plans = [one for calls, t in enumerate(most) for n in range(q**k) if allowed(one := plan(calls, t, n))]
    best, objective = max(one["success"] for one in plans), budget["objective"]
    stated = budget["success"] and Fraction(budget["success"])
    assert "success_float" not in budget or budget["success_float"] == (stated if stated is None else float(stated))
    if objective != "success":
        wanted = best if stated is None else stated
        assert own["success"] >= wanted
        best = min(one[objective] for one in plans if one["success"] >= wanted)
    assert Fraction(claim["lower"]) <= best <= Fraction(claim["upper"])
    assert claim["status"] == "bounded" or own[objective] == best


def code_weights(problem, claim, proof):
    q, n = problem["field"], problem["length"]

    def inside(generator, checks, support):
        """The dimension of the words that are zero off `support`."""
        if checks in problem:
            return len(support) - rank([[row[i] for i in support] for row in _rows(problem[checks])], q)
        rows = _rows(problem.get(generator, []))
        return rank(rows, q) - rank([[row[i] for i in range(n) if i not in support] for row in rows], q)

    def gain(support):
        return inside("generator", "parity_check", support) - inside("subcode", "subcode_parity_check", support)

    assert claim["dimension"] == inside("generator", "parity_check", range(n))
    assert claim["subcode_dimension"] == inside("subcode", "subcode_parity_check", range(n))
    most = [max(map(gain, combinations(range(n), size))) for size in range(n + 1)]
    for at, support in enumerate(claim["supports"]):
        weight = next(size for size in range(n + 1) if most[size] > at)
        assert claim["lower"][at] <= weight <= claim["upper"][at] == len(support) and gain(support) > at
        assert claim["weights"][at] in (None, weight)


def error_model_weights(problem):
    """The weight of every logical error."""
    weights = {}
    for word in product((0, 1), repeat=problem["length"]):
        detectors, observables = (
            Counter(item for taken, row in zip(word, problem[key], strict=True) if taken for item in row).values()
            for key in ("detectors", "observables")
        )
        if not any(count % 2 for count in detectors) and any(count % 2 for count in observables):
            weights[word] = sum(word)
    return problem["observable_count"], weights


def stabilizer_weights(problem):
    """k, and the weight of every logical operator."""
    q, n, rows = problem["field"], problem["length"], _rows(problem.get("gauge", problem.get("symplectic")))

    def commute(a, b):
        return dot(a[:n], b[n:], q) == dot(a[n:], b[:n], q)

    words, gauge_rank = list(product(range(q), repeat=2 * n)), rank(rows, q)
    gauge = {word for word in words if rank([*rows, list(word)], q) == gauge_rank}
    stabilizers = [word for word in gauge if all(commute(word, row) for row in rows)]
    assert "gauge" in problem or len(stabilizers) == len(gauge)
    commutant = [word for word in words if all(commute(word, other) for other in stabilizers)]
    k = next(k for k in range(n + 1) if len(commutant) == len(gauge) * q ** (2 * k))
    logicals = set(commutant) - gauge if k else filter(any, stabilizers)
    return k, {word: sum(bool(word[i] or word[n + i]) for i in range(n)) for word in logicals}


def code_distance(problem, claim, proof):
    if problem.keys() & {"hx", "checks"}:
        return _matrix_distance(problem, claim)
    logicals, weights = (error_model_weights if "detectors" in problem else stabilizer_weights)(problem)
    assert claim["logicals"] == logicals
    if claim["lower"] is None:
        assert not weights and claim["distance"] is claim["upper"] is None
    else:
        assert all(claim["lower"] <= weight for weight in weights.values())
        assert claim["upper"] == (claim["witness"] and weights[tuple(map(int, claim["witness"]))])
        assert claim["distance"] is None or claim["distance"] == min(weights.values())
        assert "count" not in claim or claim["count"] == Counter(weights.values())[claim["distance"]]
        for side, zeros in ("x", slice(problem["length"], None)), ("z", slice(problem["length"])):
            assert side not in claim or claim[side] == min(weights[word] for word in weights if not any(word[zeros]))


def _matrix_distance(problem, claim):
    q, n = problem["field"], problem["length"]

    def is_logical(word, side):
        checks, other = {"x": ("hz", "hx"), "z": ("hx", "hz"), None: ("checks", "logicals")}[side]
        if any(dot(row, word, q) for row in _rows(problem[checks])):
            return False
        other = _rows(problem[other])
        return rank([*other, word], q) > rank(other, q) if side else any(dot(row, word, q) for row in other)

    def words(weight):
        for support, values in product(combinations(range(n), weight), product(range(1, q), repeat=weight)):
            yield [values[support.index(i)] if i in support else 0 for i in range(n)]

    if "hx" in problem:
        hx, hz = _rows(problem["hx"]), _rows(problem["hz"])
        assert not any(dot(x, z, q) for x in hx for z in hz)
        assert claim["logicals"] == n - rank(hx, q) - rank(hz, q)
    else:
        checks = _rows(problem["checks"])
        assert claim["logicals"] == rank(checks + _rows(problem["logicals"]), q) - rank(checks, q)
    if claim["logicals"]:
        sides = "xz" if "hx" in problem else [None]
        least = next(w for w in range(n + 1) if any(is_logical(word, side) for word in words(w) for side in sides))
        (witness,) = _rows([claim["witness"]])
        assert claim["lower"] <= least <= claim["upper"] == sum(map(bool, witness))
        assert claim["distance"] in (None, least) and is_logical(witness, claim["side"])
        assert "count" not in claim or claim["count"] == sum(is_logical(one, s) for one in words(least) for s in sides)
        for side in claim.keys() & {"x", "z"}:
            assert claim[side] == next(w for w in range(n + 1) if any(is_logical(word, side) for word in words(w)))


def _rows(rows):
    return [list(map(int, row)) for row in rows]


def _sources(problem):
    return _rows(problem["sources"].values() if isinstance(problem["sources"], dict) else problem["sources"])


def _bank(problem):
    target, sources, q = _rows(problem["target"]), _sources(problem), problem["field"]

    def resolved(subset):
        rows = [sources[j] for j in subset]
        return rank(target, q) + rank(rows, q) - rank(target + rows, q)

    every = range(len(sources))
    return resolved, [max(map(resolved, combinations(every, size))) for size in range(len(every) + 1)], target
