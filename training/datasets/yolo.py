"""YOLO text labels, as boxes or polygons. An image with no label file has no objects."""

from pathlib import Path

import numpy as np
import yaml

from owod_ros.errors import InputError
from owod_ros.images import list_images
from owod_ros.storage import read_text
from second_look_training.datasets.dataset import Dataset, make_sample, split_folder


def read_yolo(folder: Path, split: str) -> Dataset | None:
    images = split_folder(folder, split)
    if not images:
        return None
    labels = folder.joinpath(*("labels" if part == "images" else part for part in images.relative_to(folder).parts))
    labels = labels if labels.is_dir() else images
    files = {image: (labels / image.relative_to(images)).with_suffix(".txt") for image in list_images(images)}
    if not any(path.exists() for path in files.values()):
        return None
    classes = _yolo_classes(folder, labels)
    samples = []
    for image, path in files.items():
        lines = enumerate(read_text(path).splitlines() if path.exists() else [], 1)
        rows = [_yolo_row(line, f"{path}, line {number}", classes) for number, line in lines if line.strip()]
        samples.append(make_sample(image, [box for _, box in rows], [label for label, _ in rows]))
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
    for path in (folder / "classes.txt", labels / "classes.txt", folder / "obj.names"):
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
