"""Carries boxes along with the picture by optical flow, from the frame that they were found in to the newest."""

from collections import deque

import cv2
import numpy as np

SIZE = 320  # pixels along the longer side of the picture that the flow is found in
STEPS = 600  # frames that a detection may be behind
_GRID = np.linspace(0.15, 0.85, 6)  # where a box is sampled, along each axis


class BoxFlow:
    def __init__(self) -> None:
        self._solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._steps: deque[tuple[int, int, np.ndarray]] = deque(maxlen=STEPS)  # from, to, and the flow in pixels
        self._grey: np.ndarray = np.empty((0, 0))
        self._size, self._number = (0, 0), 0

    def add(self, number: int, rgb: np.ndarray) -> None:
        """The next frame. Numbers rise, and may skip."""
        size = rgb.shape[1::-1]
        small = [max(round(side * SIZE / max(size)), 64) for side in size]
        samples = cv2.cvtColor(cv2.resize(rgb, [2 * side for side in small]), cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(samples, small, interpolation=cv2.INTER_AREA)
        if size == self._size:
            flow = self._solver.calc(self._grey, grey, None)[2::4, 2::4]  # type: ignore[call-overload]
            self._steps.append((self._number, number, flow * np.float32(np.divide(size, small))))
        else:
            self._steps.clear()
        self._grey, self._size, self._number = grey, size, number

    def carry(self, boxes: np.ndarray, since: int) -> np.ndarray | None:
        """Boxes [N, 4] of frame `since`, in the newest frame. None if that one came before the first that was added."""
        if since < (self._steps[0][0] if self._steps else self._number):
            return None
        for start, end, flow in self._steps:
            if end > since and len(boxes):
                boxes = boxes + self._shift(boxes, flow) * (end - max(start, since)) / (end - start)
        return boxes

    def _shift(self, boxes: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """Each half of a box moves by its median flow, which moves the box and scales it."""
        x, y = (
            ((boxes[:, [axis]] + _GRID * (boxes[:, [axis + 2]] - boxes[:, [axis]])) * cells / self._size[axis])
            .clip(0, cells - 1)
            .astype(int)
            for axis, cells in enumerate(flow.shape[1::-1])
        )
        samples = flow[y[:, :, None], x[:, None]]  # [N, row, column, 2]
        halves = np.stack([samples[..., 0].swapaxes(1, 2), samples[..., 1]], axis=1).reshape(len(boxes), 2, 2, -1)
        low, high = np.moveaxis(np.median(halves, axis=-1), -1, 0)
        middle, growth = (low + high) / 2, (high - low) / (_GRID[-2] - _GRID[1]) / 2
        # Flow at an object's edge is unsure, so one step may not change a size by much.
        growth = growth.clip(*(limit * np.abs(boxes[:, 2:] - boxes[:, :2]) for limit in (-0.02, 0.02)))
        return np.hstack([middle - growth, middle + growth])
