import pytest
from probes import in_each_build
from stage_support import FIELDS, new_stages

from edgetrack.tracking.methods import MAX_COMPONENTS, MIN_COMPONENTS

pytestmark = in_each_build("probe_fields")


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 2), (2, 5), (7, 2), (1, 8192)])
def test_every_layout_fits_what_the_stages_assume(probe, width, height):
    for components in range(MIN_COMPONENTS, MAX_COMPONENTS + 1):
        stages = new_stages(probe, (components, width, height))
        x, y = stages.plan["x"], stages.plan["y"]
        assert components * 2 // 3 < x["taps"] * y["taps"] // 4 <= components
        assert (x["taps"] - y["taps"]) * (width - height) >= 0
        assert x["positions"] == y["positions"]
        assert x["target_tiles"] * y["target_tiles"] * FIELDS["FULL_LIKELIHOOD"] < 2**16
