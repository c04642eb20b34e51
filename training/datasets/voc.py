"""Pascal VOC XML: beside the images, or in the devkit's layout with its lists of splits."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from owod_ros.errors import InputError
from owod_ros.images import list_images
from owod_ros.storage import read_text
from second_look_training.datasets.dataset import Dataset, Sample, make_sample, split_folder, to_fractions

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(folder: Path, split: str) -> Dataset | None:
    listing = folder / "ImageSets" / "Main" / f"{split}.txt"
    root = folder if listing.is_file() else folder / split
    images = split_folder(folder, "" if listing.is_file() else split)
    if images is None:
        return None
    labels = root / "Annotations" if (root / "Annotations").is_dir() else images
    files = {image: (labels / image.relative_to(images)).with_suffix(".xml") for image in list_images(images)}
    if not any(path.exists() for path in files.values()):
        return None
    if listing.is_file():
        by_name = {image.relative_to(images).with_suffix("").as_posix(): image for image in files}
        names = [line.strip() for line in read_text(listing).splitlines() if line.strip()]
        if missing := [name for name in names if name not in by_name]:
            raise InputError(f"{listing}: names the image {missing[0]}, which is not in {images}")
        files = {by_name[name]: files[by_name[name]] for name in names}
    samples = [
        _read_sample(image, path) if path.exists() else make_sample(image, [], []) for image, path in files.items()
    ]
    return Dataset(folder, sorted({label for sample in samples for label in sample.labels}), samples)


def _read_sample(image: Path, path: Path) -> Sample:
    try:
        root = ElementTree.parse(path).getroot()
        objects = root.findall("object")
        names = [entry.findtext("name", "").strip() for entry in objects]
        if not all(names):
            raise ValueError("an object has no name")
        boxes = np.array(
            [[entry.findtext(f"bndbox/{corner}", "nan") for corner in CORNERS] for entry in objects], float
        )
        stated = (float(root.findtext("size/width") or 0), float(root.findtext("size/height") or 0))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: not valid Pascal VOC: {error}") from None
    return make_sample(image, list(to_fractions(boxes.reshape(-1, 4), image, stated, path)), names)
