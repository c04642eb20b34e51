"""The detector in simulated rooms of validation pieces, on its defaults: boxes, positions and ids."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from owod_ros.detection.boxes import area, iou
from owod_ros.detection.detections import Detections
from owod_ros.detection.detector import DEFAULT_THRESHOLD, Detector
from owod_ros.placement import DepthPicture, Extent
from owod_ros.tracking.stream import Stream
from second_look_training.average_precision import MATCH
from second_look_training.detector_evaluation import LEAST_AREA
from second_look_training.scoring.scenes import SceneView, turning_views

TURN_FRAMES = round(math.tau / 1.5 * 7)  # once round at 1.5 rad/s, at seven frames a second
PHOTOGRAPH_EVERY = 4  # of those frames are also scored alone
ON_THE_OBJECT = 0.05  # metres from its visible surface


def evaluate_in_rooms(detector: Detector, seeds: Sequence[int]) -> dict[str, float | None]:
    shares: dict[str, list[bool]] = defaultdict(list)
    on_empty_frames: list[int] = []
    ids = passed_on = 0
    for seed in tqdm(seeds, "rooms", unit="room", disable=None):
        stream = Stream()
        objects_of: dict[int, set[int]] = defaultdict(set)
        for number, view in enumerate(turning_views(seed, "val", TURN_FRAMES)):
            depth = DepthPicture(view.depth, view.lens)
            published = stream(detector, view.rgb, depth=lambda depth=depth: depth)  # type: ignore[misc]
            shares["pieces with a box while turning %"] += _have_boxes(view, published)
            for row, index in _matches(view, published):
                objects_of[published.ids[row]].add(index)
                shares["positions on the object %"].append(_is_on(view, index, depth, published.boxes[row]))
            if number % PHOTOGRAPH_EVERY == 0:
                features = detector.backbone(view.rgb)
                alone = detector.head.detect(features, DEFAULT_THRESHOLD, view.rgb)
                with_depth = detector.head.detect(features, DEFAULT_THRESHOLD, view.rgb, depth.relief)
                shares["pieces with a box in one picture %"] += _have_boxes(view, alone)
                shares["... with depth %"] += _have_boxes(view, with_depth)
            if (view.objects < 0).all():
                on_empty_frames.append(len(published))
        ids += len(objects_of)
        passed_on += sum(len(objects) > 1 for objects in objects_of.values())
    return {
        **{name: 100 * float(np.mean(marks)) if marks else None for name, marks in shares.items()},
        "pieces in those pictures": len(shares["... with depth %"]),
        "empty frames": len(on_empty_frames),
        "boxes an empty frame": float(np.mean(on_empty_frames)) if on_empty_frames else None,
        "ids": ids,
        "ids that passed to another object": passed_on,
    }


def _have_boxes(view: SceneView, found: Detections) -> list[bool]:
    """For each piece that is at least half in view, and not tiny."""
    counted = (view.in_view >= 0.5) & (area(view.boxes) >= LEAST_AREA)
    return (iou(view.boxes[counted], found.boxes).max(1, initial=0) >= MATCH).tolist()


def _matches(view: SceneView, found: Detections) -> list[tuple[int, int]]:
    """The row of each box that fits one object and no other, with that object's index."""
    fits = iou(found.boxes, view.boxes) >= MATCH
    return [(row, view.indices[fits[row].argmax()]) for row in np.flatnonzero(fits.sum(1) == 1).tolist()]


def _is_on(view: SceneView, index: int, depth: DepthPicture, box: np.ndarray) -> bool:
    extent = Extent.of(depth.surface(box))
    surface = view.lens.unproject(np.where(view.objects == index, view.depth, np.nan), samples=view.lens.width)
    return extent is not None and bool(np.linalg.norm(surface - extent.position, axis=1).min() <= ON_THE_OBJECT)
