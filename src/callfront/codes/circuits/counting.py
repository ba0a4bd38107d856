"""Count the lightest logical errors of a model, and list those up to a weight, on the user's own mechanisms."""

import math
from dataclasses import dataclass, replace

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.model import ErrorModel
from callfront.codes.circuits.solver import BYTES_PER_ENTRY, pair_of
from callfront.codes.circuits.words import Clusters, Found, WordSearch
from callfront.codes.lightest import Counted, count_words
from callfront.codes.results import ListedWord, Request
from callfront.core import memory
from callfront.core.fields import Array
from callfront.linear.methods.clusters import ALL_WORDS, LIGHTEST_WORDS
from callfront.linear.methods.tanner_graph import MOST_DEGREE
from callfront.search.driver import Driver

_MOST_ENTRIES = 2**20  # A model within this size goes to the methods for codes, some of which count without listing.


@dataclass
class _Counts(Clusters):
    copies: Array | None = None  # For each column, the user's mechanisms that equal it.

    def advance(self, state: tuple[Array, int]) -> Found:
        assert self.copies is not None
        found = super().advance(state)
        return found._replace(words=found.words[:0], total=sum(map(math.prod, self.copies[found.words].tolist())))


class _OfOneWeight(Clusters):
    def advance(self, state: tuple[Array, int]) -> Found:
        found = super().advance(state)
        return found._replace(words=found.words[found.words[:, -1] >= 0])


def counted_errors(model: ErrorModel, distance: int, request: Request, driver: Driver) -> Counted:
    errors = np.flatnonzero(model.possible)
    columns = model.columns.take(errors).compact()
    entries = columns.length * columns.height
    if entries <= _MOST_ENTRIES or columns.degrees().max() > MOST_DEGREE:
        memory.require(BYTES_PER_ENTRY * entries, "listing the errors of this model", "leave out count and list")
        counted = count_words({"": lambda: pair_of(columns)}, distance, request, driver)
    else:
        counted = _by_clusters(columns, distance, request, driver)
    if counted.words is None:
        return counted
    words = (replace(word, support=tuple(errors[list(word.support)].tolist())) for word in counted.words)
    return replace(counted, words=tuple(words))


def _by_clusters(columns: Columns, distance: int, request: Request, driver: Driver) -> Counted:
    def finish(search: WordSearch, what: str) -> bool:
        driver.keep(search, what)
        finished = search.run(driver, lambda: f"the distance is {distance}; {what}")
        driver.release(search)
        return finished

    words: list[ListedWord] = []
    listing, weight, finished = _OfOneWeight(columns, ALL_WORDS), distance, True
    while finished and weight <= min(request.list_up_to or 0, columns.length) and len(words) <= request.most_listed:
        search = WordSearch(listing, weight, weight, request.most_listed + 1 - len(words))
        finished = finish(search, f"listing the errors of weight {weight}")
        supports = sorted(tuple(sorted(word)) for word in search.words)
        words += [ListedWord(weight=weight, support=support, entries=(1,) * weight) for support in supports]
        weight += 1
    complete, count = finished and len(words) <= request.most_listed, None
    if weight > distance and (complete or weight > distance + 1):
        count = sum(word.weight == distance for word in words)
    elif finished and request.count:
        # No lightest error holds two equal columns, so each word of distinct columns stands for a product of errors.
        distinct, _, places = columns.merged()
        counts = _Counts(distinct, LIGHTEST_WORDS, copies=np.bincount(places[places >= 0]))
        search = WordSearch(counts, distance, distance, math.inf)
        finished = finish(search, "counting the lightest errors")
        count = search.total if finished else None
    stopped = None if finished else driver.stopped
    if request.list_up_to is None:
        return Counted(count, stopped=stopped)
    return Counted(count, tuple(words[: request.most_listed]), complete, stopped)
