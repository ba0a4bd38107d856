"""What a column is likely to be, judged by its name and its cells. Only the advice on roles uses these guesses."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from callfront.core.errors import InputError
from callfront.files import cells
from callfront.files.roles import folded
from callfront.files.table import Column, Table
from callfront.tables.columns import Indices
from callfront.tables.sources import MOST_CATEGORIES, Numeric, read_source

_IDENTIFIER = "(task|problem|question|instance|doc|example|item|prompt|case|test|q) ?(id|idx|index|name)"
_VERDICT = "passed|pass|correct|success|solved|resolved|exact match"
# The usual names of each sort of column, the likeliest first, as `_words` spells them.
_USUAL = {
    "world": ("world|case", _IDENTIFIER, "task|problem|instance|question|item|id|name|idx|index|(doc|prompt) hash"),
    "identifier": (_IDENTIFIER,),
    "sample": ("(sample|unique) ?id|uid|uuid",),
    "response": ("(model|solver|algorithm|system|agent|method|policy|config|llm) ?(name|id|name or path)?",),
    "outcome": ("outcome", f"(.* )?({_VERDICT})", "(.* )?(acc|score|reward|result|status|runstatus)"),
    "verdict": (f"((is|metrics?|scores?) )?({_VERDICT}|acc|accuracy|em)",),
    "passes": ("(n|num)? ?(passes|correct|passed)",),
    "trials": ("(n|num) ?(samples|trials)?|samples|trials|attempts",),
    "cost": ("(.* )?(cost|usd|dollars|price)( .*)?", "(.* )?(seconds|runtime|time|latency|tokens)( .*)?"),
    "measurement": ("(.* )?(seconds|runtime|time|timestamp|latency|duration|elapsed)( .*)?",),
    "weight": ("count|frequency|freq|prior|probability|weights",),
    "answer": ("class|label|target|diagnosis|y|truth|species|outcome", "category"),
    # What a problem says or asks for. It is the same in every draw, and names the problem as well as an id does.
    "content": ("(doc )?(question|problem|query|input|target|gold|reference|answer key)|doc (hash|id|answer)",),
    "prompt": ("(.* )?(prompt|question|query|text)|arguments .*",),
    # The data set that a problem comes from. Each set may count its problems from 0.
    "collection": ("(task|dataset|benchmark|subset|subject|split|suite|eval)( name)?",),
    "draw": (
        "(sample|seed|trial|epoch|run|attempt|rep|repeat|repetition|rollout|draw|try|generation|completion)"
        "( ?(id|idx|index|no|num|number))?",
    ),
    "setting": (
        "(.* )?(filter|metric|scorer|judge|grader|annotator|rater|temperature|temp|top p|checkpoint|step|turn|"
        "shots?|fewshot|variant|template|effort)( name| id)?",
    ),
}
# Words in the name of a column that is known only after a response was drawn or judged.
_HINDSIGHT = re.compile(
    rf"\b({_VERDICT}|passes|oracle|best|winners?|wins|solvers|solves|route|answers?|target|label|gold|truth|reference|solution|expected|"
    "scores?|acc|accuracy|em|f1|reward|results?|status|outcome|verdict|grade|rank|errors?|exception|fail|failed|"
    "responses?|resps|completion|output|generated|pred|predicted|prediction|finish|stop|logprobs?|"
    r"cost|usd|latency|runtime|seconds|elapsed|duration|total tokens|hash)\b"
)
_LONGEST_REPLY = 40  # Mean characters in a cell of a source.
_FEWEST_ROWS = 20  # In fewer, an honest source may match the outcomes by chance.


def _words(name: str) -> str:
    """A name as lower-case words with one space between them: `doc.answerKey` is `doc answer key`."""
    return " ".join(re.findall(r"[^\W_]+", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:200]))))


def _all_by_name(sort: str, columns: Table) -> Iterator[Column]:
    for names in _USUAL[sort]:
        yield from (column for column in columns if re.fullmatch(names, _words(column.name)))


def by_name(sort: str, columns: Table) -> Column | None:
    """The column with the likeliest of the names that `_USUAL` lists for this sort."""
    return next(_all_by_name(sort, columns), None)


def is_named(sort: str, column: Column) -> bool:
    return by_name(sort, [column]) is not None


def amount_by_name(sort: str, columns: Table) -> Column | None:
    return next(filter(_is_amount, _all_by_name(sort, columns)), None)


def _is_amount(column: Column) -> bool:
    try:
        cells.amounts(column, "amount")
    except InputError:
        return False
    return True


def repeats(column: Column) -> bool:
    return bool(column.cells.n_unique() < len(column.cells))


def is_text(column: Column) -> bool:
    return bool(2 * column.cells.str.contains(r"[^-+\d.,eE]").sum() > len(column.cells))


def is_outcome(column: Column) -> bool:
    words = column.cells.drop_nulls().unique()
    if len(words) > MOST_CATEGORIES:
        return False
    meanings = set(map(cells.outcome_of, words))
    return None not in meanings and bool(meanings & {0, 1})


def row_keys(*columns: Column | None) -> Any:
    """A number for each row, which is equal for the rows that agree in all these columns."""
    import polars as pl

    return pl.DataFrame({str(at): column.cells for at, column in enumerate(columns) if column}).hash_rows()


def _pairs(keys: Any, column: Column) -> int:
    """How many distinct pairs of a key and a cell the rows have."""
    return int(keys.alias("key").to_frame().with_columns(cell=column.cells).n_unique())


def world_of_log(columns: Table) -> Column | None:
    """The column that names a log's problems. It passes over one that lumps different problems, if another does not."""
    named = list(_all_by_name("world", columns))
    if named and not is_named("identifier", named[0]):
        # An `id` that never repeats may only count the rows, and then a `question` or `problem` names the world.
        named.sort(key=lambda column: not repeats(column))
    if len(named) > 1 and is_named("collection", named[0]) and not by_name("draw", columns):
        named.append(named.pop(0))  # Beside another name for the rows, a `task` is more likely a data set.
    if not named:
        # These name a problem only if they repeat, and a sample's id only if several models share it.
        samples = _all_by_name("sample", columns) if response_of_log(columns) else ()
        texts = (column for column in columns if _words(column.name) in ("prompt", "query", "input"))
        return next(filter(repeats, (*samples, *texts)), None)
    if not varying_content(columns, named[0]):
        return named[0]
    # A column that never repeats passes the test by default, and may still split the draws of one problem.
    others = [column for column in named if repeats(column) or is_named("content", column)]
    return next((column for column in others if not varying_content(columns, column)), named[0])


