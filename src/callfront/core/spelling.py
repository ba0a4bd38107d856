"""When two spellings are one value: accents, letter case, decimal commas and version numbers.

Tables and saved policies share these rules, so that a reply means the same at run time as it did in the table.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

Wanted = TypeVar("Wanted")
Known = TypeVar("Known")

# Among numbers these words mark a missing value. Among categories they are replies like any other.
MISSING_WORDS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none")
THOUSANDS_SPACES = " '\xa0\u202f\u2019"
# The two conventions for numbers, each as its marks between thousands and the pattern of a number written in it.
NUMBER_FORMATS = tuple(
    (marks, rf"^[+-]?(\d+|[1-9]\d{{0,2}}([{marks}]\d{{3}})+)([{point}]\d+)?([eE][+-]?\d+)?$")
    for marks, point in (("," + THOUSANDS_SPACES, "."), ("." + THOUSANDS_SPACES, ","))
)
# Such as 3, 3.10 or 3.11.2. No part after the first has a leading zero, as the decimal 3.05 does.
VERSION = r"^[0-9]{1,4}(\.(0|[1-9][0-9]{0,2})){0,3}$"
# The versions that lose a digit when they are read as numbers: 3.10 would become 3.1.
ZERO_ENDED_VERSION = r"^[0-9]{1,4}\.[1-9][0-9]?0$"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # ASCII as East Asian keyboards type it.


def composed(text: str) -> str:
    """`text` with each accented letter in its one composed encoding, Unicode's NFC."""
    return unicodedata.normalize("NFC", text)


def caseless(text: str) -> str:
    """A key that is equal for texts which differ only in letter case or width, accents' encoding, or outer spaces."""
    if text.isascii():
        return text.strip().lower()
    return composed(composed(text).translate(_FULL_WIDTH).strip().casefold())


def plain_number(text: str) -> str:
    """A number with a decimal comma or thousands marks as Python spells it. Any other text stays as it is.

    So does a number that the two conventions read differently.

    >>> [plain_number(text) for text in ("0,5", "1.200,5", "1 200", "1,200", "3.10")]
    ['0.5', '1200.5', '1200', '1,200', '3.10']
    """
    signed = text.strip().replace("\u2212", "-")
    if not signed[-1:].isdigit() or signed[0].isalpha():
        return text
    readings = {
        re.sub(f"[{marks}]", "", signed).replace(",", ".")
        for marks, pattern in NUMBER_FORMATS
        if re.match(pattern, signed)
    }
    return readings.pop() if len(readings) == 1 else text


def match_names(wanted: Iterable[Wanted], known: Iterable[Known]) -> dict[Wanted, Known]:
    """The known name that each wanted name means, compared as text. A name with no match is left out.

    A name may differ in letter case or in the encoding of accents, unless another name on either side does too.

    >>> match_names(["Size", "a", "A"], ["size", "a"])
    {'a': 'a', 'Size': 'size'}
    """
    names, by_text = list(dict.fromkeys(wanted)), {str(name): name for name in known}
    found = {name: by_text[str(name)] for name in names if str(name) in by_text}
    for key in (composed, caseless):
        if len(found) == len(names):
            break
        candidates: dict[str, list[Known]] = {}
        for text, known_name in by_text.items():
            candidates.setdefault(key(text), []).append(known_name)
        uses = Counter(key(str(name)) for name in names)
        for name in names:
            if name not in found and uses[text := key(str(name))] == 1 and len(candidates.get(text, ())) == 1:
                found[name] = candidates[text][0]
    return found
