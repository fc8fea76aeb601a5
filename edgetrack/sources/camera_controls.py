"""Turn the rate, exposure, gain and focus that were asked for into the nearest controls that a camera has.

No check of the settings can know a camera's limits, so refusing a value here would restart a service for ever.
"""

import math
from typing import Any, TypeAlias

Focus: TypeAlias = str | float | None

_MANUAL_FOCUS, _CONTINUOUS_FOCUS = 0, 2  # libcamera's AfMode


class Controls:
    """`limits` is picamera2's `camera_controls`."""

    def __init__(self, model: str, limits: dict[str, Any]) -> None:
        self._model, self._limits = model, limits
        self.values: dict[str, Any] = {}
        self.notes: list[str] = []
        """Each way in which the values differ from what was asked."""

    def set_timing(self, rate: float, exposure: float | None) -> float | None:
        """Return the rate that this gives, or None if the camera sets its own."""
        period = longest = round(1e6 / rate)
        if exposure is not None and self._has("ExposureTime", "exposure"):
            self.values["ExposureTime"] = exposure = round(self._nearest("ExposureTime", "exposure", exposure))
            # A fixed frame length would silently cut a long exposure short. Readout needs a little time too.
            longest = max(period, round(exposure * 1.02))
        if "FrameDurationLimits" not in self._limits:
            return None
        low, high, _ = self._limits["FrameDurationLimits"]
        period, longest = (min(max(duration, low), high) for duration in (period, longest))
        self.values["FrameDurationLimits"] = (period, longest)
        return 1e6 / longest

    def set_gain(self, gain: float | None) -> None:
        if gain is not None and self._has("AnalogueGain", "gain"):
            self.values["AnalogueGain"] = self._nearest("AnalogueGain", "gain", gain)

    def set_focus(self, focus: Focus) -> None:
        """The default is that of rpicam-hello. Left to itself, libcamera would fix the lens at one metre."""
        if focus is None or isinstance(focus, str):
            if "AfMode" in self._limits:
                self.values["AfMode"] = _CONTINUOUS_FOCUS
        elif self._has("AfMode", "focus"):
            self.values |= {"AfMode": _MANUAL_FOCUS, "LensPosition": self._nearest("LensPosition", "focus", focus)}

    def _has(self, control: str, option: str) -> bool:
        if control not in self._limits:
            self.notes.append(f"{self._model} has no {option} control, so that setting has no effect")
        return control in self._limits

    def _nearest(self, control: str, option: str, value: float) -> float:
        low, high, _ = self._limits[control]
        nearest = float(min(max(value, low), high or math.inf))  # Some releases give 0 for the longest exposure.
        if not math.isclose(nearest, value, rel_tol=0.01):
            self.notes.append(f"{self._model} has no {option} of {value:.9g}: using the nearest, {round(nearest, 2)}")
        return nearest
