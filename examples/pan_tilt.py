"""Keep the target in the middle with a Pimoroni Pan-Tilt HAT: python pan_tilt.py [PORT [HOST]]

Keep receiver.py beside it. Of several targets it follows the first, and waits for that one while it is lost.
If the head turns away from the target, change the sign of that axis's gain.
"""

import sys

import pantilthat
from receiver import reports

# Degrees a second while the target is at the edge of the picture.
PAN_GAIN, TILT_GAIN = -120.0, 90.0
LONGEST_STEP_SECONDS = 0.1


def within_reach(angle):
    return min(max(angle, -90.0), 90.0)


pan = tilt = 0.0
pantilthat.pan(pan)
pantilthat.tilt(tilt)
last_time = None
for report in reports(*sys.argv[1:]):
    if report is None or report["state"] != "tracking":
        last_time = None  # Hold still: a lost target's box is only its last estimate.
        continue
    if last_time is not None:
        seconds = min(max(report["time"] - last_time, 0.0), LONGEST_STEP_SECONDS)
        across, down = report["targets"][0]["offset"]
        pan = within_reach(pan + PAN_GAIN * across * seconds)
        tilt = within_reach(tilt + TILT_GAIN * down * seconds)
        pantilthat.pan(pan)
        pantilthat.tilt(tilt)
    last_time = report["time"]
