"""A backbone with a head: the entry point of the library."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from owod_ros.detection.backbone import Backbone
from owod_ros.detection.detections import Detections
from owod_ros.detection.head import DEFAULT_THRESHOLD, Head
from owod_ros.detection.model import Model
from owod_ros.detection.windows import AUTOMATIC_TILES
from owod_ros.learning.crops import CropEncoder
from owod_ros.placement import DepthPicture


class Detector:
    def __init__(self, model: Model, backbone: Backbone, crop_encoder: CropEncoder | None = None) -> None:
        self.model = model
        self.backbone = backbone
        self.crop_encoder = crop_encoder or CropEncoder()
        self.head = Head(model, backbone.embed_texts, crop_encoder=self.crop_encoder)

    @staticmethod
    def open(
        folder: Path | None = None,
        classes: Sequence[str] = (),
        profile: str = "default",
        device: str = "auto",
        threads: int = 0,
    ) -> "Detector":
        model = Model.open(folder, classes)
        return Detector(model, Backbone(model.backbone, profile, device, threads), CropEncoder(device, threads))

    def __call__(
        self,
        rgb: np.ndarray,
        threshold: float = DEFAULT_THRESHOLD,
        tiles: int = AUTOMATIC_TILES,
        depth: DepthPicture | None = None,
    ) -> Detections:
        """`rgb` is uint8 [H, W, 3]. `tiles` is the number along its shorter side; by default its size decides."""
        return self.head.detect(self.backbone(rgb, tiles), threshold, rgb, depth.relief if depth else None)
