"""Photographs with no boxes, in a folder for each class."""

from pathlib import Path

from owod_ros.images import list_images
from second_look_training.datasets.dataset import Dataset, make_sample, split_folder

NOT_CLASSES = {"images", "jpegimages", "labels", "annotations", "data", "obj_train_data"}  # parts of the other formats


def read_folders(folder: Path, split: str) -> Dataset | None:
    """Each photograph's box is the whole of it."""
    if (root := folder / split) != split_folder(folder, split):
        return None
    images = list_images(root)
    paths = [image.relative_to(root).parts for image in images]
    if not paths or any(len(parts) < 2 or parts[0].lower() in NOT_CLASSES for parts in paths):
        return None
    names = [parts[0].replace("_", " ") for parts in paths]
    samples = [make_sample(image, [0, 0, 1, 1], [name]) for image, name in zip(images, names, strict=True)]
    return Dataset(folder, list(dict.fromkeys(names)), samples, boxed=False)
