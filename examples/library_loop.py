"""Track through a video with the library: python library_loop.py clip.mp4 X Y W H"""

import sys

import cv2

import edgetrack

path, *box = sys.argv[1:]
video = cv2.VideoCapture(path)
decoded, frame = video.read()
if not decoded:
    sys.exit(f"cannot read {path}")

tracker = edgetrack.Tracker()
tracker.init(frame, [float(number) for number in box])
while True:
    decoded, frame = video.read()
    if not decoded:
        break
    result = tracker.update(frame)
    print(result.state, *(f"{number:.1f}" for number in result.box), f"{result.confidence:.2f}")
