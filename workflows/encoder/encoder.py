"""The layer of encoder.cpp, from the libencoder.so in the current folder."""

import ctypes
import enum
from array import array

_library = ctypes.CDLL("./libencoder.so")


class Precision(enum.IntEnum):
    FLOAT32 = 0
    INT8 = 1
    BFLOAT16 = 2


def encode(inputs: array, weights: array, width: int, precision: Precision) -> array:
    """All three arrays hold floats, in rows of `width`."""
    if len(inputs) % width or len(weights) != width * width:
        raise ValueError(f"the inputs and weights do not have rows of {width}")
    outputs = array("f", inputs)
    addresses = (ctypes.c_void_p(each.buffer_info()[0]) for each in (inputs, weights, outputs))
    _library.encode(*addresses, len(inputs) // width, width, int(precision))
    return outputs
