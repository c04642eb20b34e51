"""What one round of training adds to a detector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from owod_ros.detection.shots import Shots

SHARPNESS = 10.0


@dataclass(frozen=True)
class Lesson:
    """PASS's output for K classes. Lessons do not share weights, so a new one leaves the others as they were."""

    shots: Shots
    selected: Sequence[str]  # the names of the N' attributes
    attributes: np.ndarray  # [N', D], trained, in the shots' space
    id_scores: np.ndarray  # [N']
    mapping: np.ndarray  # [N', K], W with the ID scores applied; each column sums to one

    def similarity(self, embeddings: np.ndarray) -> np.ndarray:
        """Eq. 8's evidence [N, K]. A soft maximum stands for its sum: one good attribute is enough for a class."""
        activations = np.exp(SHARPNESS * self.shots.space(embeddings) @ self.attributes.T)
        return np.log(activations @ self.mapping) / SHARPNESS
