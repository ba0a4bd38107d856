"""A witness's errors, and the places in the circuit that cause them."""

from dataclasses import replace
from typing import Any

from callfront.codes.circuits.model import ErrorModel
from callfront.codes.results import Fault

SECONDS_PER_ERROR = 8e-7  # What Stim takes to explain any errors, for each error of the whole model.


def faults_of(model: ErrorModel, errors: tuple[int, ...]) -> tuple[Fault, ...]:
    flipped = [model.flipped_by(error) for error in errors]
    faults = [Fault(error=error, detectors=d, observables=o) for error, (d, o) in zip(errors, flipped, strict=True)]
    if model.circuit is None:
        return tuple(faults)
    import stim

    names = [frozenset([*(f"D{number}" for number in d), *(f"L{number}" for number in o)]) for d, o in flipped]
    wanted = stim.DetectorErrorModel("".join(f"error(1) {' '.join(targets)}\n" for targets in names))
    explained = model.circuit.explain_detector_error_model_errors(
        dem_filter=wanted, reduce_to_one_representative_error=True
    )
    places = {
        frozenset(str(term.dem_target) for term in error.dem_error_terms): location
        for error in explained
        for location in error.circuit_error_locations
    }
    return tuple(
        _placed(fault, places[key]) if key in places else fault for fault, key in zip(faults, names, strict=True)
    )


def _placed(fault: Fault, location: Any) -> Fault:
    import stim

    channel, steps = location.instruction_targets, []
    targets = [target.gate_target for target in channel.targets_in_range]
    # A frame's iteration is that of the loop around its instruction.
    for depth, frame in enumerate(location.stack_frames):
        if depth:
            steps.append(f"repetition {frame.iteration_index + 1}")
        steps.append(f"instruction {frame.instruction_offset + 1}")
    paulis = [term.gate_target for term in location.flipped_pauli_product]
    flips = ["*".join(f"{pauli.pauli_type}{pauli.value}" for pauli in paulis)] if paulis else []
    measurement = location.flipped_measurement
    if measurement is not None and measurement.record_index is not None:
        flips.append(f"measurement {measurement.record_index}")
    instruction = str(stim.CircuitInstruction(channel.gate, targets, channel.args))
    return replace(
        fault, instruction=instruction, flips=" and ".join(flips), tick=location.tick_offset, place=", ".join(steps)
    )
