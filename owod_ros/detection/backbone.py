"""The frozen OWL-ViT: an image to candidate boxes with embeddings, and texts to queries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from owod_ros.errors import InputError
from owod_ros.runtime.image import open_image_tower
from owod_ros.runtime.prepared import Source
from owod_ros.runtime.text import TextEncoder

DEFAULT_BACKBONE = "google/owlvit-base-patch32"
PREPROCESSING = "stretched to a square; padded with black for OWLv2"
PROFILES: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("int8", {"merges": [(1 / 6, 1 / 12)]}),
    "fast": ("int8", {"zoom": 5 / 6, "merges": [(1 / 12, 0.15), (1 / 4, 0.125)]}),
    "exact": ("float32", {}),
}


@dataclass(frozen=True)
class Features:
    """What the backbone says of N candidate boxes."""

    boxes: np.ndarray  # [N, 4], corners in pixels
    embeddings: np.ndarray  # [N, D], of unit length
    shifts: np.ndarray  # [N]
    scales: np.ndarray  # [N]

    def logits(self, queries: np.ndarray) -> np.ndarray:
        """OWL-ViT's logits [N, Q] for queries [Q, D]. The shift and the scale carry its sense of background."""
        return (self.embeddings @ queries.T + self.shifts[:, None]) * self.scales[:, None]


class Backbone:
    def __init__(
        self, name: str = DEFAULT_BACKBONE, profile: str = "default", device: str = "auto", threads: int = 0
    ) -> None:
        if profile not in PROFILES:
            raise InputError(f"profile: {profile!r} is not one of {', '.join(PROFILES)}")
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.profile = profile
        precision, options = PROFILES[profile]
        source = Source("owod_ros.detection.owl_towers:build", self.name, options)
        self._image = open_image_tower(source, precision, device, threads)
        self.embed_texts = TextEncoder(source, threads)
        self.device, self.fingerprint = self._image.description, self._image.fingerprint

    def __call__(self, rgb: np.ndarray) -> Features:
        height, width = rgb.shape[:2]
        if self._image.letterbox:
            rgb = cv2.copyMakeBorder(rgb, 0, max(width - height, 0), 0, max(height - width, 0), cv2.BORDER_CONSTANT)
        boxes, embeddings, shifts, scales = self._image(rgb)
        corners = np.concatenate([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], axis=1)
        pixels = (corners * (rgb.shape[1::-1] * 2)).clip(0, (width, height) * 2)
        return Features(pixels.astype(np.float32), embeddings, shifts, scales)
