"""Error messages for an argument or a file of the wrong kind, such as a task where a bank is needed."""

import os
from typing import Any

from callfront.core.errors import InputError, quoted

# What the manual calls each class. They are given by name because `core` imports no higher layer.
_IN_WORDS = {
    "Bank": "a bank",
    "Task": "a task",
    "Oracle": "an oracle",
    "Teacher": "a teacher",
    "Matrix": "a matrix",
    "CssCode": "a CSS code's two matrices",
    "StabilizerCode": "a stabilizer code",
    "ErrorModel": "a circuit or an error model",
    "Learned": "a result of learn",
    "Learner": "a trained model",
    "Policy": "a saved plan",
    "Record": "another verb's result",
    "ndarray": "an array",
    "DataFrame": "a data frame",
}


def wrong_type(verb: str, given: object, wanted: str) -> InputError:
    """An error that says what `given` is in the manual's words, never in those of a class that users do not see.

    >>> str(wrong_type("profile", "bank.json", "a Bank"))
    "profile was given the path 'bank.json'; give a Bank, as cf.load(path) returns"
    """
    if isinstance(given, str | os.PathLike):
        return InputError(f"{verb} was given {in_words(given)}; give {wanted}, as cf.load(path) returns")
    hint = ", such as its .bank" if "Learned" in _kinds(given) and "Bank" in wanted else ""
    return InputError(f"{verb} was given {in_words(given)}; give {wanted}{hint}")


def require_kind(path: object, found: Any, *kinds: str) -> Any:
    """Return `found`, which was loaded from `path`, or refuse it if its class is not among `kinds` (if any)."""
    if kinds and not set(kinds) & set(_kinds(found)):
        wanted = " or ".join(_IN_WORDS[kind] for kind in kinds if kind != "Learned")
        origin = (
            "`callfront plan FILE --out PLAN` saves one" if "Policy" in kinds else "`callfront generate` has examples"
        )
        raise InputError(f"{path} holds {in_words(found)}; give {wanted} ({origin})")
    return found


def in_words(given: object) -> str:
    """What `given` is, as a phrase for a message."""
    if isinstance(given, str | os.PathLike):
        return f"the path {quoted(os.fspath(given))}"
    if isinstance(given, dict) and given.get("format") == "callfront-certificate":
        return "a certificate"
    return next(filter(None, map(_IN_WORDS.get, _kinds(given))), None) or " ".join(quoted(given).split())


def _kinds(given: object) -> list[str]:
    return [kind.__name__ for kind in type(given).__mro__]