def varying_content(columns: Table, world: Column) -> Column | None:
    """A column that shows rows of one world to be different problems."""
    candidates = (*_all_by_name("content", columns), *_all_by_name("collection", columns))
    count = world.cells.n_unique()
    return next((column for column in candidates if _pairs(world.cells, column) > count), None)


def response_of_log(columns: Table) -> Column | None:
    """The column that names the model or solver. One that is called `response` may hold the model's text instead."""
    named = [column for column in columns if _words(column.name) == "response" and not cells.is_free_text(column)]
    return next(filter(repeats, (*_all_by_name("response", columns), *named)), None)


def grid(columns: Table, world: Column | None, response: Column | None) -> tuple[Column, Column] | None:
    """A world and a response of any names, if the rows hold each pair of their values exactly once."""
    labels = [
        column
        for column in columns
        if column not in (world, response) and repeats(column) and not _HINDSIGHT.search(_words(column.name))
    ]
    labels = [column for column in labels if column.cells.n_unique() > 1 and not numbers_draws(column)]
    if world is None and response is None and labels:
        world = labels.pop(0)
    for other in labels:
        first, second = world or other, response or other
        size = first.cells.n_unique() * second.cells.n_unique()
        if (response or is_text(other)) and size == len(other.cells) == _pairs(first.cells, second):
            return first, second
    return None


