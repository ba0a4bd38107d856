"""A bank's profile: the target dimensions that the best b sources resolve, for every b."""

from dataclasses import dataclass, field, replace

from callfront.banks.bank import Bank
from callfront.core.documents import certificate_of
from callfront.core.results import SearchResult
from callfront.linear.direct_sums import search_profile
from callfront.linear.pair import Pair
from callfront.linear.selection import Race
from callfront.linear.staircase import Staircase
from callfront.search.driver import Driver


@dataclass(frozen=True, kw_only=True)
class Profile(SearchResult):
    resolved: tuple[int, ...]  # For b = 0..J. When bounded, what `subsets` attain.
    subsets: tuple[tuple[int, ...], ...] = field(repr=False)
    nuisance: int
    target_rank: int
    lower: tuple[int, ...] = field(repr=False)
    upper: tuple[int, ...] = field(repr=False)
    methods: tuple[str, ...]  # The searches that settled a step.


def profile_bank(bank: Bank, driver: Driver, certify: bool) -> Profile:
    pair, target_rank = Pair.of_bank(bank.target, bank.sources, bank.field)
    stairs = Staircase(pair)
    race = Race(stairs)

    def progress() -> str:
        unknown = stairs.open_steps()
        t = unknown[0] if unknown else stairs.top
        return (
            f"{stairs.top - len(unknown)} of {stairs.top} steps proved; "
            f"{t} dimensions take {t + stairs.least[t]} to {t + stairs.most[t]} calls"
        )

    if not search_profile(race, driver, "the bank", progress):
        from callfront.banks.heuristics.baselines import start_from_baselines

        start_from_baselines(bank, stairs)
    lower = _by_budget(stairs.most, len(bank.sources))
    proved = stairs.least == stairs.most
    subsets = [stairs.subset(t) for t in range(stairs.top + 1)]
    result = Profile(
        status="optimal" if proved else "bounded",
        stopped=None if proved else driver.stopped,
        resolved=lower,
        subsets=tuple([subsets[t] for t in lower]),
        nuisance=pair.nuisance,
        target_rank=target_rank,
        lower=lower,
        upper=lower if proved else _by_budget(stairs.least, len(bank.sources)),
        methods=tuple(race.methods),
        _problem=bank,
    )
    if not certify:
        return result
    claim = result.claim("status", "resolved", "subsets", "nuisance", *(() if proved else ("upper",)))
    return replace(result, certificate=certificate_of("bank_profile", bank.to_json(), claim, stairs.proof()))


def _by_budget(paid: list[int], sources: int) -> tuple[int, ...]:
    """Invert "t dimensions take t + paid[t] calls"."""
    resolved: list[int] = []
    for t in range(1, len(paid)):
        resolved += [t - 1] * (t + paid[t] - len(resolved))
    return tuple(resolved + [len(paid) - 1] * (sources + 1 - len(resolved)))
