"""From a fused feature to probabilities that mean what they say, and the rule for stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from active_recognition_ros.recognition.concepts import Concepts
from owod_ros.errors import InputError

DEFAULT_MIN_CONFIDENCE = 0.9


class Calibration(nn.Module):
    """A softmax over the labels and "none of these", with five numbers fitted on validation objects."""

    def __init__(self) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(100.0)))
        self.gain_per_view = nn.Parameter(torch.tensor(0.0))
        self.rival_bias = nn.Parameter(torch.tensor(0.0))
        self.bias_per_label = nn.Parameter(torch.tensor(0.0))
        self.floor = nn.Parameter(torch.tensor(0.0))  # in tenths: a cosine that stands for all unlisted things

    def forward(self, fused: Tensor, view_counts: Tensor, concepts: Concepts) -> Tensor:
        """Log probabilities [B, K + 1] from features [B, D]. The last is "none of these"."""
        count = len(concepts.labels)
        sharpness = (self.log_sharpness + self.gain_per_view * view_counts.log()).exp()[:, None]
        logits = sharpness * (fused @ concepts.embeddings.T)
        rivals = torch.cat([logits[:, count:], sharpness * self.floor / 10], dim=1).logsumexp(1, keepdim=True)
        none = rivals + self.rival_bias + self.bias_per_label * math.log(count)
        return torch.cat([logits[:, :count], none], dim=1).log_softmax(1)


@dataclass(frozen=True)
class Answer:
    top: list[tuple[str, float]]  # the best guesses, best first
    none_of_these: float
    min_confidence: float

    @staticmethod
    def of(belief: Tensor, labels: Sequence[str], min_confidence: float) -> "Answer":
        """`belief` [K + 1] is one row of probabilities."""
        scores, indices = belief[:-1].topk(min(5, len(labels)))
        top = [(labels[index], score) for index, score in zip(indices.tolist(), scores.tolist(), strict=True)]
        return Answer(top, float(belief[-1]), min_confidence)

    @property
    def confidence(self) -> float:
        return self.top[0][1]

    @property
    def confident(self) -> bool:
        return self.confidence >= max(self.min_confidence, self.none_of_these)

    @property
    def rejected(self) -> bool:
        """Confident that the object is none of the labels."""
        return not self.confident and self.none_of_these >= max(self.min_confidence, 0.5)

    @property
    def label(self) -> str:
        return self.top[0][0] if self.confident else ""


def check_confidence(value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"min_confidence: {value} is not above 0 and at most 1")
