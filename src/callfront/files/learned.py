"""Learned banks as JSON."""

from dataclasses import fields
from typing import Any

from callfront.banks.learning.evidence import Evidence
from callfront.banks.learning.learned import Learned
from callfront.core.documents import content_of
from callfront.core.errors import InputError, quoted
from callfront.core.results import Json
from callfront.files.bank import bank_from_json
from callfront.policies.likelihood import MOST_REPEATS


def learned_from_json(data: Json, **options: Any) -> Learned:
    if options not in ({}, {"field": 2}):
        raise InputError(f"this is a learned binary bank, which takes no {' or '.join(options)}; leave that out")
    keys = [item.name for item in fields(Learned)]
    # What `learn --json` prints has no version, so there the keys tell.
    if data.get("version", 2 if "persistent_rates" in data else 1) == 1:
        keys.remove("persistent_rates")
    content = _complete(data, keys)
    evidence = _complete(content["evidence"], [item.name for item in fields(Evidence)])
    for key, value in evidence.items():
        if key in ("confidence", "recovery", "certainty", "coverage"):
            _require(key, value, _within(value, 1))
        elif key == "bits_over_coins":
            _require(key, value, value is None or (type(value) in (int, float) and abs(value) < 1e300))
        else:
            _require(key, value, _is_count(value))
    _require("repeats", evidence["repeats"], 1 <= evidence["repeats"] <= MOST_REPEATS)
    _require("learner", content["learner"], content["learner"] in ("span", "likelihood"))
    _require("nuisance", content["nuisance"], content["nuisance"] is None or _is_count(content["nuisance"]))
    _require("noise", content["noise"], content["noise"] is None or _within(content["noise"], 0.5))
    for key in ("reason", "stopped"):
        _require(key, content[key], content[key] is None or isinstance(content[key], str))
    bank = content["bank"]
    if bank is not None:
        _require("bank", bank, isinstance(bank, dict) and "target" in bank)
        bank = bank_from_json(bank, 2)
        _require("noise", content["noise"], _within(content["noise"], 0.5))
    for key, most in (("flip_rates", 0.5), ("row_doubts", 1), ("persistent_rates", 0.5)):
        if key not in keys:
            continue
        values, size = content[key], 0 if bank is None else len(bank.sources)
        _require(key, values, isinstance(values, list) and len(values) == size)
        _require(key, values, all(_within(value, most) for value in values))
        content[key] = tuple(values)
    content.update(bank=bank, evidence=Evidence(**evidence))
    return Learned(**content)


def _complete(data: Any, keys: list[str]) -> Json:
    _require("evidence", data, isinstance(data, dict))
    content = content_of(data, keys, newest=2)
    for key in keys:
        if key not in content:
            raise InputError(f"the learned bank has no {key!r}; save it again with `learn --out FILE`")
    return content


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**53


def _within(value: Any, most: float) -> bool:
    return type(value) in (int, float) and 0 <= value <= most


def _require(key: str, value: Any, valid: bool) -> None:
    if not valid:
        raise InputError(f"the learned bank's {key!r} is {quoted(value)}; save it again with `learn --out FILE`")
