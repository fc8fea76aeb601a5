"""A closed loop: the real tracker, on a camera that a lagging head turns, with latency and motion blur."""

import collections

import cv2
import numpy as np
from staged_scenes import mottled

import edgetrack
from edgetrack.pointing import PanTiltController, bearing, focal_length

SIZE, SIDE = (240, 180), 32
LATENCY, EXPOSURE, TICK = 0.1, 0.015, 1 / 300
_WALL = mottled(1000, 720, 540, grain=14) // 2 + 64
_TARGET = mottled(3, SIDE, SIDE)


class Viewport:
    def __init__(self, field_of_view):
        self.field_of_view, self.focal = field_of_view, focal_length(field_of_view, SIZE[0])

    def place(self, head, target):
        """Where a direction shows in the frame. Both are (pan, tilt) in degrees."""
        (pan, tilt), head_tilt = np.radians([target[0] - head[0], target[1]]), np.radians(head[1])
        right, up, ahead = np.cos(tilt) * np.sin(pan), np.sin(tilt), np.cos(tilt) * np.cos(pan)
        up, ahead = (
            up * np.cos(head_tilt) - ahead * np.sin(head_tilt),
            ahead * np.cos(head_tilt) + up * np.sin(head_tilt),
        )
        return np.array(SIZE) / 2 + self.focal * np.array([right, -up]) / ahead

    def frame(self, head, target):
        left, top = np.radians(head) * self.focal * (-1, 1)
        frame = cv2.warpAffine(_WALL, np.array([[1, 0, left], [0, 1, top]]), SIZE, borderMode=cv2.BORDER_WRAP)
        if target is not None:
            x, y = self.place(head, target) - SIDE / 2
            cv2.warpAffine(_TARGET, np.array([[1, 0, x], [0, 1, y]]), SIZE, frame, borderMode=cv2.BORDER_TRANSPARENT)
        return frame

    def run(self, path, rate, seconds, lag=0.1, dead_time=0.02, **options):
        """The head's angles at each tick. `path` gives the target's angles at a time, or None while it is hidden."""
        controller, tracker = PanTiltController(**options), edgetrack.Tracker()
        heads, command, results, commands = [np.zeros(2)], np.zeros(2), collections.deque(), collections.deque()
        for tick in range(round(seconds / TICK)):
            now = tick * TICK
            if tick % round(1 / rate / TICK) == 0:
                moments = np.maximum(tick - np.rint(np.array([0, 0.5, 1]) * EXPOSURE / TICK).astype(int), 0)
                frame = np.mean([self.frame(heads[n], path(n * TICK)) for n in moments], axis=0).astype(np.uint8)
                box = (*(self.place(heads[0], path(0)) - SIDE / 2), SIDE, SIDE)
                results.append((now, tracker.update(frame, now) if tick else tracker.init(frame, box, now)))
            if results and now >= results[0][0] + LATENCY - TICK / 2:
                time, result = results.popleft()
                if result.state == "tracking":
                    controller.observe(bearing(result.box, SIZE, self.focal), time)
                commands.append((now + dead_time, controller.command(now)))
            while commands and commands[0][0] <= now:
                command = np.array(commands.popleft()[1])
            heads.append(heads[-1] + np.clip((command - heads[-1]) / lag, -300, 300) * TICK)
        return np.array(heads[:-1])

    def step(self, rate, at=0.0, **options):
        """The overshoot as a share of the step, and the seconds until the head stays within a twentieth of it."""
        step = self.field_of_view * np.array([0.19, -0.08])
        heads = self.run(lambda time: step * (time >= at), rate, at + 2.5, **options)
        shares = heads[round(at / TICK) :] / step
        return max(shares.max() - 1, 0), np.flatnonzero(abs(shares - 1).max(axis=1) > 0.05)[-1] * TICK

    def crossing(self, rate, **options):
        """The worst error, in fields, from 1.5 seconds after the subject has set off at half a field a second."""

        def path(time):
            return np.array([self.field_of_view / 2 * max(time - 0.3, 0), 0])

        heads = self.run(path, rate, 3, pan_limits=(-170, 170), **options)
        errors = [abs(head - path(tick * TICK)).max() for tick, head in enumerate(heads)]
        return max(errors[round(1.8 / TICK) :]) / self.field_of_view
