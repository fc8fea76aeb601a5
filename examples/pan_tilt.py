"""Keep the target in the middle with two hobby servos on a Pi's pins: python pan_tilt.py [PORT [HOST]]

Keep receiver.py beside it. Of several targets it follows the first, and waits for that one while it is lost.
No physical head has run this. Check each servo's direction and travel before you fit the camera.
"""

import sys
import time

from gpiozero import AngularServo
from receiver import reports

from edgetrack.pointing import PanTiltController, bearing

PAN_PIN, TILT_PIN = 12, 13
# Pulses of 0.5 to 2.5 ms turn most servos by 180 degrees. Swap a servo's two angles if it turns the wrong way.
PULSES = {"min_pulse_width": 0.0005, "max_pulse_width": 0.0025}
pan_servo = AngularServo(PAN_PIN, min_angle=90, max_angle=-90, **PULSES)
tilt_servo = AngularServo(TILT_PIN, min_angle=-90, max_angle=90, **PULSES)
# Raise the lag, in seconds, if the head overshoots. Add home_after=10 to send it home after a loss.
controller = PanTiltController(pan_limits=(-80, 80), tilt_limits=(-45, 60), lag=0.1)

followed = None
for report in reports(*sys.argv[1:]):
    now = time.monotonic()
    if report and report["state"] == "tracking":
        if "focal" not in report:
            sys.exit("edgetrack does not know this camera's lens: give it --fov DEGREES")
        target = report["targets"][0]
        if target["id"] != followed:
            followed = target["id"]
            controller.forget()
        controller.observe(bearing(target["box"], report["size"], report["focal"]), now - report["latency"])
    pan_servo.angle, tilt_servo.angle = controller.command(now)
