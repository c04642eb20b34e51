"""Labelled images from a COCO, YOLO or Pascal VOC folder, or from a folder for each class."""

from dataclasses import replace
from pathlib import Path

from owod_ros.detection.vocabulary import name_key
from owod_ros.errors import InputError
from second_look_training.datasets.coco import read_coco
from second_look_training.datasets.dataset import Dataset, Sample, split_folder
from second_look_training.datasets.folders import read_folders
from second_look_training.datasets.voc import read_voc
from second_look_training.datasets.yolo import read_yolo

__all__ = ["Dataset", "Sample", "load_dataset"]

SPLIT_NAMES = {"train": ("train", "Train"), "test": ("test", "Test", "valid", "val", "validation", "Validation")}


def load_dataset(folder: Path, split: str) -> Dataset:
    """`split` is "train" or "test", for which valid or val stand in. A folder with no splits is all training data."""
    if folder.is_file() and folder.suffix in (".yaml", ".yml"):
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    has_splits = any(split_folder(folder, name) for names in SPLIT_NAMES.values() for name in names)
    for name in SPLIT_NAMES[split] + (("",) if split == "train" and not has_splits else ()):
        for reader in (read_coco, read_yolo, read_voc, read_folders):
            if dataset := reader(folder, name):
                return _with_one_spelling(dataset)
    raise InputError(
        f"{folder}: found no {split} split; expected {split}/ with COCO JSON or VOC XML beside the images,"
        f" YOLO's {split}/images and {split}/labels with data.yaml or classes.txt, or a folder of photographs a class"
    )


def _with_one_spelling(dataset: Dataset) -> Dataset:
    """Classes that differ only in case or spacing are one class."""
    spelling: dict[str, str] = {}
    for name in dataset.classes:
        if not name_key(name):
            raise InputError(f"{dataset.folder}: one of the classes has no name")
        spelling.setdefault(name_key(name), " ".join(name.split()))
    samples = [Sample(s.image, s.boxes, [spelling[name_key(label)] for label in s.labels]) for s in dataset.samples]
    return replace(dataset, classes=list(spelling.values()), samples=samples)
