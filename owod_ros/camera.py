"""Pinhole geometry in the optical frame: x right, y down, z forward, in metres."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Intrinsics:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points [N, 3] in front of the camera to pixels [N, 2]."""
        return points[:, :2] / points[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, depth: np.ndarray, box: np.ndarray | None = None, samples: int = 80) -> np.ndarray:
        """Points [N, 3] of a depth image, or of a box in it, from about `samples` rows and columns."""
        x0, y0, x1, y1 = (0, 0, self.width, self.height) if box is None else box
        columns, rows = np.meshgrid(_spread(x0, x1, self.width, samples), _spread(y0, y1, self.height, samples))
        z = depth[rows, columns]
        points = np.stack([(columns - self.cx) / self.fx, (rows - self.cy) / self.fy, np.ones_like(z)], axis=-1)
        valid = np.isfinite(z) & (z > 0)
        return points[valid] * z[valid, None]


@dataclass(frozen=True)
class Rotation:
    """The clockwise turn, a multiple of 90 degrees, that brings a camera's picture upright for the networks."""

    degrees: int = 0

    def image(self, pixels: np.ndarray) -> np.ndarray:
        turns = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
        return cv2.rotate(pixels, turns[self.degrees]) if self.degrees else pixels

    def boxes(self, boxes: np.ndarray, original: np.ndarray) -> np.ndarray:
        """Boxes [..., 4] of the `original` image, in the upright one."""
        return _turn_boxes(boxes, original.shape[:2], self.degrees)

    def boxes_back(self, boxes: np.ndarray, upright: np.ndarray) -> np.ndarray:
        """Boxes [..., 4] of the `upright` image, in the original one."""
        return _turn_boxes(boxes, upright.shape[:2], -self.degrees % 360)


def _turn_boxes(boxes: np.ndarray, shape: tuple[int, ...], degrees: int) -> np.ndarray:
    for turn in range(degrees // 90):
        x0, y0, x1, y1 = np.moveaxis(boxes, -1, 0)
        boxes = np.stack([shape[turn % 2] - y1, x0, shape[turn % 2] - y0, x1], axis=-1)
    return boxes


def register_depth(depth: np.ndarray, own: Intrinsics, pose: np.ndarray, colour: Intrinsics) -> np.ndarray:
    """Depth as the colour camera would see it. `pose` [4, 4] is the depth camera's frame in the colour camera's.

    Where points meet, the nearest hides the others. What the depth camera does not see is a hole.
    """
    rows, columns = np.nonzero(np.isfinite(depth))
    z, pose = depth[rows, columns], pose.astype(np.float32)
    x, y = (columns.astype(np.float32) - own.cx) / own.fx * z, (rows.astype(np.float32) - own.cy) / own.fy * z
    x, y, z = pose[:3, :3] @ np.stack([x, y, z]) + pose[:3, 3:]
    # The points land in cells a little wider than their spacing, so that a surface has no gaps.
    width = max(round(colour.width * min(1, 0.8 * own.fx / colour.fx)), 1)
    height = max(round(colour.height * min(1, 0.8 * own.fy / colour.fy)), 1)
    with np.errstate(all="ignore"):
        u = (x / z * colour.fx + colour.cx + 0.5) * (width / colour.width)
        v = (y / z * colour.fy + colour.cy + 0.5) * (height / colour.height)
    seen = (z > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    cells = np.full(height * width, np.inf, np.float32)
    np.minimum.at(cells, v[seen].astype(int) * width + u[seen].astype(int), z[seen])
    cells[np.isinf(cells)] = np.nan
    size = (colour.width, colour.height)
    return cv2.resize(cells.reshape(height, width), size, interpolation=cv2.INTER_NEAREST_EXACT)


def _spread(start: float, end: float, limit: int, samples: int) -> np.ndarray:
    return np.unique(np.linspace(start, end, samples).clip(0, limit - 1).astype(int))
