"""A simulated robot as its driver sees it: commands that take time and expire, and imperfect sensors."""

import math

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import mat2quat, quat2axangle

from active_recognition_ros.sim.interface import Rendering, Simulator
from active_recognition_ros.sim.noise import Noise, Odometer

WATCHDOG = 0.5  # seconds without a command before the base stops
LONGEST_STEP = 0.04  # seconds
ARM_SPEED, ARM_TURN_SPEED = 0.5, 1.5  # m/s, rad/s


class Rig:
    """Making one resets the simulator."""

    def __init__(self, simulator: Simulator, seed: int, noise: float = 0.0, drift: float = 0.0) -> None:
        simulator.reset(seed)
        self.simulator, self.odometer = simulator, Odometer(simulator.pose, drift, seed)
        self.head_goal = simulator.head
        self.viewpoint_goal: np.ndarray | None = None  # the optical frame in the base
        self._noise = Noise(noise, seed)
        self.drive(0.0, 0.0)

    def drive(self, linear: float, angular: float) -> None:
        self._command = (linear, angular) if math.isfinite(linear + angular) else (0.0, 0.0)
        self._silence = 0.0

    def advance(self, seconds: float) -> None:
        steps = math.ceil(seconds / LONGEST_STEP)
        for _ in range(steps):
            command = self._command if self._silence < WATCHDOG else (0.0, 0.0)
            self.odometer.add(*self.simulator.step(*command, self.head_goal, seconds / steps), seconds / steps)
            self._silence += seconds / steps
        if self.viewpoint_goal is not None:
            self.simulator.viewpoint = _approach(self.simulator.camera_in_base, self.viewpoint_goal, seconds)

    def render(self) -> Rendering:
        return self._noise.camera(self.simulator.render())

    def scan(self) -> np.ndarray:
        return self._noise.scan(self.simulator.scan())


def _approach(pose: np.ndarray, goal: np.ndarray, seconds: float) -> np.ndarray:
    """Move in a straight line and turn about one axis, so that both end together."""
    offset, (axis, angle) = goal[:3, 3] - pose[:3, 3], quat2axangle(mat2quat(goal[:3, :3] @ pose[:3, :3].T))
    needed = max(float(np.linalg.norm(offset)) / ARM_SPEED, angle / ARM_TURN_SPEED)
    if needed <= seconds:
        return goal
    moved = pose.copy()
    moved[:3, 3] += offset * seconds / needed
    moved[:3, :3] = axangle2mat(axis, angle * seconds / needed) @ pose[:3, :3]
    return moved
