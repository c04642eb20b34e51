"""Backbone features of image files, cached on disk by the images' content."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from tqdm import tqdm

from owod_ros.detection.backbone import Backbone, Features
from owod_ros.images import read_image
from owod_ros.storage import cache_folder, write_atomically


def cached_features(backbone: Backbone, images: Sequence[Path]) -> Iterator[Features]:
    """One image at a time, with boxes as fractions of the image."""
    folder = cache_folder("features", backbone.fingerprint)
    for image in tqdm(images, "features", unit="image", delay=1):
        path = folder / f"{hashlib.sha256(image.read_bytes()).hexdigest()[:24]}.safetensors"
        if not path.exists():
            rgb = read_image(image)
            features = backbone(rgb)
            boxes = features.boxes / np.array(rgb.shape[1::-1] * 2, np.float32)
            arrays = {**vars(features), "boxes": boxes, "embeddings": features.embeddings.astype(np.float16)}
            write_atomically(path, safetensors.numpy.save(arrays))
        yield Features(**{name: array.astype(np.float32) for name, array in safetensors.numpy.load_file(path).items()})
