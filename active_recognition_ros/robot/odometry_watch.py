"""Notices when odometry changes by more than the commands can explain, as when it is reset."""

import math
from collections import deque

import numpy as np

from active_recognition_ros.geometry import Pose, wrap
from active_recognition_ros.robot.interface import Stopped

SLACK = np.array([0.1, 0.15])  # metres and radians that a pose may change by with no command
OVERSHOOT = 1.5  # how much faster than its command a base may go
LATENESS = 0.3  # seconds by which one reading may be later than the one before it
COASTING = 1.5  # seconds for which a base may go on at a former command


class OdometryJump(Stopped):
    """After it, no position that the goal has measured is still right."""


class OdometryWatch:
    def __init__(self) -> None:
        self._commands: deque[tuple[float, np.ndarray]] = deque()
        self._pose: Pose | None = None
        self._changed = 0.0

    def note_command(self, velocity: np.ndarray, seconds: float) -> None:
        self._commands.append((seconds, np.abs(velocity)))

    def jump(self, pose: Pose, seconds: float) -> str:
        """Empty unless this pose is too far from the one before."""
        previous = self._pose or pose
        if pose == self._pose:
            return ""
        while self._commands and self._commands[0][0] < self._changed - COASTING:
            self._commands.popleft()
        allowed = SLACK
        if self._commands:
            fastest = np.max([speeds for _, speeds in self._commands], axis=0)
            moving = min(seconds, self._commands[-1][0] + COASTING) - max(self._changed, self._commands[0][0])
            allowed = SLACK + OVERSHOOT * fastest * (max(moving, 0) + LATENESS)
        self._pose = pose
        self._changed = seconds
        metres = math.dist(pose.xy, previous.xy)
        radians = abs(wrap(pose.yaw - previous.yaw))
        if metres > allowed[0] or radians > allowed[1]:
            return f"the odometry jumped by {metres:.2f} m and {math.degrees(radians):.0f} degrees"
        return ""
