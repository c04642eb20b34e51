"""Synthetic images with the statistics of photographs, so that quantisation needs no data set."""

import cv2
import numpy as np


def dead_leaves(seed: int, size: int) -> np.ndarray:
    """Overlapping shapes whose radii follow a power law, as RGB [size, size, 3]."""
    rng = np.random.default_rng(seed)
    image = np.full((size, size, 3), rng.integers(0, 256, 3), np.uint8)
    tint, saturation = rng.uniform(40, 215, 3), rng.uniform(10, 70)
    radii = 0.012 * size / np.sqrt(rng.uniform(0.0008, 1, rng.choice([30, 100, 400, 1500])))
    for radius in np.sort(radii)[::-1]:
        colour = np.clip(tint + rng.normal(0, 50) + rng.normal(0, saturation, 3), 0, 255).tolist()
        centre = rng.uniform(0, size, 2)
        if rng.random() < 0.5:
            axes = (2 * radius, 2 * radius * rng.uniform(0.2, 1))
            cv2.ellipse(image, (centre.tolist(), axes, rng.uniform(0, 180)), colour, -1, cv2.LINE_AA)
        else:
            cv2.fillPoly(image, [(centre + rng.normal(0, radius, (4, 2))).astype(np.int32)], colour, cv2.LINE_AA)
    blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 2))
    return np.clip(blurred + rng.normal(0, 3, image.shape), 0, 255).astype(np.uint8)
