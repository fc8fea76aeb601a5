import math

import numpy as np
from probes import in_each_build

pytestmark = in_each_build("probe_common")


def test_square_root_rounds_down(probe):
    roots = [*range(1, 300), *(2**bits + step for bits in range(2, 32) for step in (-1, 0, 1)), 2**32 - 1]
    values = [root * root + step for root in roots for step in (-1, 0, 1)] + [2**64 - 1]
    values += [
        int(value) >> index % 64 for index, value in enumerate(np.random.default_rng(0).integers(2**63, size=999))
    ]
    assert [probe.square_root(value) for value in values] == [math.isqrt(value) for value in values]


def test_random_numbers_are_splitmix64(probe):
    first_outputs = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert probe.random_numbers(0, 2**30, 3) == [output >> 34 for output in first_outputs]


def test_random_numbers_are_uniform_below_the_limit(probe):
    counts = np.bincount(probe.random_numbers(5, 7, 7000))
    assert len(counts) == 7
    assert abs(counts - 1000).max() < 100
