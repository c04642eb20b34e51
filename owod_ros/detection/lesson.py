"""What one round of training adds to a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owod_ros.detection.shots import Shots

SHARPNESS = 10.0
# For lessons from a few views; chosen on the validation furniture.
ALIKE, MARGIN = 0.88, 0.08  # the cosine of two views of one thing, and its lead over the cosine to anything else
ALIKE_WEIGHT, MARGIN_WEIGHT = 4.0, 6.0
NEUTRAL = 0.05  # the similarity that leaves a box a little under the score that the name alone gives it


@dataclass(frozen=True)
class Lesson:
    """PASS's output for K classes. Lessons do not share weights, so a new one leaves the others as they were."""

    shots: Shots
    selected: Sequence[str]  # the names of the N' attributes
    attributes: np.ndarray  # [N', D], trained, in the shots' space
    id_scores: np.ndarray  # [N']
    mapping: np.ndarray  # [N', K], W with the ID scores applied; each column sums to one
    others: np.ndarray | None = None  # [Q, D], what else was in the images of a one-class lesson from a few views

    def similarity(self, embeddings: np.ndarray) -> np.ndarray:
        """Eq. 8's evidence [N, K]. A soft maximum stands for its sum: one good attribute is enough for a class."""
        activations = np.exp(SHARPNESS * self.shots.space(embeddings) @ self.attributes.T)
        evidence = np.log(activations @ self.mapping) / SHARPNESS
        if self.others is None:
            return evidence
        # With one class, the fit had nothing to tell it from. So it speaks only for boxes that are like its shots.
        own, other = ((embeddings @ rows.T).max(1, initial=0)[:, None] for rows in (self.shots.embeddings, self.others))
        doubt = ALIKE_WEIGHT * (ALIKE - 2 * self._variety - own).clip(min=0)
        doubt += MARGIN_WEIGHT * (MARGIN - self._variety - own + other).clip(min=0)
        return np.maximum(evidence - doubt, evidence.clip(max=NEUTRAL))

    @cached_property
    def _variety(self) -> float:
        """Shots that differ among themselves teach a kind of thing, and then less likeness will do."""
        shots = self.shots.embeddings
        nearest = (shots @ shots.T - 2 * np.eye(len(shots))).max(1)
        return max(ALIKE - float(np.median(nearest)), 0.0) if len(shots) > 1 else 0.0
