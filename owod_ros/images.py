"""Reads image files, folders and videos as RGB arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from owod_ros.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg"}
MAX_PIXELS = 80_000_000


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}x{height} is past the limit of {MAX_PIXELS:,} pixels")


@contextmanager
def open_image(
    source: Path | BinaryIO, name: object = None, formats: tuple[str, ...] | None = None
) -> Iterator[Image.Image]:
    """Only the header is read at first. A failure then or later is an error that begins with `name`, or the path."""
    name = name or source
    try:
        with Image.open(source, formats=formats) as image:
            check_size(name, *image.size)
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{name}: not an image") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None


def read_image(source: Path | BinaryIO, name: object = None) -> np.ndarray:
    """uint8 RGB [H, W, 3], turned as its EXIF says, with any transparency over white."""
    with open_image(source, name) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            image = Image.fromarray(to_8_bits(np.asarray(image)))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB"))


def image_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_image` would give, from the header alone."""
    with open_image(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if on_its_side else image.size


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Keep the top 8 bits in use: cameras put 10, 12 or 16 bits into 16."""
    return (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)


def list_images(folder: Path) -> list[Path]:
    """The images in and below a folder, less hidden ones such as macOS's `._` files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def expand(paths: Sequence[Path]) -> list[Path]:
    """Replace folders by their images, and check that every path exists."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found = list_images(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no images")
        files += found
    return files


def read_frames(path: Path) -> Iterator[tuple[int | None, np.ndarray]]:
    """A video's frames with their numbers, or an image with None."""
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        yield None, read_image(path)
        return
    video, number = cv2.VideoCapture(str(path.resolve())), 0
    try:
        check_size(path, int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        while video.grab():
            yield number, cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)
            number += 1
    finally:
        video.release()
    if not number:
        raise InputError(f"{path}: not a video that OpenCV can read")
