"""Where a base can stand, as a grid."""

import cv2
import numpy as np

CELL = 0.02  # metres


class ClearanceMap:
    """Paint `free`, and then call `measure`."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        self._corner = low
        self.free = np.zeros(self.cells(high)[::-1] + 1, np.uint8)

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Columns and rows [..., 2]."""
        return np.rint((points - self._corner) / CELL).astype(np.int32)

    def points(self, mask: np.ndarray) -> np.ndarray:
        return np.argwhere(mask)[:, ::-1] * CELL + self._corner

    def measure(self) -> None:
        self.free[[0, -1]] = self.free[:, [0, -1]] = 0
        self.distances = (cv2.distanceTransform(self.free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - 1) * CELL

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Metres from points [N, 2] to the edge of the free floor; negative outside it."""
        columns, rows = self.cells(points).clip(0, np.subtract(self.free.shape[::-1], 1)).T
        return self.distances[rows, columns]
