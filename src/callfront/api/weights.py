"""The verb `weights`."""

from typing import Any

from callfront.codes.results import Request
from callfront.codes.weights import Weights, code_weights
from callfront.core.documents import PathLike
from callfront.core.errors import InputError
from callfront.core.numbers import count
from callfront.linear.codes import nested_codes
from callfront.search.driver import AnyExecutor, Driver


def weights(
    generator: Any,
    subcode: Any = None,
    field: int | None = None,
    up_to: int | None = None,
    *,
    parity_check: bool | None = None,
    sharing: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> Weights:
    """A linear code's generalized Hamming weights, each with a subcode that attains it.

    d_r is the least support of an r-dimensional subcode (Wei 1991). Given `subcode`, only those count that meet
    it in zero, which gives the relative weights (*Verification with Transfer*, Appendix N). `parity_check` says
    whether the first matrix is a parity-check matrix; by default it is a generator, unless its file says otherwise.
    `sharing` adds both thresholds of the pair's secret sharing scheme. The problem is NP-hard: use `up_to` for the
    first weights alone, and `time_limit` for bounds.

    >>> weights(["1000110", "0100101", "0010011", "0001111"]).weights
    (3, 5, 6, 7)
    """
    if sharing and (subcode is None or up_to is not None):
        raise InputError("sharing needs the whole hierarchy of a nested pair; give a subcode and no up_to")
    up_to = None if up_to is None else count("up_to", up_to, 1)
    with Driver(time_limit, threads) as driver:
        codes = nested_codes(generator, subcode, field, parity_check)
        driver.spread(executor, checkpoint, "weights", codes, up_to=up_to, sharing=sharing)
        return driver.deliver(code_weights(codes, up_to, sharing, Request(certify=certificate), driver))
