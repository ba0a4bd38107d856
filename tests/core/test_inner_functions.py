import numba
import numpy as np
import pytest

from callfront.jit.kernel import inner, lean


@lean
def element(values, index):
    if index >= len(values):
        raise IndexError("past the end")
    return values[index]


@inner
def pair_of(values, index):
    both = np.empty(2, values.dtype)
    both[0], both[1] = element(values, 0), element(values, index)
    return both


@numba.njit  # Not cached, so that its inner functions are compiled in every run.
def first_and(values, index):
    return pair_of(values, index)


def test_a_constant_argument_compiles_no_second_copy():
    assert first_and(np.arange(5, 9), 2).tolist() == [5, 7]
    assert len(element.signatures) == 1


def test_an_error_in_an_inner_function_reaches_python():
    with pytest.raises(IndexError, match="past the end"):
        first_and(np.arange(5, 9), 4)


def test_python_cannot_call_an_inner_function():
    with pytest.raises(TypeError, match="only a kernel can call element"):
        element(np.arange(5, 9), 2)
