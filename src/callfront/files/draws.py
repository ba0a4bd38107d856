"""What each response did in each world, from a column for each response or from a row for each draw."""

from dataclasses import dataclass, replace

import numpy as np

from callfront.core import memory
from callfront.core.errors import InputError, quoted, warn
from callfront.core.results import Json
from callfront.files import cells
from callfront.files.roles import Assignment, Pick, Roles, folded
from callfront.files.table import Column
from callfront.tables.columns import Flags, Floats, Indices

MOST_PAIRS = 10**8
_BYTES_A_PAIR = 80  # Passes, trials and costs at 8 bytes each, with their copies on the way into a task.
_REMEDIES = "add --missing fail to count them as failures, or --missing drop to leave out their worlds"


@dataclass(frozen=True)
class Draws:
    """Arrays of worlds × responses."""

    responses: list[str]
    passes: Indices | Flags
    trials: Indices | Flags  # 0 where the pair is missing.
    cost: Floats | None  # Of one draw; NaN where it is unknown.
    counted: bool  # Whether the task keeps counts, or only pass and fail.
    checker: Floats | None = None  # Worlds × responses × draws, as a task holds it.

    def complete(self, missing: str | None) -> tuple["Draws", Indices | None]:
        """These draws without a missing pair, and the worlds that stay if some go."""
        absent = self.trials == 0
        if missing == "drop" and absent.any():
            kept = np.flatnonzero(~absent.any(axis=1))
            if not len(kept):
                raise InputError("every world lacks some response, so --missing drop leaves none; give --missing fail")
            warn(f"Left out {len(absent) - len(kept):,} of {len(absent):,} worlds, which lack an outcome.")
            cost = None if self.cost is None else self.cost[kept]
            checker = None if self.checker is None else self.checker[kept]
            return replace(self, passes=self.passes[kept], trials=self.trials[kept], cost=cost, checker=checker), kept
        # A missing pair counts as failed. It gets its response's most trials, since the fewest limit
        # how often a plan may draw, and its response's mean cost, since 0 would make the response look cheap.
        trials = np.where(absent, np.maximum(self.trials.max(axis=0), 1), self.trials) if self.counted else self.trials
        cost = self.cost
        if cost is not None and (unknown := np.isnan(cost)).any():
            if (unpriced := unknown.all(axis=0)).any():
                name = quoted(self.responses[int(unpriced.argmax())])
                raise InputError(f"the response {name} has no cost in any row; give it one")
            cost = np.where(unknown, np.nanmean(cost, axis=0), cost)
        return replace(self, trials=trials, cost=cost), None

    def arguments(self) -> Json:
        """As `Task` takes them."""
        forms = {"passes": self.passes, "trials": self.trials} if self.counted else {"accept": self.passes > 0}
        cost = None if self.cost is None else dict(zip(self.responses, self.cost.T, strict=True))
        checker = None if self.checker is None else dict(zip(self.responses, self.checker.swapaxes(0, 1), strict=True))
        return {**forms, "responses": self.responses, "cost": cost, "checker": checker}


def wide_draws(assigned: Assignment, roles: Roles) -> Draws:
    """From the columns `accept:NAME`, or `passes:NAME` and `trials:NAME`."""
    counted = not assigned.picks.get("accept")
    picks = assigned.picks["passes" if counted else "accept"]
    if not counted:
        pairs: list[tuple[np.ndarray, np.ndarray]] = [cells.outcomes(pick.column, roles.passing) for pick in picks]
    elif assigned.trials is not None:
        pairs = [cells.counts(pick.column, assigned.trials) for pick in picks]
    else:
        pairs = list(map(cells.counts, (pick.column for pick in picks), _columns_for(picks, assigned, "trials")))
    passes, trials = (np.array(part).T for part in zip(*pairs, strict=True))
    if roles.missing is None and not trials.all():
        row, at = divmod(int((trials == 0).argmax()), len(picks))
        fault = "there are no trials" if counted else "the cell is missing"
        count = f"{np.count_nonzero(trials == 0):,} of {trials.size:,} pairs of a world and a response have no outcome"
        raise picks[at].column.fault(row, f"{fault}, and in all {count}; fill them in, or {_REMEDIES}")
    cost = None
    if assigned.picks.get("cost"):
        columns = _columns_for(picks, assigned, "cost")
        cost = np.array([cells.amounts(column, "cost", trials[:, at] > 0) for at, column in enumerate(columns)]).T
    checker = None
    if assigned.picks.get("checker"):
        checker = np.array(list(map(cells.checker_scores, _columns_for(picks, assigned, "checker")))).T
        checker = np.where(trials > 0, checker, np.nan)[:, :, None]
    return Draws([pick.name for pick in picks], passes, trials, cost, counted, checker)


