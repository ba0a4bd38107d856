"""Pauli strings, as people and Stim write them. Phases are dropped, since no weight depends on them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import read_matrices, refuse_if_large

LETTERS = "IXZY"  # A qubit's letter is number x + 2z here.
FROM_ONE = "No generator names qubit 0, so the qubits were taken to count from 1. The result counts them from 0."

# A bare i is not taken for a phase here, since it may be the identity on the first qubit.
_PHASE = re.compile(r"\s*[+\-−–]?\s*(?:1?j\s*\*?|1i\s*\*?|1\s*\*|(?<=[+\-−–])1\s)?")
_GAPS = re.compile(r"[\s*⊗·]+")
_DENSE = re.compile(r"[IXYZ_.]+", re.IGNORECASE | re.ASCII)
_FACTOR = re.compile(r"([IXYZ])_?[{(]?([0-9]{1,9})[})]?", re.IGNORECASE | re.ASCII)
_SPARSE = re.compile(rf"i?(?:{_FACTOR.pattern})++", re.IGNORECASE | re.ASCII)
# One qudit's operator with its powers, as qLDPC and `pauli_text` write it.
QUDIT = re.compile(
    r"[I_.]|Y\((-?[0-9]{1,9})\)|(?=[XZ])(?:X\((-?[0-9]{1,9})\))?(?:\*?Z\((-?[0-9]{1,9})\))?", re.IGNORECASE | re.ASCII
)
_NUMBERS = bytes.maketrans(b"IXZYixzy_.", bytes([0, 1, 2, 3, 0, 1, 2, 3, 0, 0]))


def is_pauli(text: str) -> bool:
    bare = _bare(text)
    return bool(_DENSE.fullmatch(bare) or _SPARSE.fullmatch(bare) or has_powers(text))


def has_powers(text: Any) -> bool:
    """Whether the text can be read as a word for each qudit, such as "X(1) I X(2)Z(1)"."""
    return isinstance(text, str) and "(" in text and all(map(QUDIT.fullmatch, text.split()))


def is_stim_pauli(value: Any) -> bool:
    return type(value).__name__ == "PauliString" and type(value).__module__.startswith("stim")


def pauli_rows(strings: Sequence[Any], places: Sequence[str], field: int | None) -> tuple[Array, tuple[str, ...]]:
    """The rows [X | Z] of the strings, and notes on how they were read. `places` names each string, for messages.

    >>> pauli_rows(["-XY_", "Z0*Z2"], ["line 1", "line 2"], None)[0].tolist()
    [[1, 1, 0, 0, 1, 0], [0, 0, 0, 1, 0, 1]]
    """
    if field is not None and (size := field_of(field).size) > 2:
        return _qudit_rows(strings, places, size), ()
    for string, place in zip(strings, places, strict=True):
        if has_powers(string) and not _names_qubits(string):
            raise InputError(
                f"{place}: {quoted(string)} seems to give powers on qudits; give their field with --field (field=), "
                "or write qubits as in XZZXI or X0*Z3"
            )
    return _qubit_rows(strings, places)


def _names_qubits(string: str) -> bool:
    """Whether the numbers in "X(1) Z(2)" can be qubits. They are powers if one repeats, or if an I holds a place."""
    numbers = [set(re.findall("-?[0-9]+", word)) for word in string.split()]
    return all(numbers) and sum(map(len, numbers)) == len(set().union(*numbers))


def _qudit_rows(strings: Sequence[Any], places: Sequence[str], field: int) -> Array:
    rows: list[list[int]] = []
    for string, place in zip(strings, places, strict=True):
        words = [found for word in str(string).split() if (found := QUDIT.fullmatch(word))]
        if not words or len(words) != len(str(string).split()):
            raise InputError(
                f"{place}: field is {field}, so {quoted(string)} needs a word with powers for each qudit, as in "
                "X(1) I X(2)Z(1); for a code on qubits, leave out the field"
            )
        if rows and 2 * len(words) != len(rows[0]):
            raise InputError(
                f"{place} has {len(words)} qudits but {places[0]} has {len(rows[0]) // 2}; "
                "write I for each qudit that a generator leaves alone"
            )
        rows.append([int(word[1] or word[part] or 0) for part in (2, 3) for word in words])
    matrix: Array = read_matrices({"symplectic": rows}, field)[1]
    return matrix


def _qubit_rows(strings: Sequence[Any], places: Sequence[str]) -> tuple[Array, tuple[str, ...]]:
    dense: dict[int, str] = {}
    padded: dict[int, str] = {}  # Stim's objects end at their last qubit, and so may differ in length.
    sparse: dict[int, list[tuple[str, int]]] = {}
    for row, string in enumerate(strings):
        bare = _bare(string) if isinstance(string, str) else ""
        if is_stim_pauli(string):
            padded[row] = str(string).lstrip("+-i")
        elif _DENSE.fullmatch(bare):
            dense[row] = bare
        elif _SPARSE.fullmatch(bare):
            sparse[row] = [(letter.upper(), int(qubit)) for letter, qubit in _FACTOR.findall(bare)]
        else:
            raise InputError(
                f"{places[row]}: {quoted(string)} is no Pauli string; write a letter I, X, Y or Z for each qubit, "
                "or factors such as X0*Z3"
            )
    dense = _equally_long(dense, places)
    qubits = [qubit for factors in sparse.values() for _, qubit in factors]
    written = max(map(len, (dense | padded).values()), default=0)
    first = int(min(qubits, default=0) > 0 and not written)
    length = max(written, max(qubits, default=-1) + 1 - first)
    if dense and length > len(dense[row := min(dense)]):
        raise InputError(
            f"{places[row]} has {len(dense[row])} qubits but another generator acts on qubit {length - 1}; "
            "count qubits from 0, and write them all out"
        )
    refuse_if_large("the generators' matrix", len(strings), 2 * length)
    letters = np.zeros((len(strings), length), np.uint8)
    for row, text in (dense | padded).items():
        letters[row, : len(text)] = np.frombuffer(text.encode().translate(_NUMBERS), np.uint8)
    for row, factors in sparse.items():
        for letter, qubit in factors:
            letters[row, qubit - first] ^= LETTERS.index(letter)
    return np.hstack((letters & 1, letters >> 1)), (FROM_ONE,) if first else ()


def pauli_text(x: Array, z: Array, field_size: int) -> str:
    """An operator as a letter for each qubit, or for qudits as factors with their powers.

    >>> pauli_text(np.array([1, 0, 1]), np.array([0, 0, 1]), 2), pauli_text(np.array([1, 0, 2]), np.array([0, 0, 1]), 3)
    ('XIY', 'X(1) I X(2)Z(1)')
    """
    if field_size == 2:
        return np.frombuffer(LETTERS.encode(), np.uint8)[x + 2 * z].tobytes().decode()
    powers = zip(x.tolist(), z.tolist(), strict=True)
    return " ".join((f"X({a})" if a else "") + (f"Z({b})" if b else "") or "I" for a, b in powers)


def _bare(text: str) -> str:
    return _GAPS.sub("", _PHASE.sub("", text, count=1))


def _equally_long(strings: dict[int, str], places: Sequence[str]) -> dict[int, str]:
    """The strings without a leading phase i, which is told from an identity by the others' length, or else by case."""
    if not strings:
        return strings
    model = next((row for row, text in strings.items() if text[0] != "i"), None)
    if model is None:
        model = min(strings, key=lambda row: len(strings[row]))
        length = len(strings[model]) - all(text[1:].isupper() for text in strings.values())
    else:
        length = len(strings[model])
    for row, text in strings.items():
        if len(text) != length and (text[0] != "i" or len(text) != length + 1):
            raise InputError(
                f"{places[row]} has {len(text)} qubits but {places[model]} has {length}; "
                "write I for each qubit that a generator leaves alone"
            )
    return {row: text[-length:] for row, text in strings.items()}
