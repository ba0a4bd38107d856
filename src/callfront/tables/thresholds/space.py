"""A workspace: everything that the threshold kernels read and write, with the meaning of each field and slot."""

import numpy as np

from callfront.jit.structs import StructType

# An entry of an order has a row in its low 32 bits, and above them the rank of the row's value.
ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
MISSING = 2**31 - 1  # The rank of a missing value, which sorts last.

LEAF = -1  # In place of a source: no call.
GROUPS = -1  # In place of a cut: a part for each category, or one for the known values and one for the missing.

# The slots of `state`.
ROOT_LEVEL = 0  # The level of the node that is being solved.
LEVEL = 1  # The level of the frame on top of the stack.
WORK = 2  # About the processor cycles used so far.
STATE_SIZE = 3

# The slots of a frame. `frames` has one for each level.
STAGE = 0  # CHOOSING, SOLVING or SCANNING.
DEPTH = 1  # The calls left.
SIZE = 2  # The node's rows.
PAID = 3  # The fees paid on the way here, as a bit mask.
STRICT = 4  # Whether the node's tree must keep the least leaf size.
STRICT_PARTS = 5  # Whether its parts are now being solved with that size.
BEST_COLUMN = 6  # The best column for a leaf here.
TREE_SIZE = 7  # The entries in `trees`; 0 while no tree is below the cutoff.
DRAFT_SIZE = 8  # The entries in `drafts`; -1 once a part has no tree below its cutoff.
HEAP_SIZE = 9  # The open intervals in `heaps`.
INTERVAL_COUNT = 10  # The records of `intervals` that were ever used.
TRIAL_COUNT = 11  # The cuts that are being tried.
PART_COUNT = 12  # The parts of all those trials.
LANE_COUNT = 13  # The lanes that those parts take.
NEXT_PART = 14  # The first part that is not solved.
NEXT_SOURCE = 15  # The next source to scan for the parts in the lanes; LEAF before the first.
LEAF_GAIN = 16  # The gain of BEST_COLUMN.
LANE_TOP = 17  # The sum of `lane_tops` over the node.
FRAME_SIZE = 18

CHOOSING = 0  # The STAGE of a node that needs its next trials.
SOLVING = 1  # Of one whose trials have parts left to solve.
SCANNING = 2  # Of one with two calls left that has parts in the lanes.

# The slots of `losses`, which has a record for each level.
VALUE = 0  # The loss of the best tree found, or else the cutoff.
LIMIT = 1  # What a tree's loss must be below, to count as better.
FLOOR = 2  # No tree's loss is below this and below LIMIT.
MASS = 3  # The node's weight.
LEAF_LOSS = 4  # Its loss as a leaf.
LOSSES_SIZE = 5

# The slots of an interval, which holds the cuts of one source strictly between START and END.
SOURCE = 0  # In a part too.
START = 1  # In a part too, which holds the positions from START up to END. GROUPS for a call without a threshold.
END = 2
LEFT_AT_START = 3  # A lower bound on the loss of the rows before START.
RIGHT_AT_START = 4  # On that of the known values from START on.
LEFT_AT_END = 5  # On that of the rows before END.
RIGHT_AT_END = 6  # On that of the known values from END on.
MISSING_LOSS = 7  # On that of the rows whose value is missing.
CALL_COST = 8  # What the call and its extra leaves cost.
BOUND = 9  # On the loss of any tree that starts with one of these cuts.
INTERVAL_SIZE = 10

# The other slots of a part.
LOSS = 3  # A lower bound on its loss, which is exact once it is solved below its cutoff.
SHARED = 4  # A lower bound that holds for this side of every cut in the interval.
LANE = 5  # Twice its lane, plus 1 if it is the complement of the lane's rows.
PART_SIZE = 6