def numbers_draws(column: Column) -> bool:
    return is_named("draw", column) and not (is_text(column) and _words(column.name) in ("generation", "completion"))


def is_setting(column: Column, pairs: Any) -> bool:
    """Whether a column tells apart the rows of one world and response, whose keys are `pairs`, by more than chance.

    It does so if its name is that of a setting, or if the pairs have nearly all of its labels equally often.
    """
    if numbers_draws(column) or (found := _pairs(pairs, column)) == (count := pairs.n_unique()):
        return False
    if is_named("setting", column):
        return True
    values = column.cells.n_unique()
    balanced = found == count * values and column.cells.unique_counts().n_unique() == 1
    nearly_full = found == len(pairs) and 4 * found >= 3 * count * values
    return bool(
        (balanced or nearly_full) and count > 1 and is_text(column) and not _HINDSIGHT.search(_words(column.name))
    )


def has_copied_rows(columns: Table) -> bool:
    """Whether two rows agree in every column, including a measured time that chance would not repeat."""
    rows = row_keys(*columns).n_unique()
    return rows < len(columns[0].cells) and any(
        is_named("measurement", column)
        and column.cells.str.contains(r"[.:]\d\d").any()
        and column.cells.n_unique() > rows * 0.75
        for column in columns
    )


def responses_of_table(columns: Table) -> tuple[Column | None, Table, str | None]:
    """For a table with a row for each world: its answer, or else its columns of outcomes and the bound that passes."""
    filled = [column for column in columns if not column.cells.null_count()]
    answer, accept = by_name("answer", filled), list(filter(is_outcome, columns))
    # Columns of yes/no or t/f tend to be features, and those of 0/1, true/false or pass/fail outcomes.
    plain = [column for column in accept if not column.cells.str.contains("(?i)^(yes|no|y|n|t|f)$").any()]
    # A benchmark's table keeps each problem's category and right answer beside the models' verdicts.
    judged = [column for column in plain if is_named("outcome", column) and column is not answer]
    if answer and not (len(judged) > 1 or (len(plain) > 1 and _words(answer.name) == "category")):
        return answer, [], None
    last = next(reversed(filled), None)
    scores = [column for column in columns if _top_score(column)]
    if len(scores) > 1 and (costs_of(scores, columns) or (scores[-1] is last and not is_outcome(last))):
        top = max(_top_score(column) for column in scores)
        scores = [column for column in scores if _top_score(column) == top]
        return None, scores, None if all(map(is_outcome, scores)) else f">={top}"
    if plain or (accept and (last is None or last in accept or not is_text(last))):
        return None, judged if len(judged) > 1 else plain or accept, None
    if timed := {column: times for column in columns if (times := _run_times(column))}:
        return None, list(timed), f"<={max(map(max, timed.values()))}"
    labelled = last is not None and (is_text(last) or last.cells.n_unique() <= MOST_CATEGORIES)
    return last if labelled else None, [], None


def _top_score(column: Column) -> int:
    """1 or 100 if the column's numbers run from 0 or more up to just that, as shares and percentages do; else 0."""
    values = column.cells.cast(float, strict=False)
    if values.null_count() > column.cells.null_count() or values.max() not in (1, 100) or values.min() < 0:
        return 0
    return int(values.max())


def _run_times(column: Column) -> list[float]:
    """The times of the finished runs, if the column has only those and some word such as `timeout`."""
    if not cells.unfinished(column).any():
        return []
    try:
        times = cells.scores(column)
    except InputError:
        return []
    return list(map(float, times[np.isfinite(times)]))


