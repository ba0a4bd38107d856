"""What `price` is asked, its defaults, and the questions that it refuses."""

from dataclasses import dataclass, field, replace
from typing import Any

from callfront.core.errors import InputError
from callfront.tables.cascades.draws import refuse_noise
from callfront.tables.cascades.rules import usual_calls
from callfront.tables.costs import Costs
from callfront.tables.held_out import Units
from callfront.tables.task import Task

SET_CALLS = "give --calls N (calls=) for another cap"
_FREE_TO_CHANGE = ("memory", "timed", "certificate", "notes", "brief", "open_cap", "soft_cap")
_MOST_USUAL_CALLS = 4
_PAID_TESTS = "free tests of what is paid for"
_UNCAPPED = (
    f"{_MOST_USUAL_CALLS} calls did not reach this success, so there is no cap, and the policy may memorise the rows"
)

NOT_CHOSEN = "a stop cut off the choice of the cap on held-out rows, so fewer calls may do as well on new ones"


@dataclass(frozen=True, kw_only=True)
class Question:
    verifications: int
    calls: int | None  # The cap on calls. A noisy source that may be repeated needs one.
    success: float | None  # None is the highest reachable.
    curve: bool
    order: str
    designed: bool
    costs: Costs
    thresholds: int | None
    memory: int  # Bytes.
    timed: bool  # A time limit lifts the limit on counted work.
    certificate: bool
    budget: float | None = None  # In place of a success.
    response_costs: dict[str, float] = field(default_factory=dict)  # Those that replace the task's own.
    least_leaf: int | None = None
    folds: int | str | None = None
    brief: bool = False  # A fold that the user did not ask for settles for the best policy of a short search.
    notes: tuple[str, ...] = ()  # On what was left to a default.
    open_cap: bool = False  # Whether `calls` is a default, which held-out rows may lower. Any note on it is last.
    soft_cap: bool = False  # Whether that default also rises until `success` is reached.

    @property
    def interleaved(self) -> bool:
        return self.order == "interleaved"

    def options(self) -> dict[str, Any]:
        """The fields that a checkpoint must have been made for."""
        options = {name: value for name, value in vars(self).items() if name not in _FREE_TO_CHANGE}
        return options | {"costs": {key: value for key, value in self.costs.to_json().items() if value != []}}

    def most_calls(self, task: Task) -> int:
        """The highest that an open cap may be. `calls` is None only where no source is called twice."""
        return len(task.sources) if self.calls is None else self.calls

    def with_chosen_cap(self, task: Task, calls: int | None) -> "Question":
        """The question under the cap that held-out rows chose. None says that a stop cut the choice off."""
        if calls is None:
            return replace(self, notes=(NOT_CHOSEN, *self.notes))
        if calls == self.most_calls(task):
            return self
        notes = *(self.notes if self.calls is None else self.notes[:-1]), chosen_note(calls)
        return replace(self, calls=calls, notes=notes, soft_cap=self.soft_cap and calls > 0)

    def with_higher_caps(self) -> list["Question"]:
        """The questions to try in turn if a soft cap keeps the success out of reach. The last has no cap."""
        if not self.soft_cap or self.calls is None:
            return []
        caps = [*range(self.calls + 1, _MOST_USUAL_CALLS + 1), None]
        notes = [_cap_note(_PAID_TESTS, cap) if cap else _UNCAPPED for cap in caps]
        return [replace(self, calls=cap, notes=(*self.notes[:-1], note)) for cap, note in zip(caps, notes, strict=True)]

    def is_cascade(self, task: Task) -> bool:
        """Whether only the search for cascades can answer it."""
        return task.passes is not None or task.cost is not None or (self.least_leaf or 1) > 1


def with_defaults(task: Task, question: Question, verifications_given: bool) -> Question:
    """Cap free calls on a sample of cases, and say where a default gives less than a cascade."""
    notes, calls, soft = list(question.notes), question.calls, False
    if task.cost is not None and not verifications_given:
        notes.append("without a verification a policy makes one draw; give verifications to sample again or escalate")
    if task.passes is not None and task.cost is None:
        notes.append("the responses have no costs, so every draw is free; give costs by response for a cheaper cascade")
    costs = question.costs
    exact = (task.cost is not None or not task.noisy_verifier) and "noisy" not in task.kinds.values()
    free = task.cost is not None and not any(costs.of(source.name) for source in task.sources)
    if calls is None and task.sources and exact and (free or costs.fees) and Units(task).sampled:
        usual = usual_calls(task, question.verifications, 2 if free else _MOST_USUAL_CALLS)
        if task.noisy_verifier:  # That search takes each set of replies in turn, which is far slower.
            usual = 1
        if usual < len(task.sources) or "numeric" in task.kinds.values():
            calls, soft = usual, not free and bool(question.success) and not task.noisy_verifier
            notes.append(_cap_note(_PAID_TESTS if costs.fees else "free calls without a cap", calls))
        elif free:  # Every source may be called, unless held-out rows show that fewer do as well.
            return replace(question, notes=tuple(notes), open_cap=True)
    return replace(question, calls=calls, notes=tuple(notes), open_cap=calls != question.calls, soft_cap=soft)


def chosen_note(calls: int) -> str:
    return f"on held-out rows more calls did no better within the error, so the cap is {calls}; {SET_CALLS}"


def _cap_note(what: str, calls: int) -> str:
    return f"{what} would memorise the rows, so the cap is {calls}; {SET_CALLS}"


def refuse_unpriceable(task: Task, question: Question) -> None:
    """Refuse the combinations of options and tasks that no solver takes."""
    if question.designed:
        if task.passes is not None:
            raise InputError(
                "designed sources take no pass counts: they could foresee which draws pass; leave designed out"
            )
        if task.cost is not None:
            raise InputError("designed sources are found for free responses only; price the task's own sources")
        if question.calls is not None or question.thresholds or question.costs.sources or question.costs.shared:
            raise InputError(
                "calls, thresholds and costs of named sources apply to the task's own; leave them out of a design"
            )
        if question.folds or question.least_leaf:
            raise InputError("a designed source knows only the table's own rows; leave out folds and least_leaf")
        if task.noisy_verifier:
            raise InputError(
                "designed sources need an exact verifier; price the task's own, or see converse for a bound"
            )
    if question.is_cascade(task):
        refuse_noise(task, True, question.least_leaf, question.certificate)
    if isinstance(question.folds, int):
        Units(task).check(question.folds)
