"""Users' arrays become one checked block, whatever their type and layout."""

import numpy as np
import pytest

import tdaflow as tda
from tests.strategies import assert_same_diagrams

ROWS = np.array([[0.0, 1.0], [2.0, 5.0], [3.0, 4.0]])
FORMS = {
    "plain": ROWS,
    "by columns": np.asfortranarray(ROWS),
    "strided": np.repeat(ROWS, 2, axis=0)[::2],
    "big-endian": ROWS.astype(">f8"),
    "single": ROWS.astype(np.float32),
    "integers": ROWS.astype(np.uint8),
    "objects": ROWS.astype(object),
    "lists": ROWS.tolist(),
    "nothing masked": np.ma.array(ROWS),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("other", [ROWS[:1], np.empty(0), [], None])
def test_every_form_gives_the_same_copy(form, other):
    bars = tda.Bars.from_list(iter([form, other, form]))
    middle = None if other is None else np.reshape(other, (-1, 2))
    assert_same_diagrams(bars.to_list(), [ROWS, middle, ROWS])
    assert bars.points.flags.carray
    assert not np.shares_memory(bars.points, ROWS)


@pytest.mark.parametrize(
    "wrong",
    [ROWS + 1j, np.ma.masked_equal(ROWS, 5), ROWS[0], ROWS.T, ROWS[None], np.array(1.0)]
    + [np.array([bar]) for bar in [(np.nan, 1), (0, np.nan), (np.inf, np.inf), (0, -np.inf)]],
)
def test_the_diagram_at_fault_is_named(wrong):
    with pytest.raises(tda.InputError, match="Diagram 1 "):
        tda.Bars.from_list([ROWS, wrong, ROWS])


def test_parts_and_selections_hold_the_right_diagrams():
    arrays = [ROWS, None, ROWS[:0], ROWS[1:]]
    bars = tda.Bars.from_list(arrays)
    assert_same_diagrams(bars.part(1, 4).to_list(), arrays[1:])
    assert_same_diagrams(bars.take([-1, 1, 0, 0]).to_list(), [arrays[i] for i in (-1, 1, 0, 0)])
    assert tda.Bars.from_list([]).to_list() == bars.part(2, 2).to_list() == []
