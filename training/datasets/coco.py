"""COCO JSON, as Roboflow, CVAT and Label Studio export it. Crowd boxes are left out."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from owod_ros.errors import InputError
from owod_ros.storage import read_json
from second_look_training.datasets.dataset import Dataset, make_sample, split_folder, to_fractions


def read_coco(folder: Path, split: str) -> Dataset | None:
    images = split_folder(folder, split)
    if images is None and split and (folder / "images").is_dir():  # every split's images in one folder
        images = folder / "images"
    files = [*(folder / split).glob("*.json"), *folder.glob(f"annotations/*{split}*.json".replace("**", "*"))]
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
    classes = {
        str(category["id"]): "" if category["name"] is None else str(category["name"])
        for category in document["categories"]
    }
    annotations = defaultdict(list)
    for annotation in document["annotations"]:
        if str(annotation["category_id"]) not in classes:
            raise InputError(f"{path}: a box has category {annotation['category_id']}, which is not declared")
        if not int(annotation.get("iscrowd") or 0):
            annotations[str(annotation["image_id"])].append(annotation)
    samples = []
    for entry in document["images"]:
        name = PureWindowsPath(entry["file_name"])  # which reads both kinds of slash
        places = (
            images / name.as_posix(),
            path.parent / name.as_posix(),
            images / name.name,
            images / "default" / name.as_posix(),
        )
        image = next((place for place in places if place.is_file()), None)
        if image is None:
            raise InputError(f"{path}: names the image {entry['file_name']}, which is not in {images}")
        rows = annotations.pop(str(entry["id"]), [])
        boxes = np.array([row["bbox"] for row in rows], float).reshape(len(rows), 4)
        boxes[:, 2:] += boxes[:, :2]
        boxes = to_fractions(boxes, image, (entry.get("width"), entry.get("height")), path)
        samples.append(make_sample(image, list(boxes), [classes[str(row["category_id"])] for row in rows]))
    if annotations:
        raise InputError(f"{path}: has boxes for image id {next(iter(annotations))}, which is not declared")
    return Dataset(path.parent, list(classes.values()), samples)
