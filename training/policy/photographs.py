"""The confidence on photographs: each labelled box of a data set is one view of one object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, verdicts
from active_recognition_ros.recognition.encoder import crop
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError
from owod_ros.images import read_image
from owod_ros.runtime.encoder import Encoder
from second_look_training.datasets import Dataset
from second_look_training.policy.calibration import EPISODES, Look
from second_look_training.policy.scoreboard import Rows
from second_look_training.policy.stopping import draw_labels, label_goals

DRAWS = 10  # of the labels, for each class


def crops(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    if not dataset.resolve([]):
        raise InputError(f"{dataset.folder}: the split has no boxes")
    for sample in tqdm(dataset.samples, "crops", unit="image"):
        rgb = read_image(sample.image)
        for box, label in zip(sample.boxes * (rgb.shape[1::-1] * 2), sample.labels, strict=True):
            yield label, crop(rgb, box)


def encode_crops(dataset: Dataset, encoder: Encoder) -> dict[str, Views]:
    """By class, with one view of each of its objects."""
    found = defaultdict(list)
    for label, rgb in crops(dataset):
        found[label].append(Views.of_image(encoder, rgb))
    return {
        label: Views(*(field.transpose(0, 1) for field in vars(Views.join(views)).values()))
        for label, views in found.items()
    }


def photograph_look(views: Views) -> Look:
    def episodes(concepts: Concepts, rng: np.random.Generator) -> Views:
        rows = rng.integers(len(views.seen), size=EPISODES)
        return Views(*(field[rows] for field in vars(views).values()))

    return episodes


@torch.no_grad()
def evaluate_photographs(
    agent: Agent, photographs: dict[str, Views], vocabulary: Vocabulary, names: Sequence[str]
) -> Rows:
    """Percentages of all the crops, at the default confidence."""
    rng, rows = np.random.default_rng(0), []
    for goal, (present, count) in label_goals(len(names)).items():
        outcomes = []
        for category, views in photographs.items():
            for _ in range(DRAWS):
                labels = draw_labels(category, names, present, count, rng)
                belief = agent.belief(views, vocabulary.concepts(labels, without=[category]))
                confident, rejected = verdicts(belief, DEFAULT_MIN_CONFIDENCE)
                outcomes.append(torch.stack([confident, rejected, confident & (belief.argmax(1) == 0) & present], 1))
        sure, none, right = (100 * torch.cat(outcomes).float().mean(0)).tolist()
        precision = 100 * right / sure if present and sure else None
        rows.append(
            {
                "labels": goal,
                "crops": sum(map(len, outcomes)) // DRAWS,
                "confident": sure,
                "none of these": none,
                "precision": precision,
            }
        )
    return rows
