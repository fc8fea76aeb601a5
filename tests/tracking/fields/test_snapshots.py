import numpy as np
from probes import in_each_build
from stage_support import FIELDS

pytestmark = in_each_build("probe_fields")


def test_each_page_restores_every_region(probe):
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


def test_pages_stay_recent_and_old(probe):
    now = np.zeros(1, np.int32)
    snapshots, per_snapshot = probe.Snapshots([now]), FIELDS["frames_per_snapshot"]
    recent_ages, old_ages = set(), set()
    for frame in range(1, 4 * per_snapshot * FIELDS["snapshots_per_old"]):
        now[0] = frame
        for slot, ages in [(snapshots.note_good_frame(FIELDS), recent_ages), (FIELDS["OLD_SLOT"], old_ages)]:
            snapshots.read(slot)
            if now[0]:
                ages.add(frame - now[0])
    assert recent_ages == set(range(per_snapshot, 2 * per_snapshot))
    assert old_ages == set(range(2 * per_snapshot, (2 + FIELDS["snapshots_per_old"]) * per_snapshot))