# The slots of a trial: one cut that is being tried.
INTERVAL = 0  # The place in `intervals` of the one that holds the cut.
CUT = 1  # Its position in the source's order, or GROUPS.
FIRST_PART = 2  # Its parts are those from this one up to END_PART.
END_PART = 3
TRIAL_SIZE = 4

_WORD, _REAL = np.int64, np.float64
WORKSPACE = StructType(
    "ThresholdWorkspace",
    {
        # The rows.
        "row_count": int,
        "source_count": int,
        "root_orders": _WORD,  # Sources × rows: the entries of each source's order.
        "ordered": np.uint8,  # Whether each source is tested at a threshold.
        "weights": _WORD,
        "ones": np.int8,  # 1 for each row, to count rows as weights are summed.
        # The gains. A row has `scales[row] * gains[e]` from `columns[e]`, for the entries e of its kind.
        "column_count": int,
        "kinds": np.int32,
        "scales": _WORD,
        "tables": _WORD,  # For each level, where its kinds begin in `starts`. A total cap shortens the deeper lists.
        "starts": _WORD,
        "columns": np.int32,
        "gains": _WORD,
        "tops": _WORD,  # Each row's best gain.
        "signed": int,  # Whether there are just two columns, so that the lanes need only their difference.
        "differences": _WORD,
        "expanded": int,  # Whether the rows are so few that each can keep a vector of its difference in the cache.
        "lane_tops": _WORD,  # `tops`, less the first column's gain if `signed`.
        "lowest": int,  # A lane that starts at this stays negative, whatever gains are added.
        "row_work": int,  # About the cycles that a row takes in a scan.
        # The costs.
        "least": int,  # The fewest rows in a leaf.
        "costly": int,  # Whether a call or a leaf costs anything.
        "rates": _REAL,  # See UNIT, PENALTY and TIE.
        "charges": _REAL,  # What each call to a source costs, for a unit of weight.
        "needs": _WORD,  # The fees that each source needs, as a bit mask.
        "fees": _REAL,
        "spans": _REAL,  # The most that each row can add to a node's loss.
        # The stack. All but `state` have a part for each level.
        "state": _WORD,
        "frames": _WORD,
        "losses": _REAL,
        "orders": _WORD,  # From level 1 on.
        "known": _WORD,  # For each source, the rows whose value is not missing.
        "most_intervals": int,
        "intervals": _REAL,
        "heaps": _WORD,  # The open intervals, with the least bound first.
        "trials": _WORD,
        "most_parts": int,
        "parts": _REAL,
        "most_entries": int,
        "trees": _WORD,  # The best tree in preorder: a source and a cut for each node with two calls or more left.
        "drafts": _WORD,  # The same for the current trial.
        # Scratch.
        "scan": int,  # The address of the kernel in `lanes` for the narrowest integers that hold every sum.
        "chosen": _WORD,  # The intervals of one batch of trials.
        "inside": np.uint8,  # Whether each row is in the part that is being entered.
        "masks": np.uint32,  # The lanes that each row is in.
        "toggles": np.uint32,  # The lanes that begin or end at each position.
        "vectors16": np.int16,  # One buffer under three types.
        "vectors32": np.int32,
        "vectors64": _WORD,
        "lane_gains": _WORD,  # This and the next three have an entry for each lane and then for each complement.
        "lane_costs": _REAL,
        "lane_losses": _REAL,
        "lane_paid": _WORD,
        "cells": _WORD,  # Each row's group under the calls that a fixed subset has so far.
        "sums": _WORD,  # Cells × (columns + 1): each column's gain, and then the largest. All 0 between uses.
        "running": _WORD,  # The best gain of the rows before each position.
        "call_losses": _REAL,  # For each source, the least loss with one call to it.
        "call_cuts": _WORD,  # The cut that has it.
    },
)

# The slots of `rates`.
UNIT = 0  # The loss of one unit of gain.
PENALTY = 1  # That of each leaf after the first.
TIE = 2  # Losses that differ by less than this share count as equal; 0 where all are whole numbers.
