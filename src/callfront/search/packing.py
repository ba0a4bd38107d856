"""A search's state as JSON. Unlike a pickle it runs no code: only the classes that the reader names are built."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from fractions import Fraction
from typing import Any

import numpy as np

_EXACT_INTEGERS = 2**63  # An integer this large or larger is stored as hexadecimal text.


def stored_name(kind: type) -> str:
    """The name of a class in a checkpoint. A class that is renamed keeps its released name in `STORED_AS`."""
    return vars(kind).get("STORED_AS", kind.__qualname__)


def stored_fields(kind: Any) -> dict[str, str]:
    """Each field's name in a checkpoint. A field that is renamed keeps its released name in `metadata["stored_as"]`."""
    return {item.name: item.metadata.get("stored_as", item.name) for item in fields(kind) if item.init}


def packed(value: Any) -> Any:
    """`value` in JSON's types. Whatever JSON lacks becomes an object whose first key says what it is."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) >= _EXACT_INTEGERS:
        return {"integer": hex(value)}  # Python refuses to parse a decimal integer of over 4,300 digits.
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return [packed(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [packed(item) for item in value]}
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):  # JSON keys must be strings.
        return {"pairs": packed(list(map(list, value.items())))}
    if isinstance(value, dict):
        return {"mapping": {key: packed(item) for key, item in value.items()}}
    if isinstance(value, Fraction):
        terms = {"fraction": [hex(value.numerator), hex(value.denominator)]}
        return terms if type(value) is Fraction else terms | {"class": stored_name(type(value))}
    if isinstance(value, np.ndarray):
        return {"array": b64encode(value.tobytes()).decode(), "type": value.dtype.str, "shape": list(value.shape)}
    if not is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be part of a checkpoint")
    content = {stored: packed(getattr(value, name)) for name, stored in stored_fields(value).items()}
    return {"record": stored_name(type(value)), "fields": content}


def unpacked(data: Any, classes: Iterable[type] = ()) -> Any:
    """The inverse of `packed`, given the dataclasses and the kinds of fraction that may occur.

    >>> unpacked(packed({"best": (Fraction(1, 3), [2**70, None])}))
    {'best': (Fraction(1, 3), [1180591620717411303424, None])}
    """
    known: dict[str, Any] = {stored_name(kind): kind for kind in classes}

    def value_of(data: Any) -> Any:
        match data:
            case list():
                return [value_of(item) for item in data]
            case {"integer": digits}:
                return int(digits, 16)
            case {"tuple": items}:
                return tuple(map(value_of, items))
            case {"pairs": items}:
                return dict(value_of(items))
            case {"mapping": items}:
                return {key: value_of(item) for key, item in items.items()}
            case {"fraction": [top, bottom], "class": name}:
                return known[name].in_lowest_terms(int(top, 16), int(bottom, 16))
            case {"fraction": [top, bottom]}:
                return Fraction(int(top, 16), int(bottom, 16))
            case {"array": text, "type": kind, "shape": shape}:
                stored = np.frombuffer(b64decode(text), kind).reshape(shape)
                return stored.astype(stored.dtype.newbyteorder("="))
            case {"record": name, "fields": content}:
                names = {stored: field for field, stored in stored_fields(known[name]).items()}
                return known[name](**{names[key]: value_of(item) for key, item in content.items()})
        return data

    return value_of(data)
