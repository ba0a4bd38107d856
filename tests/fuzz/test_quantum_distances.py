"""Certificates for the distance of an error model, and of a stabilizer or subsystem code."""

import json

import numpy as np
import pytest

import callfront as cf
from callfront.certify import error_model as checked_model
from callfront.certify import stabilizer_code
from callfront.certify.checker import check_certificate
from callfront.certify.findings import Findings, Stopped
from tests.banks.oracle import dot
from tests.fuzz import truth_linear
from tests.fuzz.mutation import JUNK, REMOVE, changed, mutated, paths, rounds


def certificate(problem, logicals, witness, weight):
    states = [{"dimension": weight - 2, "rank": weight - 2, "method": "reductions"}] if (weight or 0) > 1 else []
    claim = dict.fromkeys(["distance", "lower", "upper"], weight)
    return {
        "format": "callfront-certificate",
        "version": 1,
        "kind": "code_distance",
        "problem": problem,
        "claim": claim | {"witness": witness, "side": None, "logicals": logicals},
        "proof": {"only": {"states": states}},
    }


def error_model(detectors, observables, count=1):
    sparse = {"detectors": detectors, "observables": observables, "observable_count": count}
    return {"field": 2, "length": len(detectors)} | sparse


def pauli(text):
    return [int(letter in "XY") for letter in text] + [int(letter in "YZ") for letter in text]


def code(role, *generators):
    return {"field": 2, "length": len(generators[0]), role: [pauli(text) for text in generators]}


def solved(problem):
    """A true certificate, by brute force."""
    weigh = truth_linear.error_model_weights if "detectors" in problem else truth_linear.stabilizer_weights
    logicals, weights = weigh(problem)
    witness = min(weights, key=weights.get, default=None)
    return certificate(problem, logicals, witness and list(witness), weights.get(witness))


def random_model(draws):
    width = draws.choice([2, 2, 3, 4])
    detectors = [draws.sample(range(6), draws.randint(1, width)) for _ in range(draws.randint(3, 9))]
    return error_model(detectors, [draws.sample(range(2), draws.choice([0, 0, 1, 2])) for _ in detectors], 2)


def random_code(draws):
    (q, n), role = draws.choice([(2, 3), (2, 4), (2, 4), (3, 2), (3, 3), (4, 2)]), draws.choice(["symplectic", "gauge"])
    rows, wanted = [], draws.randint(n - 1, n + (role == "gauge"))
    while len(rows) < wanted:
        row = [draws.randrange(q) for _ in range(2 * n)]
        commuting = rows[:1] if role == "gauge" else rows
        if all(dot(row[:n], other[n:], q) == dot(row[n:], other[:n], q) for other in commuting):
            rows.append(row)
    return {"field": q, "length": n, role: rows}


def with_bound(true, lower):
    """The claim of a lower bound with no witness, which only a search can refute."""
    states = [{"dimension": lower - 2, "rank": lower - 2, "method": "lifting"}]
    nulls = {f"claim.{key}": None for key in ("distance", "upper", "witness")}
    return changed(true, nulls | {"claim.lower": lower, "proof.only.states": states})


REPETITION = certificate(error_model([[0], [0, 1], [1], [0, 1]], [[0], [], [], []]), 1, [1, 1, 1, 0], 3)
FIVE = certificate(code("symplectic", "XZZXI", "IXZZX", "XIXZZ", "ZXIXZ"), 1, pauli("ZXZII"), 3)
BACON_SHOR = certificate(code("gauge", "XXII", "IIXX", "ZIZI", "IZIZ"), 1, pauli("XIIX"), 2)  # A dressed witness.
BELL = certificate(code("symplectic", "XX", "ZZ"), 0, pauli("YY"), 2)
NONE = certificate(error_model([[0], [0, 1]], [[0], []]), 1, None, None)
NULLS = {f"claim.{key}": None for key in ("distance", "lower", "upper", "witness")}


