"""A task: weighted worlds, the responses that each accepts, and the sources that tell them apart."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError, quoted, warn
from callfront.core.numbers import count, probability, rational
from callfront.core.results import Json
from callfront.core.spelling import match_names
from callfront.tables.columns import (
    CellError,
    Codes,
    Flags,
    Floats,
    Indices,
    Label,
    as_column,
    columns_of,
    distinct_names,
    frozen,
    label,
    named_columns,
    non_negative,
    number,
    shared_index,
)
from callfront.tables.responses import (
    DEAREST,
    common_length,
    read_accept,
    read_answers,
    read_checker,
    read_cost,
    read_counts,
    read_group,
    short_rows,
)
from callfront.tables.sources import Categorical, Source, read_source
from callfront.tables.spellings import letter_case_of
from callfront.tables.timing import Timing, read_timing

_LARGEST_TOTAL = 1e300


class Task:
    """M worlds with a prior, the responses accepted in each, and optional sources.

    `prior` is M non-negative weights, equal by default. Give `accept` (M × responses, true where a response
    is accepted) or `answers` (M labels); with neither, each world is its own answer. `sources` maps a name
    to M replies, M numbers or M × replies probabilities; `kinds` overrides the kind inferred for a name,
    and `repeat=False` allows each noisy source once. The verifier errs at the rates `false_accept` and
    `false_reject`. Mappings and data frames bring their names; `worlds` and `responses` give them outright.
    This is the model of *Verification with Transfer*, Section 2. Time and memory are linear in the input.

    `passes` and `trials` stand in place of `accept` where a response was drawn several times; `trials` may be
    one number. With c passes in m trials, r draws all fail with chance C(m − c, r) / C(m, r). `cost` maps each
    response to the cost of one draw, a number or M numbers. Rows of one `group` are held out together.
    `checker`, for `cascade`, maps each response to a checker's M verdicts or scores, of which higher is better. With
    several trials a row has a list of them, those of the draws that passed first.
    `shared_costs` maps a name to `{"sources": [...], "cost": c}`, which a branch pays at its first call to any of them.
    With a `cutoff` the costs are run times, for `portfolio`; `timing` may add `feature_steps` and `folds`.
    `least_trials` leaves out the rows that have fewer trials of some response, and fewer than it usually has.
    Labels that differ only in letter case are refused, unless `letter_case` is `"merge"` or `"keep"`.

    >>> task = Task(prior=[3, 1], accept={"fast": [1, 0], "slow": [1, 1]}, sources={"size": [0.5, 9.0]})
    >>> task.prior.tolist(), task.responses, task.kinds
    ([0.75, 0.25], ('fast', 'slow'), {'size': 'numeric'})
    """

    worlds: Sequence[Label]  # Names; a range where there are none.
    responses: Sequence[Label]
    weights: Floats  # As given. Every array is read-only.
    accept: Flags | None  # Exactly one of `accept`, `answers` and `passes` is set.
    answers: Codes | None  # Each world's index into `responses`.
    passes: Indices | None  # Worlds × responses, like the next two.
    trials: Indices | None
    cost: Floats | None
    checker: Floats | None = None  # Worlds × responses × draws, the passes first. NaN where there is no score.
    group: tuple[Label, ...] | None
    sources: tuple[Source, ...]
    shared_costs: Mapping[str, Json] = MappingProxyType({})
    timing: Timing | None = None  # Only under a cutoff.

    def __init__(
        self,
        prior: Any = None,
        accept: Any = None,
        answers: Any = None,
        sources: Any = None,
        false_accept: Any = 0,
        false_reject: Any = 0,
        *,
        passes: Any = None,
        trials: Any = None,
        cost: Any = None,
        checker: Any = None,
        shared_costs: Any = None,
        cutoff: Any = None,
        timing: Any = None,
        group: Any = None,
        least_trials: int | None = None,
        repeat: bool = True,
        kinds: Mapping[Any, str] | None = None,
        letter_case: str | None = None,
        worlds: Any = None,
        responses: Any = None,
    ) -> None:
        forms = {"accept": accept, "answers": answers, "passes": trials if passes is None else passes}
        stated = [name for name, form in forms.items() if form is not None]
        if len(stated) > 1:
            raise InputError(f"both {stated[0]} and {stated[1]} are given; keep one")
        if not isinstance(repeat, bool | np.bool_):
            raise InputError(f"repeat is {quoted(repeat)}; give true or false")
        self.repeat = bool(repeat)
        letter_case = letter_case_of(letter_case)
        self.false_accept = probability("false_accept", false_accept)
        self.false_reject = probability("false_reject", false_reject)
        columns = _source_columns(sources)
        by_response = [column for part in (passes, trials, cost, checker) for column in columns_of(part)]
        index = shared_index([prior, accept, answers, group, *by_response, *columns.values()], prior)
        self.sources = _read_sources(columns, {} if kinds is None else kinds, letter_case)
        if shared_costs is not None:
            self.shared_costs = _read_shared_costs(shared_costs, self.sources)
        names = index if worlds is None else tuple(map(label, as_column(worlds, "worlds")))
        given = None if responses is None else distinct_names(as_column(responses, "responses"), "responses")
        if isinstance(prior, Mapping):
            prior = list(prior.values())
        weights = None if prior is None else non_negative(as_column(prior, "prior"), "weight", "weight")
        self.accept = self.answers = self.passes = self.trials = None
        if accept is not None:
            self.responses, self.accept = read_accept(accept, given)
        elif answers is not None:
            self.responses, self.answers = read_answers(answers, given, letter_case)
        elif stated:
            self.responses, self.passes, self.trials = read_counts(passes, trials, given, least_trials is not None)
        self.group = None if group is None else read_group(group, letter_case)
        parts: Json = {"prior": weights, "accept": self.accept, "answers": self.answers, "passes": self.passes}
        parts |= {"worlds": names, "group": self.group}
        size = common_length(parts | {f"source:{source.name}": source for source in self.sources})
        self.worlds = range(size) if names is None else names
        self.weights = _checked_weights(np.ones(size) if weights is None else weights)
        if not stated:
            self.answers = frozen(np.arange(size, dtype=np.int32))
            self.responses = given or (range(size) if names is None else distinct_names(names, "world"))
            common_length({"prior": self.weights, "responses": self.responses})
        self.cost = None if cost is None else read_cost(cost, self.responses, size)
        if checker is not None:
            self.checker = read_checker(checker, self.responses, size, self.trials)
        if cutoff is not None or timing is not None:
            self._keep_cutoff(cutoff, timing)
        if least_trials is not None:
            self._leave_out_short_rows(count("least_trials", least_trials, 1))

    def _keep_cutoff(self, cutoff: Any, timing: Any) -> None:
        """Read the timing, and count each run that outlasts the cutoff as failed."""
        passes = self.accept if self.passes is None else self.passes
        self.timing = read_timing(cutoff, timing, passes, self.trials, self.cost)
        if self.timing is not None:
            in_time = np.isfinite(self.timing.run_times).mean(axis=1)
            if self.passes is not None and self.trials is not None:
                self.passes = frozen(np.minimum(self.passes, np.ceil(in_time * self.trials - 1e-9).astype(np.int64)))
            else:
                self.accept = frozen(np.logical_and(np.asarray(self.accept), in_time))

    def _leave_out_short_rows(self, least: int) -> None:
        if self.trials is None or not (short := short_rows(self.trials, least)).any():
            return
        if not self.weights[~short].any():
            raise InputError(f"least_trials is {least:,}, which leaves no row; give less, or leave out a response")
        warn(f"Left out {np.count_nonzero(short):,} of {len(self):,} worlds, which have too few trials.")
        vars(self).update(vars(self.subset(~short)))

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        return f"Task(worlds={len(self)}, responses={len(self.responses)}, sources={len(self.sources)})"

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def prior(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return frozen(self.weights / self.total)

    @cached_property
    def integral(self) -> bool:
        """Whether the weights are integers of total below 2^53, so that floats add them without error."""
        return self.total < 2**53 and bool(np.all(self.weights == np.floor(self.weights)))

    @cached_property
    def solvable(self) -> Flags:
        """Whether each world accepts some response, or some draw of one."""
        if self.passes is not None:
            return frozen(np.asarray(self.passes.any(axis=1)))
        if self.accept is None:
            return frozen(np.ones(len(self), dtype=bool))
        return frozen(np.einsum("ij->i", self.accept))  # As `any`, and faster on short rows.

    @cached_property
    def reachable(self) -> float:
        """The highest success of any protocol: the prior mass of the solvable worlds."""
        if self.solvable.all():
            return 1.0
        return min(1.0, float(self.weights[self.solvable].sum()) / self.total)

    @property
    def kinds(self) -> dict[Label, str]:
        return {source.name: source.kind for source in self.sources}

    @property
    def cutoff(self) -> float | None:
        return None if self.timing is None else self.timing.cutoff

    @property
    def noisy_verifier(self) -> bool:
        return bool(self.false_accept or self.false_reject)

    def row_name(self, row: int) -> str:
        """A row as a message names it."""
        return f"row {row + 1:,}" if isinstance(self.worlds, range) else f"the row {quoted(self.worlds[row])}"

    def refuse_counts(self, what: str, why: str) -> None:
        """Refuse pass counts where `what` needs a plain pass or fail. They never become "passed at least once"."""
        if self.passes is not None:
            raise InputError(f"{what} takes no pass counts: {why}; use plan, price or audit, or give a 0/1 table")

    def pass_counts(self, rows: Indices) -> Indices | Flags:
        """The passes of each response in these rows. A task without counts has one trial of each."""
        if self.answers is not None:
            return np.asarray(self.answers[rows, None] == np.arange(len(self.responses)))
        return np.asarray(self.accept if self.passes is None else self.passes)[rows]

    def pass_chances(self) -> Any:
        """Rows × responses: the chance that one draw passes. Without counts these are booleans."""
        counts = self.pass_counts(np.arange(len(self)))
        return counts if self.trials is None else counts / self.trials

    def covered_by(self, responses: Sequence[int]) -> Flags:
        """Whether each world accepts one of the responses with these indices."""
        self.refuse_counts("covered_by", "whether a row is covered is then a matter of chance")
        if self.accept is not None:
            return np.asarray(self.accept[:, list(responses)].any(axis=1))
        return np.isin(np.asarray(self.answers), responses)

    def subset(self, rows: Any) -> "Task":
        """The task on some rows (indices or a mask), with the same responses, replies and kinds."""
        try:
            rows = np.arange(len(self))[rows]
        except (IndexError, TypeError, ValueError):
            rows = np.array(0)
        if rows.ndim != 1 or not len(rows):
            raise InputError(f"the subset is not of this task; give one or more indices below {len(self)}, or a mask")
        part = self._copy()
        part.worlds = tuple(self.worlds[row] for row in rows.tolist())
        part.weights = _checked_weights(self.weights[rows])
        for name in ("accept", "answers", "passes", "trials", "cost", "checker"):
            if (whole := getattr(self, name)) is not None:
                constant = not whole.strides[0]  # One row, broadcast to all.
                setattr(
                    part,
                    name,
                    np.broadcast_to(whole[0], (len(rows), *whole.shape[1:])) if constant else frozen(whole[rows]),
                )
        part.group = None if self.group is None else tuple(self.group[row] for row in rows.tolist())
        part.sources = tuple(source.take(rows) for source in self.sources)
        part.timing = self.timing and self.timing.take(rows)
        return part

    def weighted(self, prior: Any) -> "Task":
        """The task under other weights: one for each row, or a mapping from the worlds' names."""
        if isinstance(prior, Mapping) or hasattr(prior, "iloc"):
            named = {str(name): weight for name, weight in prior.items()}
            if len(named) != len(self) or named.keys() != set(map(str, self.worlds)):
                raise InputError("the weights do not name each world once; name all, or give them in the rows' order")
            prior = [named[str(world)] for world in self.worlds]
        other = self._copy()
        other.weights = _checked_weights(non_negative(as_column(prior, "prior"), "weight", "weight"))
        common_length({"the task": self.weights, "weights": other.weights})
        return other

    def costing(self, cost: Any) -> "Task":
        """The task with other costs of its responses, or with None, without any."""
        other = self._copy()
        other.cost = None if cost is None else read_cost(cost, self.responses, len(self))
        return other

    def _copy(self) -> "Task":
        other = copy.copy(self)
        for cached in ("total", "prior", "integral", "solvable", "reachable"):
            vars(other).pop(cached, None)
        return other

    def to_json(self) -> Json:
        """The task as a certificate states it. `save` adds what no certificate is about, such as its timing."""
        data: Json = {"prior": (self.weights.astype(np.int64) if self.integral else self.weights).tolist()}
        if not isinstance(self.worlds, range):
            data["worlds"] = list(self.worlds)
        if self.accept is not None:
            digits, width = (self.accept.view(np.uint8) + ord("0")).tobytes().decode(), len(self.responses)
            data["accept"] = [digits[start : start + width] for start in range(0, len(digits), width)]
            data["responses"] = list(self.responses)
        elif self.passes is not None and self.trials is not None:
            even = (self.trials == self.trials[0, 0]).all()
            data["passes"], data["trials"] = self.passes.tolist(), (self.trials[0, 0] if even else self.trials).tolist()
            data["responses"] = list(self.responses)
        elif not (isinstance(self.responses, range) and isinstance(self.worlds, range)):
            data["answers"] = [self.responses[code] for code in np.asarray(self.answers).tolist()]
            data["responses"] = list(self.responses)
        if self.cost is not None:
            data["cost"] = {
                str(name): (column[0] if not column.strides[0] or (column == column[0]).all() else column).tolist()
                for name, column in zip(self.responses, self.cost.T, strict=True)
            }
        if self.checker is not None:
            scores = np.where(np.isnan(self.checker), np.array(None), self.checker).swapaxes(0, 1)
            data["checker"] = dict(zip(map(str, self.responses), scores.tolist(), strict=True))
        if self.group is not None:
            data["group"] = list(self.group)
        if self.sources:
            data["sources"] = {str(source.name): source.to_json() for source in self.sources}
            data["kinds"] = {str(name): kind for name, kind in self.kinds.items()}
        if not self.repeat:
            data["repeat"] = False
        if self.noisy_verifier:
            data |= {"false_accept": self.false_accept, "false_reject": self.false_reject}
        return document("task", **data)

    def save(self, path: PathLike) -> None:
        """Write the task as JSON, which `load` reads back whole."""
        data = self.to_json()
        for source in self.sources:
            # A kind in the file counts as declared, which would stop unseen numbers from following the nearest one.
            if isinstance(source, Categorical) and source.nearest and all(map(_is_whole, source.replies)):
                del data["kinds"][str(source.name)]
        if self.timing is not None:
            data["timing"] = self.timing.to_json()
        write_json(path, data | ({"shared_costs": dict(self.shared_costs)} if self.shared_costs else {}))


