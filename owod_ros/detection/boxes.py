"""Box arithmetic. A box is x0, y0, x1, y1."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]).clip(min=0) * (boxes[..., 3] - boxes[..., 1]).clip(min=0)


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, 4] and [M, 4] to areas [N, M]."""
    width = np.minimum.outer(first[:, 2], second[:, 2]) - np.maximum.outer(first[:, 0], second[:, 0])
    height = np.minimum.outer(first[:, 3], second[:, 3]) - np.maximum.outer(first[:, 1], second[:, 1])
    return width.clip(min=0) * height.clip(min=0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersection(first, second)
    return shared / (area(first)[:, None] + area(second) - shared).clip(min=1e-12)


def suppress(conflicts: np.ndarray, limit: int) -> np.ndarray:
    """Greedy suppression of boxes sorted best first: the indices left when each removes its `conflicts` [N, N]."""
    alive, kept = np.ones(len(conflicts), bool), []
    for index, row in enumerate(conflicts):
        if alive[index]:
            kept.append(index)
            alive &= ~row
    return np.array(kept[:limit], int)
