"""Brute force for error models, and random ones. None of it uses the product."""

import itertools
from functools import reduce
from operator import xor

import numpy as np
import stim


def mechanisms(model):
    """For each error of the flattened model, the set of targets that it flips; None if it cannot occur."""
    errors = [instruction for instruction in model.flattened() if instruction.type == "error"]
    return [
        reduce(xor, ({str(t)} for t in error.targets_copy() if not t.is_separator()), set())
        if error.args_copy()[0]
        else None
        for error in errors
    ]


def is_logical(errors, support):
    flipped = reduce(xor, (errors[i] for i in support), set())
    return len(set(support)) == len(support) and bool(flipped) and all(name[0] == "L" for name in flipped)


def distance_and_count(errors):
    """By counting, for every weight, the sets of errors that reach each state. (None, 0) if there is no distance."""
    errors = [error for error in errors if error is not None]
    names = sorted(set().union(*errors), reverse=True)  # The observables come first.
    observables, states = sum(name[0] == "L" for name in names), np.arange(1 << len(names))
    sets = np.zeros((len(names) + 2, len(states)), np.int64)
    sets[0, 0] = 1
    for error in errors:
        sets[1:] += sets[:-1, states ^ sum(1 << names.index(name) for name in error)]
    counts = sets[:, 1 : 1 << observables].sum(axis=1)
    return next(((weight, int(count)) for weight, count in enumerate(counts) if count), (None, 0))


def logical_errors(errors, up_to):
    possible = [i for i, error in enumerate(errors) if error is not None]
    subsets = (subset for weight in range(1, up_to + 1) for subset in itertools.combinations(possible, weight))
    return [subset for subset in subsets if is_logical(errors, subset)]


def model_of(columns, rng=None):
    """A model of these sets of targets. With `rng`, errors and detectors are shuffled."""
    if rng is not None:
        names = sorted({name for column in columns for name in column if name[0] == "D"})
        renamed = dict(zip(names, rng.permutation(names), strict=True))
        columns = [{renamed.get(name, name) for name in columns[i]} for i in rng.permutation(len(columns))]
    return stim.DetectorErrorModel("\n".join(f"error(0.01) {' '.join(sorted(column))}" for column in columns))


def random_text_model(rng):
    """Tiny, with every feature of the format."""

    def error():
        parts = []
        for _ in range(rng.choice([1, 1, 2])):
            targets = [f"D{d}" for d in rng.integers(5, size=rng.choice(5, p=[0.02, 0.2, 0.4, 0.28, 0.1]))]
            targets += [f"L{o}" for o in rng.choice([0, 1, 70], size=rng.choice(3, p=[0.7, 0.25, 0.05]))]
            parts.append(" ".join(rng.permutation(targets or ["D0"])))
        tag = rng.choice(["", "", "[a D3 } repeat 2 {]"])
        return f"error{tag}({rng.choice([0, 1e-9, 0.25, 1], p=[0.1, 0.3, 0.5, 0.1])}) {' ^ '.join(parts)}  # L1"

    def block(depth):
        lines = [error() for _ in range(rng.integers(1, 5 if depth else 8))]
        lines += [rng.choice(["detector(1, 2.5) D1", "logical_observable L1", "shift_detectors(0, 3) 0"])]
        if depth < 2 and rng.random() < 0.5:
            shift = f"shift_detectors {rng.integers(2)}"
            lines.append(f"repeat[x] {rng.integers(3)} {{\n{block(depth + 1)}\n{shift}\n}}")
        return "\n".join(rng.permutation(lines))

    return stim.DetectorErrorModel(block(0) + "\nerror(0.1) D0 D1 L0")


