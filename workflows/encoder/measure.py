"""measure accuracy|speed: prints a table for the precision that QUANTIZATION and BFLOAT16 choose."""

import os
import random
import sys
import timeit
from array import array
from functools import partial

from encoder import Precision, encode

WIDTHS = {"base": 32, "large": 64}


def numbers(count: int) -> array:
    generator = random.Random(count)
    return array("f", (generator.uniform(-1, 1) for _ in range(count)))


def classes(outputs: array, width: int) -> list[int]:
    rows = (outputs[start : start + width] for start in range(0, len(outputs), width))
    return [row.index(max(row)) for row in rows]


def accuracy(precision: Precision) -> None:
    """How many samples keep the class that they have at full precision."""
    samples = 1000
    print("Model\tAccuracy")
    for model, width in WIDTHS.items():
        layer = partial(encode, numbers(samples * width), numbers(width * width), width)
        pairs = zip(classes(layer(precision), width), classes(layer(Precision.FLOAT32), width), strict=True)
        print(f"{model}\t{sum(found == true for found, true in pairs) / samples}")


def speed(precision: Precision) -> None:
    rounds = int(os.environ["ROUNDS"])
    print("Model\tBatch Size\tThroughput")
    for model, width in WIDTHS.items():
        for batch in (1, 32):
            call = partial(encode, numbers(batch * width), numbers(width * width), width, precision)
            best = min(timeit.repeat(call, number=10, repeat=rounds)) / 10
            print(f"{model}\t{batch}\t{batch / best:.1f} samples/s")


def chosen_precision() -> Precision:
    if os.environ["QUANTIZATION"] == "true":
        return Precision.INT8
    return Precision.BFLOAT16 if os.environ["BFLOAT16"] == "true" else Precision.FLOAT32


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed}[sys.argv[1]](chosen_precision())