def response_names(accept: Table) -> list[str]:
    """The responses that these columns judge, without the words that all share: `a` and `b` for `a_ok` and `b_ok`."""
    names = [_words(column.name).split() for column in accept]
    start = len(os.path.commonprefix(names))  # noqa: RUF071
    end = len(os.path.commonprefix([name[::-1] for name in names]))  # noqa: RUF071
    shared = {*names[0][:start], *names[0][len(names[0]) - end :]}
    shared = {word for word in shared if _HINDSIGHT.fullmatch(word) or word in ("ok", "is")}
    return [" ".join([word for word in name if word not in shared] or name) for name in names]


def costs_of(accept: Table, columns: Table) -> Table:
    """For each response the column of its costs, such as `gpt-4|total_cost`; none unless every response has one."""
    costs = {_words(column.name): column for column in _all_by_name("cost", columns)}
    first, *others = (f" {name} " for name in response_names(accept))
    for name in costs:
        if first in f" {name} ":
            found = [costs.get(f" {name} ".replace(first, other, 1).strip()) for other in (first, *others)]
            usable = [column for column in found if column and column not in accept and _is_amount(column)]
            if len(usable) == len(accept):
                return usable
    return []


def passes_by_world(scored: Column, passing: str | None, worlds: Indices) -> list[Any]:
    """What a log's outcomes say of each world: how often it was solved, and whether it ever was."""
    try:
        passed = cells.outcomes(scored, passing)[0]
    except InputError:
        passed = np.nan_to_num(scored.cells.cast(float, strict=False).to_numpy())  # Counts of passes.
    counts = np.bincount(worlds, passed)
    return [counts, counts > 0]


def fair_sources(columns: Table, responses: Sequence[str], outcomes: Sequence[Any]) -> Table:
    """The columns that could be known before any of the `responses` is drawn, and that give no outcome away."""
    names = {_words(name) for name in responses}

    def names_a_response(column: Column) -> bool:
        if any(f" {name} " in f" {_words(column.name)} " for name in names):
            return True
        values = {_words(value) for value in column.cells.drop_nulls().unique().head(len(names) + 2)}
        return 2 * len(values & names) >= len(values) > 0

    return [
        column
        for column in columns
        if not _HINDSIGHT.search(_words(column.name)) and not names_a_response(column) and _is_fair(column, outcomes)
    ]


def fair_features(columns: Table, answer: Column) -> Table:
    """The columns of a labelled table that are neither a prediction of its `answer` nor a copy of it."""
    derived = re.compile(rf"\b(oracle|pred|predicted|prediction|{re.escape(_words(answer.name))} (id|code|name))\b")
    classes = [cells.spelling_codes(answer, "keep")[0]]
    return [column for column in columns if not derived.search(_words(column.name)) and _is_fair(column, classes)]


def _is_fair(column: Column, outcomes: Sequence[Any]) -> bool:
    """Whether a column reads as a source, and one call to it does not settle any of the `outcomes` in every row."""
    if column.cells.n_unique() < 2 or column.cells.str.len_chars().mean() > _LONGEST_REPLY:
        return False
    names_rows = any(is_named(sort, column) for sort in ("identifier", "sample", "prompt")) or (
        is_named("world", column) and not (is_named("collection", column) and repeats(column))
    )
    if names_rows or cells.is_free_text(column):
        return False
    try:
        source = read_source(column.name, cells.replies(column, None), None)
    except InputError:
        return False
    replies = source.values if isinstance(source, Numeric) else getattr(source, "codes", ())
    return len(replies) < _FEWEST_ROWS or not any(_settles(np.asarray(replies), outcome) for outcome in outcomes)


def _settles(replies: Any, outcome: Any) -> bool:
    """Whether the replies fix the outcome, with too few changes along their order for that to be chance."""
    values, counts = np.unique(outcome, return_counts=True)
    minority = len(outcome) - counts.max()
    order = np.argsort(replies, kind="stable")
    replies, changes = np.nan_to_num(replies[order], nan=np.inf), outcome[order][1:] != outcome[order][:-1]
    if minority < 5 or (changes & (replies[1:] == replies[:-1])).any():
        return False
    return bool(changes.sum() < len(values) or len(np.unique(replies)) <= minority / 2)
