"""The errors of a `stim.DetectorErrorModel`, read from the text that Stim prints for it.

Stim's API would make a Python object of every target. Its printed text has one instruction a line, with no comments
and, once the tags are removed, nothing free-form. Each loop's body is read once, and unrolled as an array.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from callfront.core import memory
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean

_LOOP_MARK = re.compile(rb"repeat (\d+) \{|\}")
_NEWLINE, _SPACE, _CLOSE, _ZERO, _NINE, _D, _L, _E, _S = b"\n )09DLes"


class _Block(NamedTuple):
    sizes: Array  # The number of targets of each error.
    targets: Array  # Detector d is d, counted from the block's start, and observable o is -1 - o.
    possible: Array  # Whether each error has a probability above 0. One that has not is given no targets.
    shift: int  # What the block adds to the numbers of later detectors.


def read_errors(model: Any) -> tuple[Array, Array, Array]:
    """Where each error's targets start, the targets and whether each error is possible, as in `_Block`."""
    text = str(model.without_tags()).encode() + b"\n"
    characters, at = np.frombuffer(text, np.uint8), 0
    loops: list[tuple[int, list[_Block]]] = [(1, [])]  # The open ones: the repetitions, and the body so far.
    if b"{" in text:
        for mark in _LOOP_MARK.finditer(text):
            loops[-1][1].append(_Block(*_read_lines(characters[at : mark.start()])))
            at = mark.end()
            if mark[1]:
                loops.append((int(mark[1]), []))
            else:
                body = _unrolled(*loops.pop())
                loops[-1][1].append(body)
    sizes, targets, possible, _ = _unrolled(1, [*loops[0][1], _Block(*_read_lines(characters[at:]))])
    return np.append(0, np.cumsum(sizes)), targets, possible


def _unrolled(repetitions: int, blocks: list[_Block]) -> _Block:
    shift, shifted = 0, []
    for block in blocks:
        shifted.append(np.where(block.targets < 0, block.targets, block.targets + shift) if shift else block.targets)
        shift += block.shift
        if shift * max(1, repetitions) >= 2**62:
            raise InputError("this model shifts its detectors past 2^62; number them from 0")
    sizes, possible = np.concatenate([b.sizes for b in blocks]), np.concatenate([b.possible for b in blocks])
    targets = np.concatenate(shifted)
    if len(sizes) and repetitions != 1:
        memory.require(40 * len(targets) * repetitions, "this model, unrolled,", "use fewer rounds")
        targets = (targets + np.outer(np.arange(repetitions), (targets >= 0) * shift)).ravel()
        sizes, possible = np.tile(sizes, repetitions), np.tile(possible, repetitions)
    return _Block(sizes, targets, possible, shift * repetitions)


@kernel
def _read_lines(text: Array) -> tuple[Array, Array, Array, int]:
    """A `_Block` of whole lines that hold no loop."""
    lines = marks = 0
    for character in text:
        lines += character == _NEWLINE
        marks += (character == _D) | (character == _L)
    sizes, possible, targets = np.zeros(lines, np.int64), np.zeros(lines, np.bool_), np.empty(marks, np.int64)
    at = errors = count = shift = 0
    while at < len(text):
        if text[at] == _E:  # Such as "error(0.125) D0 D1 ^ D2 L0". The parts of a decomposed error add up.
            while text[at] != _CLOSE:
                possible[errors] |= _ZERO < text[at] <= _NINE
                at += 1
            while text[at] != _NEWLINE:
                mark, at = text[at], at + 1
                if possible[errors] and mark in (_D, _L):
                    number, at = _number(text, at)
                    targets[count], count = number + shift if mark == _D else -1 - number, count + 1
                    sizes[errors] += 1
            errors += 1
        elif text[at] != _SPACE:
            shifts = text[at] == _S  # Such as "shift_detectors(0, 0, 1) 24".
            last_space = at
            while text[at] != _NEWLINE:
                last_space, at = at if text[at] == _SPACE else last_space, at + 1
            if shifts:
                shift = min(2**62, shift + _number(text, last_space + 1)[0])
        at += 1
    return sizes[:errors], targets[:count], possible[:errors], shift


@lean
def _number(text: Array, at: int) -> tuple[int, int]:
    number = 0
    while _ZERO <= text[at] <= _NINE:
        number, at = 10 * number + (text[at] - _ZERO), at + 1
    return number, at
