"""Trains a detector on a data set's training split."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.fit import fit
from owod_ros.detection.head import embed_attributes, embed_classes
from owod_ros.detection.model import Model
from owod_ros.detection.shots import Example, Shots, collect_shots, main_box
from owod_ros.detection.vocabulary import nouns
from owod_ros.errors import InputError
from owod_ros.storage import file_digest
from second_look_training.datasets import Dataset, Sample
from second_look_training.features import FeatureCache

_log = logging.getLogger(__name__)


def choose_boxes(dataset: Dataset, classes: Sequence[str], count: int, seed: int) -> list[tuple[Sample, list[int]]]:
    """Up to `count` boxes of each class, at random: the samples, each with the rows of its chosen boxes."""
    places = defaultdict(list)
    for number, sample in enumerate(dataset.samples):
        for row, label in enumerate(sample.labels):
            places[label].append((number, row))
    if not any(places[name] for name in classes):
        raise InputError(f"{dataset.folder}: the training split has no box of {', '.join(classes) or 'any class'}")
    rng, rows_by_image = np.random.default_rng(seed), defaultdict(list)
    for name in classes:
        for number, row in rng.permutation(places[name])[:count]:
            rows_by_image[number].append(row)
    return [(dataset.samples[number], rows) for number, rows in sorted(rows_by_image.items())]


def draw_shots(dataset: Dataset, classes: Sequence[str], count: int, seed: int, cache: FeatureCache) -> Shots:
    """The shots of `choose_boxes`. The other boxes of their images stay unlabelled."""
    chosen = choose_boxes(dataset, classes, count, seed)
    queries, things = (embed_classes(cache.backbone.embed_texts, names) for names in (classes, nouns()))

    def example(features: Features, sample: Sample, rows: list[int]) -> Example:
        labels = [sample.labels[row] for row in rows]
        boxes = sample.boxes[rows] if dataset.boxed else main_box(features, queries[classes.index(labels[0])], things)
        return Example(features, boxes, labels)

    found = cache.read([sample.image for sample, _ in chosen])
    examples = (example(features, *pair) for features, pair in zip(found, chosen, strict=True))
    return collect_shots(examples, classes, queries, things)


def train_detector(
    dataset: Dataset,
    base: Model,
    cache: FeatureCache,
    classes: Sequence[str],
    shots: int = 100,
    seed: int = 0,
) -> Model:
    """`base` with a lesson on `classes` added. Its own classes need no images."""
    model, pool = base.with_classes([*base.classes, *classes]), embed_attributes(cache.backbone.embed_texts, base)
    drawn = draw_shots(dataset, classes, shots, seed, cache)
    if untrained := [name for name in classes if name not in drawn.classes]:
        _log.warning("no usable shot of %s: known by name alone", ", ".join(untrained))
    _log.info("fitting %d shots of %d classes", len(drawn.labels), len(drawn.classes))
    pictures = {file_digest(sample.image) for sample, _ in choose_boxes(dataset, classes, shots, seed)}
    model = replace(model, trained_on=sorted({*base.trained_on, *pictures}))
    return model.with_lessons([fit(drawn.after(base.taught_shots()), base.attributes, pool)])