def _columns_for(responses: list[Pick], assigned: Assignment, role: str) -> list[Column]:
    """Each response's column in another role: the one of its name or stem, else in the order named, or one for all."""
    picks = assigned.picks.get(role, [])
    if picks and all(pick.stem is None for pick in picks) and len(picks) in (1, len(responses)):
        return [picks[0].column] * len(responses) if len(picks) == 1 else [pick.column for pick in picks]
    exact = {pick.stem: pick for pick in picks if pick.stem is not None}
    loose = {folded(stem): pick for stem, pick in exact.items()}
    found = []
    for response in responses:
        names = [response.stem or response.name, response.name]
        pick = exact.get(names[0]) or loose.get(folded(names[0])) or loose.get(folded(names[1]))
        if pick is None:
            fix = f"add a column {quoted(f'{role}:{names[0]}')}, or name one for each response with --{role}"
            raise response.column.header_fault(f"the response {quoted(response.name)} has no {role}; {fix}")
        found.append(pick)
    used = set(found)
    spare = [pick.column for pick in picks if pick not in used]
    if spare and not assigned.named & {"accept", "passes"}:
        raise spare[0].header_fault(f"{quoted(spare[0].name)} belongs to no response; correct or remove it")
    return [pick.column for pick in found]


def long_draws(
    assigned: Assignment, roles: Roles, worlds: Column, codes: Indices, first: Indices, letter_case: str | None
) -> Draws:
    """From a row for each draw, or for each batch of draws. Rows of one world and response add up.

    `codes` numbers each row's world, and `first` is the first row of each world.
    """
    response, outcome, cost = assigned.one("response"), assigned.one("outcome"), assigned.one("cost")
    scored = outcome or assigned.one("passes")
    assert scored is not None
    if outcome is not None:
        passes: np.ndarray
        trials: np.ndarray
        passes, trials = cells.outcomes(outcome, roles.passing)
    elif (tried := assigned.one("trials") or assigned.trials) is None:
        raise InputError("the passes have no trials; name their column, or give their number, with --trials")
    else:
        passes, trials = cells.counts(scored, tried)
    if response is None:
        names, places = [scored.name], np.zeros_like(codes)
    else:
        places, firsts = cells.coded(response, "response", letter_case)
        names = response.cells.gather(firsts).to_list()
    shape = len(first), len(names)
    if shape[0] * shape[1] > min(MOST_PAIRS, max(10**6, 100 * len(codes))):
        raise InputError(
            f"{shape[0]:,} worlds and {shape[1]:,} responses in {len(codes):,} rows are past the limit of "
            f"{MOST_PAIRS:,} pairs, or 100 for each row; check that --world and --response name the right columns"
        )
    memory.require(_BYTES_A_PAIR * shape[0] * shape[1], "the table of worlds and responses", "give fewer of either")
    pair = codes * len(names) + places

    def total(values: np.ndarray) -> Floats:
        return np.asarray(np.bincount(pair, values, shape[0] * shape[1]), float).reshape(shape)

    blank = trials == 0
    if roles.missing is None and blank.any():
        fault = f"the outcome is missing, as in {blank.sum():,} of {len(blank):,} rows; fill them in, or add "
        raise scored.fault(int(blank.argmax()), f"{fault}--missing fail to count each as a failure, or --missing drop")
    each = None if cost is None else cells.amounts(cost, "cost", ~blank)
    if roles.missing == "fail" and outcome is not None:
        trials = np.ones_like(trials)
    drawn = total(trials).astype(np.int64)
    if not drawn.all() and letter_case != "keep":
        _refuse_misspelt(names)
    if roles.missing is None and not drawn.all():
        world, at = divmod(int(drawn.argmin()), len(names))
        raise InputError(
            f"{np.count_nonzero(drawn == 0):,} of {drawn.size:,} pairs of a world and a response have no row, such as "
            f"{quoted(worlds.cells[int(first[world])])} with {quoted(names[at])}; {_REMEDIES}"
        )
    mean = None
    if each is not None:
        priced = np.where(np.isnan(each), 0, trials)
        with np.errstate(invalid="ignore", over="ignore"):
            # Average the differences from one of the pair's own costs, so that equal costs give exactly that cost.
            base = np.zeros(drawn.size)
            base[pair[priced > 0]] = each[priced > 0]
            mean = base.reshape(shape) + total(np.where(priced, (each - base[pair]) * priced, 0)) / total(priced)
    checker = None
    if (checked := assigned.one("checker")) is not None:
        kept = trials > 0
        checker = _by_draw(cells.checker_scores(checked)[kept], pair[kept], passes[kept] > 0, drawn)
    return Draws(names, total(passes).astype(np.int64), drawn, mean, outcome is None or bool(drawn.max() > 1), checker)


def _by_draw(scores: Floats, pair: Indices, passed: Flags, drawn: Indices) -> Floats:
    """The scores of a log's rows as worlds × responses × draws, with the draws that passed first."""
    memory.require(8 * drawn.size * int(drawn.max()), "the checker's scores", "give fewer draws")
    order, starts = np.lexsort((~passed, pair)), np.cumsum(drawn) - drawn.ravel()
    table = np.full((drawn.size, max(1, int(drawn.max()))), np.nan)
    table[pair[order], np.arange(len(order)) - starts[pair[order]]] = scores[order]
    return table.reshape(*drawn.shape, -1)


def _refuse_misspelt(responses: list[str]) -> None:
    """Refuse `gpt 4` beside `gpt_4`. They would be two responses with missing pairs, which --missing then hides."""
    seen: dict[str, str] = {}
    for name in responses:
        other = seen.setdefault(folded(name), name)
        if other != name:
            raise InputError(f"the responses {quoted(other)} and {quoted(name)} look like one; spell it one way")
