"""Distances of error models against brute force, Stim's searches and the search for dense matrices."""

import math

import numpy as np
import pytest
import stim

import callfront as cf
from callfront.codes.circuits import bounds, counting, lookups, solver, words
from callfront.codes.circuits.lifting import Lifts, shared_symmetries
from callfront.codes.circuits.model import error_model_of
from callfront.codes.circuits.reductions import collapsed_time
from callfront.linear.methods.clusters import LIGHTEST_WORDS
from callfront.search.driver import Driver
from tests.circuits import oracles

NOISE = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], 0.001)


@pytest.fixture(params=["default", "lookups", "matrices", "window"])
def route(request, monkeypatch):
    """Make tiny models take the methods that only large ones would, in tiny slices."""
    if request.param != "default":
        for module, name in (solver, "SHORTEST_TURN"), (bounds, "SHORTEST_TURN"), (words, "SLICE"), (lookups, "SLICE"):
            monkeypatch.setattr(module, name, 1)
        monkeypatch.setattr(counting, "_MOST_ENTRIES", 0)
    if request.param == "lookups":
        monkeypatch.setattr(solver.Solver, "_lookups_are_next", lambda self: self.lower <= 5)
    if request.param == "matrices":
        monkeypatch.setattr(solver, "LOADING_WORK", -math.inf)
        monkeypatch.setattr(solver, "MOST_OBSERVABLES", 0)
    if request.param == "window":
        monkeypatch.setattr(solver, "MOST_ENTRIES", 0)
        monkeypatch.setattr(bounds, "_WINDOW_ENTRIES", 100)
        monkeypatch.setattr(bounds, "_FIRST_WITNESS", -100)


def agrees_with_brute_force(value, model):
    errors = oracles.mechanisms(model)
    result = cf.distance(value, count=True, threads=1)
    assert (result.status, result.distance, result.count) == ("optimal", *oracles.distance_and_count(errors)), model
    assert result.length == len(errors)
    if result.distance is not None:
        assert oracles.is_logical(errors, result.support)
        for fault, error in zip(result.faults, result.support, strict=True):
            assert {*(f"D{d}" for d in fault.detectors), *(f"L{o}" for o in fault.observables)} == errors[error]
    return result


def test_every_feature_of_the_format(route):
    rng = np.random.default_rng(0)
    models = [oracles.random_text_model(rng) for _ in range(100)]
    assert {agrees_with_brute_force(model, model).distance for model in models} >= {None, 1, 2, 3, 4}


def test_two_bases(route):
    rng = np.random.default_rng(1)
    models = [oracles.model_of(oracles.random_two_bases(rng), rng) for _ in range(80)]
    assert sum("one basis" in agrees_with_brute_force(model, model).reductions for model in models) > 4


def test_a_relaxed_witness_that_is_no_error_of_the_model(route):
    """D0 D1 D2 L0 is cut from its sum with D3, so the one basis has a word of weight 4 that the model lacks."""
    text = "D0; D1; D2; D0 D1 L0 D5; D3; D5 D2; D0 D2; D1 D2; D0 D1 D3 D4 L0; D3 D4"
    rng = np.random.default_rng(2)
    for _ in range(25):
        columns = [set(column.split()) for column in text.split(";") if rng.random() < 0.85]
        model = oracles.model_of([*columns, {"D6", "L0"}], rng)
        agrees_with_brute_force(model, model)


def test_random_circuits_and_the_places_of_their_faults(route):
    rng = np.random.default_rng(3)
    for _ in range(40):
        circuit = oracles.random_circuit(rng)
        result = agrees_with_brute_force(circuit, circuit.detector_error_model(approximate_disjoint_errors=True))
        for fault in result.faults or ():
            instruction = circuit
            for step in fault.place.split(", "):
                kind, number = step.split()
                instruction = instruction[int(number) - 1] if kind == "instruction" else instruction.body_copy()
            shown = stim.Circuit(fault.instruction)[0]
            assert (shown.name, shown.gate_args_copy()) == (instruction.name, instruction.gate_args_copy())
            assert any(shown.gate_args_copy()) and fault.flips


