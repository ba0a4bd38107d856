"""A struct of integers and raw array pointers that kernels take as one argument.

Passing dozens of arrays from call to call would cost more than most calls do, and threads would contend for their
reference counts. Inside a kernel `struct.name` is an integer or a raw pointer; in Python it is the integer or the
array that the pointer points into.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

_WORD = ir.IntType(64)


class StructType(types.Type):  # type: ignore[misc]
    """`fields` gives each name `int` for an integer, or the NumPy type of an array's elements."""

    def __init__(self, name: str, fields: Mapping[str, Any]) -> None:
        self.fields = {
            field: types.int64 if kind is int else types.CPointer(from_dtype(np.dtype(kind)))
            for field, kind in fields.items()
        }
        # The name is part of a cached kernel's key, so one that was compiled for other fields or types never loads.
        layout = " ".join(f"{field}:{kind}" for field, kind in self.fields.items())
        super().__init__(f"{name}({hashlib.sha256(layout.encode()).hexdigest()[:16]})")


class Struct:
    """Keeps the arrays alive. The integers are fixed once it is made; the arrays' contents are not."""

    def __init__(self, kind: StructType, values: Mapping[str, Any]) -> None:
        vars(self).update(values)
        ordered = (values[name] for name in kind.fields)
        self._words = np.array([item.ctypes.data if isinstance(item, np.ndarray) else int(item) for item in ordered])
        self.address = self._words.ctypes.data
        self._numba_type_ = kind

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)  # Tells a type checker that the fields exist.


@register_model(StructType)
class _StructModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(StructType)
def _unbox(kind: StructType, value: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(value, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(context.builder.bitcast(pointer, _WORD.as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, kind: StructType, words: Any, name: str) -> Any:
    word = builder.load(builder.gep(words, [_WORD(list(kind.fields).index(name))]))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))  # So that loops need not reload it.
    field = kind.fields[name]
    return word if field == types.int64 else builder.inttoptr(word, context.get_value_type(field))