def _is_whole(reply: Label) -> bool:
    """Whether a reply is no fraction. Any subset of such a source's rows is again inferred to be categorical."""
    return (number(reply) or 0) % 1 == 0


def _source_columns(sources: Any) -> dict[Any, Any]:
    columns = {} if sources is None else named_columns(sources, "sources")
    if columns is None:
        raise InputError(f"sources is a {type(sources).__name__}; give a mapping or a data frame of columns")
    return columns


def _read_sources(columns: dict[Any, Any], kinds: Any, letter_case: str | None) -> tuple[Source, ...]:
    if not isinstance(kinds, Mapping):
        raise InputError(f'kinds is {quoted(kinds)}; give a mapping such as {{"age": "numeric"}}')
    meant = match_names(kinds, columns)
    if unknown := [str(name) for name in kinds if name not in meant]:
        raise InputError(f"kinds names {quoted(unknown[0])}, which is no source; use one of {quoted(list(columns))}")
    stated = {meant[name]: kind for name, kind in kinds.items()}
    return tuple(read_source(name, column, stated.get(name), letter_case) for name, column in columns.items())


def _read_shared_costs(given: Any, sources: tuple[Source, ...]) -> dict[str, Json]:
    form, names = 'give a mapping such as {"panel": {"sources": ["a", "b"], "cost": 5}}', {str(s.name) for s in sources}
    if not isinstance(given, Mapping):
        raise InputError(f"shared_costs is {quoted(given)}; {form}")
    shared = {}
    for name, entry in given.items():
        keys = set(entry) if isinstance(entry, Mapping) else set()
        if keys != {"sources", "cost"} or not isinstance(entry["sources"], list | tuple):
            raise InputError(f"the shared cost {quoted(name)} is {quoted(entry)}; {form}")
        members, cost = list(map(str, entry["sources"])), rational(f"the shared cost {quoted(name)}", entry["cost"])
        if not members or not names.issuperset(members) or not (cost == 0 or 1 / DEAREST <= cost <= DEAREST):
            raise InputError(
                f"the shared cost {quoted(name)} is {quoted(entry)}; name sources of the task, and give a cost of 0 "
                "or from 1e-30 to 1e30"
            )
        shared[str(name)] = {"sources": members, "cost": float(cost)}
    return shared


def _checked_weights(weights: Floats) -> Floats:
    largest = weights.max(initial=0)
    if not largest:
        raise InputError(f"rows 1 to {len(weights)}, column 'weight': every weight is 0; make one positive")
    if largest > _LARGEST_TOTAL / len(weights):
        raise CellError(int(weights.argmax()), "weight", f"{largest:g} is too large to add; scale them down")
    return frozen(weights)
