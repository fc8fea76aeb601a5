import logging
import time

from edgetrack.system import logs


def test_a_flapping_fault_is_held_back_and_counted_without_hiding_others(monkeypatch, capsys):
    log, clock = logging.getLogger("edgetrack.test"), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with logs.to_standard_error():
        for number in range(1000):
            log.warning("flap %d", number)
        log.warning("something else")
        clock[0] += logs.WINDOW_SECONDS
        log.warning("flap %d", 1000)
    assert capsys.readouterr().err.splitlines() == [
        *(f"edgetrack: flap {number}" for number in range(5)),
        "edgetrack: something else",
        "edgetrack: flap 1000 (995 more like this were not logged)",
    ]
