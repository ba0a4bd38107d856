"""Code weights and distances as text."""

from typing import TYPE_CHECKING

from callfront.report.text import counted, listed, methods_lines, status_line, table

if TYPE_CHECKING:
    from callfront.codes.results import Distance
    from callfront.codes.spectra.counting import Spectra
    from callfront.codes.weights import Weights

_POSITIONS_IN_A_ROW = 24


def reading(result: "Weights | Spectra") -> str:
    """How the matrices were read, so that a user can see a wrong role or field."""
    roles = {"generator": "a generator matrix", "parity_check": "a parity-check matrix"}
    subcode = "" if result.subcode_read_as is None else f", and the subcode as {roles[result.subcode_read_as]}"
    return f"Read as {roles[result.read_as]} over GF({result.field}){subcode}."


def describe_weights(result: "Weights") -> str:
    code = f"[{result.length}, {result.dimension}] code"
    if result.dimension == result.subcode_dimension:
        what = "equals its subcode" if result.dimension else "is the zero code"
        return f"The {code} {what}, so its hierarchy is empty.\n{reading(result)}"
    relative = f", relative to a subcode of dimension {result.subcode_dimension}" if result.subcode_dimension else ""
    rows = [
        (r, high if low == high else f"{low} to {high}", listed(support, _POSITIONS_IN_A_ROW))
        for r, (low, high, support) in enumerate(zip(result.lower, result.upper, result.supports, strict=True), 1)
    ]
    lines = [
        f"Weights of the {code}{relative}:",
        "",
        *table(("r", "d_r", "support (positions from 0)"), rows, left=[2]),
        "",
    ]
    if result.dual_weights:
        lines.append(f"The dual code's weights: {listed(result.dual_weights, 2 * _POSITIONS_IN_A_ROW)}")
    if result.leaks is not None and result.recovers is not None:
        pairs = enumerate(zip(result.leaks, result.recovers, strict=True), 1)
        shares = [(m, leak or "unproved", recover or "unproved") for m, (leak, recover) in pairs]
        lines += [*table(("secret symbols", "shares that can leak them", "shares that always suffice"), shares), ""]
    bounds = "each support attains the higher end of its range"
    return "\n".join([*lines, reading(result), *methods_lines(result.methods), status_line(result, bounds)])


def describe_distance(result: "Distance") -> str:
    if result.support is None or result.witness is None:
        return "There is no logical qubit, and so no distance: every error that passes the checks is trivial."
    bounds = f"the distance is between {result.lower} and {result.upper}"
    lines = []
    if result.holds is not None:
        verdict = "Yes, the distance is at least" if result.holds else "No, the distance is below"
        lines.append(f"{verdict} {result.at_least}.")
    known = f"Distance {result.distance}" if result.distance else f"Distance {result.lower} to {result.upper}"
    lines.append(f"{known}, with {counted(result.length, 'position')} and {counted(result.logicals, 'logical')}.")
    if result.x and result.z:
        lines.append(f"X distance {result.x}, Z distance {result.z}.")
    plain = max(result.witness) == 1
    entries = [position if plain else f"{position}:{result.witness[position]}" for position in result.support]
    kind = f"{result.side.upper()} logical" if result.side else "Undetected error"
    lines.append(f"{kind} of weight {result.upper}, at positions from 0: {listed(entries)}")
    return "\n".join([*lines, *methods_lines(result.methods), status_line(result, bounds)])
