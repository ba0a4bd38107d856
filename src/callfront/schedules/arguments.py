"""Read the arguments of the verbs on oracles and teachers, and refuse a question that is past a limit."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from callfront.core.arguments import PathLike, path_of
from callfront.core.errors import InputError, quoted
from callfront.core.matrices import Matrix
from callfront.core.numbers import count, rational
from callfront.core.wrong_type import wrong_type
from callfront.schedules.batches import Batches, count_compositions, count_nonempty
from callfront.schedules.oracle import NAMED, Oracle, require_oracle
from callfront.schedules.published import SIZES, SYMMETRIC, named_sampler
from callfront.schedules.sampler import Sampler
from callfront.schedules.search import MOST_GROUPS, MOST_PAIRS
from callfront.schedules.teachers.teacher import Teacher

MOST_ROUNDS = 1024
MOST_BOUND_PAIRS, MOST_SAMPLER_PAIRS = 96, 64
MOST_SCHEDULES, MOST_TABLE_ROWS = 10**9, 10**7
MOST_ENTRIES = 50_000_000  # A mixture keeps every schedule's count law: 400 MB.


def problem_of(given: Any) -> Teacher | Oracle:
    """A matrix that declares its field, or that it holds parity checks, stands for its code."""
    if isinstance(given, str) and given in NAMED:
        return require_oracle("schedule", given)  # It says how to build the oracle of that name.
    if not isinstance(given, Matrix):
        if not isinstance(given, Teacher | Oracle):
            raise wrong_type("schedule", given, "a Teacher or an Oracle")
        return given
    if given.field is None and not given.parity_check:
        raise InputError(
            "the rows of this matrix may be sequences or may generate a code; "
            "give Teacher(matrix) or Teacher.code(matrix, field)"
        )
    return Teacher.code(given)


def read_rounds(rounds: Any) -> int:
    if rounds is None:
        raise InputError("the number of rounds is missing; give rounds= (--rounds), counting the first round")
    return count("rounds", rounds, 2, MOST_ROUNDS)


def require_boundable(oracle: Oracle, advice: str = "give fewer") -> None:
    if oracle.pairs > MOST_BOUND_PAIRS:
        raise InputError(f"pairs is {oracle.pairs}, past the all-policy bound's limit of {MOST_BOUND_PAIRS}; {advice}")


def read_budget(name: str, value: Any) -> Fraction:
    budget = rational(name, value)
    if not 0 <= budget <= 10**300:
        raise InputError(f"{name} is {quoted(value)}; give a number from 0 to 1e300")
    return budget


def require_benchmark(
    oracle: Oracle, rounds: int, mixture: bool, table: PathLike | None, time_limit: float | None
) -> None:
    _require_searchable(oracle, rounds - 1, time_limit is not None)
    table = None if table is None else path_of("table", table)
    if table is not None and count_compositions(oracle.pairs, rounds - 1) > MOST_TABLE_ROWS:
        raise InputError(f"the table is past the limit of {MOST_TABLE_ROWS:,} rows; give fewer pairs or rounds")
    if mixture:
        _require_mixable(oracle, rounds - 1)


def _require_searchable(oracle: Oracle, groups: int, limited: bool) -> None:
    if groups == 1 or oracle.constant_head:
        return
    if oracle.pairs > MOST_PAIRS or min(groups, oracle.pairs) > MOST_GROUPS:
        raise InputError(
            f"the search takes up to {MOST_PAIRS:,} pairs, and past {MOST_GROUPS} pairs up to {MOST_GROUPS + 1} "
            "rounds; give fewer, or score one schedule with batches= (--batches)"
        )
    if not limited and count_nonempty(oracle.pairs, groups) > MOST_SCHEDULES:
        raise InputError(
            f"{oracle.pairs} pairs in {groups + 1} rounds make over {MOST_SCHEDULES:,} schedules; give fewer "
            "rounds, or time_limit= (--time-limit) for the best that can be found in that time"
        )


def _require_mixable(oracle: Oracle, groups: int) -> None:
    entries = count_nonempty(oracle.pairs, groups) * (oracle.pairs + groups + 2)
    if entries > MOST_ENTRIES and not oracle.constant_head:
        raise InputError(
            f"a mixture needs every schedule's law, and they are past the limit of {MOST_ENTRIES:,} numbers; "
            "give fewer pairs or rounds"
        )


def read_samplers(oracle: Oracle, given: Any, rounds: int | None) -> tuple[list[Sampler], int | None]:
    if oracle.pairs > MOST_SAMPLER_PAIRS:
        raise InputError(f"pairs is {oracle.pairs}, past the samplers' limit of {MOST_SAMPLER_PAIRS}; give fewer")
    if isinstance(given, str) and given.strip().lower() == "all":
        return [named_sampler(name, read_rounds(rounds)) for name in SYMMETRIC], rounds
    if isinstance(given, str):
        sampler = named_sampler(given, rounds or 2)  # One that runs until done needs no rounds.
        return [sampler], rounds if sampler.until_done else read_rounds(rounds)
    sampler = given
    if not isinstance(sampler, Sampler):
        raise InputError(f"sampler is {quoted(given)}; give a name such as llada, or a Sampler(tokens=...)")
    if sampler.until_done:
        return [sampler], rounds
    if (listed := sampler.listed) is None:
        return [sampler], read_rounds(rounds)
    if rounds not in (None, len(listed)):
        raise InputError(f"the sampler lists {len(listed)} rounds but rounds is {rounds}; give one entry per round")
    if sampler.tokens is not None and sum(listed) != 2 * oracle.pairs:
        raise InputError(f"the tokens sum to {sum(listed)}; make them sum to {2 * oracle.pairs}, two for each pair")
    if sampler.rate is not None and listed[-1:] != (1,):
        raise InputError("the last rate is not 1; end the list with 1, since the last round reveals the rest")
    return [sampler], read_rounds(len(listed))


def read_batches(oracle: Oracle, given: Any, rounds: int | None) -> Batches:
    if isinstance(given, str) and (rule := SIZES.get(given.strip().lower().replace("_", "-"))):
        return rule(oracle.pairs, read_rounds(rounds) - 1)
    if isinstance(given, str | set | dict) or not isinstance(given, Iterable):
        raise InputError(f"batches is {quoted(given)}; give a list of sizes, or one of {', '.join(SIZES)}")
    sizes = tuple(count(f"batches[{i}]", size) for i, size in enumerate(given))
    if sum(sizes) != oracle.pairs:
        raise InputError(
            f"the batches sum to {quoted(sum(sizes))}; make them sum to the {oracle.pairs} pairs, "
            "leaving out the first round's A bits"
        )
    if rounds not in (None, len(sizes) + 1):
        raise InputError(
            f"{len(sizes)} batches take {len(sizes) + 1} rounds with the first, but rounds is {rounds}; "
            "change one, or leave rounds out"
        )
    read_rounds(len(sizes) + 1)
    return sizes
