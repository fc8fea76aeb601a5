import numpy as np
from probes import in_each_build
from stage_support import FIELDS

pytestmark = in_each_build("probe_fields")


def test_each_page_restores_every_region(probe):
    rng = np.random.default_rng(0)
    regions = [np.zeros(size, np.uint8) for size in (1, 37, 640)]
    history, written = probe.History(regions), []
    for page in range(FIELDS["PAGES"]):
        for region in regions:
            region[:] = rng.integers(0, 256, len(region))
        history.write(page)
        written.append(np.concatenate(regions))
    for page in rng.permutation(FIELDS["PAGES"]):
        history.read(page)
        assert np.array_equal(np.concatenate(regions), written[page])


def test_pages_stay_recent_and_old(probe):
    now = np.zeros(1, np.int32)
    history, per_page = probe.History([now]), FIELDS["FRAMES_PER_PAGE"]
    recent_ages, old_ages = set(), set()
    for frame in range(1, 4 * per_page * FIELDS["PAGES_PER_OLD_PAGE"]):
        now[0] = frame
        for page, ages in [(history.note_good_frame(), recent_ages), (FIELDS["OLD_PAGE"], old_ages)]:
            history.read(page)
            if now[0]:
                ages.add(frame - now[0])
    assert recent_ages == set(range(per_page, 2 * per_page))
    assert old_ages == set(range(2 * per_page, (2 + FIELDS["PAGES_PER_OLD_PAGE"]) * per_page))
