"""`kernel` replaces parts of Numba's compiler. The reference is the function run by Python."""

import gc
import pickle
import sys
import weakref

import numpy as np
import pytest
from numba import njit, objmode

from agentlex.kernels import inlined, kernel


@inlined
def select_array(arrays, other, is_first):
    first, _ = arrays
    chosen = first if is_first else other
    return chosen


@kernel
def return_views(arrays, is_first):
    return select_array(arrays, np.ones(2), is_first)[1:], arrays[1]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_returned_view_keeps_its_array_alive_and_nothing_leaks(is_first):
    first, second = np.arange(3.0), np.zeros(2, np.int8)
    return_views((first, second), is_first)
    gc.collect()
    reference_count, first_reference = sys.getrefcount(second), weakref.ref(first)
    view, same = return_views((first, second), is_first)
    assert same is second
    del first, same
    assert view.tolist() == ([1, 2] if is_first else [1])
    assert (first_reference() is not None) == is_first
    del view
    assert first_reference() is None
    assert sys.getrefcount(second) == reference_count


escaped = []


def store_view(view):
    escaped.append(view)


@kernel
def export_in_objmode(values):
    view = values[1:]
    with objmode():
        store_view(view)


@kernel
def export_in_exception(values):
    raise ValueError(values[1:])


@kernel
def iter_views(values):
    yield values[1:]


@kernel
def export_in_generator(values):
    return iter_views(values)


@pytest.mark.parametrize("export", [export_in_objmode, export_in_exception, export_in_generator])
def test_a_view_that_reaches_python_in_any_other_way_keeps_its_array_alive(export):
    values = np.arange(3.0)
    reference = weakref.ref(values)
    try:
        views = export(values) or escaped
    except ValueError as error:
        views = error.args
    del values
    assert reference() is not None
    assert [view.tolist() for view in views] == [[1, 2]]


def test_a_kernel_that_returns_a_generator_works_when_compiled_again():
    for _ in range(2):
        function = kernel(export_in_generator.py_func)
        assert next(function(np.arange(2.0))) == 1
        assert not function.stats.cache_hits


@kernel
def update_items(state, strided, offset=1):
    (records, flags), values, matrix, is_enabled = state
    for index in range(-len(values), len(values)):
        values[index] += strided[index] + matrix[index][offset] + records[-1]["weight"]
        flags[np.uint8(index % 2)] = is_enabled and index > 0
    records[0]["weight"] = values[np.int8(-1)]
    if offset < 0:
        raise ValueError("offset is negative")


def test_indexing_agrees_with_python():
    def create_state():
        records = np.array([(1, 2.5), (2, 4.0)], [("code", np.int8), ("weight", np.float64)])
        return (records, np.zeros(2, bool)), np.zeros(3, np.float32), np.eye(3), True

    actual, expected, strided = create_state(), create_state(), np.arange(6)[::2]
    update_items(actual, strided)
    update_items.py_func(expected, strided)
    np.testing.assert_equal(actual, expected)
    with pytest.raises(ValueError, match="offset is negative"):
        update_items(actual, strided, -1)


@inlined
def get_member(members, index):
    return members[index]


@kernel
def add_members(mixed, uniform):
    total = get_member(mixed, 0) + len(get_member(mixed, 1))
    for index in range(len(uniform)):
        total += get_member(uniform, index) + get_member(uniform, 0)
    return total


def test_a_helper_is_specialised_to_a_constant_only_where_it_needs_one():
    assert add_members((0.5, np.zeros(3)), (10, 20)) == 0.5 + 3 + 10 + 20 + 2 * 10


@kernel
def is_even(number):
    if number == 0:
        return True
    return is_odd(number - 1)


@kernel
def is_odd(number):
    if number == 0:
        return False
    return is_even(number - 1)


@inlined
def print_number(number):
    print("number", number)
    return number


@njit
def negate_number(number):
    return -print_number(number)


@kernel
def iter_numbers(count):
    for number in range(count):  # noqa: UP028
        yield number


@kernel
def sum_numbers(count):
    total = 0
    for number in iter_numbers(count):
        function = print_number if is_odd(number) else negate_number
        total += function(number)
    return total


@pytest.mark.filterwarnings("ignore::numba.core.errors.NumbaWarning")
def test_printing_recursion_generators_and_plain_numba_functions_work(capsys):
    assert sum_numbers(4) == 0 + 1 - 2 + 3
    assert negate_number(7) == -7
    assert capsys.readouterr().out.split()[1::2] == list("01237")
    assert list(iter_numbers(2)) == [0, 1]
    assert pickle.loads(pickle.dumps(print_number))(5) == 5


def test_python_can_call_a_kernel_that_plain_numba_compiled_first():
    source = "lambda values: values[0] + 1"  # With no file, it is never cached.
    function = kernel(eval(source))
    assert njit(lambda values: function(values))(np.ones(1)) == function(np.ones(1)) == 2


def print_and_increment(number):
    print("number", number)
    return number + 1


def test_python_can_call_a_numba_function_that_a_kernel_loaded_from_its_cache(capsys):
    njit(print_and_increment, cache=True)(0)
    cached = njit(print_and_increment, cache=True)
    caller = kernel(eval("lambda number: cached(number)", {"cached": cached}))
    assert (caller(1), cached(2)) == (2, 3)
    assert cached.stats.cache_hits
    assert capsys.readouterr().out.split()[1::2] == list("012")
