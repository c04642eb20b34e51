"""The frozen OWL-ViT: an image to candidate boxes with embeddings, and texts to queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from owod_ros.errors import InputError
from owod_ros.runtime.image import open_image_tower
from owod_ros.runtime.prepared import Source
from owod_ros.runtime.text import TextEncoder

DEFAULT_BACKBONE = "google/owlvit-base-patch32"
PREPROCESSING = "stretched to a square"
PROFILES: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("int8", {"merges": [(1 / 6, 1 / 6)]}),
    "fast": ("int8", {"zoom": 0.75, "merges": [(1 / 6, 1 / 6), (1 / 2, 1 / 6)]}),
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

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(*(array[rows] for array in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        return Features(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class Backbone:
    def __init__(
        self, name: str = DEFAULT_BACKBONE, profile: str = "default", device: str = "auto", threads: int = 0
    ) -> None:
        if profile not in PROFILES:
            raise InputError(f"profile: {profile!r} is not one of {', '.join(PROFILES)}")
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        precision, options = PROFILES[profile]
        source = Source("owod_ros.detection.owl_towers:build", self.name, options)
        self._image = open_image_tower(source, precision, device, threads)
        self.embed_texts = TextEncoder(source, threads)
        self.device, self.fingerprint = self._image.description, self._image.fingerprint

    def __call__(self, rgb: np.ndarray) -> Features:
        boxes, embeddings, shifts, scales = self._image(rgb)
        corners = np.concatenate([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], axis=1)
        return Features(corners.clip(0, 1) * np.tile(np.float32(rgb.shape[1::-1]), 2), embeddings, shifts, scales)
