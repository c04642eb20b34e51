"""From examples to a lesson. `train detector`, `teach` and the robot's `learn` all come through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from owod_ros.detection.model import Model
from owod_ros.detection.queries import Embed, embed_attributes, embed_classes
from owod_ros.detection.vocabulary import name_key, nouns
from owod_ros.learning.crops import Crops, EmbedCrop, to_jpeg
from owod_ros.learning.fit import fit
from owod_ros.learning.lesson import Lesson
from owod_ros.learning.names import readable_names
from owod_ros.learning.shots import Example, collect_shots


def learn(
    model: Model, classes: Sequence[str], examples: Iterable[Example], embed: Embed, embed_crop: EmbedCrop
) -> Lesson:
    """A lesson on those of `classes` that have a usable shot. It includes all that `model` was taught of them."""
    pictures: dict[str, dict[bytes, np.ndarray]] = defaultdict(dict)

    def keeping_crops() -> Iterator[Example]:
        """The examples are read once, since a large set's features do not fit in memory."""
        for example in examples:
            for label, crop in zip(example.labels, example.crops, strict=True):
                pictures[label][to_jpeg(crop)] = embed_crop(crop)
            yield example

    queries = embed_classes(embed, readable_names(embed, classes))
    shots = collect_shots(keeping_crops(), classes, queries, embed_classes(embed, nouns()))
    lesson = fit(shots.after(model.taught_shots()), model.attributes, embed_attributes(embed, model))
    latest = model.latest_lessons()
    earlier = [latest.get(name_key(name)) for name in shots.classes]
    crops = [
        _with_new_crops(before.crops_of(name) if before else [], pictures[name])
        for name, before in zip(shots.classes, earlier, strict=True)
    ]
    lesson = replace(lesson, crops=crops)
    if len(earlier) == 1 and earlier[0] and not lesson.has_enough_crops(shots.classes[0]):
        return replace(lesson, others=earlier[0].others)  # format 1's own guard serves until the crops can
    return lesson


def _with_new_crops(batches: Sequence[Crops], pictures: dict[bytes, np.ndarray]) -> list[Crops]:
    """A picture that is taught again is kept once."""
    kept = {picture for batch in batches for picture in batch.pictures}
    if new := [picture for picture in pictures if picture not in kept]:
        return [*batches, Crops(new, np.array([pictures[picture] for picture in new], np.float16))]
    return list(batches)
