"""The verb `frontier`."""

from contextlib import AbstractContextManager
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, overload

from callfront.api.budget import reachable_success, read_points, read_success
from callfront.api.cutoffs import refuse_past_cutoff
from callfront.banks.bank import Bank
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count, rational
from callfront.core.wrong_type import wrong_type
from callfront.search.driver import Driver
from callfront.search.threads import matrix_threads
from callfront.tables.frontier.channel import row_of
from callfront.tables.frontier.questions import USUAL_GAP, Questions
from callfront.tables.frontier.result import Frontier
from callfront.tables.task import Task

if TYPE_CHECKING:
    from callfront.banks.frontier import BankFrontier

_DEFAULT_POINTS = 50
_TINY_CELLS = 500  # No product on such a table is large enough to start a thread.


@overload
def frontier(task: Task, **keywords: Any) -> Frontier: ...
@overload
def frontier(task: Bank, **keywords: Any) -> "BankFrontier": ...
def frontier(  # type: ignore[misc]
    task: Task | Bank,
    *,
    verifications: int | None = None,
    success: float | Fraction | str | None = None,
    bits: float | Fraction | str | None = None,
    points: int | None = None,
    gap: float | Fraction | str = USUAL_GAP,
    sample: Any = None,
    seed: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    certificate: bool = False,
) -> "Frontier | BankFrontier":
    """The least information that any source must give for a success within so many verifications.

    R_n(q, s) = min I(Θ; L) over channels from worlds to lists of n + 1 responses that cover the world with
    chance s (*Verification with Transfer*, Theorem 2). It prices an ideal source, not the task's own.

    | Given | It finds |
    |---|---|
    | `verifications` (0 by default) | the `curve`, at `points` successes from V_n to the highest reachable |
    | `verifications` and `success` | the bits; at `"max"`, the zero-error price (Corollary 12) |
    | `verifications` and `bits` | the best success |
    | `bits` and `success` (`"max"` by default) | the fewest verifications |

    An optimal value has `lower` and `upper` at most `gap` bits apart. `sample` names a world in which to
    draw a list from the optimal channel. Unique answers take one sort. Otherwise the cost is that of a few
    searches for a best list, which is exponential in n at worst. A bank of any size has a closed form, and there
    `sample` is a value of the target.

    >>> round(frontier(Task([0.8, 0.1, 0.1]), verifications=1, success=1).bits, 9)
    0.2
    """
    _check_task(task)
    if certificate and isinstance(task, Bank):
        raise InputError("a bank's frontier is a closed form, which has no certificate; leave that out")
    if certificate and isinstance(task, Task) and task.cost is not None:
        raise InputError("the frontier ignores costs of responses, so it certifies no task with them; leave them out")
    if None not in (verifications, success, bits):
        raise InputError("verifications, success and bits are all given; leave out the one to find")
    if points is not None and (success is not None or bits is not None):
        raise InputError("points applies only to a curve; leave it out, or leave out success and bits")
    if seed is not None and sample is None:
        raise InputError("seed applies only to a sample; name a world with sample, or leave seed out")
    cap = count("verifications", 0 if verifications is None else verifications)
    coins = None if seed is None else count("seed", seed)
    if isinstance(task, Bank):
        from callfront.banks.frontier import bank_frontier, with_sample

        wanted = None if success is None else read_success(success)
        with Driver(time_limit, threads) as driver:
            found = bank_frontier(
                task,
                None if verifications is None else cap,
                None if success is None else 1.0 if wanted is None else float(wanted),
                None if bits is None else _within("bits", bits, "0", "1e9"),
                read_points(points, _DEFAULT_POINTS),
                _within("gap", gap, "1e-9", "1"),
            )
            return driver.deliver(found if sample is None else with_sample(found, sample, coins))
    refuse_past_cutoff("frontier", task, cap > 0 or (bits is not None and verifications is None), False)
    row = None if sample is None else row_of(task, sample)
    target = reachable_success(task, "max" if success is None else success)
    with Driver(time_limit, threads) as driver, _one_matrix_thread(task):
        questions = Questions(task, _within("gap", gap, "1e-9", "1"), driver, certificate)
        if bits is not None and verifications is None:
            result = questions.fewest_verifications(target, _within("bits", bits, "0", "1e9"))
        elif bits is not None:
            result = questions.best_success(cap, _within("bits", bits, "0", "1e9"))
        elif success is not None:
            result = questions.point(cap, target)
        else:
            result = questions.curve(cap, read_points(points, _DEFAULT_POINTS))
        if row is not None:
            result = replace(result, sample=result.channel.sample(row=row, seed=coins))
        return driver.deliver(result)


def _check_task(task: Any) -> None:
    if not isinstance(task, Task | Bank):
        raise wrong_type("frontier", task, "a Task or a Bank")
    if isinstance(task, Task):
        task.refuse_counts("frontier", "its ideal source could foresee which draws pass")
    if task.noisy_verifier:
        raise InputError("the frontier holds for an exact verifier only; set false_accept and false_reject to 0")


def _within(name: str, value: Any, least: str, most: str) -> float:
    if isinstance(value, float) and float(least) <= value <= float(most):  # Fractions would slow a tiny task.
        return float(value)
    number = rational(name, value)
    if not Fraction(least) <= number <= Fraction(most):
        raise InputError(f"{name} is {quoted(value)}; give a number of bits from {least} to {most}")
    return float(number)


def _one_matrix_thread(task: Task) -> AbstractContextManager[None]:
    """The matrix products here are small, and on a busy machine their threads spin for each other."""
    return matrix_threads(None if task.accept is None or task.accept.size <= _TINY_CELLS else 1)
