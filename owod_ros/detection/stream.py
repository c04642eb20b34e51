"""Detection on a camera's frames: upright, with stable ids, and without running the backbone on a still picture."""

import time
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from owod_ros.camera import Rotation
from owod_ros.detection.backbone import Features
from owod_ros.detection.change import Sketch
from owod_ros.detection.detections import Detections
from owod_ros.detection.detector import Detector
from owod_ros.detection.head import Head
from owod_ros.detection.shots import Example
from owod_ros.detection.tracking import Tracker

RECENT_FRAMES = 5
AGEING = 1.0  # seconds of a still picture that count as one frame, so that an object which has left loses its id


@dataclass(frozen=True)
class Sighted:
    detections: Detections  # in the frame as it was given
    ids: list[int]


@dataclass(frozen=True)
class _Look:
    """A frame that the backbone saw. Its boxes are in the upright picture."""

    sketch: Sketch
    shape: tuple[int, ...]
    features: Features
    head: Head
    detections: Detections
    sighted: Sighted
    time: float


class Stream:
    def __init__(self, threshold: float, rotation: Rotation, reuse: bool = True) -> None:
        self.rotation, self._threshold, self._reuse = rotation, threshold, reuse
        self.inferences, self.seconds = 0, 0.0  # how often the backbone has run, and how long the last run took
        self._tracker = Tracker()
        self._looks: deque[_Look] = deque(maxlen=RECENT_FRAMES)

    def restart(self) -> None:
        """The next frame does not follow the last. No id is used again."""
        self._tracker.clear()
        self._looks.clear()

    def __call__(self, detector: Detector, rgb: np.ndarray) -> Sighted:
        """While nothing changes, the very same object is returned, for up to AGEING seconds."""
        started, sketch, head = time.monotonic(), Sketch(rgb), detector.head
        if self._looks and self._looks[-1].shape != rgb.shape:
            self.restart()
        # Against the frame that was looked at, and not the last one, so that a slow change adds up.
        last = self._looks[-1] if self._reuse and self._looks and sketch.matches(self._looks[-1].sketch) else None
        if last and last.head is head and started - last.time < AGEING:
            return last.sighted
        upright = self.rotation.image(rgb)
        features = last.features if last else detector.backbone(upright)
        detections = last.detections if last and last.head is head else head.detect(features, self._threshold, upright)
        ids = self._tracker.update(detections.boxes, detections.embeddings)
        sighted = Sighted(replace(detections, boxes=self.rotation.boxes_back(detections.boxes, upright)), ids)
        look = _Look(last.sketch if last else sketch, rgb.shape, features, head, detections, sighted, time.monotonic())
        if last:
            self._looks[-1] = look
        else:
            self._looks.append(look)
            self.inferences, self.seconds = self.inferences + 1, look.time - started
        return sighted

    def examples_of(self, id_: int, label: str) -> list[Example]:
        """An object as the last few different frames showed it. Any thread may ask."""
        return [
            Example(look.features, look.detections.boxes[[look.sighted.ids.index(id_)]], [label])
            for look in self._looks.copy()
            if id_ in look.sighted.ids
        ]
