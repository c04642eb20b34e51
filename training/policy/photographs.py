"""The confidence on photographs: each labelled box of a data set is one view of one object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from tqdm import tqdm

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import Concepts, Vocabulary
from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer
from active_recognition_ros.recognition.encoder import crop
from active_recognition_ros.recognition.views import Views
from owod_ros.errors import InputError
from owod_ros.images import read_image
from owod_ros.runtime.encoder import Encoder
from second_look_training.datasets import Dataset
from second_look_training.policy.calibration_goals import EPISODES, ViewSampler
from second_look_training.policy.scoreboard import Rows, percent
from second_look_training.policy.stopping import draw_labels, label_goals

DRAWS = 10  # of the labels, for each class


def crops(dataset: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    """The label and the crop of each box."""
    if not dataset.resolve([]):
        raise InputError(f"{dataset.folder}: the split has no boxes")
    for sample in tqdm(dataset.samples, "crops", unit="image"):
        rgb = read_image(sample.image)
        height, width = rgb.shape[:2]
        boxes = sample.boxes * (width, height, width, height)
        for box, label in zip(boxes, sample.labels, strict=True):
            yield label, crop(rgb, box)


def encode_crops(labelled: Iterable[tuple[str, np.ndarray]], encoder: Encoder) -> dict[str, Views]:
    """By class, with one view of each of its objects."""
    found = defaultdict(list)
    for label, rgb in labelled:
        found[label].append(Views.of_image(encoder, rgb))
    return {label: _as_separate_objects(Views.join(views)) for label, views in found.items()}


def _as_separate_objects(views: Views) -> Views:
    """From N views of one object to one view of each of N objects."""
    return Views(*(field.transpose(0, 1) for field in vars(views).values()))


def photograph_look(views: Views) -> ViewSampler:
    """Draws from the photographs of one class, for the calibration."""

    def episodes(concepts: Concepts, rng: np.random.Generator) -> Views:
        rows = rng.integers(len(views.seen), size=EPISODES)
        return views.of_targets(torch.from_numpy(rows))

    return episodes


@torch.no_grad()
def evaluate_photographs(
    agent: Agent, photographs: dict[str, Views], vocabulary: Vocabulary, names: Sequence[str]
) -> Rows:
    """Percentages of all the crops, at the default confidence."""
    rng = np.random.default_rng(0)
    rows = []
    for name, goal in label_goals(len(names)).items():
        answers = []
        right = []
        for category, views in photographs.items():
            for _ in range(DRAWS):
                labels = draw_labels(category, names, goal.present, goal.label_count, rng)
                concepts = vocabulary.concepts(labels, without=[category])
                for belief in agent.belief(views, concepts):
                    answer = Answer.of(belief, concepts.labels, DEFAULT_MIN_CONFIDENCE)
                    answers.append(answer)
                    if answer.confident and goal.present:
                        right.append(vocabulary.taxonomy.is_kind_of(category, answer.label))
        rows.append({"labels": name, **_summarise(answers, right)})
    return rows


def _summarise(answers: Sequence[Answer], right: Sequence[bool]) -> dict[str, float | None]:
    """`right` judges the confident answers. A synonym of the true class, or a broader label, is right too."""
    return {
        "crops": len(answers) // DRAWS,
        "confident": percent(torch.tensor([answer.confident for answer in answers])),
        "none of these": percent(torch.tensor([answer.rejected for answer in answers])),
        "precision": percent(torch.tensor(right)) if right else None,
    }
