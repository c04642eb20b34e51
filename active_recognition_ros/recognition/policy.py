"""Where to look next (Fan et al., section 4.3)."""

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import TOP_K, Concepts, standardize
from active_recognition_ros.recognition.cues import CUES
from active_recognition_ros.recognition.orbit import PROPRIOCEPTION
from active_recognition_ros.recognition.views import Views

HIDDEN = 64  # units of the GRU
IMAGE_FEATURES = 16  # that a thumbnail is reduced to
MID_GREY = 127.5  # maps pixels to between -1 and 1
INPUT_DEVIATIONS = 2  # standardised inputs are divided by this, so that most lie between -1 and 1


class Policy(nn.Module):
    """A three-layer image encoder and a GRU, with an actor and a critic.

    Its design says what it gets of a view, beside the thumbnail: our "cues", the similarities to the base classes as in
    the "paper", or the encoder's whole "features", as in the paper's ablation.
    """

    def __init__(self, design: str, base_concepts: Tensor, moves: int) -> None:
        super().__init__()
        self.design = design
        self.base_concepts = nn.Buffer(base_concepts)  # [|C_B|, D]
        self.image_encoder = nn.Sequential(
            nn.Conv2d(3, 8, kernel_size=4, stride=4),  # 32 pixels to 8
            nn.ReLU(),
            nn.Conv2d(8, 16, kernel_size=3, stride=2, padding=1),  # to 4
            nn.ReLU(),
            nn.Conv2d(16, IMAGE_FEATURES, kernel_size=4),  # to 1
            nn.ReLU(),
            nn.Flatten(),
        )
        base_classes, dimensions = base_concepts.shape
        appearance = {"cues": CUES + 2 * TOP_K, "paper": base_classes, "features": dimensions}[design]
        seen_flag = 1
        inputs = IMAGE_FEATURES + appearance + PROPRIOCEPTION + seen_flag + moves
        self.gru = nn.GRU(inputs, HIDDEN, batch_first=True)
        self.actor = nn.Linear(HIDDEN, moves)
        self.critic = nn.Linear(HIDDEN, 1)

    def describe(self, views: Views, cues: Tensor, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The inputs [B, T, S] beside the image, given the moves [B, T, M] that were allowed at each view."""
        features = views.features
        seen = views.seen[..., None]
        if self.design == "cues":
            so_far = features.masked_fill(~seen, 0).cumsum(1)
            appearance = torch.cat([cues, concepts.similarity(features), concepts.similarity(so_far)], -1)
        elif self.design == "paper":
            appearance = standardize(features @ self.base_concepts.T) / INPUT_DEVIATIONS
        else:
            dimensions = features.shape[-1]
            appearance = features * dimensions**0.5 / INPUT_DEVIATIONS
        appearance = appearance.masked_fill(~seen, 0)
        return torch.cat([appearance, views.proprioception, seen, allowed], -1)

    def forward(self, thumbnails: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Move logits [B, T, M] and values [B, T, 1] after each view of an episode."""
        pixels = thumbnails.flatten(0, 1).permute(0, 3, 1, 2) / MID_GREY - 1
        images = self.image_encoder(pixels).unflatten(0, state.shape[:2])
        hidden, _ = self.gru(torch.cat([images, state], -1))
        return self.actor(hidden), self.critic(hidden)
