"""What the encoder and the policy are shown of a view."""

import numpy as np

from owod_ros.runtime.image import stretch

PREPROCESSING = "box with a 12% margin, widened to 3:4 or squarer, stretched"
THUMBNAIL = 32


def crop(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The part of an image that shows the target: see PREPROCESSING."""
    centre, size = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) * 1.24
    half = np.maximum(size, max(0.75 * size.max(), 16)) / 2
    x0, y0 = np.floor(centre - half).clip(min=0).astype(int)
    x1, y1 = np.ceil(centre + half).astype(int)
    return rgb[y0:y1, x0:x1]


def thumbnail(rgb: np.ndarray) -> np.ndarray:
    """What the policy sees of a crop."""
    return stretch(rgb, THUMBNAIL)
