from array import array

import pytest
from encoder import Precision, encode


@pytest.mark.parametrize("precision", Precision, ids=lambda precision: precision.name)
def test_a_permutation_moves_the_inputs(precision):
    outputs = encode(array("f", [1, -1, 0, 1]), array("f", [0, 1, 1, 0]), 2, precision)
    assert list(outputs) == [-1, 1, 1, 0]


def test_int8_saturates():
    assert list(encode(array("f", [3]), array("f", [1]), 1, Precision.INT8)) == [1]


def test_a_ragged_batch_is_refused():
    with pytest.raises(ValueError, match="rows of 2"):
        encode(array("f", [1, 2, 3]), array("f", [0] * 4), 2, Precision.FLOAT32)
