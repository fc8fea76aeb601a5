"""Run a slow detector in a thread, and track between its answers: python detector.py clip.mp4

The detector here is OpenCV's for ArUco markers, which needs no model file. Put any other in `detect`.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cv2

from edgetrack.targets import Detection, MultiTracker

markers = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
targets = MultiTracker()


def detect(frame, seconds):
    corners, ids, _ = markers.detectMarkers(frame)
    found = zip(corners, () if ids is None else ids.ravel(), strict=True)
    targets.add_detections([Detection(cv2.boundingRect(each), 1.0, f"marker {n}") for each, n in found], seconds)


if len(sys.argv) != 2:
    sys.exit(__doc__)
video = cv2.VideoCapture(sys.argv[1])
if not video.isOpened():
    sys.exit(f"cannot read {sys.argv[1]}")
with ThreadPoolExecutor(1) as thread:
    began, job = time.monotonic(), None
    while (frame := video.read()[1]) is not None:
        seconds = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        time.sleep(max(began + seconds - time.monotonic(), 0))  # A camera would set this pace itself.
        for number, result in targets.update(frame, seconds).items():
            box = (f"{each:.1f}" for each in result.box)
            print(f"{seconds:.2f}", number, result.state, *box, targets.identities[number].label)
        if job is None or job.done():  # The detector gets the newest frame whenever it is free.
            if job:
                job.result()  # This raises the detector's error, if it had one.
            job = thread.submit(detect, frame, seconds)
