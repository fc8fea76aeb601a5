import numpy as np
from probes import in_each_build
from stage_support import FIELDS

pytestmark = in_each_build("probe_fields")


def test_each_snapshot_restores_every_region(probe):
    rng = np.random.default_rng(0)
    regions = [np.zeros(size, np.uint8) for size in (1, 37, 640)]
    snapshots, written = probe.Snapshots(regions), []
    for slot in range(FIELDS["SLOTS"]):
        for region in regions:
            region[:] = rng.integers(0, 256, len(region))
        snapshots.write(slot)
        written.append(np.concatenate(regions))
    for slot in rng.permutation(FIELDS["SLOTS"]):
        snapshots.read(slot)
        assert np.array_equal(np.concatenate(regions), written[slot])
