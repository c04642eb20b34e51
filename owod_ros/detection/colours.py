"""Measures the basic colours of a box from its pixels. OWL-ViT alone names a colour right only six times in ten."""

import cv2
import numpy as np

NAMES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray")
_HUE_EDGES = (14, 42, 70, 170, 255, 300, 345)  # degrees; the hues run in the order of NAMES, and back to red
_SIDE = 128


def colour_shares(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[N, 11]: each colour's share of a box, less its share of the surroundings, which show through the gaps."""
    names = _name_pixels(cv2.resize(rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST))
    shares = np.zeros((len(boxes), len(NAMES)), np.float32)
    for row, box in enumerate(boxes * _SIDE / (rgb.shape[1::-1] * 2)):
        core, whole, wider = (_count(names, box, growth) for growth in (-0.05, 0, 0.25))
        inside, around = (counts / max(counts.sum(), 1) for counts in (core, wider - whole))
        shares[row] = inside * (1 - 0.9 * np.minimum(around / inside.clip(min=1e-6), 1))
    return shares / shares.sum(1, keepdims=True).clip(min=1e-6)


def _count(names: np.ndarray, box: np.ndarray, growth: float) -> np.ndarray:
    margin = growth * (box[2:] - box[:2])
    (x0, y0), (x1, y1) = np.floor(box[:2] - margin).clip(min=0).astype(int), np.ceil(box[2:] + margin).astype(int)
    return np.bincount(names[y0:y1, x0:x1].ravel(), minlength=len(NAMES))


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
