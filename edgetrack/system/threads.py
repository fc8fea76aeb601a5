"""Keep background threads from delaying a box."""

import os
import sys
import threading

_SWITCH_SECONDS = 0.0005
_NICENESS = 10


def shorten_turns() -> None:
    """Otherwise a busy thread may keep the GIL from the frame loop for 5 ms at a time."""
    sys.setswitchinterval(_SWITCH_SECONDS)


def give_way_to_the_loop() -> None:
    """For the calling thread, on a board with no core to spare. Only Linux has a priority for each thread."""
    shorten_turns()
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), _NICENESS))
