"""A workspace: everything that the tree kernels read and write, with the meaning of each field and slot.

A *test* is a call that a plan may make, and a *branch* one of its replies. A *node* is the set of rows that some
branches lead to, as a bitset; its *level* is the number of calls made, and its *depth* the number left.

The kernels sum weights for 32 branches at a time, one in each *lane* of a SIMD vector. A yes/no test takes one lane,
and its branches are numbered `lane` and `lanes + lane`. Any other noiseless test takes a lane for each branch. The
branches of noisy tests are numbered from `2 * lanes` and take none. Every row is in the lane `whole`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callfront.jit.structs import Struct, StructType

# The slots of `state`, which lasts from one slice of a search to the next. Checkpoints store these numbers.
ROOT_LEVEL = 0  # The level of the node that is being solved.
LEVEL = 1  # The level of the frame on top of the stack.
WORK = 2  # Vector operations done in this slice.
LIST_CAP = 3  # The most responses in a list.
TOTAL_CAP = 4  # The most calls plus verifications on a branch.
LIST_PENDING = 5  # Set when the kernel gave up the search for a node's best list.
LIST_VALUE = 6  # The value of that list once Python has found it; otherwise -1.
ROW_COUNT = 7  # The rows of the node that was scanned last.
RUN_COUNT = 8  # The responses that those rows accept. Each has a run of rows in `members`.
PAIR_TESTS = 9  # The tests that the pair tables have rows for.
SIGNED = 10  # Whether the pair tables hold the difference between two answers' weights.
TABLES_READY = 11  # Whether the pair tables belong to the node that was opened last.
COUNTED_MASS = 12  # The weight of the rows in `counted`.
PATH_SLOTS = 13  # How much of `path_bounds` this search uses: a power of two.
NEXT_RUN = 14  # Where a paused scan goes on; otherwise 0.
STATE_SIZE = 16

# The slots of a frame. `frames` has one for each level.
STAGE = 0  # FRESH, CHOOSING or TESTING.
DEPTH = 1  # The calls left.
PARENT_CUTOFF = 2  # The parent has no use for a value of this or less.
CUTOFF = 3  # What a test must exceed: the larger of the incumbent (of any thread, at the root) and PARENT_CUTOFF.
INCUMBENT = 4  # The value of the best plan found for this node.
INCUMBENT_TEST = 5  # That plan's first test, or LEAF; BOUND if the memo gave only an upper bound.
INCUMBENT_RANK = 6  # That test's POSITION, or -1 for a leaf. The lower wins a tie between threads.
PRUNED_BOUND = 7  # The largest upper bound of a pruned test.
UPPER_BOUND = 8  # No plan for this node is worth more.
TEST_COUNT = 9  # The tests that split this node. They are listed in `orders`.
POSITION = 10  # How many of them were taken up.
TEST = 11  # The current test.
CHILD = 12  # The place in `branches` of its next unsolved branch.
TEST_BOUND = 13  # The sum of its branches' upper bounds, which is its value once all are solved.
METHOD = 14  # How this node's branches are valued; see `search`.
SHIFT = 15  # Under noise, this node's weights are scaled up by 2^SHIFT from its parent's.
PATH = 16  # The branches that lead here, packed as in `paths`; -1 if they do not fit.
FRAME_SIZE = 17

FRESH = 0  # The STAGE of a node that is yet to be opened.
CHOOSING = 1  # Of one that needs its next test.
TESTING = 2  # Of one whose current test has branches left to solve.

# The slots of `root_queue`, through which threads share out the tests of the node at ROOT_LEVEL.
CLAIMED = 0  # How many tests have been taken.
SHARED_CUTOFF = 1  # The highest cutoff of any thread.
WITHHELD = 2  # How many tests at the end are left to other jobs.
QUEUE_SIZE = 3

# The slots of `routines`: the addresses of kernels that are compiled only if a job needs them, or else 0.
OPEN = 0  # `search.open_node`.
PAIRS = 1  # `pairs.two_calls`.
LISTS = 2  # `nodes.overlapping_value`.
ROUTINE_COUNT = 3

# A node's key in the memo is its bitset of rows, followed by these words.
CAPS_LEFT = 0  # The depth in 16 bits, how much the list shrinks over that depth in 16, and then the list's size.
SCALE = 1  # The sum of SHIFT from the root down.
HISTORY = 2  # From here on, the noisy branches taken, largest first.

LEAF = -1  # In place of a test: no call does better than a list.
BOUND = -2  # In place of a test: the value is only an upper bound.


def _fields(lane: Any) -> dict[str, Any]:
    """Each field's type: `int` for a number, or else that of an array's elements. `lane` holds a sum of weights."""
    word = np.int64
    return {
        # Sizes and switches.
        "row_count": int,
        "response_count": int,
        "words": int,  # In a bitset of rows.
        "key_words": int,  # In a key.
        "lanes": int,  # A multiple of the vector's width.
        "lane_words": int,  # In a bitset of lanes.
        "whole": int,  # The last lane in use, which holds every row.
        "yes_no": int,  # Tests below this number have two replies.
        "noiseless": int,  # Tests below this number are noiseless.
        "tests": int,
        "branch_count": int,  # Entries of `bounds` for each level.
        "arity": int,  # The most replies of any test.
        "overlapping": int,  # Whether a row may accept several responses.
        "repeat": int,  # Whether a noisy source may be called again.
        "noise_stride": int,  # Under noise each level has weights of its own, this far apart; otherwise 0.
        "table_size": int,  # Entries of a pair table; 0 if there are none.
        "memo_depth": int,  # The least depth at which nodes are stored in the memo.
        "capacity": int,  # The most entries in the memo.
        "slot_count": int,  # The most slots in its hash table.
        "branch_bits": int,  # Bits for each branch in a path.
        "bound_shift": int,  # Low bits that a bound loses in `path_bounds`.
        # The problem, which all threads share.
        "starts": word,  # Test t has the branches `branches[starts[t] : starts[t + 1]]`.
        "branches": word,
        "columns": word,  # For each branch, the bitset of the rows that can take it.
        "row_bits": word,  # For each row, the bitset of the lanes that it is in.
        "answers": word,  # Each row's response, where answers are unique. Rows are sorted by it.
        "accept": np.bool_,  # Rows × responses, where they overlap.
        "chances": np.float64,  # Noisy branches × rows.
        "weights": word,  # Each row's weight.
        "float_weights": np.float64,  # The same before rounding.
        "row_values": word,  # Each row's weight if it is solved when every test is known, and 0 if not.
        # What all threads share of the search.
        "root_queue": word,
        "memo": word,  # Its lock and counters.
        "memo_slots": word,  # Its hash table.
        "entries": word,  # Its entries, as a ring buffer.
        "path_bounds": word,
        "routines": word,
        # A thread's stack. All but `state` have a part for each level.
        "state": word,
        "frames": word,
        "keys": word,
        "orders": word,  # The tests that split the node, in the order to try them.
        "bounds": lane,  # An upper bound on each branch of the node.
        "lane_values": lane,  # The sum of the node's row values in each lane.
        # The node that was scanned last.
        "rows": word,
        "members": word,  # The rows again, in a run for each response that they accept.
        "ends": word,  # Run r is `members[ends[r] : ends[r + 1]]`.
        "run_responses": word,  # Each run's response.
        "slots": word,  # Each response's run.
        "run_mass": lane,  # Runs × lanes: the weight.
        "mass": lane,  # The node's weight in each lane.
        # The pair tables; see `pairs`.
        "items": word,  # The lanes that have a row in the tables.
        "item_ends": word,  # Where each test's items end.
        "item_mask": word,  # The items as a bitset.
        "flips": word,  # The yes/no tests whose item is the side outside their lane.
        "node_table": lane,
        "counted_table": lane,
        "counted": word,  # The bitset of the rows in `counted_table`.
        "counted_values": lane,  # The sum of their row values in each lane.
        # Scratch.
        "changed": word,  # The rows that enter or leave `counted`.
        "live": word,  # Where the table rows of each response with some weight start.
        "inside": lane,  # The sum of a child's row values in each lane.
        "cells": lane,  # A vector for each response, whose largest are summed.
        "base": lane,  # Likewise: the weights after the first of two calls.
        "rest": lane,  # Likewise: what is left of those for the second call's heaviest branch.
        "sides": lane,  # The best value of each branch of the first of two calls.
        "gains": word,  # Each branch's value in `sweep`.
        "scores": np.float64,  # Each test's purity.
        "list_rows": np.int32,  # `rows`, for the coverage kernels.
        "chosen": np.int32,  # The list that those find.
    }


_TYPES = {lane: StructType("Workspace", _fields(lane)) for lane in (np.int16, np.int64)}


class Workspace(Struct):
    def __init__(self, lane: Any, values: dict[str, Any]) -> None:
        super().__init__(_TYPES[lane], values)


@dataclass(slots=True)
class Answer:
    """What a node's search found. If `value` exceeds the cutoff, `test` attains it. No plan exceeds `upper`."""

    value: int
    test: int
    upper: int
    finished: bool = True
    bounds: Any = None  # Where one or two calls gain something: an upper bound on each branch.


def bounds_at(space: Workspace, level: int) -> Any:
    return space.bounds[level * space.branch_count : (level + 1) * space.branch_count]


def begin(space: Workspace, level: int, depth: int, cutoff: int) -> None:
    """Prepare a search of the node at `level` for a plan of `depth` calls that is worth more than `cutoff`."""
    state, frame = space.state, space.frames[level * FRAME_SIZE :]
    state[ROOT_LEVEL] = state[LEVEL] = level
    state[LIST_VALUE], state[NEXT_RUN] = -1, 0
    frame[STAGE], frame[DEPTH], frame[PARENT_CUTOFF], frame[PATH] = FRESH, depth, cutoff, -1
