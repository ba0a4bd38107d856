"""Everything that a kernel reads and writes, behind one pointer.

Passing sixty arrays from call to call would cost more than most calls do, and threads would contend for
their reference counts. Inside a kernel `space.name` is an integer or a raw pointer; in Python it is the
integer or the array that the pointer points into.
"""

import zlib
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

# A *test* is a call that a plan may make, and a *branch* one of its replies. Each yes/no test has one lane
# and the branches `lane` and `lanes + lane`; other noiseless tests have a lane for each branch; the branches
# of noisy tests follow from 2 * lanes. Every row is in the lane `whole`. Sets of rows are bitsets.
_NUMBERS = """
    row_count classes words key_words lanes lane_words whole yes_no noiseless tests branch_count
    arity overlapping repeat noise_stride table_size remembered capacity slot_count branch_bits cap_shift
"""
_INTEGERS = """
    starts branches columns marks answers
    state frames keys orders weights stakes rows members ends run_classes slots items item_ends
    item_mask flips held changed live gains team memo memo_slots entries path_caps routines
"""
_LANES = "caps lane_stakes singles mass inside cells rest base sides node_table held_table held_sums"
_OTHERS = {
    "accept": types.boolean,
    "chances": types.float64,
    "amounts": types.float64,
    "scores": types.float64,
    "list_rows": types.int32,
    "chosen": types.int32,
}
_PLACES = {name: place for place, name in enumerate([*_NUMBERS.split(), *_INTEGERS.split(), *_LANES.split(), *_OTHERS])}

# The entries of `state`, which lasts from one slice of a search to the next.
ROOT, LEVEL, WORK, LONGEST, TOTAL, STALLED, GIVEN, ROWS, PRESENT, GROUPS, SIGNED, HELD, HELD_MASS, PATH_SLOTS = range(
    14
)
# The entries of a frame: there is one for each level of the tree that is being searched.
(
    STAGE, DEPTH, NEED, BAR, BEST, CHOICE, RANK, CEILING, CAP, COUNT,
    POSITION, TEST, CHILD, SUM, METHOD, SHIFT, PATH, FRAME,
) = range(18)  # fmt: skip
# The entries of `team`, through which the threads share the root. Its last WITHHELD tests are left to others.
CLAIMED, RECORD, WITHHELD, TEAM = range(4)
# A key is a set of rows, then these words: the caps, the scale of the weights, and the noisy replies so far.
BUDGET, SCALE, HISTORY = range(3)
LEAF, BOUND = -1, -2  # Stand for the chosen test where a list is best, and where a value is only a bound.


class SpaceType(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        # With the fields in its name, a kernel that was cached for other fields is never loaded.
        super().__init__(f"Space({lane}, {zlib.crc32(' '.join(_PLACES).encode()):x})")

    def field(self, name: str) -> Any:
        if name in _NUMBERS.split():
            return types.int64
        return types.CPointer(self.lane if name in _LANES.split() else _OTHERS.get(name, types.int64))


_TYPES = {np.int16: SpaceType(types.int16), np.int64: SpaceType(types.int64)}


class Space:
    """Keeps the arrays alive. Numbers are fixed once it is made; the arrays' contents are not."""

    def __init__(self, lane: Any, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        values = (fields[name] for name in _PLACES)
        self._header = np.array([_address(v) if isinstance(v, np.ndarray) else int(v) for v in values])
        self.address = _address(self._header)
        self._numba_type_ = _TYPES[lane]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)  # Tells a type checker that the fields exist.


def carved(dtype: Any, **sizes: int) -> dict[str, Any]:
    """Zeroed arrays of these sizes, cut from one allocation so that each starts on a cache line."""
    line = 64 // np.dtype(dtype).itemsize
    block = np.zeros(sum(sizes.values()) + line * (len(sizes) + 1), dtype)
    start = -_address(block) % 64 // block.itemsize
    arrays = {}
    for name, size in sizes.items():
        arrays[name] = block[start : start + size]
        start += size + -size % line
    return arrays


def _address(array: Any) -> int:
    return array.ctypes.data


@register_model(SpaceType)
class _SpaceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, space: SpaceType) -> None:
        super().__init__(manager, space, ir.IntType(64).as_pointer())


@unbox(SpaceType)
def _unbox(space: SpaceType, value: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(value, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(context.builder.bitcast(pointer, ir.IntType(64).as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = SpaceType

    def generic_resolve(self, space: SpaceType, name: str) -> Any:
        return space.field(name) if name in _PLACES else None


@lower_getattr_generic(SpaceType)
def _read_field(context: Any, builder: Any, space: SpaceType, header: Any, name: str) -> Any:
    word = builder.load(builder.gep(header, [ir.IntType(64)(_PLACES[name])]))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))  # So loops need not reload it.
    field = space.field(name)
    return word if field == types.int64 else builder.inttoptr(word, context.get_value_type(field))
