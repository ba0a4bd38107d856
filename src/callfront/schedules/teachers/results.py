"""What `schedule` returns for a teacher."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from callfront.core.errors import InputError, quoted
from callfront.core.results import Json, Record, SearchResult, plain
from callfront.schedules.ratios import as_fraction
from callfront.schedules.results import POLICY_CLASS
from callfront.schedules.sampler import Sampler
from callfront.schedules.teachers.table import Row

Number = Fraction | float
Groups = tuple[tuple[int, ...], ...]

ASSUMPTIONS = (
    "Ties are broken uniformly at random, in a ranking and among the likeliest tokens at temperature 0. In floats, "
    "scores that agree to 12 digits tie. A run ends in the round in which it leaves the teacher's sequences."
)
FIXED_CLASS, DETERMINISTIC_CLASS = "fixed-order", f"deterministic-{POLICY_CLASS}"
CLASSES = (
    "A policy picks positions before it sees their values, and draws them independently from the perfect denoiser at "
    "temperature 1, for good. An adaptive one picks them from what is revealed. The least KL is over deterministic "
    "policies, and a random mixture of them can be lower. The most valid is over all of them."
)
_FIGURES = ("tv", "valid", "expected_rounds")


@dataclass(frozen=True, kw_only=True)
class _Figures(Record):
    """A figure that may be a fraction has its `_float` twin even where it is a float itself."""

    def to_json(self) -> Json:
        data = super().to_json()
        if data.get("kl") == float("inf"):  # JSON has no such number.
            data["kl"] = "inf"
        return data | {f"{name}_float": getattr(self, f"{name}_float") for name in _FIGURES if name in data}

    @property
    def tv_float(self) -> float | None:
        return self._as_float("tv")

    @property
    def valid_float(self) -> float | None:
        return self._as_float("valid")

    @property
    def expected_rounds_float(self) -> float | None:
        return self._as_float("expected_rounds")

    def _as_float(self, name: str) -> float | None:
        return None if (value := getattr(self, name)) is None else float(value)


@dataclass(frozen=True, kw_only=True)
class Change(Record):
    """One sequence's chance under the teacher and under the sampler."""

    sequence: str | Row
    teacher: float
    sampler: float


@dataclass(frozen=True, kw_only=True)
class CurvePoint(_Figures):
    rounds: int
    tv: float | None
    kl: float | None


@dataclass(frozen=True, kw_only=True)
class Score(_Figures):
    """One sampler on a teacher. A figure is None if it was out of reach."""

    sampler: str
    tv: Number | None = None
    kl: float | None = None  # KL(teacher ‖ sampler) in nats; infinite if the sampler never generates some sequence.
    valid: Number | None = None  # The chance of generating one of the teacher's sequences.
    expected_rounds: Number | None = None
    error: float = 0.0  # The most by which rounding can have moved any figure that is a float.
    lower: Number = field(default=0.0, repr=False)  # Bounds on `tv`.
    upper: Number = field(default=1.0, repr=False)
    kl_upper: float | None = field(default=None, repr=False)  # Given where `kl` is not.
    in_class: bool = False  # Whether it is known to be among the policies that `most_valid` covers.
    tokens_per_step: tuple[int, ...] | None = field(default=None, repr=False)  # None where they are random.
    gains: tuple[Change, ...] = field(default=(), repr=False)  # The sequences that gain the most chance.
    losses: tuple[Change, ...] = field(default=(), repr=False)
    curve: tuple[CurvePoint, ...] = field(default=(), repr=False)  # With "all": the errors in fewer rounds.
    _chances: Any = field(default=None, repr=False, compare=False)  # Of each row of `_table`.
    _table: Any = field(default=None, repr=False, compare=False)

    def chance(self, sequence: Any) -> Number:
        """The chance that the sampler generates one of the teacher's sequences."""
        if self._chances is None:
            raise InputError("this result holds no sequences' chances, since they were not listed")
        code_of = {str(token): code for code, token in enumerate(self._table.tokens)}
        code_of |= {token: code for code, token in enumerate(self._table.tokens)}
        codes = [code_of.get(token, -1) for token in sequence]
        if len(codes) != self._table.codes.shape[1] or not (found := (self._table.codes == codes).all(axis=1)).any():
            raise InputError(f"{quoted(sequence)} is not one of the teacher's sequences; give one of those")
        return number(self._chances[found.argmax()])


def number(value: Any) -> Number:
    """One of NumPy's floats or gmpy2's rationals as Python's own."""
    return float(value) if isinstance(value, float) else as_fraction(value)


@dataclass(frozen=True, kw_only=True)
class TeacherResult(SearchResult):
    teacher: str  # What it is, in a few words.
    rounds: int | None


@dataclass(frozen=True, kw_only=True)
class TeacherReport(TeacherResult):
    temperature: Fraction
    block: int | None
    assumptions: str = field(default=ASSUMPTIONS, repr=False)


@dataclass(frozen=True, kw_only=True)
class TeacherScore(TeacherReport, Score):
    pass


@dataclass(frozen=True, kw_only=True)
class TeacherScores(TeacherReport):
    samplers: tuple[Score, ...]


@dataclass(frozen=True)
class Choices:
    """An adaptive policy: the positions to reveal, by round and partial sequence. Elsewhere it reveals all the rest."""

    table: dict[tuple[int, tuple[Any, ...]], tuple[int, ...]]

    def __call__(self, round: Any) -> tuple[int, ...]:
        rest = tuple(index for index, token in enumerate(round.sequence) if token is None)
        return self.table.get((round.step, round.sequence), rest)

    def to_json(self) -> list[Any]:
        return [[step, plain(sequence), list(group)] for (step, sequence), group in self.table.items()]


@dataclass(frozen=True, kw_only=True)
class Optimum(_Figures):
    lower: Fraction = field(repr=False)  # These two allow for rounding, and are what a certificate claims.
    upper: Fraction = field(repr=False)
    policy_class: str
    groups: Groups | None = None  # The positions of each round, if the policy is a fixed order.
    choices: Choices | None = field(default=None, repr=False)

    @property
    def policy(self) -> Sampler:
        """The policy, which `schedule(teacher, rounds, sampler=...)` scores like any other."""
        return Sampler(groups=self.choices or self.groups, name=f"best {self.policy_class}")


@dataclass(frozen=True, kw_only=True)
class LeastKl(Optimum):
    kl: float


@dataclass(frozen=True, kw_only=True)
class MostValid(Optimum):
    valid: Number


@dataclass(frozen=True, kw_only=True)
class OptimaAt(Record):
    rounds: int
    order_kl: float | None
    adaptive_kl: float | None
    valid: float | None


@dataclass(frozen=True, kw_only=True)
class TeacherOptima(TeacherResult):
    """The best that a policy can do. An optimum is None if it was out of reach."""

    best_order: LeastKl | None
    best_adaptive: LeastKl | None
    most_valid: MostValid | None
    error: float  # The most by which rounding can have moved any figure.
    curve: tuple[OptimaAt, ...] = field(repr=False)  # The optima in fewer rounds, where the search found them too.
    covers: str = field(default=CLASSES, repr=False)
