"""Generalized and relative Hamming weights, found by the search that also gives a bank's profile."""

from dataclasses import dataclass, field, replace

from callfront.core.documents import certificate_of
from callfront.core.results import SearchResult
from callfront.linear.bounds import ProfileBounds, Word
from callfront.linear.codes import NestedCodes, Role
from callfront.linear.direct_sums import search_profile
from callfront.linear.pair import AnyPair, Pair, pair_of_codes
from callfront.linear.selection import ProfileSearch
from callfront.search.driver import Driver


@dataclass(frozen=True, kw_only=True)
class Weights(SearchResult):
    """A code's weight hierarchy. Each tuple has an item for each subcode dimension r, from 1."""

    weights: tuple[int | None, ...]  # d_1, d_2, ...; None where it is not proved.
    lower: tuple[int, ...]
    upper: tuple[int, ...]
    supports: tuple[tuple[int, ...], ...] = field(repr=False)  # Each has `upper` positions, counted from 0.
    subcodes: tuple[tuple[Word, ...], ...] = field(repr=False)  # A basis of a subcode on each support.
    length: int
    dimension: int
    subcode_dimension: int
    dual_weights: tuple[int, ...] | None  # By Wei's duality, for a whole hierarchy with no subcode.
    leaks: tuple[int | None, ...] | None = None  # The fewest shares that can reveal m symbols of the secret.
    recovers: tuple[int | None, ...] | None = None  # The number of shares that always reveals m symbols.
    methods: tuple[str, ...]
    read_as: Role  # What the code's matrix was taken for.
    subcode_read_as: Role | None
    field: int


def code_weights(codes: NestedCodes, up_to: int | None, sharing: bool, driver: Driver, certify: bool) -> Weights:
    code, subcode, n = codes.code, codes.subcode, codes.code.rows.shape[1]
    pair = pair_of_codes(code, subcode)
    search = _hierarchy(pair, up_to, driver, "d")
    known, weights = search.known, _proved(search.known)
    proved, steps = None not in weights, range(1, known.top + 1)
    dual_weights = leaks = recovers = None
    if proved and known.top == n - pair.nuisance:
        dual_weights = tuple(sorted(set(range(1, n + 1)) - {n + 1 - t - known.upper[t] for t in steps}))
    if sharing:
        assert subcode is not None
        dual_pair = Pair(codes.field, subcode.generator, code.generator)
        leaks = _proved(_hierarchy(dual_pair, None, driver, "the dual pair's d").known)
        recovers = tuple(None if weight is None else n + 1 - weight for weight in reversed(weights))
    complete = proved and None not in (leaks or ())
    result = Weights(
        status="optimal" if complete else "bounded",
        stopped=None if complete else driver.stopped,
        weights=weights,
        lower=tuple(t + known.lower[t] for t in steps),
        upper=tuple(t + known.upper[t] for t in steps),
        supports=tuple(map(known.subset, steps)),
        subcodes=known.subcodes(),
        length=n,
        dimension=n - pair.nuisance,
        subcode_dimension=n - pair.nuisance - pair.most_resolved,
        dual_weights=dual_weights,
        leaks=leaks,
        recovers=recovers,
        read_as=code.role,
        subcode_read_as=None if subcode is None else subcode.role,
        field=codes.field.size,
        methods=tuple(search.methods),
    )
    if not certify:
        return result
    claim = result.claim("weights", "lower", "upper", "supports", "dimension", "subcode_dimension")
    proof = known.proof() | {"up_to": known.top}
    return replace(result, certificate=certificate_of("code_weights", codes.to_json(), claim, proof))


def _hierarchy(pair: AnyPair, up_to: int | None, driver: Driver, name: str) -> ProfileSearch:
    known = ProfileBounds(pair, up_to)

    def progress() -> str:
        unknown = known.open_steps()
        ranges = (f"{name}_{t} is {t + known.lower[t]} to {t + known.upper[t]}" for t in unknown[:3])
        return f"{known.top - len(unknown)} of {known.top} proved; {', '.join(ranges)}"

    search = ProfileSearch(known)
    search_profile(search, driver, name, progress)
    return search


def _proved(known: ProfileBounds) -> tuple[int | None, ...]:
    return tuple(t + most if most == known.lower[t] else None for t, most in enumerate(known.upper) if t)
