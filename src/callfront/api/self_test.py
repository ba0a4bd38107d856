"""The verb `self_test`."""

from callfront.schedules.oracle import NAMED, Oracle, require_oracle
from callfront.schedules.self_test import SelfTest, compare_with_tables


def self_test(oracle: Oracle | None = None) -> SelfTest:
    """Compare the schedule solver with literal tables of all 2^(2n) strings, for 2 and 3 pairs.

    The tables get each head by summing the oracle over compatible strings, and average over every
    permutation of the labels. Three controls follow (*Fixed-schedule benchmark*, Verification). It runs on
    the rates of `oracle`, or of the nine named oracles, and takes a second or two.

    >>> self_test(Oracle.named("straddling")).passed
    True
    """
    if oracle is None:
        return compare_with_tables({name: Oracle.named(name) for name in NAMED})
    return compare_with_tables({"the oracle": require_oracle("self_test", oracle)})
