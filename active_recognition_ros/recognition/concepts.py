"""The user's labels, and the other things that the target might be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from owod_ros.detection.vocabulary import name_key, nouns
from owod_ros.runtime.encoder import Encoder

TOP_K = 5
SHARPNESS = 100.0  # from cosines to logits before any calibration, as in CLIP
# Cosines of texts, on a scale from unrelated nouns (0) to equal ones (1). Less is asked of a label's nearest noun.
SYNONYM, NEAREST_SYNONYM = 0.78, 0.55


@dataclass(frozen=True)
class Concepts:
    labels: Sequence[str]
    embeddings: Tensor  # [K + J, D]: the K labels, then J rivals from the built-in vocabulary

    def similarity(self, features: Tensor) -> Tensor:
        """s^concept [..., k]: the best matches of features [..., D], in deviations from the mean match."""
        centred = features @ self._centred.T
        deviation = centred.norm(dim=-1, keepdim=True).clamp(min=1e-6) / math.sqrt(len(self.embeddings))
        return centred.topk(TOP_K).values / deviation / 3 - 1

    @cached_property
    def _centred(self) -> Tensor:
        return self.embeddings - self.embeddings.mean(0)


def standardize(cosines: Tensor) -> Tensor:
    return (cosines - cosines.mean(-1, keepdim=True)) / cosines.std(-1, keepdim=True).clamp(min=1e-6)


class Vocabulary:
    """Sets any labels against the built-in nouns, so that "none of these" can win."""

    def __init__(self, encoder: Encoder, words: Sequence[str] = ()) -> None:
        self._encoder = encoder
        self.words = list(words) or nouns()
        self._embeddings = encoder.embed_names(self.words)
        self._unrelated = float(np.median(self._embeddings @ self._embeddings.T))

    def concepts(self, labels: Sequence[str], without: Sequence[str] = ()) -> Concepts:
        """A noun that means the same as a label, or is its last word ("chair" of "office chair"), is no rival."""
        embeddings = self._encoder.embed_names(labels)
        rivals = self._rivals(labels, embeddings, without)
        return Concepts(labels, torch.from_numpy(np.concatenate([embeddings, self._embeddings[rivals]])))

    def closest_rivals(self, label: str, count: int) -> list[str]:
        embeddings = self._encoder.embed_names([label])
        likeness = np.where(self._rivals([label], embeddings), self._embeddings @ embeddings[0], -1)
        return [self.words[index] for index in np.argsort(-likeness)[:count]]

    def _rivals(self, labels: Sequence[str], embeddings: np.ndarray, without: Sequence[str] = ()) -> np.ndarray:
        likeness = (self._embeddings @ embeddings.T - self._unrelated) / (1 - self._unrelated)
        rivals = (likeness < np.where(likeness == likeness.max(0), NEAREST_SYNONYM, SYNONYM)).all(1)
        covered = {*map(name_key, (*without, *labels)), *(name_key(label).split()[-1] for label in labels)}
        return rivals & [word not in covered for word in self.words]
