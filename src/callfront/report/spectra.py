"""Higher weight spectra as text."""

from typing import TYPE_CHECKING

from callfront.core.numbers import readable
from callfront.report.codes import reading
from callfront.report.text import status_line, table

if TYPE_CHECKING:
    from callfront.codes.spectra.counting import Spectra

_MOST_ROWS = 200


def describe_spectra(result: "Spectra") -> str:
    if result.dimension is None:
        return "\n".join(
            [reading(result), status_line(result, "the matrix's rank is not known, so nothing was counted")]
        )
    code = f"[{result.length}, {result.dimension}] code over GF({result.field})"
    if result.subcode_dimension is not None:
        code += f" that meet its subcode of dimension {result.subcode_dimension} only in zero"
    finished = [spectrum for spectrum in result.spectra[1:] if spectrum is not None]
    if len(result.spectra) == 1:
        lines = [f"Of the subcodes of the {code}, only the zero one is counted."]
    else:
        lines = [f"Subcodes of the {code} (method: {result.method})."]
    if finished:
        counts = [[(w, number) for w, number in enumerate(spectrum) if number] for spectrum in finished]
        most = max(1, _MOST_ROWS // len(finished)) if sum(map(len, counts)) > _MOST_ROWS else _MOST_ROWS
        rows = [
            ("" if at else r, w, readable(number))
            for r, own in enumerate(counts[:_MOST_ROWS], 1)
            for at, (w, number) in enumerate(own[:most])
        ]
        lines += ["", *table(("dimension", "support", "subcodes"), rows), ""]
        if len(rows) < sum(map(len, counts)):
            lines.append("These are the smallest supports; --json has every count, in full.")
    return "\n".join(
        [*lines, reading(result), status_line(result, f"no spectrum past dimension {len(finished)} was finished")]
    )
