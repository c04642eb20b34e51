"""Keeps hold of one object as the robot moves: its surface is anchored in the odometry frame."""

import numpy as np

from active_recognition_ros.geometry import apply
from active_recognition_ros.recognition.orbit import Orbit, nearest_distance
from active_recognition_ros.robot.interface import Depth
from owod_ros.camera import object_points
from owod_ros.detection.boxes import area, iou

LEAST_OVERLAP = 0.25
FEWEST_POINTS = 8


class Target:
    def __init__(self, points: np.ndarray, camera: np.ndarray) -> None:
        self._points = self._newest = points
        self._locate(camera)

    @staticmethod
    def in_box(box: np.ndarray, depth: Depth) -> "Target | None":
        """None where the box has no depth."""
        points = _surface(box, depth)
        return Target(points, depth.camera) if len(points) >= FEWEST_POINTS else None

    def find(self, boxes: np.ndarray, depth: Depth) -> np.ndarray | None:
        """The target's box in a new view: the detection [N, 4] at its place, else what depth shows there."""
        local = apply(np.linalg.inv(depth.camera), self._points)
        local = local[local[:, 2] > 0.1]
        pixels, size = depth.intrinsics.project(local), (depth.intrinsics.width, depth.intrinsics.height)
        inside = ((pixels >= 0) & (pixels < size)).all(1)
        if inside.sum() < max(FEWEST_POINTS, 0.3 * len(self._points)):
            return None
        local, pixels = local[inside], pixels[inside]
        expected = np.quantile(pixels, (0.01, 0.99), axis=0).ravel()

        overlaps = iou(expected[None], boxes)[0]
        for index in np.argsort(-overlaps)[: np.count_nonzero(overlaps >= LEAST_OVERLAP)]:
            points = _surface(boxes[index], depth)
            if len(points) >= FEWEST_POINTS and self._share_near(points) > 0.6:
                # Only the last two views are kept, so that odometry's drift does not pile up.
                self._points, self._newest = np.concatenate([self._newest, points]), points
                self._locate(depth.camera)
                return boxes[index]

        # Its own near side may now hide the points that we know, so a somewhat shorter range still counts.
        columns, rows = pixels.astype(int).T
        excess = depth.metres[rows, columns] - local[:, 2]
        present = (excess < 0.08) & (excess > -2 * self.radius - 0.08)
        return expected if present.mean() > 0.3 and area(expected) > 0 else None

    @property
    def orbit(self) -> Orbit:
        return Orbit(self.centre[:2], nearest_distance(self.radius, self.height))

    def _share_near(self, points: np.ndarray) -> float:
        offsets = np.abs(points - self.centre)
        beside = np.hypot(offsets[:, 0], offsets[:, 1]) < 1.5 * self.radius + 0.1
        return float((beside & (offsets[:, 2] < 0.75 * self.height + 0.1)).mean())

    def _locate(self, camera: np.ndarray) -> None:
        """Fit an upright cylinder. The far side is unseen, so take it to be at least half as deep as it is wide."""
        x, y = np.median(self._points[:, :2], axis=0) - camera[:2, 3]
        axes = np.array([[x, y, 0], [-y, x, 0], [0, 0, np.hypot(x, y)]]) / max(np.hypot(x, y), 1e-6)
        low, high = np.quantile(self._points @ axes.T, (0.02, 0.98), axis=0)
        high[0] = max(high[0], low[0] + (high[1] - low[1]) / 2)
        self.centre: np.ndarray = (low + high) / 2 @ axes
        self.radius, self.height = float((high - low)[:2].max() / 2), float(high[2] - low[2])


def _surface(box: np.ndarray, depth: Depth) -> np.ndarray:
    points = apply(depth.camera, object_points(depth.metres, depth.intrinsics, box))
    raised = points[:, 2] > 0.04
    return points[raised] if raised.sum() > 0.1 * len(points) else points  # a rug has nothing above the floor