@pytest.mark.parametrize(
    ("true", "changes", "words"),
    [
        (REPETITION, {"problem.field": 3}, "field"),
        (REPETITION, {"problem.length": 5}, "detectors has 4 entries"),
        (REPETITION, {"problem.detectors.1": 0}, "detectors are not a list"),
        (REPETITION, {"problem.detectors.3": [0, 0]}, "repeats"),
        (REPETITION, {"problem.detectors.3": [-1]}, "one of an error's detectors"),
        (REPETITION, {"problem.observables.3": [1]}, "one of an error's observables"),
        (REPETITION, {"problem.observables.3": [0]}, "a state is false"),
        (REPETITION, {"problem.observables.1": [0]}, "flips no observable"),
        (REPETITION, {"claim.witness": [1, 1, 0, 1]}, "flips a detector"),
        (REPETITION, {"claim.witness": [1, 2, 0, 0]}, "an entry of the witness"),
        (REPETITION, {"claim.upper": 4, "claim.distance": None}, "does not weigh 4"),
        (REPETITION, {"claim.distance": 2}, "not its bounds"),
        (REPETITION, {"claim.logicals": 2}, "there are 1 logicals"),
        (REPETITION, {"claim.side": "x"}, "side"),
        (REPETITION, {"proof.only.states": []}, "no state rules out a weight of 1"),
        (REPETITION, {"proof.only.states.0.rank": 2}, "no state rules out"),
        (REPETITION, {"proof.only.states.0.method": "luck"}, "method"),
        (REPETITION, NULLS, "there is a logical operator"),
        (NONE, {"claim.upper": 2}, "no distance"),
        (NONE, {"problem.detectors.1": [0]}, "there is a logical operator"),
        (FIVE, {"problem.symplectic.0": pauli("ZZZXI")}, "do not commute"),
        (FIVE, {"problem.gauge": []}, "unknown key"),
        (FIVE, {"claim.witness": pauli("XXXII")}, "does not commute"),
        (FIVE, {"claim.witness": pauli("XZZXI")}, "acts trivially"),
        (FIVE, {"claim.witness": pauli("XXXXX")}, "does not weigh 3"),
        (FIVE, {"claim.logicals": 0}, "there are 1 logicals"),
        (FIVE, NULLS, "there is a logical operator"),
        (BACON_SHOR, {"claim.witness": pauli("XXII")}, "acts trivially"),
        (BELL, {"claim.witness": pauli("XZ")}, "is no stabilizer"),
        (BELL, {"claim.witness": pauli("II")}, "acts trivially"),
    ],
)
def test_a_broken_rule_is_named(true, changes, words):
    result = cf.check(changed(true, changes))
    assert cf.check(true).valid and result.verdict == "invalid" and words in result.reason


@pytest.mark.parametrize(("make", "count"), [(random_model, 150), (random_code, 30)])
def test_the_true_distance_is_proved_and_one_more_is_refuted(make, count):
    for draws in rounds(make.__name__, count):
        true = solved(make(draws))
        assert cf.check(true).valid
        if distance := true["claim"]["distance"]:
            assert "a state is false" in cf.check(with_bound(true, distance + 1)).reason


@pytest.mark.parametrize("search", ["clusters", "information sets"])
def test_every_search_of_a_qubit_code_decides_alone(search, monkeypatch):
    def alone(clusters, sets, exactly):
        return (clusters if search == "clusters" else sets()).count(exactly)

    monkeypatch.setattr(stabilizer_code, "by_the_quicker", alone)
    shor = ["ZZIIIIIII", "IZZIIIIII", "IIIZZIIII", "IIIIZZIII", "IIIIIIZZI", "IIIIIIIZZ", "XXXXXXIII", "IIIXXXXXX"]
    degenerate = certificate(code("symplectic", *shor), 1, pauli("XXXIIIIII"), 3)
    state = certificate(code("symplectic", "XZZXI", "IXZZX", "XIXZZ", "ZXIXZ", "XXXXX"), 0, pauli("YXYII"), 3)
    for true in (FIVE, BACON_SHOR, degenerate, state):
        distance = true["claim"]["distance"]
        assert cf.check(with_bound(true, distance)).valid
        assert "a state is false" in cf.check(with_bound(true, distance + 1)).reason


