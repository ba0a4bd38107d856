"""A decorator for the steps of a hot loop."""

from collections.abc import Callable
from typing import Any

from callfront.jit.inner_functions import inner_function


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a `lean` function that is always inlined, because passing its many arrays would cost more than it does."""
    return inner_function(function, error_model="numpy", _nrt=False, forceinline=True)
