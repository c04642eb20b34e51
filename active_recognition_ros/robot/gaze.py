"""Where a head must look, for depth to show the way."""

import math
from collections.abc import Iterator

import numpy as np

from active_recognition_ros.geometry import Body, Pose
from active_recognition_ros.robot.depth_view import Projection, half_view
from active_recognition_ros.robot.floor_map import CELL, HEADROOM
from active_recognition_ros.robot.way import LOW
from owod_ros.camera import Intrinsics

TOP_IN_VIEW = 0.6  # metres ahead, from which the first look takes in the robot's whole height
SPARE = 0.06  # radians, so that the place before the base is not at the image's very edge
PANS = (0.0, -0.6, 0.6, -1.1, 1.1)  # radians from straight ahead
PITCHES = (-0.3, 0.0, 0.3, 0.6, 0.9, 1.2)  # radians below the horizon
MOST_GLANCES = 8


class Gaze:
    """Each look is a pan and a tilt."""

    def __init__(self, body: Body, lens: Intrinsics) -> None:
        self._body = body
        self._lens = lens
        x, _, z = body.camera_mount[:3]
        self.ahead = self._look(0, half_view(lens) - math.atan2(body.height + HEADROOM - z, TOP_IN_VIEW))
        self.driving = self._look(0, math.atan2(z - LOW, body.radius + CELL - x) - half_view(lens) + SPARE)

    def glances(self, pose: Pose, unseen: np.ndarray) -> Iterator[np.ndarray]:
        """Few looks that take in the points [N, 3] which `ahead` and `driving` miss, in order of pan."""
        unseen = unseen[~self._shows(pose, self.ahead, unseen) & ~self._shows(pose, self.driving, unseen)]
        if not len(unseen):
            return
        looks = [self._look(pan, pitch) for pan in PANS for pitch in PITCHES]
        shown = np.array([self._shows(pose, look, unseen) for look in looks])
        chosen: list[np.ndarray] = []
        while shown.any() and len(chosen) < MOST_GLANCES:
            best = shown.sum(1).argmax()
            chosen.append(looks[best])
            shown = shown[:, ~shown[best]]
        # Down one side and up the other is the shortest way round them.
        yield from sorted(chosen, key=lambda look: (look[0] > 0, look[1] if look[0] <= 0 else -look[1]))

    def _look(self, pan: float, pitch: float) -> np.ndarray:
        body = self._body
        right, left = body.pan_limits
        return np.array([np.clip(pan - body.camera_mount[5], right, left), body.tilt_for(pitch)])

    def _shows(self, pose: Pose, look: np.ndarray, points: np.ndarray) -> np.ndarray:
        return Projection(points, pose.matrix @ self._body.camera_in_base(*look), self._lens).well_in_view
