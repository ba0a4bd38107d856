"""CSS codes. Over an odd field some checks carry signs, so that they commute."""

import numpy as np

from callfront.codes.css import CssCode
from callfront.codes.families.polynomials import terms_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import refuse_if_large
from callfront.core.numbers import count

# Bravyi et al., "High-threshold and low-overhead fault-tolerant quantum memory" (2024), by length.
_PUBLISHED = {
    72: (6, 6, "x^3+y+y^2", "y^3+x+x^2"),
    90: (15, 3, "x^9+y+y^2", "1+x^2+x^7"),
    108: (9, 6, "x^3+y+y^2", "y^3+x+x^2"),
    144: (12, 6, "x^3+y+y^2", "y^3+x+x^2"),
    288: (12, 12, "x^3+y^2+y^7", "y^3+x+x^2"),
}


def surface(
    distance: int | None = None, rows: int | None = None, columns: int | None = None, field: int = 2
) -> CssCode:
    """The rotated surface code on a grid of qubits, numbered row by row: [[rows × columns, 1, the shorter side]]."""
    (height, width), arithmetic = _sides(distance, rows, columns), field_of(field)
    refuse_if_large("each check matrix", height * width // 2, height * width)
    checks: tuple[list[Array], list[Array]] = [], []
    for top in range(-1, height):
        for left in range(-1, width):
            is_z = (top + left) % 2
            # X checks of weight two lie along the top and bottom edges, and Z checks of weight two along the sides.
            if (0 <= top < height - 1) if is_z else (0 <= left < width - 1):
                check = np.zeros((height, width), arithmetic.dtype)
                for i in range(max(top, 0), min(top + 2, height)):
                    for j in range(max(left, 0), min(left + 2, width)):
                        check[i, j] = arithmetic.characteristic - 1 if is_z and (i + j) % 2 else 1
                checks[is_z].append(check.ravel())
    return CssCode(np.array(checks[0]), np.array(checks[1]), field)


def toric(distance: int | None = None, rows: int | None = None, columns: int | None = None, field: int = 2) -> CssCode:
    """Kitaev's code on the edges of a torus: [[2 × rows × columns, 2, the shorter side]]."""
    height, width = _sides(distance, rows, columns)
    return bivariate_bicycle(x_order=height, y_order=width, a="1-x", b="1-y", field=field)


def bivariate_bicycle(
    length: int | None = None,
    x_order: int | None = None,
    y_order: int | None = None,
    a: str | None = None,
    b: str | None = None,
    field: int = 2,
) -> CssCode:
    """hx = [A | B] and hz = [Bᵀ | −Aᵀ], for polynomials in two commuting cyclic shifts x and y."""
    arithmetic = field_of(field)
    if (x_order, y_order, a, b) == (None,) * 4:
        published = _PUBLISHED.get(72 if length is None else count("length", length))
        if published is None or arithmetic.characteristic != 2:
            raise InputError(
                f"the published codes are binary, of lengths {', '.join(map(str, _PUBLISHED))}; "
                "give one of those, or x_order, y_order, a and b"
            )
        x_order, y_order, a, b = published
    if None in (x_order, y_order, a, b):
        raise InputError("a bivariate bicycle code needs all of x_order, y_order, a and b; or give a length alone")
    orders = count("x_order", x_order, 1), count("y_order", y_order, 1)
    half = orders[0] * orders[1]
    if length not in (None, 2 * half):
        raise InputError(f"length is {quoted(length)} but the orders give {2 * half}; leave it out")
    refuse_if_large("each check matrix", half, 2 * half)
    cells = np.arange(half).reshape(orders)

    def matrix(name: str, polynomial: object, sign: int = 1) -> Array:
        entries = np.zeros((half, half), arithmetic.dtype)
        p = arithmetic.characteristic
        for (i, j), value in terms_of(name, polynomial, "xy").items():
            if p < arithmetic.size and abs(value) >= p:
                raise InputError(f"{name} has the coefficient {value}; give those of the prime field, below {p}")
            places = cells, np.roll(cells, (-i, -j), axis=(0, 1))
            entries[places] = arithmetic.add(entries[places], sign * value % p)
        return entries

    left, right = matrix("a", a), matrix("b", b)
    return CssCode(np.hstack((left, right)), np.hstack((right.T, matrix("a", a, -1).T)), field)


def _sides(distance: int | None, rows: int | None, columns: int | None) -> tuple[int, int]:
    if rows is None and columns is None:
        side = 3 if distance is None else count("distance", distance, 2)
        return side, side
    if distance is not None or rows is None or columns is None:
        raise InputError("the grid's size is unclear; give distance alone, or both rows and columns")
    return count("rows", rows, 2), count("columns", columns, 2)
