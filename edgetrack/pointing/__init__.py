"""Turn boxes into angles, and steer a pan-tilt head or a gimbal by them. Angles are degrees, right and up positive."""

from edgetrack.pointing.controller import PanTiltController
from edgetrack.pointing.optics import Angles, bearing, focal_length

__all__ = ["Angles", "PanTiltController", "bearing", "focal_length"]
