"""What every reader gives: images with named boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from owod_ros.detection.vocabulary import name_key
from owod_ros.errors import InputError
from owod_ros.images import image_size


@dataclass(frozen=True)
class Sample:
    image: Path
    boxes: np.ndarray  # [N, 4], corners as fractions of the image
    labels: Sequence[str]


@dataclass(frozen=True)
class Dataset:
    folder: Path
    classes: Sequence[str]  # as declared, with or without boxes
    samples: Sequence[Sample]
    boxed: bool = True  # if not, each image shows one object, and its box is the whole image

    def resolve(self, names: Sequence[str]) -> list[str]:
        """The data set's own spelling of each name. With no names, all the classes that have a box."""
        if not names:
            labelled = {label for sample in self.samples for label in sample.labels}
            return [name for name in self.classes if name in labelled]
        by_key = {name_key(name): name for name in self.classes}
        for name in names:
            if name_key(name) not in by_key:
                close = [by_key[key] for key in get_close_matches(name_key(name), by_key, 1)]
                hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(self.classes[:30])}"
                raise InputError(f"--classes: {self.folder} has no class {name!r}; {hint}")
        return [by_key[name_key(name)] for name in names]


def split_folder(folder: Path, split: str) -> Path | None:
    """Where a split's images are. The split "" is a folder that has none."""
    named = (f"{split}/images", f"images/{split}", f"{split}/JPEGImages", split, f"obj_{split}_data")
    places = (*named, f"{split}2017", f"images/{split}2017") if split else ("images", "JPEGImages", ".")
    return next((folder / place for place in places if (folder / place).is_dir()), None)


def make_sample(image: Path, boxes: list[Any], labels: list[str]) -> Sample:
    """Boxes are clipped to the image, and those with no area are dropped."""
    corners = np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1)
    keep = np.flatnonzero((corners[:, 2:] > corners[:, :2]).all(1))
    return Sample(image, corners[keep], [labels[row] for row in keep])


def to_fractions(boxes: np.ndarray, image: Path, stated: tuple[Any, Any], labels: Path) -> np.ndarray:
    """Pixel corners [N, 4] over the size that the file `labels` states, which must have the image's own shape."""
    if not np.isfinite(boxes).all():
        raise InputError(f"{labels}: a box of {image.name} is not four numbers")
    size = image_size(image)
    width, height = (float(value or 0) or actual for value, actual in zip(stated, size, strict=True))
    if abs(width * size[1] / (height * size[0]) - 1) > 0.02:
        raise InputError(f"{labels}: says {image.name} is {width:g}x{height:g}, but upright it is {size[0]}x{size[1]}")
    return boxes / (width, height, width, height)
