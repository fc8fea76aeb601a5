import numpy as np
import pytest
from probes import in_each_build

pytestmark = in_each_build("probe_common")


@pytest.mark.parametrize("limit", [1000, 2**31])
def test_peak_is_the_top_of_a_parabola_through_the_best_score(probe, limit):
    rng = np.random.default_rng(0)
    for _ in range(100):
        scores = rng.integers(-limit, limit, rng.integers(1, 9, 2), np.int32)
        peak = probe.peak(scores)
        row, column = peak["row"], peak["column"]
        assert scores[row, column] == peak["score"] == scores.max()
        for line, index, found in [(scores[row], column, peak["x"]), (scores[:, column], row, peak["y"])]:
            top = index
            if 0 < index < len(line) - 1:
                bend, slope, _ = np.polyfit([-1, 0, 1], line[index - 1 : index + 2], 2)
                top -= slope / (2 * bend)
            assert found == pytest.approx(256 * top, abs=1.001)


def test_a_flat_map_peaks_in_its_middle(probe):
    peak = probe.peak(np.full((5, 9), -7, np.int32))
    assert (peak["x"], peak["y"]) == (4 * 256, 2 * 256)
