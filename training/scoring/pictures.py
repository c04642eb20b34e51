"""The pictures that a scorer is fitted on. They are files in the cache, so that a stopped run resumes."""

import functools
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from owod_ros.detection.boxes import area
from owod_ros.images import read_image
from owod_ros.storage import cache_folder, digest, read_json, write_atomically
from second_look_training.datasets import Sample
from second_look_training.scoring.scenes import VIEWS_A_SCENE, SceneView, close_views, room_views, turning_views

VERSION = 1  # raise it when the pictures change
LEAST_SHOWN = 0.2  # of an object; a box on a smaller piece of it is neither right nor wrong
SMALLEST_CUT = 96  # pixels
CUTS = 3  # of each photograph
SPOILT_SHARE = 0.3  # of cuts and renderings: blurred, dim and noisy, as a robot's camera gives them
BLANKS = 60


@dataclass(frozen=True)
class Picture:
    sample: Sample
    origin: str  # the photograph or the scene; pictures of one origin stay on one side of any split


Made = tuple[np.ndarray, np.ndarray, Sequence[str], np.ndarray]  # RGB, boxes in pixels, labels, shares in view


def photograph_pictures(samples: Sequence[Sample]) -> Iterator[Picture]:
    """Each photograph, and cuts of it in which things are larger, mirrored and cut by the edge."""
    for sample in samples:
        origin = digest(sample.image.read_bytes(), sample.boxes.tolist(), list(sample.labels))
        yield Picture(sample, origin)
        yield from _cached(origin, functools.partial(_cuts, sample))


def scene_pictures(scenes: int, use: str) -> Iterator[Picture]:
    """Two in three scenes are rooms or small things seen from many places, and the rest rooms as a robot turns."""
    for seed in range(scenes):
        if seed >= scenes * 2 // 3:
            yield from _cached(f"turn-{use}-{seed}", functools.partial(_shown, turning_views(seed, use, VIEWS_A_SCENE)))
        else:
            views = room_views(seed, use) if seed % 5 < 3 else close_views(seed, use)
            yield from _cached(f"scene-{use}-{seed}", functools.partial(_shown, views))


def blank_pictures(most: int) -> Iterator[Picture]:
    """Dark frames, glare and bare surfaces."""

    def make(rng: np.random.Generator) -> Iterator[Made]:
        for _ in range(BLANKS):
            level = rng.choice([3, 15, 40, 120, 200, 250]) * rng.uniform(0.8, 1.1, 3)
            cells = rng.integers(2, 12)
            shading = cv2.resize(rng.normal(1, 0.2 / cells, (cells, cells)), (640, 480), interpolation=cv2.INTER_CUBIC)
            rgb = level * shading[..., None] + rng.normal(0, rng.uniform(0, 8), (480, 640, 3))
            yield rgb.clip(0, 255).astype(np.uint8), np.empty((0, 4)), [], np.empty(0)

    return islice(_cached("blank", make), most)


def _shown(views: Iterator[SceneView], rng: np.random.Generator) -> Iterator[Made]:
    for view in views:
        shown = np.where(view.in_view > 0, view.in_view, 1)  # a table's share is not known
        yield _perhaps_spoilt(view.rgb, rng), view.boxes, view.kinds, shown


def _cuts(sample: Sample, rng: np.random.Generator) -> Iterator[Made]:
    rgb = read_image(sample.image)
    size = np.array(rgb.shape[1::-1])
    boxes = sample.boxes * np.tile(size, 2)
    for number in range(CUTS):
        extent = size * rng.uniform(*((0.85, 1), (0.5, 0.85), (0.2, 0.5))[number])
        corner = rng.uniform(0, size - extent)
        if number == CUTS - 1 and len(boxes) and rng.random() < 0.7:  # one object fills the view
            box = boxes[rng.choice(len(boxes), p=np.sqrt(area(boxes)) / np.sqrt(area(boxes)).sum())]
            extent = (np.array([4 / 3, 1]) * (box[2:] - box[:2]).mean() * rng.uniform(0.7, 2)).clip(SMALLEST_CUT, size)
            corner = ((box[:2] + box[2:] - extent) / 2 + rng.normal(0, 0.15, 2) * extent).clip(0, size - extent)
        x, y = corner.astype(int)
        width, height = np.ceil(extent).astype(int)
        cut = rgb[y : y + height, x : x + width]
        height, width = cut.shape[:2]
        inside = (boxes - (x, y, x, y)).clip(0, (width, height, width, height))
        shown = area(inside) / area(boxes)
        shown[area(inside) > 0.5 * width * height] = 1  # whatever is outside, it is plainly there
        if number % 2 == 0:
            cut = cut[:, ::-1]
            inside = np.column_stack([width - inside[:, 2], inside[:, 1], width - inside[:, 0], inside[:, 3]])
        yield _perhaps_spoilt(np.ascontiguousarray(cut), rng), inside, sample.labels, shown


def _perhaps_spoilt(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() >= SPOILT_SHARE:
        return rgb
    blurred = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 2) * rgb.shape[1] / 640)
    spoilt = blurred * rng.uniform(0.4, 1.2) + rng.normal(0, rng.uniform(0, 6), rgb.shape)
    return spoilt.clip(0, 255).astype(np.uint8)


def _cached(origin: str, make: Callable[[np.random.Generator], Iterator[Made]]) -> Iterator[Picture]:
    folder = cache_folder("scorer_pictures", str(VERSION))
    index = folder / f"{origin}.json"
    if not index.exists():
        made = make(np.random.default_rng(int(digest(origin), 16)))
        entries = [_store(folder / f"{origin}-{number}.jpg", *parts) for number, parts in enumerate(made)]
        write_atomically(index, json.dumps(entries).encode())
    for entry in read_json(index):
        boxes, doubtful = (np.array(entry[key], np.float32).reshape(-1, 4) for key in ("boxes", "doubtful"))
        yield Picture(Sample(folder / entry["file"], boxes, entry["labels"], doubtful), origin)


def _store(path: Path, rgb: np.ndarray, boxes: np.ndarray, labels: Sequence[str], shown: np.ndarray) -> dict:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=95)
    write_atomically(path, buffer.getvalue())
    fractions = boxes / (rgb.shape[1::-1] * 2)
    clear = shown >= LEAST_SHOWN
    return {
        "file": path.name,
        "boxes": fractions[clear].tolist(),
        "labels": [labels[row] for row in np.flatnonzero(clear).tolist()],
        "doubtful": fractions[~clear & (shown > 0)].tolist(),
    }
