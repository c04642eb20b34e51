"""Keeps an object's id from frame to frame."""

from dataclasses import dataclass

import numpy as np

from owod_ros.detection.boxes import iou

MISSES_ALLOWED = 5  # frames
LEAST_MATCH = 0.3


@dataclass
class _Track:
    id: int
    box: np.ndarray
    embedding: np.ndarray
    misses: int = 0


class Tracker:
    """Matches boxes by overlap and by appearance, since a slow detector on a turning robot leaves little overlap."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._last_id = 0

    def clear(self) -> None:
        self._tracks = []

    def update(self, boxes: np.ndarray, embeddings: np.ndarray) -> list[int]:
        """The ids, never 0, of boxes [N, 4] with unit embeddings [N, D]."""
        matched: dict[int, _Track] = {}
        if self._tracks and len(boxes):
            affinity = self._affinity(boxes, embeddings)
            while affinity.max() >= LEAST_MATCH:
                row, column = divmod(int(affinity.argmax()), len(self._tracks))
                matched[row] = self._tracks[column]
                affinity[row], affinity[:, column] = -1, -1
        for track in self._tracks:
            track.misses += 1
        for row, (box, embedding) in enumerate(zip(boxes, embeddings, strict=True)):
            if row not in matched:
                self._last_id = self._last_id % (2**32 - 1) + 1
                matched[row] = _Track(self._last_id, box, embedding)
                self._tracks.append(matched[row])
            matched[row].box, matched[row].embedding, matched[row].misses = box, embedding, 0
        self._tracks = [track for track in self._tracks if track.misses <= MISSES_ALLOWED]
        return [matched[row].id for row in range(len(boxes))]

    def _affinity(self, boxes: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """[N, T]: overlap, plus a share for looking alike and having a like size."""
        previous = np.stack([track.box for track in self._tracks])
        cosine = embeddings @ np.stack([track.embedding for track in self._tracks]).T
        same_size = iou(*(corners - np.tile(corners[:, :2], 2) for corners in (boxes, previous)))
        return iou(boxes, previous) + 0.7 * same_size * ((cosine - 0.7) / 0.3).clip(min=0)
