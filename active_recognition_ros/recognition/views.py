"""What an agent has seen of its targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition.encoder import thumbnail
from active_recognition_ros.recognition.orbit import PROPRIOCEPTION
from owod_ros.runtime.encoder import Encoder

SAME_VIEW = 0.98  # the cosine above which a view only repeats another
NEARBY = 0.1  # the fall in cosine over which two views cease to be the same evidence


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
        if pose is None:
            pose = np.zeros(PROPRIOCEPTION, np.float32)
        fields = (encoder.embed_view(rgb), thumbnail(rgb), pose, seen)
        return Views(*(torch.tensor(field)[None, None] for field in fields))

    @staticmethod
    def join(parts: Sequence["Views"]) -> "Views":
        """The views of the same targets, one part after another."""
        return Views(
            features=torch.cat([part.features for part in parts], dim=1),
            thumbnails=torch.cat([part.thumbnails for part in parts], dim=1),
            proprioception=torch.cat([part.proprioception for part in parts], dim=1),
            seen=torch.cat([part.seen for part in parts], dim=1),
        )

    def first(self, count: int) -> "Views":
        return Views(*(field[:, :count] for field in vars(self).values()))

    def of_targets(self, rows: Tensor) -> "Views":
        return Views(*(field[rows] for field in vars(self).values()))

    @property
    def informative(self) -> Tensor:
        """[B, T]: the views that show the target and do not repeat an earlier one."""
        alike = self.features @ self.features.mT > SAME_VIEW
        like_a_seen_view = alike & self.seen[:, None]
        repeats_earlier = like_a_seen_view.tril(-1).any(-1)
        return self.seen & ~repeats_earlier

    @property
    def distinct_count(self) -> Tensor:
        """[B]: how many unlike views these are worth. Each shares its weight with those that resemble it."""
        used = self.informative
        likeness = ((self.features @ self.features.mT - 1) / NEARBY).exp()
        crowding = (likeness * used[:, None]).sum(-1).clamp(min=1)
        return (used / crowding).sum(1).clamp(min=1)
