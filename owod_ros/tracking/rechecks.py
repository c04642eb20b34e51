"""On video, a box's crop is embedded when the box is new or has changed, and not in every frame."""

from dataclasses import dataclass

import numpy as np

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import area, iou
from owod_ros.detection.second_look import Look, look_at
from owod_ros.learning.crops import EmbedCrop
from owod_ros.tracking.motion import move_boxes
from owod_ros.tracking.tracker import MISSES_ALLOWED

CROPS_A_FRAME = 3  # together they take about as long as the backbone; further boxes wait for the next frame
SAME_PLACE = 0.5  # IoU with where the camera's turn puts the box of the last frame
SAME_LOOKS = 0.9  # the cosine of the backbone's embeddings, now and when the crop was cut
MOST_GROWTH = 1.6  # of the area since then, either way
# The backbone cannot tell look-alikes apart, so one may have taken another's place unnoticed.
OLDEST = 15  # frames


@dataclass(eq=False)
class _Check:
    box: np.ndarray  # where it was last seen
    area: float  # this and the two embeddings are from when the crop was cut
    looks: np.ndarray
    embedding: np.ndarray
    age: int = 0
    misses: int = 0


class Rechecks:
    def __init__(self) -> None:
        self._checks: list[_Check] = []

    def clear(self) -> None:
        self._checks = []

    def look_at(self, rgb: np.ndarray, turn: np.ndarray | None, embed_crop: EmbedCrop, may_wait: bool) -> Look:
        """For the next frame. With no `turn` [3, 3] it is of a new scene, and is looked at as a photograph is.

        `may_wait` says that more frames will soon come, to which some of the work can be left.
        """
        self._follow(turn)
        afresh = look_at(rgb, embed_crop)

        def look(wanted: Features) -> list[np.ndarray | None]:
            checks = self._match(wanted)
            due = [row for row, check in enumerate(checks) if check is None or _has_changed(check, wanted, row)]
            for row in due:
                checks[row] = None
            ages = {row: check.age for row, check in enumerate(checks) if check and check.age > OLDEST}
            if turn is None or not may_wait:
                due += ages
            else:
                due = due[:CROPS_A_FRAME] or sorted(ages, key=ages.__getitem__)[-1:]
            for row, embedding in zip(due, afresh(wanted.take(np.array(due, int))), strict=True):
                assert embedding is not None
                checks[row] = _Check(wanted.boxes[row], area(wanted.boxes)[row], wanted.embeddings[row], embedding)
            self._checks += [check for check in checks if check]
            return [check.embedding if check else None for check in checks]

        return look

    def _follow(self, turn: np.ndarray | None) -> None:
        if turn is None:
            self.clear()
            return
        self._checks = [check for check in self._checks if check.misses < MISSES_ALLOWED]
        for check in self._checks:
            check.box = move_boxes(check.box[None], turn)[0]
            check.age += 1
            check.misses += 1

    def _match(self, wanted: Features) -> list[_Check | None]:
        """The earlier check of each box, which is taken off the list."""
        matched: list[_Check | None] = []
        for box in wanted.boxes:
            overlaps = iou(box[None], np.array([check.box for check in self._checks]).reshape(-1, 4))[0]
            check = self._checks.pop(overlaps.argmax()) if overlaps.max(initial=0) >= SAME_PLACE else None
            if check:
                check.box = box
                check.misses = 0
            matched.append(check)
        return matched


def _has_changed(check: _Check, wanted: Features, row: int) -> bool:
    growth = area(wanted.boxes[row]) / check.area
    return bool(check.looks @ wanted.embeddings[row] < SAME_LOOKS or not 1 / MOST_GROWTH < growth < MOST_GROWTH)
