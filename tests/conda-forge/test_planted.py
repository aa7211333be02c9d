import itertools
import os

import numpy as np
import pytest


@pytest.fixture
def samples():
    return np.arange(4, dtype=os.environ["DTYPE"])


def test_a_sum(samples):
    assert samples.sum() == 6


def test_batches(samples):
    """Python 3.12 has the first way, and NumPy 1 the second."""
    if hasattr(itertools, "batched"):
        batches = list(itertools.batched(samples, 2))
    else:
        batches = np.asfarray(samples).reshape(-1, 2)
    assert len(batches) == 2


@pytest.mark.skip(reason="a skipped test is neither a pass nor a failure")
def test_a_negative_sum(samples):
    assert samples.sum() < 0
