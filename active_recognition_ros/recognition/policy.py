"""Where to look next (Fan et al., section 4.3)."""

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import TOP_K, Concepts, standardize
from active_recognition_ros.recognition.cues import CUES
from active_recognition_ros.recognition.orbit import PROPRIOCEPTION
from active_recognition_ros.recognition.views import Views

HIDDEN = 64
# What the policy gets of a view, beside its thumbnail: our cues, the paper's similarities to the base classes,
# or the encoder's whole feature, as in the paper's ablation.
DESIGNS = ("cues", "paper", "features")


class Policy(nn.Module):
    """A three-layer image encoder and a GRU, with an actor and a critic."""

    def __init__(self, design: str, base_concepts: Tensor, moves: int) -> None:
        super().__init__()
        self.design, self.base_concepts = design, nn.Buffer(base_concepts)  # [|C_B|, D]
        self.image_encoder = nn.Sequential(
            *(nn.Conv2d(3, 8, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(16, 16, 4), nn.ReLU(), nn.Flatten()),
        )
        appearance = {"cues": CUES + 2 * TOP_K, "paper": len(base_concepts), "features": base_concepts.shape[1]}[design]
        self.gru = nn.GRU(16 + appearance + PROPRIOCEPTION + 1 + moves, HIDDEN, batch_first=True)
        self.actor, self.critic = nn.Linear(HIDDEN, moves), nn.Linear(HIDDEN, 1)

    def describe(self, views: Views, cues: Tensor, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The inputs [B, T, S] beside the image, given the moves [B, T, M] that were allowed at each view."""
        features, seen = views.features, views.seen[..., None]
        if self.design == "cues":
            so_far = (features * seen).cumsum(1)
            appearance = torch.cat([cues, concepts.similarity(features), concepts.similarity(so_far)], -1)
        elif self.design == "paper":
            appearance = standardize(features @ self.base_concepts.T) / 2
        else:
            appearance = features * features.shape[-1] ** 0.5 / 2
        return torch.cat([appearance * seen, views.proprioception, seen, allowed], -1)

    def forward(self, thumbnails: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Move logits [B, T, M] and values [B, T, 1] after each view of an episode."""
        images = self.image_encoder(thumbnails.flatten(0, 1).permute(0, 3, 1, 2) / 127.5 - 1)
        hidden, _ = self.gru(torch.cat([images.unflatten(0, state.shape[:2]), state], -1))
        return self.actor(hidden), self.critic(hidden)
