"""Options whose value is a list."""

import re

from callfront.core.errors import InputError, quoted


def entries(text: str) -> list[str]:
    """A list as people type it: 2,4,6 or "2 4 6" or [2, 4, 6]."""
    return re.split(r"\s*[,;]\s*|\s+", text.strip("[]() "))


def whole_numbers(option: str, text: str) -> list[int]:
    if not all(re.fullmatch(r"[0-9]{1,9}", entry) for entry in entries(text)):
        raise InputError(f"{option} is {quoted(text)}; give whole numbers, 0 or more, such as 2,4,6")
    return [int(entry) for entry in entries(text)]
