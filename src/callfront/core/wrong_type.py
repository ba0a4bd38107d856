"""The one message for a verb that is handed the wrong sort of thing."""

import os

from callfront.core.errors import InputError, quoted

# By the name of a class or of one of its bases, since core imports none of them.
_IN_WORDS = {
    "Bank": "a bank",
    "Task": "a task",
    "Oracle": "an oracle",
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
        path = quoted(os.fspath(given))
        return InputError(f"{verb} was given the path {path}; give {wanted}, as cf.load(path) returns")
    names = [kind.__name__ for kind in type(given).__mro__]
    what = next((_IN_WORDS[name] for name in names if name in _IN_WORDS), None) or " ".join(quoted(given).split())
    hint = ", such as its .bank" if "Learned" in names and "Bank" in wanted else ""
    return InputError(f"{verb} was given {what}; give {wanted}{hint}")
