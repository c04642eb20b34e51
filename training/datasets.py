"""Labelled images from a YOLO or COCO folder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from owod_ros.detection.vocabulary import name_key
from owod_ros.errors import InputError
from owod_ros.images import IMAGE_SUFFIXES, image_size, list_images
from owod_ros.storage import read_json, read_text

SPLIT_NAMES = {"train": ("train",), "test": ("test", "valid", "val")}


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


def load_dataset(folder: Path, split: str) -> Dataset:
    """`split` is "train" or "test", for which valid or val stand in. A folder with no splits is all training data."""
    if folder.is_file() and folder.suffix in (".yaml", ".yml"):
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    readers: tuple[Callable[[Path, str], Dataset | None], ...] = (_read_coco, _read_yolo)
    has_splits = any(_split_folder(folder, name) for names in SPLIT_NAMES.values() for name in names)
    for name in SPLIT_NAMES[split] + (("",) if split == "train" and not has_splits else ()):
        for reader in readers:
            if dataset := reader(folder, name):
                return _with_one_spelling(dataset)
    raise InputError(
        f"{folder}: found no {split} split; expected {split}/ with COCO JSON beside the images,"
        f" or YOLO's {split}/images and {split}/labels with data.yaml or classes.txt"
    )


def _with_one_spelling(dataset: Dataset) -> Dataset:
    """Classes that differ only in case or spacing are one class."""
    spelling: dict[str, str] = {}
    for name in dataset.classes:
        spelling.setdefault(name_key(name), name.strip())
    samples = [Sample(s.image, s.boxes, [spelling[name_key(label)] for label in s.labels]) for s in dataset.samples]
    return Dataset(dataset.folder, list(spelling.values()), samples)


def _split_folder(folder: Path, split: str) -> Path | None:
    """Where a split's images are."""
    places = (f"{split}/images", f"images/{split}", split, f"{split}2017") if split else ("images", ".")
    return next((folder / place for place in places if (folder / place).is_dir()), None)


def _sample(image: Path, boxes: list[Any], labels: list[str]) -> Sample:
    """Boxes are clipped to the image, and those with no area are dropped."""
    corners = np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1)
    keep = (corners[:, 2:] > corners[:, :2]).all(1)
    return Sample(image, corners[keep], [label for label, kept in zip(labels, keep, strict=True) if kept])


def _read_coco(folder: Path, split: str) -> Dataset | None:
    images = _split_folder(folder, split)
    files = [*(folder / split).glob("*.json"), *folder.glob(f"annotations/*{split}*.json")]
    documents = {path: read_json(path) for path in sorted(files) if not path.name.startswith(".")}
    found = [path for path, document in documents.items() if isinstance(document, dict) and "annotations" in document]
    found = [path for path in found if path.name.startswith("instances")] or found
    if not images or not found:
        return None
    if len(found) > 1:
        raise InputError(f"{folder}: both {found[0].name} and {found[1].name} label this split; keep one")
    try:
        return _parse_coco(documents[found[0]], found[0], images)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{found[0]}: not valid COCO: {cause}") from None


