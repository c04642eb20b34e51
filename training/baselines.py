"""The detector's baselines and ablations. Each is a `Head`, so the same code detects and scores with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from owod_ros.detection.backbone import Features
from owod_ros.detection.fit import FitSettings, assign, fit
from owod_ros.detection.head import Embed, Head, Scores, embed_attributes, embed_classes
from owod_ros.detection.lesson import Lesson
from owod_ros.detection.model import Model
from owod_ros.detection.shots import Shots
from owod_ros.errors import InputError
from owod_ros.runtime.text import normalize
from second_look_training.datasets import Dataset
from second_look_training.detector_training import draw_shots
from second_look_training.features import FeatureCache


def baselines(
    dataset: Dataset, model: Model, cache: FeatureCache, nouns: Sequence[str], count: int, seed: int
) -> dict[str, Head]:
    """All are trained on the same `count` shots a class."""
    embed, untrained = cache.backbone.embed_texts, replace(model, lessons=())
    shots = draw_shots(dataset, dataset.resolve(model.classes), count, seed, cache)
    pool = embed_attributes(embed, model)
    if len(shots.classes) < len(model.classes):
        raise InputError(f"--baselines: {dataset.folder} has usable shots of only {', '.join(shots.classes)}")

    def trained(settings: FitSettings) -> Model:
        return untrained.with_lessons([fit(shots, model.attributes, pool, settings)])

    full = trained(FitSettings())
    return {
        "text only": Head(untrained, embed, nouns),
        "mean shots": MeanShots(untrained, embed, shots),
        "PASS as printed": PrintedPass(untrained, embed, shots),
        "ours": Head(full, embed, nouns),
        "ours, no transport loss": Head(trained(FitSettings(transport_weight=0)), embed, nouns),
        "ours, no selection": Head(trained(FitSettings(select=False)), embed, nouns),
        "ours, no reweighting": Head(trained(FitSettings(reweight=False)), embed, nouns),
        "ours, no attributes": NoAttributes(untrained.with_lessons([_mean_lesson(shots)]), embed, nouns),
        "ours, no nouns": Head(full, embed, other_nouns=[]),
    }


def _class_means(embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return normalize(np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ embeddings)


def _mean_lesson(shots: Shots) -> Lesson:
    """A lesson with each class's mean in place of trained attributes."""
    means = _class_means(shots.space(shots.embeddings), shots.labels)
    return Lesson(shots, [], means, np.empty(0), np.eye(len(means)))


class NoAttributes(Head):
    attribute_handicap, attribute_contrast = 100.0, 0.0


class MeanShots(Head):
    """RWD's BASE-FS: the mean shot for each class, and the text "object" for the unknown."""

    def __init__(self, model: Model, embed: Embed, shots: Shots) -> None:
        super().__init__(model, embed, other_nouns=[])
        self._means = np.concatenate([_class_means(shots.embeddings, shots.labels), embed_classes(embed, ["object"])])

    def score(self, features: Features) -> Scores:
        logits = features.logits(self._means)
        return Scores(logits[:, :-1], logits[:, -1], logits[:, -1] - logits[:, :-1].max(1))


class PrintedPass(Head):
    """Eq. 8, 11 and 12 exactly. They have no notion of background."""

    def __init__(self, model: Model, embed: Embed, shots: Shots) -> None:
        super().__init__(model, embed, other_nouns=[])

        def classify(cosines: Tensor, mapping: Tensor, scores: Tensor) -> Tensor:
            return cosines * scores @ mapping

        settings = FitSettings(epochs=120, learning_rate=0.005, transport_weight=5)
        _, attributes, mapping, scores = assign(
            shots.embeddings, shots.labels, embed_attributes(embed, model), classify, settings
        )
        self._attributes, self._mapping = (scores[:, None] * attributes).numpy(), mapping.numpy()

    def score(self, features: Features) -> Scores:
        activations = (features.embeddings @ self._attributes.T).astype(float)
        known = np.exp(activations @ self._mapping)
        known = (known / known.sum(1, keepdims=True)).clip(1e-12, 1 - 1e-12)
        unknown = (1 - known.max(1)) / (1 + np.exp(-activations.max(1)))
        known, unknown = (np.log(p / (1 - p)) for p in (known, unknown))
        return Scores(known, unknown, unknown - known.max(1))
