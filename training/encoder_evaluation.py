"""What the fast encoder costs in accuracy, on the labelled boxes of a data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from active_recognition_ros.recognition.encoder import Encoder, crop
from owod_ros.errors import InputError
from owod_ros.images import read_image
from second_look_training.datasets import Dataset


def evaluate_encoders(dataset: Dataset, encoders: Mapping[str, Encoder]) -> list[dict[str, Any]]:
    """Top-1 accuracy over the data set's classes, from one crop of each box."""
    if not (classes := dataset.resolve([])):
        raise InputError(f"{dataset.folder}: the test split has no boxes")
    texts = {name: encoder.embed_names(classes) for name, encoder in encoders.items()}
    right: dict[str, list[bool]] = {name: [] for name in encoders}
    for sample in tqdm(dataset.samples, "crops", unit="image"):
        rgb = read_image(sample.image)
        for box, label in zip(sample.boxes * (rgb.shape[1::-1] * 2), sample.labels, strict=True):
            for name, encoder in encoders.items():
                right[name].append(classes[(texts[name] @ encoder.embed_view(crop(rgb, box))).argmax()] == label)
    return [{"encoder": name, "crops": len(hits), "top-1": 100 * np.mean(hits)} for name, hits in right.items()]
