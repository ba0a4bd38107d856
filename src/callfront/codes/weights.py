"""Generalized and relative Hamming weights, found by the search that also gives a bank's profile."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from callfront.codes.hints import count_claim, hinted_certificate, hints_of
from callfront.codes.lightest import Counted, Side, count_words, take_turns, why_bounded
from callfront.codes.results import ListedWord, Request
from callfront.core.results import Json, SearchResult, plain
from callfront.linear.bounds import ProfileBounds, Word
from callfront.linear.codes import NestedCodes, Role
from callfront.linear.direct_sums import search_profile
from callfront.linear.elimination import ReductionStopped, stoppable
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
    length: int
    dimension: int | None  # None if the search stopped before the first row reductions had ended.
    subcode_dimension: int | None
    dual_weights: tuple[int, ...] | None  # By Wei's duality, for a whole hierarchy with no subcode.
    leaks: tuple[int | None, ...] | None = None  # The fewest shares that can reveal m symbols of the secret.
    recovers: tuple[int | None, ...] | None = None  # The number of shares that always reveals m symbols.
    methods: tuple[str, ...]
    read_as: Role  # What the code's matrix was taken for.
    subcode_read_as: Role | None
    at_least: int | None = None
    holds: bool | None = None  # Whether the minimum distance is `at_least`, once that is known.
    count: int | None = None  # The words of least weight, if they were asked for and all found.
    words: tuple[ListedWord, ...] | None = field(default=None, repr=False)  # For `list_up_to`, lightest first.
    all_listed: bool | None = None  # False if `most_listed` or a stop cut `words` short.
    _known: ProfileBounds | None = field(default=None, repr=False, compare=False)
    field: int

    @cached_property
    def subcodes(self) -> tuple[tuple[Word, ...], ...]:
        """A basis of a subcode on each support. For a large code these take long, so they are solved for when read."""
        return () if self._known is None else self._known.subcodes()

    def to_json(self) -> Json:
        return super().to_json() | {"subcodes": plain(self.subcodes)}


def code_weights(codes: NestedCodes, up_to: int | None, sharing: bool, request: Request, driver: Driver) -> Weights:
    """`request` may ask for more than a certificate only if `up_to` is 1."""
    with stoppable(driver):
        try:
            pair = pair_of_codes(codes.code, codes.subcode)
            search = _minimum_distance(pair, request, driver) if up_to == 1 else _hierarchy(pair, up_to, driver, "d")
        except ReductionStopped:
            return unreduced_weights(codes, request, driver)
        known, weights, n = search.known, _proved(search.known), codes.code.rows.shape[1]
        proved, steps = None not in weights, range(1, known.top + 1)
        lower, upper = (tuple(t + nuisance[t] for t in steps) for nuisance in (known.lower, known.upper))
        dual_weights = leaks = recovers = None
        if proved and known.top == n - pair.nuisance:
            dual_weights = tuple(sorted(set(range(1, n + 1)) - {n + 1 - weight for weight in upper}))
        if sharing:
            leaks = _leaks(codes, len(weights), driver)
            recovers = tuple(None if weight is None else n + 1 - weight for weight in reversed(weights))
        counted = Counted(0 if request.count else None)
        if proved and weights and (request.count or request.list_up_to is not None):
            counted = count_words(
                {"": partial(pair_of_codes, codes.code, codes.subcode, True)}, lower[0], request, driver
            )
    holds = request.holds(lower[0], upper[0]) if weights else None
    complete = proved and None not in (leaks or ())
    result = Weights(
        status="optimal" if complete and counted.stopped is None else "bounded",
        stopped=counted.stopped if complete else why_bounded(request, holds, driver),
        weights=weights,
        lower=lower,
        upper=upper,
        supports=known.subsets(),
        length=n,
        dimension=n - pair.nuisance,
        subcode_dimension=n - pair.nuisance - pair.most_resolved,
        dual_weights=dual_weights,
        leaks=leaks,
        recovers=recovers,
        read_as=codes.code.role,
        subcode_read_as=None if codes.subcode is None else codes.subcode.role,
        field=codes.field.size,
        methods=tuple(search.methods),
        at_least=request.at_least,
        holds=holds,
        count=counted.count if proved else None,
        words=counted.words,
        all_listed=counted.all_listed,
        _known=known,
    )
    if not request.certify:
        return result
    claim = result.claim("weights", "lower", "upper", "supports", "dimension", "subcode_dimension")
    claim |= count_claim(result.count)
    proof = known.proof() | {"up_to": known.top} | hints_of(search, n)
    return replace(result, certificate=hinted_certificate("code_weights", codes.to_json(), claim, proof))


def unreduced_weights(codes: NestedCodes, request: Request, driver: Driver) -> Weights:
    """What is known of a code without a row reduction: if it has a first weight, that is from 1 to its length."""
    n = codes.code.rows.shape[1]
    return Weights(
        status="bounded",
        stopped=driver.stopped,
        weights=(None,),
        lower=(1,),
        upper=(n,),
        supports=(tuple(range(n)),),
        length=n,
        dimension=None,
        subcode_dimension=None,
        dual_weights=None,
        read_as=codes.code.role,
        subcode_read_as=None if codes.subcode is None else codes.subcode.role,
        field=codes.field.size,
        methods=(),
        at_least=request.at_least,
    )


def _minimum_distance(pair: AnyPair, request: Request, driver: Driver) -> ProfileSearch:
    side = Side(pair, request.seed, by_parts=True)
    if pair.most_resolved:
        side.resume(driver, "d")
        take_turns({"": side}, request, driver)
    return side


def _leaks(codes: NestedCodes, count: int, driver: Driver) -> tuple[int | None, ...]:
    """The relative weights of the dual pair."""
    assert codes.subcode is not None
    try:
        dual = Pair(codes.field, codes.subcode.generator, codes.code.generator)
        return _proved(_hierarchy(dual, None, driver, "the dual pair's d").known)
    except ReductionStopped:
        return (None,) * count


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
