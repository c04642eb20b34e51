"""What an agent has seen of its targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition.encoder import thumbnail
from active_recognition_ros.recognition.orbit import PROPRIOCEPTION
from owod_ros.runtime.encoder import Encoder

SAME_VIEW = 0.98  # cosine


@dataclass(frozen=True)
class Views:
    """T views of each of B targets."""

    features: Tensor  # [B, T, D], of unit length
    thumbnails: Tensor  # uint8 [B, T, 32, 32, 3]
    proprioception: Tensor  # [B, T, P]
    seen: Tensor  # bool [B, T]; false where the target was hidden

    @staticmethod
    def of_image(encoder: Encoder, rgb: np.ndarray, pose: np.ndarray | None = None, seen: bool = True) -> "Views":
        """One view of one target. `pose` [P] is its proprioception, which a photograph lacks."""
        pose = np.zeros(PROPRIOCEPTION, np.float32) if pose is None else pose
        return Views(*(torch.tensor(x)[None, None] for x in (encoder.embed_view(rgb), thumbnail(rgb), pose, seen)))

    @staticmethod
    def join(parts: Sequence["Views"]) -> "Views":
        return Views(*(torch.cat(field, dim=1) for field in zip(*(vars(p).values() for p in parts), strict=True)))

    def first(self, count: int) -> "Views":
        return Views(*(field[:, :count] for field in vars(self).values()))

    @property
    def informative(self) -> Tensor:
        """[B, T]: the views that show the target and do not repeat an earlier one."""
        repeats = (self.features @ self.features.mT > SAME_VIEW) & self.seen[:, None]
        return self.seen & ~repeats.tril(-1).any(-1)
