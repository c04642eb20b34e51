"""The user's labels, and the other things that the target might be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition.encoder import Encoder
from owod_ros.detection.vocabulary import name_key, nouns

TOP_K = 5
SYNONYM = 0.78  # a cosine of texts, on a scale from unrelated nouns (0) to equal ones (1)


@dataclass(frozen=True)
class Concepts:
    labels: Sequence[str]
    embeddings: Tensor  # [K + J, D]: the K labels, then J rivals from the built-in vocabulary

    def similarity(self, features: Tensor) -> Tensor:
        """s^concept [..., k]: the best matches of features [..., D], in deviations from the mean match."""
        return standardize(features @ self.embeddings.T).topk(TOP_K).values / 3 - 1


def standardize(cosines: Tensor) -> Tensor:
    return (cosines - cosines.mean(-1, keepdim=True)) / cosines.std(-1, keepdim=True).clamp(min=1e-6)


class Vocabulary:
    """Sets any labels against the built-in nouns, so that "none of these" can win."""

    def __init__(self, encoder: Encoder, words: Sequence[str] = ()) -> None:
        self._encoder = encoder
        self.words = list(words) or nouns()
        self._embeddings = encoder.embed_names(self.words)
        unrelated = float(np.median(self._embeddings @ self._embeddings.T))
        self._synonym = unrelated + SYNONYM * (1 - unrelated)

    def concepts(self, labels: Sequence[str], without: Sequence[str] = ()) -> Concepts:
        """A noun that means the same as a label, or is its last word ("chair" of "office chair"), is no rival."""
        embeddings = self._encoder.embed_names(labels)
        rivals = (self._embeddings @ embeddings.T).max(1) < self._synonym
        covered = {*without, *(name_key(label) for label in labels), *(name_key(label).split()[-1] for label in labels)}
        rivals &= [word not in covered for word in self.words]
        return Concepts(labels, torch.from_numpy(np.concatenate([embeddings, self._embeddings[rivals]])))
