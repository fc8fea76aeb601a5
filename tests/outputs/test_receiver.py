import pytest

from edgetrack.outputs.receiver import SequenceCounter


@pytest.mark.parametrize(
    ("arrivals", "missed", "gaps", "late"),
    [
        ([(1, 50), (1, 51), (1, 55), (1, 57)], 4, 2, 0),
        ([(1, 2**32 - 1), (1, 0)], 0, 0, 0),
        ([(1, 5), (1, 5), (1, 4), (1, 6)], 0, 0, 2),
        ([(1, 900), (2, 0), (1, 901), (2, 1)], 0, 0, 0),
    ],
    ids=["gaps", "wrap", "late", "two runs"],
)
def test_gaps_are_counted_run_by_run(arrivals, missed, gaps, late):
    counter = SequenceCounter()
    for run, seq in arrivals:
        counter.count(run, seq)
    assert (counter.received, counter.missed, counter.gaps, counter.late) == (len(arrivals), missed, gaps, late)
