"""Polynomials as people type them."""

import re
from collections import Counter

from callfront.core.errors import InputError, quoted


def terms_of(name: str, text: object, variables: str) -> dict[tuple[int, ...], int]:
    """The integer coefficient of each monomial, by its exponents in the one-letter `variables`.

    >>> terms_of("a", "x^3 - 2*x*y + 1", "xy")
    {(3, 0): 1, (1, 1): -2, (0, 0): 1}
    """
    factor = rf"([{variables}])(?:\^(-?[0-9]{{1,9}}))?"
    term = re.compile(rf"([+-])([0-9]{{1,9}}|(?=[{variables}]))((?:\*?{factor})*)(?=[+-]|$)")
    # A space between two digits stays, so that "x^1 2" is refused.
    tight = re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(str(text).lower().split())).replace("**", "^")
    tight = tight if tight.startswith(("+", "-")) else f"+{tight}"
    terms: Counter[tuple[int, ...]] = Counter()
    position = 0
    while position < len(tight):
        found = term.match(tight, position)
        if found is None:
            raise InputError(
                f"{name} is {quoted(text)}; give a polynomial in {' and '.join(variables)}, "
                f"such as x^3+{variables[-1]}+1"
            )
        powers = re.findall(factor, found[3])
        exponents = tuple(sum(int(power or 1) for letter, power in powers if letter == own) for own in variables)
        terms[exponents] += int(found[1] + (found[2] or "1"))
        position = found.end()
    return dict(terms)
