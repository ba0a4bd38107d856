"""The verb `schedule_table`."""

from collections.abc import Iterable, Mapping
from functools import partial

from callfront.api.schedule import confirmed_bound
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, place
from callfront.core.wrong_type import wrong_type
from callfront.schedules import benchmark
from callfront.schedules.arguments import read_rounds, read_samplers, require_benchmark, require_boundable
from callfront.schedules.oracle import NAMED, Oracle, require_oracle
from callfront.schedules.results import ROW_CLASSES, ScheduleTable
from callfront.search.driver import AnyExecutor, Driver


def schedule_table(
    oracles: Mapping[str, Oracle] | Iterable[Oracle] | Oracle | None = None,
    rounds: Iterable[int] | int = (3, 4),
    *,
    bounds: bool = True,
    samplers: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
) -> ScheduleTable:
    """Run the schedule benchmark on a set of oracles, by default the nine named ones, at each of `rounds`.

    With `bounds`, a row also has the best mixture and the all-policy interval, whose certificate is checked
    and then supplied to the search. With `samplers`, it has every published sampler. A time limit covers the
    whole table, and the rows that it leaves no time to start are left out. `executor` runs the rows side by
    side, and `checkpoint` names a file that keeps the finished ones.

    >>> row = schedule_table({"mine": Oracle.named("straddling")}, rounds=3).rows[0]
    >>> row.policy_bound.upper < row.schedules.best_permuted.tv < row.schedules.geometric.fixed_tv
    True
    """
    named = _named(oracles)
    counts = [read_rounds(item) for item in (rounds if isinstance(rounds, Iterable) else [rounds])]
    if not named or not counts:
        raise InputError("the table would be empty; give at least one oracle and one number of rounds")
    for name, oracle in named.items():
        with place(name):
            require_oracle("schedule_table", oracle)
            if bounds:
                require_boundable(oracle, "give fewer, or bounds=False (--no-bounds)")
            if samplers:
                read_samplers(oracle, "all", max(counts))
            require_benchmark(oracle, max(counts), bounds, None, time_limit)
    jobs = [(name, oracle, count) for name, oracle in named.items() for count in counts]
    with Driver(time_limit, threads) as driver:
        driver.spread(executor, checkpoint, "schedule-table", named, rounds=counts, bounds=bounds, samplers=samplers)
        solve_row = partial(benchmark.table_row, confirmed_bound, bounds, samplers)
        rows = list(filter(None, driver.map(solve_row, jobs, "rows", ROW_CLASSES)))
        stopped = driver.stopped if len(rows) < len(jobs) else next(filter(None, (r.stopped for r in rows)), None)
        return driver.deliver(ScheduleTable(**benchmark.ending(stopped), rows=tuple(rows)))


def _named(oracles: Mapping[str, Oracle] | Iterable[Oracle] | Oracle | None) -> dict[str, Oracle]:
    if oracles is None:
        return {name: Oracle.named(name) for name in NAMED}
    if isinstance(oracles, Oracle):
        oracles = [oracles]
    if isinstance(oracles, Mapping):
        return {str(name): oracle for name, oracle in oracles.items()}
    if isinstance(oracles, str) or not isinstance(oracles, Iterable):
        raise wrong_type("schedule_table", oracles, "an Oracle, or a list or a dict of them")
    return {f"oracle {number}": oracle for number, oracle in enumerate(oracles, 1)}
