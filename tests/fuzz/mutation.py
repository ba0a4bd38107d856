"""Change a JSON document at a named place, or change a document or a file at random.

The random tests are seeded and quick. `FUZZ=50 pytest tests/fuzz` runs 50 times as many rounds, on other seeds.
"""

import copy
import json
import os
import random
import re
from fractions import Fraction

REMOVE = object()
EFFORT = int(os.environ.get("FUZZ", "1"))
JUNK = [None, True, False, -1, 0, 1, 2, 1.5, -0.0, 5e-324, 1e308, float("inf"), float("nan"), 2**20, 2**63, 10**400]
JUNK += [10**4300 - 1, "", "x", "1", "1/0", "١/٢", "1e999999999", "\ud800", "\0", [], [[]], [None], [0], {}, {"a": 1}]
WORDS = [
    b"0",
    b"-1",
    b"2",
    b"256",
    b"65536",
    b"11585",
    b"1048576",
    b"4294967296",
    b"9" * 20,
    b"9" * 5000,
    b"1e999999999",
]
WORDS += [b"nan", b"inf", b"0.5", b"1_0", "²".encode(), "٣".encode(), b"\xff", b"\0", b"\x1c", "\u2028".encode()]
WORDS += [*(bytes([mark]) for mark in b' \t\n\r,;|"[](){}#%.-^*\\'), b"[]", b"GF(4)", b"Z(2)", b"true", b" " * 5000]


def changed(document, changes):
    """A copy in which each path, such as "claim.curve.0.lower", gets a value, a function of its old one, or REMOVE."""
    document = copy.deepcopy(document)
    for path, change in changes.items():
        *way, last = path.split(".") if isinstance(path, str) else path
        holder = _at(document, way)
        last = int(last) if isinstance(holder, list) else last
        if change is REMOVE:
            del holder[last]
        else:
            holder[last] = change(holder[last]) if callable(change) else copy.deepcopy(change)
    return document


def paths(value, items=None, way=()):
    """The path of every part of `value`, as a tuple. Of each list only the first `items` are entered."""
    for key in value if isinstance(value, dict) else range(len(value))[:items] if isinstance(value, list) else ():
        yield (*way, key)
        yield from paths(value[key], items, (*way, key))


def stored(document):
    """`document` as it comes back from a file."""
    return json.loads(json.dumps(document))


def rounds(name, count):
    """A source of chance for each round, so that one that fails can be run alone."""
    return (random.Random(f"{name} {EFFORT} {index}") for index in range(count * EFFORT))


def mutated(document, draws, relatives=()):
    """`document` after a few changes, most of which keep it well formed. Parts may be grafted from `relatives`."""
    for _ in range(draws.choice([1, 1, 1, 2, 2, 3])):
        if not (places := list(paths(document))):
            break
        top = draws.choice([path[0] for path in places if len(path) == 2] or [places[0][0]])
        places = [path for path in places if path[0] == top]
        depth = len(draws.choice(places)) if draws.random() < 0.5 else draws.choice([*{len(path) for path in places}])
        path = draws.choice([path for path in places if len(path) == depth])
        document = changed(document, _changes(document, path, places, draws, relatives))
    return document


def garbled(content, draws):
    """The bytes of a file after a few slips: a word or line lost, repeated or replaced, a byte changed, a cut."""
    for _ in range(draws.choice([1, 1, 2, 3])):
        parts = re.findall(draws.choice([rb"(?s)\d+|[a-zA-Z]+|.", rb"(?s)\d+|\D+", rb"[^\n]+\n?|\n"]), content) or [b""]
        at = draws.randrange(len(parts))
        word, byte = draws.choice(WORDS), draws.randbytes(1)
        options = [b"", parts[at] * 2, word, word, word + parts[at], draws.choice(parts), byte + parts[at][1:]]
        parts[at] = draws.choice(options)
        content = b"".join(parts[: at + 1] if draws.random() < 0.05 else parts)
    return content


def _at(document, path):
    for key in path:
        document = document[int(key) if isinstance(document, list) else key]
    return document


def _changes(document, path, places, draws, relatives):
    old, luck = _at(document, path), draws.random()
    if luck < 0.12:
        return {path: draws.choice(JUNK)}
    if luck < 0.2:
        return {path: REMOVE}
    if luck < 0.45 and relatives:
        donor = draws.choice(relatives)
        if path in set(paths(donor)):
            # A claim goes with its proof, so that a true answer meets another question.
            both = path == ("claim",) and "proof" in donor
            return {path: _at(donor, path)} | ({("proof",): donor["proof"]} if both else {})
    new = _nudged(old, draws)
    if luck < 0.7 and not isinstance(old, list | dict):  # A forger changes every copy of a number.
        same = [other for other in places if type(_at(document, other)) is type(old) and _at(document, other) == old]
        return {other: new for other in same if other == path or draws.random() < 0.85}
    return {path: new}


def _nudged(value, draws):
    if isinstance(value, bool):
        return not value
    if value is None:
        return draws.randrange(4)
    if isinstance(value, int):
        return value + draws.choice([-1, -1, 1, 1, 2]) if abs(value) < 10**6 else value // 2
    if isinstance(value, float):
        return draws.choice([value * 0.9, value * 1.1, value + 1e-3, value - 1e-3, 0.0, 1.0, draws.random()])
    if isinstance(value, list):
        value, at = list(value), draws.randrange(len(value) or 1)
        return draws.choice([value[:at], value + value[at : at + 1], value[::-1], draws.sample(value, len(value))])
    if isinstance(value, dict):
        return dict(draws.sample(list(value.items()), len(value)))
    if re.fullmatch(r"[0-9]+/[1-9][0-9]*", value):
        return "{}/{}".format(
            *(Fraction(value) * Fraction(draws.choice([0, 500, 999, 1001, 2000]), 1000)).as_integer_ratio()
        )
    if value.isdigit():
        at = draws.randrange(len(value))
        return value[:at] + draws.choice("00112") + value[at + 1 :]
    return draws.choice(next((words for words in _CHOICES if value in words), [value + "x", value.upper(), "a", "b"]))


_CHOICES = [
    ["optimal", "bounded"],
    ["success", "calls", "verifications", "total"],
    ["interleaved", "source-first"],
    ["categorical", "numeric", "noisy"],
    ["low", "high"],
    ["x", "z"],
    ["free sources", "parity", "flats", "chains", "dual flats", "dual chains", "clusters", "cycles"],
]
