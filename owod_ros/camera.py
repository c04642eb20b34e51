"""Pinhole geometry in the optical frame: x right, y down, z forward, in metres."""

from dataclasses import dataclass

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


def _spread(start: float, end: float, limit: int, samples: int) -> np.ndarray:
    return np.unique(np.linspace(start, end, samples).clip(0, limit - 1).astype(int))


def object_points(depth: np.ndarray, intrinsics: Intrinsics, box: np.ndarray) -> np.ndarray:
    """The points [N, 3] in a box that belong to its object. Empty where depth has only holes."""
    inset = np.tile(box[2:] - box[:2], 2) * (0.2, 0.2, -0.2, -0.2)
    middle = intrinsics.unproject(depth, box + inset, samples=24)
    if not len(middle):
        return middle
    # Below the median, since the background shows through chairs and plants.
    distance = np.quantile(middle[:, 2], 0.35, method="nearest")
    size = distance * max((box[2] - box[0]) / intrinsics.fx, (box[3] - box[1]) / intrinsics.fy)
    points = intrinsics.unproject(depth, box, samples=32)
    return np.concatenate([p[np.abs(p[:, 2] - distance) < 0.5 * size + 0.05] for p in (middle, points)])
