"""Labelled boxes as embeddings, and the space in which they are compared."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import iou
from owod_ros.detection.vocabulary import name_key
from owod_ros.errors import InputError
from owod_ros.learning.crops import cut
from owod_ros.runtime.text import normalize

LEAST_OVERLAP = 0.4  # between a labelled box and the backbone's nearest
CONTEXT_BOXES = 50  # an image: its likeliest boxes, labelled or not, define the space
AXES = 96


@dataclass(frozen=True)
class Example:
    """An image's features and its shots. Its other objects may be unlabelled."""

    features: Features
    boxes: np.ndarray  # [S, 4], in the units of the features' boxes
    labels: Sequence[str]
    crops: Sequence[np.ndarray] = ()  # RGB, one for each box

    @staticmethod
    def cut_from(rgb: np.ndarray, features: Features, boxes: np.ndarray, labels: Sequence[str]) -> "Example":
        return Example(features, boxes, labels, [cut(rgb, box / np.tile(features.size, 2)) for box in boxes])


@dataclass(frozen=True)
class Space:
    """Embeddings less what most boxes of the training images share, so that cosines tell their objects apart."""

    centre: np.ndarray  # [D]
    axes: np.ndarray  # [D, R], the directions in which boxes vary most
    damping: np.ndarray  # [R], the share of each that is taken out

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        centred = embeddings - self.centre
        return normalize(centred - (centred @ self.axes * self.damping) @ self.axes.T)


@dataclass(frozen=True)
class Shots:
    classes: Sequence[str]
    embeddings: np.ndarray  # [M, D]
    labels: np.ndarray  # [M], places in `classes`
    space: Space

    def place(self, name: str) -> int:
        return self._places[name_key(name)]

    def of(self, name: str) -> np.ndarray:
        return self.embeddings[self.labels == self.place(name)]

    def without(self, name: str) -> "Shots":
        gone = self.place(name)
        kept = self.labels != gone
        labels = np.where(self.labels > gone, self.labels - 1, self.labels)
        return Shots([*self.classes[:gone], *self.classes[gone + 1 :]], self.embeddings[kept], labels[kept], self.space)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name_key(name): place for place, name in enumerate(self.classes)}

    def after(self, earlier: Mapping[str, "Shots"]) -> "Shots":
        """These shots with the earlier ones of the same classes, by name key, so that a lesson never loses any.

        The space is that of whichever had more shots.
        """
        groups, spaces = [], [(len(self.labels), self.space)]
        for name in self.classes:
            sources = [self, *filter(None, [earlier.get(name_key(name))])]
            groups.append(np.unique(np.concatenate([source.of(name) for source in sources]), axis=0))
            spaces += [(len(source.labels), source.space) for source in sources]
        labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return Shots(self.classes, np.concatenate(groups), labels, max(spaces, key=lambda pair: pair[0])[1])


def collect_shots(
    examples: Iterable[Example], classes: Sequence[str], queries: np.ndarray, things: np.ndarray
) -> Shots:
    """A shot is not a crop: it is the likeliest of the boxes that fit its label about best.

    The nouns `things` [J, D] count beside the classes' `queries` [K, D]. By a poor name alone, the likeliest box
    may be a faint duplicate of the one that the detector will report.
    """
    embeddings, labels = [], []
    count, total, products = 0, np.zeros(queries.shape[1]), np.zeros((queries.shape[1],) * 2)
    for example in examples:
        features, logits = example.features, example.features.logits(queries)
        as_a_thing = features.logits(things).max(1)
        for overlap, name in zip(iou(example.boxes, features.boxes), example.labels, strict=True):
            if overlap.max() >= LEAST_OVERLAP:
                labels.append(classes.index(name))
                likelihood = np.maximum(logits[:, labels[-1]], as_a_thing)
                best = np.where(overlap >= 0.8 * overlap.max(), likelihood, -np.inf).argmax()
                embeddings.append(features.embeddings[best].copy())
        context = features.embeddings[np.argsort(-logits.max(1))[:CONTEXT_BOXES]]
        count, total, products = count + len(context), total + context.sum(0), products + context.T @ context
    if not labels:
        raise InputError("no labelled box matches an object that the backbone finds; check that they fit their images")
    centre = total / count
    variances, axes = np.linalg.eigh(products / count - np.outer(centre, centre))
    damping = 1 - (1 + variances[-AXES:].clip(min=0) / (3 * variances.mean() + 1e-12)) ** -0.5
    space = Space(*(array.astype(np.float32) for array in (centre, axes[:, -AXES:], damping)))
    present, labels_among_present = np.unique(labels, return_inverse=True)
    return Shots([classes[index] for index in present], np.array(embeddings), labels_among_present, space)
