"""What `distance` is asked, and what it answers, for every kind of code."""

from dataclasses import dataclass, field
from typing import Literal

from callfront.core.results import Record, SearchResult

Word = tuple[int, ...]
Kind = Literal["css", "checks", "stabilizer", "subsystem", "error_model", "circuit", "classical"]

# Values of `stopped` for a search that ended because the question needed no more.
ANSWERED = "at_least is answered"
UPPER_ONLY = "only a witness was asked for"
MOST_LISTED = 10_000


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked options of `distance`, and of `weights` for a minimum distance."""

    each_side: bool = False
    at_least: int | None = None
    upper_only: bool = False
    seed: int = 0
    count: bool = False
    list_up_to: int | None = None  # List the words up to this weight.
    most_listed: int = MOST_LISTED
    certify: bool = False

    def holds(self, lower: int | None, upper: int | None) -> bool | None:
        """Whether a distance within these bounds is `at_least`; None if that is open or was not asked."""
        if self.at_least is None or lower is None or upper is None or lower < self.at_least <= upper:
            return None
        return lower >= self.at_least


@dataclass(frozen=True, kw_only=True)
class ListedWord(Record):
    """A logical operator or a codeword, by its nonzero entries."""

    weight: int
    support: tuple[int, ...]
    entries: tuple[int, ...] = field(repr=False)  # One for each position of `support`.
    side: str | None = None
    pauli: str | None = None


@dataclass(frozen=True, kw_only=True)
class Fault(Record):
    """One error mechanism of a witness, and a place in the circuit that causes it."""

    error: int  # Its number among the `error` instructions of the flattened model, from 0.
    detectors: tuple[int, ...]
    observables: tuple[int, ...]
    # The rest are None for an error model that came without its circuit.
    instruction: str | None = None  # The noise channel with the targets concerned, such as "DEPOLARIZE2(0.001) 4 11".
    flips: str | None = None  # What goes wrong there, such as "X4*Z11" or "measurement 17".
    tick: int | None = None  # The number of TICKs before it.
    place: str | None = None  # Such as "instruction 31, repetition 2, instruction 5", counted from 1.


@dataclass(frozen=True, kw_only=True)
class Distance(SearchResult):
    distance: int | None  # None if it is not proved, or if `logicals` is 0 and there is none.
    lower: int | None
    upper: int | None
    witness: Word | None = field(repr=False)  # A logical operator of weight `upper`; [x | z] for a stabilizer code.
    support: tuple[int, ...] | None  # Its nonzero positions, qubits or error mechanisms, from 0.
    side: str | None = None  # "x" or "z", for a CSS code's witness.
    x: int | None = None  # The least weight in ker(hz) outside the span of hx, where it was proved.
    z: int | None = None
    length: int
    logicals: int | None  # None if the search stopped before the first row reductions had ended.
    at_least: int | None
    holds: bool | None  # Whether the distance is `at_least`, once that is known.
    methods: tuple[str, ...]
    kind: Kind
    field_size: int = 2
    count: int | None = None  # The logical operators of least weight, if they were asked for and all found.
    words: tuple[ListedWord, ...] | None = field(default=None, repr=False)  # For `list_up_to`, lightest first.
    all_listed: bool | None = None  # False if `most_listed` or a stop cut `words` short.
    pauli: str | None = None  # The witness of a stabilizer or subsystem code.
    gauge_qubits: int | None = None
    faults: tuple[Fault, ...] | None = field(default=None, repr=False)
    reductions: tuple[str, ...] = ()  # Those that the lower bound relies on.
    notes: tuple[str, ...] = ()  # Sentences on how the input was read, or on a convention that was followed.
