"""Scores detector heads on a test split: by RWD's protocol, and as the robot publishes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from owod_ros.detection.backbone import Backbone, Features
from owod_ros.detection.boxes import area, iou, suppress
from owod_ros.detection.head import MAX_BOXES, SAME_OBJECT, Head, Scored, choose_labels
from owod_ros.detection.model import Model
from owod_ros.detection.queries import SYNONYM, embed_classes, embed_nouns
from owod_ros.detection.vocabulary import UNKNOWN, name_key, nouns
from owod_ros.errors import InputError
from owod_ros.images import image_size, read_image
from owod_ros.learning.names import readable_names
from second_look_training.average_precision import MATCH, Ranking
from second_look_training.datasets import Dataset, Sample
from second_look_training.features import FeatureCache

LEAST_AREA = 32 * 32  # pixels; COCO calls a smaller object small


def fair_nouns(dataset: Dataset, model: Model, backbone: Backbone) -> list[str]:
    """The built-in nouns less the unknown classes' names and synonyms, which would give the answers away."""
    known, words = set(map(name_key, model.classes)), nouns()
    if not (unknown := [name for name in dataset.resolve([]) if name_key(name) not in known]):
        return words
    embed = backbone.embed_texts
    cosines = embed_nouns(embed, words) @ embed_classes(embed, readable_names(embed, unknown)).T
    return [word for word, cosine in zip(words, cosines.max(1), strict=True) if cosine < SYNONYM]


def evaluate_detector(
    dataset: Dataset, model: Model, cache: FeatureCache, heads: Mapping[str, Head], threshold: float
) -> dict[str, Any]:
    """Every class that the model lacks is one unknown class. A model with several lessons is also split as Task 2."""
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
        names = [spelling.get(name_key(label), UNKNOWN) for label in sample.labels]
        is_large = area(sample.boxes) * np.prod(image_size(sample.image)) >= LEAST_AREA
        for tally in tallies.values():
            tally.add(found, sample, names, is_large)
    return {name: tally.results(groups) for name, tally in tallies.items()}


class _Tally:
    def __init__(self, head: Head, threshold: float) -> None:
        self._head = head
        self._threshold = threshold
        self._rwd = Ranking()
        self._one_label = Ranking()
        self._counts: Counter[str] = Counter()

    def add(self, features: Features, sample: Sample, names: Sequence[str], is_large: np.ndarray) -> None:
        head = self._head
        judged = head.judge(features, 0, read_image(sample.image) if head.second_look else None)
        pairs = _best_pairs(judged if head.second_look else head.score(features), head.labels)
        self._rwd.add(*pairs, sample.boxes, names, sample.ignored)
        found = head.describe(judged.features, *choose_labels(judged.chances), None)
        scores = self._one_label.add(found.boxes, found.labels, found.scores, sample.boxes, names, sample.ignored)
        is_published = found.scores >= self._threshold
        is_named = np.array(found.labels, str) != UNKNOWN
        covers = (iou(sample.boxes, found.boxes) >= MATCH) & is_published
        is_unknown = np.array(names, str) == UNKNOWN
        is_found = scores >= self._threshold
        counted = {
            "large known": is_large & ~is_unknown,
            "large known found": is_large & ~is_unknown & is_found,
            "large unknown": is_large & is_unknown,
            "large unknown found": is_large & is_unknown & is_found,
            "large with a box": is_large & covers.any(1),
            "misnamed": is_unknown & (covers & is_named).any(1),
            "unknown boxes": is_published & ~is_named,
        }
        self._counts.update({name: int(marks.sum()) for name, marks in counted.items()}, frames=1)
        self._counts.update(known_score=found.scores[is_published & is_named].sum().item())
        self._counts.update(known_boxes=int((is_published & is_named).sum()))
        if not names:
            self._counts.update(empty_frames=1, boxes_on_empty_frames=int(is_published.sum()))

    def results(self, groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        ranking = self._one_label
        counts = self._counts
        rates = {}
        for group in ("known", "unknown"):
            shown, right = np.sum([ranking.counts(label, self._threshold) for label in groups[group]], axis=0).tolist()
            rates[f"{group}_precision"] = percent(right, shown)
            rates[f"{group}_recall"] = percent(right, sum(ranking.objects[label] for label in groups[group]))
        rates["unknown_named_known"] = percent(counts["misnamed"], ranking.objects[UNKNOWN])
        rates["false_unknowns_a_frame"] = (shown - right) / counts["frames"]
        empty = counts["empty_frames"]
        published = {
            "known_recall": percent(counts["large known found"], counts["large known"]),
            "known_precision": rates["known_precision"],
            "mean_known_score": percent(counts["known_score"], counts["known_boxes"]),
            "unknown_recall": percent(counts["large unknown found"], counts["large unknown"]),
            "unknown_boxes_a_frame": counts["unknown boxes"] / counts["frames"],
            "with_a_box": percent(counts["large with a box"], counts["large known"] + counts["large unknown"]),
            "boxes_an_empty_frame": counts["boxes_on_empty_frames"] / empty if empty else None,
        }
        maps = {"rwd": _maps(self._rwd, groups), "one_label": _maps(ranking, groups)}
        return {**maps, "at_threshold": rates, "from_32_pixels": published}


def _best_pairs(scored: Scored, labels: Sequence[str]) -> tuple[np.ndarray, list[str], np.ndarray]:
    """RWD's protocol: the best (box, class) pairs, so that one box may count as both known and unknown."""
    chances = scored.chances
    if not len(chances):
        return scored.features.boxes, [], np.empty(0)
    best = np.argpartition(-chances, min(4 * MAX_BOXES, chances.size - 1), axis=None)[: 4 * MAX_BOXES]
    rows, columns = np.unravel_index(best[np.argsort(-chances.flat[best])], chances.shape)
    boxes = scored.features.boxes[rows]
    kept = suppress((iou(boxes, boxes) > SAME_OBJECT) & (columns[:, None] == columns), MAX_BOXES)
    return boxes[kept], [labels[column] for column in columns[kept]], chances[rows, columns][kept]


def _maps(ranking: Ranking, groups: Mapping[str, Sequence[str]]) -> dict[str, dict[str, float | None]]:
    return {
        group: {
            "ap_11_point": ranking.mean_average_precision(labels, points=11),
            "ap_all_point": ranking.mean_average_precision(labels),
        }
        for group, labels in groups.items()
        if any(ranking.objects[label] for label in labels)
    }


def percent(part: float, whole: int) -> float | None:
    return 100 * part / whole if whole else None
