"""Where to look next (Fan et al., section 4.3)."""

from typing import Protocol

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import TOP_K, Concepts, standardize
from active_recognition_ros.recognition.orbit import MOVES, PROPRIOCEPTION
from active_recognition_ros.recognition.views import Views

HIDDEN = 64


class Policy(nn.Module):
    """A three-layer image encoder and a GRU, with an actor and a critic. It sees similarities, never a feature."""

    def __init__(self, base_concepts: Tensor) -> None:
        super().__init__()
        self.base_concepts = nn.Buffer(base_concepts)  # [|C_B|, D]
        self.image_encoder = nn.Sequential(
            *(nn.Conv2d(3, 8, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(16, 16, 4), nn.ReLU(), nn.Flatten()),
        )
        state = len(base_concepts) + TOP_K + PROPRIOCEPTION + 1 + len(MOVES)
        self.gru = nn.GRU(16 + state, HIDDEN, batch_first=True)
        self.actor, self.critic = nn.Linear(HIDDEN, len(MOVES)), nn.Linear(HIDDEN, 1)

    def describe(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The inputs [B, T, S] beside the image, given the moves [B, T, M] that were allowed at each view."""
        base_similarity = standardize(views.features @ self.base_concepts.T) / 2
        appearance = torch.cat([base_similarity, concepts.similarity(views.features)], -1) * views.seen[..., None]
        return torch.cat([appearance, views.proprioception, views.seen[..., None], allowed], -1)

    def forward(self, thumbnails: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Move logits [B, T, M] and values [B, T, 1] after each view of an episode."""
        images = self.image_encoder(thumbnails.flatten(0, 1).permute(0, 3, 1, 2) / 127.5 - 1)
        hidden, _ = self.gru(torch.cat([images.unflatten(0, state.shape[:2]), state], -1))
        return self.actor(hidden), self.critic(hidden)

    def logits(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        """[B, M] for the next move, minus infinity where it is blocked."""
        logits, _ = self(views.thumbnails, self.describe(views, allowed, concepts))
        return logits[:, -1].masked_fill(~allowed[:, -1], -torch.inf)

    def best_move(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        return self.logits(views, allowed, concepts).argmax(-1)


class MoveChooser(Protocol):
    def __call__(self, views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
        """The next move [B] of each episode, from its views and its allowed moves [B, T, M] so far."""


def random_move(views: Views, allowed: Tensor, concepts: Concepts) -> Tensor:
    return torch.multinomial(allowed[:, -1].float(), 1)[:, 0]
