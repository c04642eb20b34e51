"""Tells a camera's noise from a change in its picture, in a fraction of a millisecond."""

import cv2
import numpy as np

CELLS = (80, 60)
SPOT, PATCH = 10, 3  # grey levels by which one cell may differ, and a patch of 4 by 4 cells


class Sketch:
    """The mean colours of a grid of cells. Averaging removes the noise, and leaves anything of a cell's size."""

    def __init__(self, rgb: np.ndarray) -> None:
        self._shape = rgb.shape
        samples = cv2.resize(rgb, (4 * CELLS[0], 4 * CELLS[1]))
        self._cells = cv2.resize(samples, CELLS, interpolation=cv2.INTER_AREA).astype(np.float32)

    def matches(self, other: "Sketch") -> bool:
        difference = self._cells - other._cells
        patches = cv2.blur(difference, (4, 4))
        return bool(self._shape == other._shape and np.abs(difference).max() <= SPOT and np.abs(patches).max() <= PATCH)