def random_columns(rng, detectors, count, observables, first=0, first_observable=0):
    """Distinct syndromes of mostly three detectors, which gives a distance of 3 or more."""
    sizes = rng.choice([1, 2, 3, 4], size=count, p=[0.1, 0.2, 0.5, 0.2])
    syndromes = sorted({tuple(sorted(rng.choice(detectors, size, replace=False))) for size in sizes})
    return [
        {f"D{first + d}" for d in syndrome}
        | {f"L{first_observable + o}" for o in range(observables) if rng.random() < 0.2}
        for syndrome in syndromes
    ]


def random_two_bases(rng):
    """Errors of two bases and their sums. Some errors occur only within sums, so one basis may be inexact."""
    one, other = random_columns(rng, 5, 9, 1), random_columns(rng, 4, 7, rng.integers(2), 5, 1)
    sums = [one[rng.integers(len(one))] ^ other[rng.integers(len(other))] for _ in range(8)]
    sums += [one[i] ^ one[i - 1] ^ other[0] for i in range(rng.integers(3))]
    return [column for column in one + other if rng.random() < 0.93] + sums + [{"D0", "D1", "D2", "L0"}]


def random_rounds(rng):
    """Rounds of a quasi-cyclic code with measurement errors, and with hook errors that straddle two rounds."""
    size, rounds, blocks = rng.choice([5, 7]), rng.integers(2, 4), rng.choice([2, 3])
    shapes = [rng.choice(size * blocks, 3, replace=False) for _ in range(blocks + 1)]
    m, columns = size * blocks, []
    data = [
        [
            {f"D{d - d % size + (d + shift) % size}" for d in shape} | ({"L0"} if i == 0 else set())
            for shift in range(size)
        ]
        for i, shape in enumerate(shapes)
    ]
    hooks = [(*rng.integers(len(data), size=2), rng.integers(1, size)) for _ in range(rng.integers(1, 4))]

    def at(column, time):
        return {name if name[0] == "L" else f"D{int(name[1:]) + m * time}" for name in column}

    for time in range(rounds + 1):
        columns += [at(column, time) for block in data for column in block]
        if time < rounds:
            columns += [{f"D{d + m * time}", f"D{d + m * (time + 1)}"} for d in range(m)]
            for one, other, offset in hooks:
                columns += [at(data[one][s], time) ^ at(data[other][s - offset], time + 1) for s in range(size)]
    return columns


def random_circuit(rng):
    """A repetition code's memory, with random noise of every kind."""
    d, noise = rng.integers(2, 5), []
    data, ancillas = list(range(d)), list(range(d, 2 * d - 1))
    for _ in range(rng.integers(3, 9)):
        a, b = rng.choice(2 * d - 1, 2, replace=False)
        channels = [
            f"X_ERROR(0.1) {a}",
            f"DEPOLARIZE1[tag](0.1) {a} {b}",
            f"DEPOLARIZE2(0.1) {a} {b}",
            f"X_ERROR(0) {a}",
        ]
        channels += [f"PAULI_CHANNEL_1(0, 0.1, 0.2) {a}", f"E(0.1) X{a} Y{b}\nELSE_CORRELATED_ERROR(0.1) X{b}"]
        noise.append(rng.choice(channels))
    gates = [f"CX {q + side} {d + q}" for side in (0, 1) for q in range(d - 1)] + ["TICK"]
    for channel in noise:
        gates.insert(rng.integers(len(gates) + 1), channel)
    measure = f"MR({rng.choice([0, 0.1])}) {' '.join(map(str, ancillas))}"
    detectors = [f"DETECTOR rec[-{i}] rec[-{i + d - 1}]" for i in range(1, d)]
    last = [f"DETECTOR rec[-{i}] rec[-{i + 1}] rec[-{i + d}]" for i in range(1, d)]
    lines = [measure, f"REPEAT {rng.integers(1, 3)} {{", *gates, measure, *detectors, "}", "X_ERROR(0.1) 0"]
    return stim.Circuit("\n".join([*lines, f"M {' '.join(map(str, data))}", *last, "OBSERVABLE_INCLUDE(0) rec[-1]"]))
