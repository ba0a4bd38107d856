"""The verb `spectra`."""

from typing import TYPE_CHECKING, Any

from callfront.core.documents import PathLike
from callfront.core.numbers import count
from callfront.search.driver import AnyExecutor, Driver

if TYPE_CHECKING:
    from callfront.codes.spectra.counting import Spectra


def spectra(
    generator: Any,
    subcode: Any = None,
    field: int | None = None,
    up_to: int | None = None,
    *,
    parity_check: bool | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
) -> "Spectra":
    """The higher weight spectra of a linear code: how many subcodes there are of each dimension and support size.

    `spectra[r][w]` is the number of D ⊆ C with dim D = r and |supp D| = w, for r from 0 to `up_to` (Helleseth, Kløve
    and Mykkeltveit, 1977). With a `subcode`, only those D count that share no nonzero word with it. The work is
    the lesser of the number of subcodes and that of independent column sets, in the code or in its dual.
    `parity_check` is as for `weights`.

    >>> result = spectra(["1000110", "0100101", "0010011", "0001111"])
    >>> result.spectra[1], result.spectra[2], result.weights
    ((0, 0, 0, 7, 7, 0, 0, 1), (0, 0, 0, 0, 0, 21, 7, 7), (3, 5, 6, 7))
    """
    from callfront.codes.spectra.counting import count_spectra, nothing_counted
    from callfront.linear.codes import nested_codes
    from callfront.linear.elimination import ReductionStopped, stoppable

    top = None if up_to is None else count("up_to", up_to, 1)
    with Driver(time_limit, threads) as driver, stoppable(driver):
        try:
            codes = nested_codes(generator, subcode, field, parity_check)
        except ReductionStopped:  # While checking that the subcode lies in the code.
            return driver.deliver(nothing_counted(nested_codes(generator, None, field, parity_check), driver))
        driver.spread(executor, checkpoint, "spectra", codes, up_to=top)
        return driver.deliver(count_spectra(codes, top, driver))
