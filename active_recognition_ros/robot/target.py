"""Keeps hold of one object as the robot moves: its surface is anchored in the fixed frame."""

from typing import Protocol

import numpy as np

from active_recognition_ros.geometry import apply
from active_recognition_ros.robot.interface import Depth, Frame, Scan
from owod_ros.camera import object_points
from owod_ros.detection.boxes import area, intersection, iou

LEAST_OVERLAP = 0.25
FEWEST_POINTS = 8


class Target(Protocol):
    """An upright cylinder about the object."""

    centre: np.ndarray  # [3]
    radius: float
    height: float
    located: bool  # whether its range was measured, and not guessed

    def find(self, boxes: np.ndarray, frame: Frame, scan: Scan | None) -> np.ndarray | None:
        """Its box in a new view, whose detections are `boxes` [N, 4]. None unless it is plain that it is there."""


class Surface:
    """A target that depth shows."""

    located = True

    def __init__(self, points: np.ndarray, camera: np.ndarray) -> None:
        self._points = self._newest = points
        self._locate(camera)

    @staticmethod
    def in_box(box: np.ndarray, depth: Depth) -> "Surface | None":
        """None where the box has no depth."""
        points = _surface(box, depth)
        return Surface(points, depth.camera) if len(points) >= FEWEST_POINTS else None

    def find(self, boxes: np.ndarray, frame: Frame, scan: Scan | None) -> np.ndarray | None:
        """The detection at its place, else what depth shows there."""
        if (depth := frame.depth) is None:
            return None
        local = apply(np.linalg.inv(depth.camera), self._points)
        local = local[local[:, 2] > 0.1]
        pixels, size = depth.intrinsics.project(local), (depth.intrinsics.width, depth.intrinsics.height)
        inside = ((pixels >= 0) & (pixels < size)).all(1)
        if inside.sum() < max(FEWEST_POINTS, 0.3 * len(self._points)):
            return None
        local, pixels = local[inside], pixels[inside]
        expected = np.quantile(pixels, (0.01, 0.99), axis=0).ravel()

        # Drift shifts a box sideways, so one that differs in height is another object, unless it shows more of ours.
        holds = intersection(expected[None], boxes)[0] > 0.85 * area(expected)
        overlaps = iou(expected[None], boxes)[0] * (holds | (level_with(expected, boxes, depth.camera) > 0.7))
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


def level_with(box: np.ndarray, boxes: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """The overlap [N] of the heights that boxes span, whichever way up the camera is."""
    axis = int(abs(camera[2, 1]) >= abs(camera[2, 0]))
    lows, highs = np.broadcast_arrays(box[axis], boxes[:, axis]), np.broadcast_arrays(box[axis + 2], boxes[:, axis + 2])
    return (np.min(highs, 0) - np.max(lows, 0)) / (np.max(highs, 0) - np.min(lows, 0)).clip(min=1e-6)


def _surface(box: np.ndarray, depth: Depth) -> np.ndarray:
    points = apply(depth.camera, object_points(depth.metres, depth.intrinsics, box))
    raised = points[:, 2] > 0.04
    return points[raised] if raised.sum() > 0.1 * len(points) else points  # a rug has nothing above the floor
