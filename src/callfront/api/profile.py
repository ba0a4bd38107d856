"""The verb `profile`."""

from typing import TYPE_CHECKING

from callfront.banks.bank import Bank
from callfront.core.documents import PathLike
from callfront.core.wrong_type import wrong_type
from callfront.search.driver import AnyExecutor, Driver

if TYPE_CHECKING:
    from callfront.banks.profile import Profile


def profile(
    bank: Bank,
    *,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
    certificate: bool = False,
) -> "Profile":
    """For every budget b, the most target dimensions that b sources resolve, and sources that do.

    ρ_b is the largest k + rank(B_S) − rank([T; B_S]) over sets S of at most b sources (*Verification with
    Transfer*, equation 9 and Theorem 10). The work is exponential only in the nuisance dimension, and often
    far less.

    >>> result = profile(Bank(["1000", "0100"], ["1010", "0110", "0010"]))
    >>> result.resolved, result.subsets[3], result.nuisance
    ((0, 0, 1, 2), (0, 1, 2), 1)
    """
    if not isinstance(bank, Bank):
        raise wrong_type("profile", bank, "a Bank")
    from callfront.banks.profile import profile_bank

    with Driver(time_limit, threads) as driver:
        driver.spread(executor, checkpoint, "profile", bank)
        return driver.deliver(profile_bank(bank, driver, certificate))
