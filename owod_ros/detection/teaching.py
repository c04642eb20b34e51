"""A detector that learns and forgets while it runs."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from owod_ros.detection.backbone import Backbone
from owod_ros.detection.detector import Detector
from owod_ros.detection.fit import fit
from owod_ros.detection.head import Head
from owod_ros.detection.lesson import ALIKE, Lesson
from owod_ros.detection.model import Model
from owod_ros.detection.queries import embed_attributes, embed_classes
from owod_ros.detection.shots import Example, collect_others, collect_shots
from owod_ros.detection.vocabulary import name_key, nouns
from owod_ros.errors import InputError
from owod_ros.storage import MANIFEST, require_match

MAX_IMAGES = 100
MAX_OTHERS = 600


def default_memory(node_name: str) -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data / "second_look" / "lessons" / node_name.strip("/")


class TeachableDetector(Detector):
    """Lessons are kept in the folder `memory`, apart from the model, which is never written to.

    A change is saved first and then takes effect in one assignment, so detection may go on in another thread.
    """

    def __init__(self, model: Model, backbone: Backbone, memory: Path) -> None:
        self._base, self._memory, self._lock = model, memory, threading.Lock()
        self._taught: Sequence[Lesson] = ()
        if (memory / MANIFEST).exists():
            stored = Model.load(memory)
            if stored.lessons:
                require_match(memory, vars(stored), {"backbone": model.backbone})
            self._taught = stored.lessons
        super().__init__(model.with_lessons(self._taught), backbone)

    def set_classes(self, classes: Sequence[str]) -> None:
        """Taught classes stay, whatever the list."""
        with self._lock:
            self._adopt(self._base.with_classes(classes), self._taught)

    def example(self, label: str, rgb: np.ndarray, box: np.ndarray) -> Example:
        height, width = rgb.shape[:2]
        clipped = box.clip(0, (width, height, width, height))
        if not (clipped[2:] > clipped[:2]).all():
            raise InputError(f"boxes: {box.tolist()} is not x0, y0, x1, y1 in a {width}x{height} image")
        return Example(self.backbone(rgb, tiles=1), clipped[None], [label])

    def teach(self, label: str, examples: Sequence[Example]) -> int:
        """Adds to what the label was taught before. Returns how many shots it now has."""
        with self._lock:
            embed, name = self.backbone.embed_texts, self.model.with_classes([label]).classes[0]
            queries, things = embed_classes(embed, [name]), embed_classes(embed, nouns())
            shots = collect_shots((replace(e, labels=[name]) for e in examples), [name], queries, things)
            lesson = fit(
                shots.after(self.model.taught_shots()), self.model.attributes, embed_attributes(embed, self.model)
            )
            earlier = self.model.latest_lessons().get(name_key(name))
            if earlier is None or earlier.others is not None:  # a class trained on a data set keeps its reach
                others = collect_others(examples, things)
                others = np.concatenate([others, earlier.others if earlier else others[:0]])
                unlike = (others @ lesson.shots.embeddings.T).max(1) < ALIKE  # the rest may be more of the class
                lesson = replace(lesson, others=others[unlike][:MAX_OTHERS])
            self._adopt(self._base, [*self._taught, lesson])
            return len(lesson.shots.labels)

    def forget(self, label: str) -> None:
        with self._lock:
            kept = [lesson for lesson in self._taught if name_key(label) not in map(name_key, lesson.shots.classes)]
            if len(kept) == len(self._taught):
                raise InputError(f"label: {label!r} was never taught; the `classes` parameter removes other classes")
            self._adopt(self._base, kept)

    def undo(self) -> str:
        """Take back the last lesson, and return its label."""
        with self._lock:
            if not self._taught:
                raise InputError("there is no lesson to undo")
            *kept, last = self._taught
            self._adopt(self._base, kept)
            return ", ".join(last.shots.classes)

    def _adopt(self, base: Model, taught: Sequence[Lesson]) -> None:
        model = base.with_lessons(taught)
        head = Head(model, self.backbone.embed_texts)
        if taught is not self._taught:
            replace(base, classes=[], lessons=(), trained_on=()).with_lessons(taught).save(self._memory)
        self._base, self._taught, self.model, self.head = base, taught, model, head