def test_a_mutant_is_valid_only_if_it_is_true():
    true, verdicts = [REPETITION, NONE, BACON_SHOR, BELL], set()
    forged = [mutated(draws.choice(true), draws, true) for draws in rounds("quantum distances", 500)]
    for draws in rounds("quantum junk", 1):
        places = [(one, path) for one in true for path in paths(one, items=1)]
        forged += [changed(one, {path: junk}) for one, path in places for junk in draws.sample([*JUNK, REMOVE], 3)]
    for one in forged:
        verdicts.add(valid := cf.check(one).valid)
        if valid and one["problem"]["field"] ** one["problem"]["length"] <= 32:
            truth_linear.code_distance(one["problem"], one["claim"], one["proof"])
    assert verdicts == {True, False}


def test_a_surface_circuit_is_proved_on_the_graph_of_one_basis(monkeypatch):
    stim = pytest.importorskip("stim")
    noise = {"after_clifford_depolarization": 0.001, "before_measure_flip_probability": 0.001}
    circuit = stim.Circuit.generated("surface_code:rotated_memory_x", distance=5, rounds=5, **noise)
    errors = [line.targets_copy() for line in circuit.detector_error_model().flattened() if line.type == "error"]
    detectors = [[target.val for target in error if target.is_relative_detector_id()] for error in errors]
    observables = [[target.val for target in error if target.is_logical_observable_id()] for error in errors]
    claim = certificate(error_model(detectors, observables), 1, None, 5)
    assert "a state is false" in cf.check(with_bound(claim, 6)).reason
    assert cf.check(with_bound(claim, 5)).valid
    hinted = cf.distance(circuit, certificate=True).certificate
    monkeypatch.delattr(checked_model, "Clusters")
    assert cf.check(hinted).valid


def test_a_model_out_of_reach_has_its_witness_proved():
    draws = np.random.default_rng(0)
    detectors = [draws.choice(300, 6, replace=False).tolist() for _ in range(400)] + [
        [300 + i, 301 + i] for i in range(29)
    ]
    detectors += [[300, 329]]
    problem = error_model(detectors, [[0]] * 400 + [[]] * 29 + [[0]])
    asked = iter(range(200))
    findings = Findings(lambda: next(asked, None) is None)
    with pytest.raises(Stopped):
        check_certificate(certificate(problem, 1, [0] * 400 + [1] * 30, 30), findings)
    assert findings.proved == ["the witness is a logical operator of weight 30"]


def test_the_problem_may_be_an_error_model_in_any_form(command, tmp_path):
    stim = pytest.importorskip("stim")
    text = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1\nerror(0.1) D0 D1\n"
    matrices = ([[1, 1, 0, 1], [0, 1, 1, 1]], [[1, 0, 0, 0]])
    for problem in (stim.DetectorErrorModel(text), matrices):
        assert "taken as an error model" in cf.check(REPETITION, problem).proved[0]
    for other in (stim.DetectorErrorModel(text + "error(0.1) D0\n"), matrices[::-1], ["XX", "ZZ"], 5):
        assert "another problem" in cf.check(REPETITION, other).reason
    (model := tmp_path / "model.dem").write_text(text)
    for stated, status in ((REPETITION, 0), (NONE, 1)):
        (file := tmp_path / "proof.json").write_text(json.dumps(stated))
        assert command("check", file, "--problem", model).status == status


def test_the_problem_may_be_pauli_strings(command, tmp_path):
    five = changed(FIVE, {"problem.symplectic": lambda rows: ["".join(map(str, row)) for row in rows]})
    generators = ["XZZXI", "IXZZX", "XIXZZ", "ZXIXZ"]
    assert "taken as a stabilizer code" in cf.check(five, generators).proved[0]
    assert "another problem" in cf.check(five, generators[:3]).reason
    (paulis := tmp_path / "five.txt").write_text("\n".join(generators))
    (file := tmp_path / "proof.json").write_text(json.dumps(five))
    assert command("check", file, "--problem", paulis).status == 0
