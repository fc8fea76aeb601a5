from collections import Counter
from itertools import product

import pytest
from probes import load_probe

probe = load_probe("probe_gramil")


@pytest.mark.parametrize(("radius", "spacing"), [(1, 1), (2, 1), (4, 1), (11, 2), (9, 3)])
def test_disc_holds_each_position_once_and_its_centre_first(radius, spacing):
    offsets = probe.disc({"x": 3, "y": -2}, radius, spacing).tolist()
    grid = product(range(-radius * spacing, radius * spacing + 1, spacing), repeat=2)
    assert sorted(offsets) == [[x + 3, y - 2] for x, y in grid if x * x + y * y < radius * radius]
    assert offsets[0] == [3, -2]


@pytest.mark.parametrize(("x", "y"), [(0, 0), (4, -1), (-6, 6)])
def test_ring_is_uniform_within_reach(x, y):
    allowed = {(a, b) for a, b in product(range(-6, 7), repeat=2) if 9 <= (a - x) ** 2 + (b - y) ** 2 < 36}
    counts = Counter(map(tuple, probe.ring(1, {"x": x, "y": y}, 3, 6, 6, 400 * len(allowed)).tolist()))
    assert set(counts) == allowed
    assert 320 < min(counts.values()) <= max(counts.values()) < 480
