"""What one round of training adds to a detector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from owod_ros.runtime.text import normalize

SHARPNESS = 10.0


@dataclass(frozen=True)
class Space:
    """Embeddings less what most boxes of the training images share, so that cosines tell their objects apart."""

    centre: np.ndarray  # [D]
    axes: np.ndarray  # [D, R], the directions in which boxes vary most
    damping: np.ndarray  # [R], the share of each that is taken out

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        centred = embeddings - self.centre
        return normalize(centred - (centred @ self.axes * self.damping) @ self.axes.T)


@dataclass(frozen=True)
class Lesson:
    """PASS's output for K classes. Lessons do not share weights, so a new one leaves the others as they were."""

    classes: Sequence[str]
    space: Space
    shots: np.ndarray  # [K], how many each class had
    selected: np.ndarray  # [N'], places in the attribute pool
    attributes: np.ndarray  # [N', D], trained, in `space`
    id_scores: np.ndarray  # [N']
    mapping: np.ndarray  # [N', K], W with the ID scores applied; each column sums to one

    def similarity(self, embeddings: np.ndarray) -> np.ndarray:
        """Eq. 8's evidence [N, K]. A soft maximum stands for its sum: one good attribute is enough for a class."""
        activations = np.exp(SHARPNESS * self.space(embeddings) @ self.attributes.T)
        return np.log(activations @ self.mapping) / SHARPNESS
