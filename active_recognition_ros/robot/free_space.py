"""Where the base may go, by the laser and the depth camera."""

import math

import numpy as np

from active_recognition_ros.geometry import Body, apply, segment
from active_recognition_ros.robot.interface import Depth, Scan

CELL = 0.03  # metres
DEPTH_REACH = 4.0  # beyond this, depth is too noisy to tell an obstacle from the floor
BEAM_GAP = math.radians(4)  # the widest run of invalid beams that still counts as seen


class FreeSpace:
    """Remembers obstacles for one goal, since a tabletop leaves the camera's view as the robot nears it."""

    def __init__(self, body: Body, clearance: float) -> None:
        self._body, self._reach = body, body.radius + clearance
        self._obstacles = np.empty((0, 2))
        self._scan: Scan | None = None
        self._depth_stamp: float | None = None
        self._depth_points = np.empty((0, 3))

    def update(self, scan: Scan, depth: Depth) -> None:
        if self._scan is None or scan.stamp != self._scan.stamp:
            self._scan = scan
            hit = np.isfinite(scan.ranges)
            angles, ranges = scan.angles[hit], scan.ranges[hit]
            points = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1) * ranges[:, None]
            self._remember(apply(scan.laser, points)[:, :2])
        if depth.stamp != self._depth_stamp:
            self._depth_stamp = depth.stamp
            self._depth_points = apply(depth.camera, depth.intrinsics.unproject(depth.metres, samples=120))
            self._remember(self._hazards(self._depth_points, depth.camera[:3, 3]))

    def is_clear(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether nothing seen so far is in the way of a straight drive."""
        along, across = _in_path_frame(self._obstacles, start, end)
        beyond = (along - math.dist(start, end)).clip(min=0)
        return not ((along > 0) & (np.hypot(beyond, across) < self._reach)).any()

    def is_watched(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether the newest scan and depth image both cover a straight drive. Missing data is not free space."""
        along, across = _in_path_frame(self._depth_points[:, :2], start, end)
        if self._scan is None or np.count_nonzero((along > 0) & (np.abs(across) < self._reach)) < 10:
            return False
        forward = self._body.radius * (end - start) / math.dist(start, end)
        left = np.array([-forward[1], forward[0]])
        swept = np.concatenate([segment(start, end, 0.1) + forward + side * left for side in (-1, -0.5, 0, 0.5, 1)])
        local = (swept - self._scan.laser[:2, 3]) @ self._scan.laser[:2, :2]
        offsets = np.arctan2(local[:, 1], local[:, 0])[:, None] - self._scan.angles[~np.isnan(self._scan.ranges)]
        return bool((np.cos(offsets) > math.cos(BEAM_GAP / 2)).any(1).all())

    def _hazards(self, points: np.ndarray, camera: np.ndarray) -> np.ndarray:
        """Floor positions of what the body would hit, and of where a ray passes through a missing floor."""
        distance = np.linalg.norm(points - camera, axis=1)
        tolerance = 0.03 + 0.02 * distance
        solid = (points[:, 2] > tolerance) & (points[:, 2] < self._body.height + 0.05) & (distance < DEPTH_REACH)
        below = points[points[:, 2] < -tolerance]
        drops = camera + (below - camera) * (camera[2] / (camera[2] - below[:, 2:]))
        return np.concatenate([points[solid], drops[np.linalg.norm(drops - camera, axis=1) < DEPTH_REACH]])[:, :2]

    def _remember(self, points: np.ndarray) -> None:
        cells = np.rint(np.concatenate([self._obstacles, points]) / CELL)
        unique = np.unique(cells[:, 0] + 1j * cells[:, 1])
        self._obstacles = np.stack([unique.real, unique.imag], axis=1) * CELL


def _in_path_frame(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = (end - start) / math.dist(start, end)
    return (points - start) @ (x, y), (points - start) @ (-y, x)
