"""A bank's profile: the target dimensions that the best b sources resolve, for every b."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from callfront.banks.bank import Bank
from callfront.banks.heuristics.baselines import start_from_baselines
from callfront.banks.planning import require_room
from callfront.core import memory
from callfront.core.documents import certificate_of
from callfront.core.errors import InputError
from callfront.core.results import SearchResult
from callfront.linear.bounds import ProfileBounds
from callfront.linear.direct_sums import search_profile
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.pair import Pair
from callfront.linear.selection import ProfileSearch
from callfront.search.driver import Driver


@dataclass(frozen=True, kw_only=True)
class Profile(SearchResult):
    resolved: tuple[int, ...]  # For b = 0..J. When bounded, what `subsets` attain.
    subsets: tuple[tuple[int, ...], ...] = field(repr=False)
    nuisance: int | None  # These two are None if a stop came before the bank was even row reduced.
    target_rank: int | None
    lower: tuple[int, ...] = field(repr=False)
    upper: tuple[int, ...] = field(repr=False)
    methods: tuple[str, ...]  # The searches that settled a step.


def profile_bank(bank: Bank, driver: Driver, certify: bool) -> Profile:
    if certify and bank.noisy:
        raise InputError("a profile ignores noise, so it certifies no bank that has any; leave one of them out")
    require_room(bank)
    try:
        with stoppable(driver):
            return _profile(bank, driver, certify)
    except ReductionStopped:
        budgets, most = len(bank.sources) + 1, min(bank.target.shape)
        return Profile(
            status="bounded",
            stopped=driver.stopped,
            resolved=(0,) * budgets,
            subsets=((),) * budgets,
            nuisance=None,
            target_rank=None,
            lower=(0,) * budgets,
            upper=tuple(min(calls, most) for calls in range(budgets)),
            methods=(),
            _problem=bank,
        )


def _profile(bank: Bank, driver: Driver, certify: bool) -> Profile:
    pair, target_rank = Pair.of_bank(bank.target, bank.sources, bank.field)
    known = ProfileBounds(pair)
    listed = known.top * (known.top // 2 + pair.nuisance)
    memory.require(8 * listed, "listing the best sources for every budget", "use plan, which lists one set")
    search = ProfileSearch(known)

    def progress() -> str:
        unknown = known.open_steps()
        t = unknown[0] if unknown else known.top
        return (
            f"{known.top - len(unknown)} of {known.top} steps proved; "
            f"{t} dimensions take {t + known.lower[t]} to {t + known.upper[t]} calls"
        )

    with suppress(ReductionStopped):  # The bounds that are proved by then still hold.
        if not search_profile(search, driver, "the bank", progress):
            start_from_baselines(bank, known)
    lower = _by_budget(known.upper, len(bank.sources))
    proved = known.lower == known.upper
    subsets = ((), *known.subsets())
    result = Profile(
        status="optimal" if proved else "bounded",
        stopped=None if proved else driver.stopped,
        resolved=lower,
        subsets=tuple([subsets[t] for t in lower]),
        nuisance=pair.nuisance,
        target_rank=target_rank,
        lower=lower,
        upper=lower if proved else _by_budget(known.lower, len(bank.sources)),
        methods=tuple(search.methods),
        _problem=bank,
    )
    if not certify:
        return result
    claim = result.claim("status", "resolved", "subsets", "nuisance", *(() if proved else ("upper",)))
    return replace(result, certificate=certificate_of("bank_profile", bank.to_json(), claim, known.proof()))


def _by_budget(paid: list[int], sources: int) -> tuple[int, ...]:
    """Invert "t dimensions take t + paid[t] calls"."""
    resolved: list[int] = []
    for t in range(1, len(paid)):
        resolved += [t - 1] * (t + paid[t] - len(resolved))
    return tuple(resolved + [len(paid) - 1] * (sources + 1 - len(resolved)))
