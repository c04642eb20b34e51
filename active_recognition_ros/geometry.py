"""Poses on the floor and in space, by REP 103: x forward, y left, z up, in metres and radians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from transforms3d.affines import compose
from transforms3d.euler import euler2mat

from owod_ros.settings import setting


def transform(xyz: Sequence[float] = (0, 0, 0), rpy: Sequence[float] = (0, 0, 0)) -> np.ndarray:
    """A rigid transform [4, 4]."""
    return compose(xyz, euler2mat(*rpy), np.ones(3))


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


def bearing(origin: np.ndarray, point: np.ndarray) -> float:
    return math.atan2(point[1] - origin[1], point[0] - origin[0])


def pitch_to(origin: np.ndarray, point: np.ndarray) -> float:
    """How far below the horizon a point [3] is."""
    return math.atan2(origin[2] - point[2], math.dist(origin[:2], point[:2]))


def segment(start: np.ndarray, end: np.ndarray, spacing: float = 0.04) -> np.ndarray:
    """Points [N, 2] along a straight line, both ends included."""
    return np.linspace(start, end, math.ceil(math.dist(start, end) / spacing) + 1)


def passes_within(points: np.ndarray, start: np.ndarray, end: np.ndarray, reach: float | np.ndarray) -> bool:
    """Whether a straight move brings any of `points` [N, D] within reach. Moving away from one is always allowed."""
    length = math.dist(start, end)
    direction = (end - start) / length
    along = (points - start) @ direction
    gaps = np.linalg.norm(points - start - along.clip(0, length)[:, None] * direction, axis=1)
    return bool(((along > 0) & (gaps < reach)).any())


OPTICAL = transform(rpy=(-math.pi / 2, 0, -math.pi / 2))  # an optical frame in its camera's body frame


@dataclass(frozen=True)
class Pose:
    """The base on the floor."""

    x: float
    y: float
    yaw: float

    @staticmethod
    def under(camera: np.ndarray) -> "Pose":
        """An optical frame [4, 4] as seen from above."""
        return Pose(float(camera[0, 3]), float(camera[1, 3]), math.atan2(camera[1, 2], camera[0, 2]))

    @property
    def xy(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def matrix(self) -> np.ndarray:
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        return np.array([[cos, -sin, 0, self.x], [sin, cos, 0, self.y], [0, 0, 1, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Body:
    """A round robot with a pan-tilt camera and a laser. Mounts are x, y, z, roll, pitch, yaw; z is from the floor."""

    radius: float = setting(0.2, "Metres from the base's turning centre to its farthest edge.", 0.05, 2.0)
    height: float = setting(1.1, "Metres from the floor to the robot's top.", 0.05, 3.0)
    camera_mount: Sequence[float] = setting((0.0, 0.0, 1.0, 0.0, 0.0, 0.0), "The camera, x forward.", -7, 7)
    scan_mount: Sequence[float] = setting((0.0, 0.0, 0.2, 0.0, 0.0, 0.0), "The laser; used without TF.", -7, 7)
    nearest_depth: float = setting(0.3, "Metres within which the depth camera gives no reading.", 0.0, 2.0)
    head_joints: Sequence[str] = setting(("head_pan", "head_tilt"), "Names in joint_states, if there is a head.")
    head_reversed: Sequence[bool] = setting((False, False), "For a joint whose positive way is right, or up.")
    pan_limits: Sequence[float] = setting((-1.5, 1.5), "In radians; positive is left.", -7, 7)
    tilt_limits: Sequence[float] = setting((-0.5, 1.0), "In radians; positive is down.", -7, 7)

    def camera_in_base(self, pan: float, tilt: float) -> np.ndarray:
        """The optical frame."""
        roll, pitch, yaw = self.camera_mount[3:]
        return transform(self.camera_mount[:3], (roll, pitch + tilt, yaw + pan)) @ OPTICAL

    @property
    def scan_in_base(self) -> np.ndarray:
        return transform(self.scan_mount[:3], self.scan_mount[3:])

    def tilt_towards(self, position: np.ndarray, point: np.ndarray) -> float:
        """The tilt that centres a point [3] when the base stands at `position` [2] and faces it."""
        return self.tilt_for(pitch_to(np.append(position, self.camera_mount[2]), point))

    def tilt_for(self, pitch: float) -> float:
        """The tilt, within its limits, that points the camera `pitch` below the horizon."""
        return min(max(pitch - self.camera_mount[4], self.tilt_limits[0]), self.tilt_limits[1])