def _parse_coco(document: dict[str, Any], path: Path, images: Path) -> Dataset:
    for table in ("images", "categories"):
        ids = [str(row["id"]) for row in document[table]]
        if len(set(ids)) < len(ids):
            raise InputError(f"{path}: two {table} share the id {next(i for i in ids if ids.count(i) > 1)}")
    classes = {str(category["id"]): str(category["name"]) for category in document["categories"]}
    annotations = defaultdict(list)
    for annotation in document["annotations"]:
        if str(annotation["category_id"]) not in classes:
            raise InputError(f"{path}: a box has category {annotation['category_id']}, which is not declared")
        if not int(annotation.get("iscrowd") or 0):
            annotations[str(annotation["image_id"])].append(annotation)
    samples = []
    for entry in document["images"]:
        name = PureWindowsPath(entry["file_name"])  # which reads both kinds of slash
        places = (images / name.as_posix(), path.parent / name.as_posix(), images / name.name)
        image = next((place for place in places if place.is_file()), None)
        if image is None:
            raise InputError(f"{path}: names the image {entry['file_name']}, which is not in {images}")
        rows = annotations.pop(str(entry["id"]), [])
        boxes = np.array([row["bbox"] for row in rows], float).reshape(len(rows), 4)
        if not np.isfinite(boxes).all():
            raise InputError(f"{path}: a box of {entry['file_name']} is not four numbers")
        boxes[:, 2:] += boxes[:, :2]
        size = image_size(image)
        stated = (float(entry.get("width") or size[0]), float(entry.get("height") or size[1]))
        if abs(stated[0] * size[1] / (stated[1] * size[0]) - 1) > 0.02:
            raise InputError(
                f"{path}: says {image.name} is {stated[0]:g}x{stated[1]:g}, but upright it is {size[0]}x{size[1]}"
            )
        samples.append(_sample(image, list(boxes / (stated * 2)), [classes[str(row["category_id"])] for row in rows]))
    if annotations:
        raise InputError(f"{path}: has boxes for image id {next(iter(annotations))}, which is not declared")
    return Dataset(path.parent, list(classes.values()), samples)


def _read_yolo(folder: Path, split: str) -> Dataset | None:
    images = _split_folder(folder, split)
    if not images:
        return None
    labels = folder.joinpath(*("labels" if part == "images" else part for part in images.relative_to(folder).parts))
    labels = labels if labels.is_dir() else images
    if not any(labels.rglob("*.txt")):
        return None
    classes = _yolo_classes(folder, labels)
    samples = []
    for image in list_images(images):
        path = (labels / image.relative_to(images)).with_suffix(".txt")
        lines = enumerate(read_text(path).splitlines() if path.exists() else [], 1)
        rows = [_yolo_row(line, f"{path}, line {number}", classes) for number, line in lines if line.strip()]
        samples.append(_sample(image, [box for _, box in rows], [label for label, _ in rows]))
    if not samples:
        raise InputError(f"{images}: holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return Dataset(folder, list(classes.values()), samples)


def _yolo_classes(folder: Path, labels: Path) -> dict[int, str]:
    for path in (folder / "data.yaml", *sorted(folder.glob("[!.]*.y*ml"))):
        if path.is_file():
            try:
                # BaseLoader keeps names such as "no" and "007" as they were typed.
                names = yaml.load(read_text(path), yaml.BaseLoader)["names"]
                if isinstance(names, str):
                    raise TypeError
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(name) for index, name in pairs}
            except yaml.YAMLError as error:
                raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
            except InputError:
                raise
            except (KeyError, TypeError, ValueError):
                raise InputError(f"{path}: `names` must list the classes, or map their numbers to them") from None
    for path in (folder / "classes.txt", labels / "classes.txt"):
        if path.is_file():
            return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    raise InputError(f"{folder}: has YOLO labels, but no data.yaml or classes.txt to name their classes")


def _yolo_row(line: str, place: str, classes: dict[int, str]) -> tuple[str, np.ndarray]:
    try:
        index, *numbers = map(float, line.split())
    except ValueError:
        raise InputError(f"{place}: expected numbers between spaces, and found {line.strip()[:60]!r}") from None
    values = np.array(numbers)
    if index not in classes:
        raise InputError(f"{place}: class {index:g} is not one of the {len(classes)} that are named")
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise InputError(f"{place}: expected a class and four numbers, or a polygon; found {len(values)} numbers")
    if not (np.abs(values - 0.5) <= 1).all():
        raise InputError(f"{place}: coordinates must be fractions of the image, from 0 to 1")
    points = values.reshape(-1, 2)
    if len(values) == 4:
        return classes[int(index)], np.concatenate([points[0] - points[1] / 2, points[0] + points[1] / 2])
    return classes[int(index)], np.concatenate([points.min(0), points.max(0)])
