"""Where `detect --draw` puts its pictures."""

import glob
import io
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from owod_ros.errors import InputError
from owod_ros.images import COMMON_IMAGE_SUFFIXES, VIDEO_SUFFIXES
from owod_ros.storage import check_picture_destination, is_our_picture, write_picture

FRAME_DIGITS = 6
JPEG_QUALITY = 92


def plan_drawings(files: Sequence[Path], given: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """The files to draw, each with its drawing's path. Drawings keep their names and subfolders.

    `given` are the paths as typed. If `folder` is inside one of them, an earlier run's drawings are not inputs.
    """
    target = folder.resolve()
    if not any(path.resolve().is_relative_to(target) for path in given):
        files = [path for path in files if not (path.resolve().is_relative_to(target) and is_our_picture(path))]
    if not files:
        raise InputError(f"--draw: the only images are the drawings in {folder}")
    absolute = {path: Path(os.path.abspath(path)) for path in files}
    root = os.path.commonpath([path.parent for path in absolute.values()])
    places = {path: folder / absolute[path].relative_to(root) for path in files}
    drawings = {path: _viewable(place) for path, place in places.items()}
    if {path.resolve() for path in files} & {path.resolve() for path in drawings.values()}:
        raise InputError(f"--draw: {folder} holds the input images, which the drawings would replace")
    for drawing, count in Counter(map(_viewable, set(places.values()))).items():
        if count > 1:
            raise InputError(f"--draw: two of the images would both be drawn as {drawing}; rename one")
    for path, drawing in drawings.items():
        for destination in _frames_there(drawing) if path.suffix.lower() in VIDEO_SUFFIXES else [drawing]:
            check_picture_destination(destination)
    folder.mkdir(parents=True, exist_ok=True)
    return drawings


def save_drawing(image: Image.Image, path: Path, frame: int | None) -> None:
    if frame is not None:
        path = path.with_name(f"{path.stem}-{frame:0{FRAME_DIGITS}}.jpg")
    buffer = io.BytesIO()
    image.save(buffer, Image.registered_extensions()[path.suffix.lower()], quality=JPEG_QUALITY)
    write_picture(path, buffer.getvalue())


def _viewable(path: Path) -> Path:
    """Videos, and types that many viewers lack, are drawn as JPEG."""
    return path if path.suffix.lower() in COMMON_IMAGE_SUFFIXES else Path(f"{path}.jpg")


def _frames_there(drawing: Path) -> list[Path]:
    return list(drawing.parent.glob(f"{glob.escape(drawing.stem)}-{'[0-9]' * FRAME_DIGITS}.jpg"))
