import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embinv.protections.packing import Layout, has_parts


def again(templates):
    layout = Layout.of(templates)
    return layout.unpack(layout.pack(templates))


@given(st.lists(st.tuples(st.binary(min_size=1), st.text(min_size=1), st.integers(-(2**62), 2**62)), min_size=1))
def test_any_parts_come_back_as_they_were(templates):
    assert has_parts(templates) and again(templates) == templates


def test_a_tuple_of_arrays_comes_back_as_one_and_has_its_real_size():
    helpers, hashes = np.random.RandomState(0).rand(3, 2, 5).astype("f4"), [b"ab\0", b"\0\0\0", b"xyz"]
    back = again((helpers, hashes))
    assert np.array_equal(back[0], helpers) and back[0].dtype == helpers.dtype and back[1] == hashes
    assert Layout.of((helpers, hashes)).size == 43


@pytest.mark.parametrize("rows", [np.ones((2, 3)), [[1, 2], [3, 4]], [(1, 2), (3, 4)], tuple(np.ones((2, 3)))])
def test_plain_rows_need_no_packing(rows):
    assert not has_parts(rows)
