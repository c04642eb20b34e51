"""Runs episodes on cached views and keeps their outcomes. Every table is made from these."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from active_recognition_ros.recognition.agent import Agent
from active_recognition_ros.recognition.concepts import SHARPNESS, Concepts
from active_recognition_ros.recognition.confidence import verdicts
from active_recognition_ros.recognition.episode import run_episode
from active_recognition_ros.recognition.strategies import MoveChooser
from active_recognition_ros.recognition.views import Views
from second_look_training.views.worlds import CachedWorld


def _vote(logits: Tensor) -> Tensor:
    votes = functional.one_hot(logits.argmax(-1), logits.shape[-1]).sum(1)
    return votes + logits.softmax(-1).mean(1)  # ties go to the higher mean


def _most_confident(logits: Tensor) -> Tensor:
    return logits[torch.arange(len(logits)), logits.softmax(-1).amax(-1).argmax(1)]


# The paper's simple ways to fuse: from each view's logits [B, T, K] to scores [B, K].
RULES: dict[str, Callable[[Tensor], Tensor]] = {
    "last prediction": lambda logits: logits[:, -1],
    "average feature": lambda logits: logits.mean(1),
    "average prediction": lambda logits: logits.softmax(-1).mean(1),
    "max prediction": _most_confident,
    "vote": _vote,
}


@dataclass(frozen=True)
class Trace:
    """B episodes after each of S views. An episode that has stopped keeps its last outcome."""

    rank: Tensor  # [B, S]; the labels that score above the true one
    confident: Tensor  # [B, S]
    rejected: Tensor  # [B, S]; confident of "none of these"
    metres: Tensor  # [B, S]
    views: Views

    def outcome(self, views: int = 0) -> dict[str, float]:
        """Means over the episodes after so many views, or at their end."""
        rank, confident, rejected, metres = (
            column[:, : views or None][:, -1] for column in (self.rank, self.confident, self.rejected, self.metres)
        )
        shares = {"confident": confident, "right and confident": confident & (rank == 0), "rejected": rejected}
        return (
            _accuracy(rank)
            | {k: 100 * v.float().mean().item() for k, v in shares.items()}
            | {"metres": metres.mean().item()}
        )


@dataclass(frozen=True)
class Quiz:
    concepts: Concepts
    truth: Tensor  # [B]; the number of labels where the true class is none of them

    def rank(self, scores: Tensor) -> Tensor:
        """`scores` is [B, K]. A tie or a NaN counts against the true label."""
        scores = functional.pad(scores, (0, 1), value=-torch.inf)
        return (~(scores < scores.gather(1, self.truth[:, None]))).sum(1) - 1

    def by_rule(self, views: Views, rule: str) -> dict[str, float]:
        texts = self.concepts.embeddings[: len(self.concepts.labels)]
        return _accuracy(self.rank(RULES[rule](SHARPNESS * views.features @ texts.T)))

    def run(
        self, world: CachedWorld, agent: Agent, choose: MoveChooser, moves: int, stop: float | None = None
    ) -> Trace:
        """With `stop`, an episode ends once it has that confidence."""
        rows: list[list[Tensor]] = []
        ended = torch.zeros_like(self.truth, dtype=torch.bool)
        for step in run_episode(world, agent, self.concepts, choose, moves):
            row = [self.rank(step.belief[:, :-1]), *verdicts(step.belief, stop or 1), world.travelled]
            if ended.any():
                row = [torch.where(ended, old, new) for old, new in zip(rows[-1], row, strict=True)]
            rows.append(row)
            if stop and (ended := ended | step.settles(stop)).all():
                break
        rank, confident, rejected, metres = (torch.stack(column, 1) for column in zip(*rows, strict=True))
        return Trace(rank, confident, rejected, metres, step.views)


def _accuracy(rank: Tensor) -> dict[str, float]:
    return {f"top-{k}": 100 * (rank < k).float().mean().item() for k in (1, 3)}