def test_listing_is_of_the_users_own_errors(route):
    rng = np.random.default_rng(4)
    for _ in range(30):
        model = oracles.random_text_model(rng)
        if model.num_errors > 14:
            continue
        expected = oracles.logical_errors(oracles.mechanisms(model), 4)
        result = cf.distance(model, list_up_to=4, threads=1)
        assert result.all_listed and sorted(word.support for word in result.words) == sorted(expected)
        cut = cf.distance(model, list_up_to=4, most_listed=3, threads=1)
        assert [word.weight for word in cut.words] == [len(support) for support in expected[:3]]
        assert cut.all_listed == (len(expected) <= 3)


def dense_distance(columns):
    checks, logicals = columns.dense()
    return cf.distance(checks=checks, logicals=logicals, threads=1).distance


def finds(task, weight):
    with Driver(threads=1) as driver:
        search = words.WordSearch(task, weight, weight)
        assert search.run(driver, str) and not search.total
    return [np.array(word) for word in search.words]


def test_lifting_and_lookups_find_a_word_exactly_from_the_distance_on(monkeypatch):
    monkeypatch.setattr(lookups, "SLICE", 20_000)
    rng, gaps, symmetric = np.random.default_rng(5), set(), 0
    for trial in range(60):
        fine = error_model_of(oracles.model_of(oracles.random_rounds(rng), rng)).columns.merged()[0]
        collapsed, images = collapsed_time(fine)
        distance, least = dense_distance(fine), dense_distance(collapsed)
        if distance is None or distance < 3:
            continue
        monkeypatch.setattr(lookups, "_MOST_PAIRED", 1000 * (trial % 2))
        tasks = [lookups.Lookups(words.Clusters(fine))] if distance <= 6 else []
        if least >= 3 and distance <= least + 2:
            generators = shared_symmetries(fine, collapsed, images)
            tasks += [Lifts(fine, images, words.Clusters(collapsed, LIGHTEST_WORDS, g)) for g in ((), generators)]
            gaps, symmetric = gaps | {distance - least}, symmetric + bool(generators)
        for task in tasks:
            assert not finds(task, distance - 1)
            (word,) = finds(task, distance)
            assert len(word) == distance and fine.is_logical(word)
    assert gaps == {0, 1, 2} and symmetric > 10


def test_rounds_of_a_code(route):
    rng, collapsed = np.random.default_rng(6), 0
    for _ in range(15):
        model = error_model_of(oracles.model_of(oracles.random_rounds(rng), rng))
        expected = dense_distance(model.columns)
        if expected is None or expected > 5:  # It would take too many tiny slices.
            continue
        result = cf.distance(model, threads=1)
        assert result.status == "optimal" and result.distance == expected
        collapsed += "collapsed time" in result.reductions
    assert collapsed or bounds.SHORTEST_TURN > 1


@pytest.mark.parametrize(
    "name", ["repetition_code:memory", "surface_code:rotated_memory_x", "surface_code:unrotated_memory_z"]
)
@pytest.mark.parametrize("size", [2, 3, 6])
def test_stims_matchable_circuits(name, size):
    circuit = stim.Circuit.generated(name, distance=size, rounds=12, **NOISE)
    expected = len(circuit.shortest_graphlike_error())
    for value in circuit, circuit.detector_error_model(decompose_errors=True):
        result = cf.distance(value, threads=1)
        assert result.distance == expected and "clusters" not in result.methods


@pytest.mark.parametrize("size", [3, 5])
def test_stims_colour_code(size):
    circuit = stim.Circuit.generated("color_code:memory_xyz", distance=size, rounds=3, **NOISE)
    found = circuit.search_for_undetectable_logical_errors(
        dont_explore_detection_event_sets_with_size_above=6,
        dont_explore_edges_with_degree_above=9,
        dont_explore_edges_increasing_symptom_degree=False,
    )
    assert cf.distance(circuit, threads=1).distance == len(found)


@pytest.mark.parametrize(
    ("name", "distance"),
    [("surface_si1000_d11", 11), ("colour_midout_d7", 4), ("colour_superdense_d7", 7), ("bb72", 6), ("bb90", 8)],
)
def test_published_circuits(shared, name, distance):
    result = cf.distance(cf.load(shared / "data" / "circuits" / f"{name}.stim"), threads=1)
    assert result.distance == distance and all(fault.place for fault in result.faults)
