"""The verb `weights`."""

from typing import Any

from callfront.api.code_options import question_of, request_of, time_limit_of
from callfront.codes.results import MOST_LISTED
from callfront.codes.stabilizers.code import is_qldpc
from callfront.codes.weights import Weights, code_weights, unreduced_weights
from callfront.core import numbers
from callfront.core.documents import PathLike
from callfront.core.errors import InputError
from callfront.linear.codes import nested_codes
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.search.driver import AnyExecutor, Driver


def weights(
    generator: Any,
    subcode: Any = None,
    field: int | None = None,
    up_to: int | None = None,
    *,
    parity_check: bool | None = None,
    sharing: bool = False,
    at_least: int | None = None,
    upper_only: bool = False,
    seed: int = 0,
    count: bool = False,
    list_up_to: int | None = None,
    most_listed: int = MOST_LISTED,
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
    first weights alone, and `time_limit` for bounds. `at_least`, `upper_only`, `count` and `list_up_to` are as for
    `distance`. They ask about the minimum distance alone, and so imply `up_to=1`.

    >>> weights(["1000110", "0100101", "0010011", "0001111"]).weights
    (3, 5, 6, 7)
    """
    request = request_of(
        at_least=at_least,
        upper_only=upper_only,
        seed=seed,
        count=count,
        list_up_to=list_up_to,
        most_listed=most_listed,
        certificate=certificate,
    )
    up_to = None if up_to is None else numbers.count("up_to", up_to, 1)
    if at_least is not None or upper_only or request.count:
        if sharing or up_to not in (None, 1):
            raise InputError(
                "at_least, upper_only, count and list_up_to are about the minimum distance; leave out up_to and sharing"
            )
        up_to = 1
    if sharing and (subcode is None or up_to is not None):
        raise InputError("sharing needs the whole hierarchy of a nested pair; give a subcode and no up_to")
    if is_qldpc(generator, "ClassicalCode"):
        generator, parity_check = generator.matrix, True
    with Driver(time_limit_of(request, time_limit), threads) as driver:
        try:
            with stoppable(driver):
                codes = nested_codes(generator, subcode, field, parity_check)
        except ReductionStopped:  # While checking that the subcode lies in the code.
            return driver.deliver(
                unreduced_weights(nested_codes(generator, None, field, parity_check), request, driver)
            )
        question = {"up_to": up_to, "sharing": sharing, "at_least": request.at_least} | question_of(request)
        driver.spread(executor, checkpoint, "weights", codes, **question)
        return driver.deliver(code_weights(codes, up_to, sharing, request, driver))
