"""Circuits as users give them: files, bad input, options, checkpoints, certificates and pages."""

import copy
import math
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import stim
from scipy import sparse

import callfront as cf
from callfront.codes.circuits import bounds, solver, words
from callfront.search.driver import TIME_LIMIT, Driver
from tests.circuits import oracles

EXAMPLE = Path(__file__).parents[2] / "examples" / "memory.stim"


def memory(name, distance, rounds=3):
    noise = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], 0.001)
    return stim.Circuit.generated(name, distance=distance, rounds=rounds, **noise)


SURFACE, COLOUR = memory("surface_code:rotated_memory_z", 5), memory("color_code:memory_xyz", 5)


def test_the_command_on_a_circuit_and_on_its_models(command, tmp_path):
    circuit = stim.Circuit.from_file(EXAMPLE)
    printed = command("distance", EXAMPLE)
    assert printed.status == 0 and printed.out.startswith("Circuit distance 3") and "one basis" in printed.out
    assert all(fault.instruction in printed.out for fault in cf.distance(circuit).faults)
    saved = {
        "windows.STIM": "\ufeff" + str(circuit).lower().replace("\n", "\r\n"),
        "returns.stim": EXAMPLE.read_text().replace("\n", "\r"),
        "plain.dem": str(circuit.detector_error_model()),
        "decomposed.dem": str(circuit.detector_error_model(decompose_errors=True)),
    }
    for name, text in saved.items():
        (tmp_path / name).write_bytes(text.encode())
        assert command("distance", tmp_path / name, "--json").json["distance"] == 3


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.stim", "M 0\nOBSERVABLE_INCLUDE(0) rec[-1]", ["no noise", "add noise"]),
        ("a.stim", "X_ERROR(0) 0\nM 0\nOBSERVABLE_INCLUDE(0) rec[-1]", ["no noise"]),
        ("a.stim", "X_ERROR(0.1) 0\nM 0\nDETECTOR rec[-1]", ["no observable", "OBSERVABLE_INCLUDE"]),
        ("a.stim", "H 1\nM(0.1) 0 1\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-2]", ["detector D0", "non-determ"]),
        ("a.stim", "H 0\nM(0.1) 0\nOBSERVABLE_INCLUDE(0) rec[-1]", ["observable L0", "non-determ"]),
        ("a.stim", "M(0.1) 0\nOBSERVABLE_INCLUDE(0) rec[-2]", ["measurement"]),
        ("a.stim", "HADAMARD 0", ["cannot read", "HADAMARD"]),
        ("a.stim", "", ["a.stim"]),
        ("a.dem", "error(0.1) D0", ["no observable", "L0"]),
        ("a.dem", "error(0.1) D0 Q1", ["cannot read"]),
        ("a.dem", "repeat 1000000000000 {\nerror(0.1) D0 L0\nshift_detectors 1\n}", ["fewer rounds"]),
    ],
)
def test_bad_input_gets_one_line(command, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    finished = command("distance", tmp_path / name)
    assert finished.refused(name, *words), finished


def test_heralded_erasures_are_faults():
    lines = ["HERALDED_ERASE(0.1) 0 1 2", "M 0 1 2", "DETECTOR rec[-1] rec[-2]", "DETECTOR rec[-2] rec[-3]"]
    circuit = stim.Circuit("\n".join([*lines, "OBSERVABLE_INCLUDE(0) rec[-1]"]))
    instructions = {fault.instruction for fault in cf.distance(circuit).faults}
    assert instructions == {f"HERALDED_ERASE(0.1) {qubit}" for qubit in range(3)}


@pytest.mark.parametrize(("circuit", "distance"), [(SURFACE, 5), (COLOUR, 3)], ids=["surface", "colour"])
def test_options(circuit, distance):
    whole, errors = cf.distance(circuit, threads=1), oracles.mechanisms(circuit.detector_error_model())
    assert whole.distance == distance and oracles.is_logical(errors, whole.support)
    assert cf.distance(circuit, threads=3).support == pickle.loads(pickle.dumps(whole)).support
    with ThreadPoolExecutor(2) as executor:
        assert cf.distance(circuit, executor=executor).support == whole.support
    assert [cf.distance(circuit, at_least=distance + more).holds for more in (-1, 0, 1)] == [True, True, False]
    assert cf.distance(circuit, upper_only=True, seed=1, time_limit=60).upper == distance
    stopped = cf.distance(circuit, time_limit=0, count=True)
    assert (stopped.status, stopped.distance, stopped.count) == ("bounded", None, None) and stopped.lower <= distance


def test_a_search_that_is_stopped_again_and_again_resumes(monkeypatch, tmp_path):
    for module, name in (solver, "SHORTEST_TURN"), (bounds, "SHORTEST_TURN"), (words, "SLICE"):
        monkeypatch.setattr(module, name, 10_000)
    rng, should_stop, looks = np.random.default_rng(6), Driver.should_stop, []

    def soon(driver, progress=None):
        looks.append(None)
        driver.stopped = TIME_LIMIT if len(looks) > allowed else None
        return should_stop(driver, progress)

    models = [COLOUR, *(oracles.model_of(oracles.random_rounds(rng), rng) for _ in range(3))]
    wholes = [cf.distance(model, count=True, threads=1) for model in models]
    monkeypatch.setattr(Driver, "should_stop", soon)
    for number, (model, whole) in enumerate(zip(models, wholes, strict=True)):
        results = []
        while not results or results[-1].status != "optimal":
            looks, allowed = [], 4 + 4 * len(results)
            results.append(cf.distance(model, count=True, threads=1, checkpoint=tmp_path / str(number)))
        lowers = [result.lower or math.inf for result in results]
        assert len(results) > 1 and lowers == sorted(lowers)
        assert (results[-1].distance, results[-1].count) == (whole.distance, whole.count)
    with pytest.raises(cf.InputError, match="another problem"):
        cf.distance(SURFACE, count=True, checkpoint=tmp_path / "0")


def test_a_stored_checkpoint_resumes(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "v1"
    saved = shutil.copy(stored / "error-model.checkpoint", tmp_path)
    model = cf.load(stored / "error-model.dem")
    assert cf.distance(model, checkpoint=saved, time_limit=0).lower == 3
    assert cf.distance(model, checkpoint=saved).distance == 8


@pytest.mark.parametrize("circuit", [SURFACE, COLOUR], ids=["surface", "colour"])
def test_certificates(circuit):
    result = cf.distance(circuit, certificate=True)
    assert cf.check(result.certificate).verdict == "valid"
    assert cf.check(cf.distance(circuit, certificate=True, time_limit=0).certificate).verdict == "valid"
    wrong_witness, lighter_error = copy.deepcopy(result.certificate), copy.deepcopy(result.certificate)
    wrong_witness["problem"]["detectors"][result.support[0]] = []
    spare = result.witness.index(0)
    lighter_error["problem"]["detectors"][spare], lighter_error["problem"]["observables"][spare] = [], [0]
    assert cf.check(wrong_witness).verdict == cf.check(lighter_error).verdict == "invalid"


def test_a_page_and_a_certificate_from_the_command(command, tmp_path):
    page, certificate = tmp_path / "page.html", tmp_path / "proof.json"
    assert command("distance", EXAMPLE, "--report", page, "--certificate", certificate).status == 0
    assert "Circuit distance 3" in page.read_text() and "instruction" in page.read_text()
    assert command("check", certificate).status == 0


def test_sparse_matrices_take_the_same_path():
    circuit = memory("surface_code:rotated_memory_z", 5, rounds=6)
    errors = oracles.mechanisms(circuit.detector_error_model())
    names = [*(f"D{d}" for d in range(circuit.num_detectors)), "L0"]
    matrix = sparse.csr_array(np.array([[name in error for error in errors] for name in names], np.uint8))
    result = cf.distance(checks=matrix[:-1], logicals=matrix[-1:])
    assert result.distance == 5 and "one basis" in result.reductions and oracles.is_logical(errors, result.support)


def test_many_rounds_as_matrices(command, shared):
    checks, logicals = (shared / "faults" / f"surface_d5_r25_{name}.npz" for name in ("checks", "logicals"))
    assert command("distance", "--checks", checks, "--logicals", logicals, "--json").json["distance"] == 5
