"""What `import picamera2` finds in the root of scripts/check-install. The camera is absent while a flag file exists."""

import os

import fake_board
import fake_picamera2


class PluggableSensors(list):
    def __iter__(self):
        return iter(()) if os.path.exists("/etc/camera-absent") else super().__iter__()


fake_picamera2.install(paced=True, sensors=PluggableSensors([fake_board.Sensor()]))
