"""Scores detector heads on a test split: by RWD's protocol, and as the robot publishes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from owod_ros.detection.backbone import Backbone, Features
from owod_ros.detection.boxes import iou, suppress
from owod_ros.detection.head import MAX_BOXES, SAME_OBJECT, SYNONYM, Head, embed_classes
from owod_ros.detection.model import Model
from owod_ros.detection.vocabulary import UNKNOWN, name_key, nouns
from owod_ros.errors import InputError
from second_look_training.average_precision import MATCH, Scorer
from second_look_training.datasets import Dataset
from second_look_training.features import FeatureCache


def fair_nouns(dataset: Dataset, model: Model, backbone: Backbone) -> list[str]:
    """The built-in nouns less the unknown classes' names and synonyms, which would give the answers away."""
    known, words = set(map(name_key, model.classes)), nouns()
    if not (unknown := [name for name in dataset.resolve([]) if name_key(name) not in known]):
        return words
    cosines = embed_classes(backbone.embed_texts, words) @ embed_classes(backbone.embed_texts, unknown).T
    return [word for word, cosine in zip(words, cosines.max(1), strict=True) if cosine < SYNONYM]


def evaluate_detector(
    dataset: Dataset, model: Model, cache: FeatureCache, heads: Mapping[str, Head], threshold: float
) -> dict[str, Any]:
    """Every class that the model lacks is one unknown class. A model with several lessons is also split as Task 2."""
    if not dataset.boxed:
        raise InputError(f"{dataset.folder}: has no boxes to score against; look at `detect --draw` instead")
    spelling = {name_key(name): name for name in model.classes}
    if not any(name_key(name) in spelling for name in dataset.resolve([])):
        raise InputError(f"{dataset.folder}: the test split has no box of any class that the model knows")
    groups = {"known": list(model.classes), "unknown": [UNKNOWN]}
    if len(model.lessons) > 1:
        latest = set(map(name_key, model.lessons[-1].shots.classes))
        groups["previously_known"] = [name for key, name in spelling.items() if key not in latest]
        groups["currently_known"] = [name for key, name in spelling.items() if key in latest]
    tallies = {name: _Tally(head, threshold) for name, head in heads.items()}
    features = cache.read([sample.image for sample in dataset.samples])
    for found, sample in zip(features, dataset.samples, strict=True):
        for tally in tallies.values():
            tally.add(found, sample.boxes, [spelling.get(name_key(label), UNKNOWN) for label in sample.labels])
    return {name: tally.results(groups) for name, tally in tallies.items()}


class _Tally:
    def __init__(self, head: Head, threshold: float) -> None:
        self._head, self._threshold = head, threshold
        self._rwd, self._one_label = Scorer(), Scorer()
        self._frames = self._misnamed = 0

    def add(self, features: Features, truth: np.ndarray, names: Sequence[str]) -> None:
        self._rwd.add(*_best_pairs(self._head, features), truth, names)
        found = self._head.detect(features, threshold=0)
        self._one_label.add(found.boxes, found.labels, found.scores, truth, names)
        named = (found.scores >= self._threshold) & (np.array(found.labels, str) != UNKNOWN)
        self._misnamed += int((iou(truth[np.array(names, str) == UNKNOWN], found.boxes[named]) >= MATCH).any(1).sum())
        self._frames += 1

    def results(self, groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        scorer, rates = self._one_label, {}
        for group in ("known", "unknown"):
            shown, right = np.sum([scorer.counts(label, self._threshold) for label in groups[group]], axis=0).tolist()
            rates[f"{group}_precision"] = _percent(right, shown)
            rates[f"{group}_recall"] = _percent(right, sum(scorer.objects[label] for label in groups[group]))
        rates["unknown_named_known"] = _percent(self._misnamed, scorer.objects[UNKNOWN])
        rates["false_unknowns_a_frame"] = (shown - right) / self._frames
        return {"rwd": _maps(self._rwd, groups), "one_label": _maps(scorer, groups), "at_threshold": rates}


def _best_pairs(head: Head, features: Features) -> tuple[np.ndarray, list[str], np.ndarray]:
    """RWD's protocol: the best (box, class) pairs, so that one box may count as both known and unknown."""
    scores, labels = head.score(features), [*head.classes, UNKNOWN]
    logits = np.column_stack([scores.known, scores.unknown])
    best = np.argpartition(-logits, min(4 * MAX_BOXES, logits.size - 1), axis=None)[: 4 * MAX_BOXES]
    rows, classes = np.unravel_index(best[np.argsort(-logits.flat[best])], logits.shape)
    boxes = features.boxes[rows]
    kept = suppress((iou(boxes, boxes) > SAME_OBJECT) & (classes[:, None] == classes), MAX_BOXES)
    return boxes[kept], [labels[index] for index in classes[kept]], logits[rows, classes][kept]


def _maps(scorer: Scorer, groups: Mapping[str, Sequence[str]]) -> dict[str, dict[str, float | None]]:
    return {
        group: {
            "ap_11_point": scorer.mean_average_precision(labels, points=11),
            "ap_all_point": scorer.mean_average_precision(labels),
        }
        for group, labels in groups.items()
        if any(scorer.objects[label] for label in labels)
    }


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
