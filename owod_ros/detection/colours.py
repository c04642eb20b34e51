"""Measures the basic colours of a box from its pixels. OWL-ViT alone names a colour right only six times in ten."""

import cv2
import numpy as np

NAMES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray")
_HUE_EDGES = (14, 42, 70, 170, 255, 300, 345)  # degrees; the hues run in the order of NAMES, and back to red
_SAMPLES = np.linspace(-0.225, 1.225, 30)  # across a box, and a little beyond it


def colour_shares(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[N, 11]: each colour's share of a box, less its share of the surroundings, which show through the gaps."""
    if not len(boxes):
        return np.zeros((0, len(NAMES)))
    height, width = rgb.shape[:2]
    x, y = (boxes[:, [axis]] + _SAMPLES * (boxes[:, [axis + 2]] - boxes[:, [axis]]) for axis in (0, 1))
    pixels = rgb[y.clip(0, height - 1).astype(int)[:, :, None], x.clip(0, width - 1).astype(int)[:, None]]
    names = _name_pixels(pixels.reshape(len(boxes), -1, 3))[..., None] == np.arange(len(NAMES))
    in_image = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    reach = np.maximum.outer(*[np.abs(_SAMPLES - 0.5)] * 2)

    def shares(region: np.ndarray) -> np.ndarray:
        counts = (names & (region & in_image).reshape(len(boxes), -1, 1)).sum(1)
        return counts / counts.sum(1, keepdims=True).clip(min=1)

    inside = shares(reach < 0.45)
    own = inside - 0.9 * np.minimum(shares(reach > 0.5), inside)
    return own / own.sum(1, keepdims=True).clip(min=1e-6)


def _name_pixels(rgb: np.ndarray) -> np.ndarray:
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2HSV))
    by_hue = np.digitize(hue, _HUE_EDGES) % len(_HUE_EDGES)
    red, orange = by_hue == NAMES.index("red"), by_hue == NAMES.index("orange")
    rules = {
        "black": (value < 0.16) | ((value < 0.22) & (saturation < 0.4)),
        "white": (saturation < 0.18) & (value > 0.62),
        "gray": saturation < 0.18,
        "brown": (orange & ((value < 0.55) | (saturation < 0.6))) | (red & (saturation < 0.5) & (value < 0.5)),
        "pink": red & (saturation < 0.5),
    }
    return np.select(list(rules.values()), list(map(NAMES.index, rules)), by_hue)
