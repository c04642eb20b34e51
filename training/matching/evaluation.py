"""Half of a set's classes are taught from their folders, as `train detector` does it, and then all are shown."""

from pathlib import Path

import numpy as np

from owod_ros.detection.head import DEFAULT_THRESHOLD, Head
from owod_ros.detection.model import Model
from owod_ros.learning.crops import CropEncoder
from second_look_training.datasets import Dataset
from second_look_training.detector_training import train_detector
from second_look_training.features import FeatureCache
from second_look_training.folder_evaluation import Answers
from second_look_training.matching.photographs import Photographs


def evaluate_teaching(photographs: Photographs, cache: FeatureCache, crops: CropEncoder) -> dict[str, float | None]:
    """Each half is taught in turn, so every later photograph counts once as taught and once as untaught."""
    classes = sorted({sample.labels[0] for sample in photographs.shots})
    dataset = Dataset(Path(), classes, photographs.shots, boxed=False)
    answers = Answers()
    for half in np.array_split(np.random.default_rng(0).permutation(classes), 2):
        model = train_detector(dataset, Model(classes=[]), cache, crops, half.tolist())
        head = Head(model, cache.backbone.embed_texts, crop_encoder=crops)
        answers.add(photographs.later, cache, head, DEFAULT_THRESHOLD)
    return answers.rates()
