"""How well an object's feature matches the labels, their kinds and their rivals."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

SHARPNESS = 100.0  # from cosines to logits before any calibration, as in CLIP
NO_MATCH = -1.0  # the least cosine, which fills the place of what does not count
TRAITS = 2  # of a label: how many kinds it has, and how like the other names it is
LIKENESS_SCALE = 20  # brings the differences in that likeness near 1


@dataclass(frozen=True)
class Matches:
    """The cosines of B objects' features."""

    labels: Tensor  # [B, K]; for a group, with the best of its names
    kinds: Tensor  # [B, K]; a soft mean over each label and its kinds
    rivals: Tensor  # with the things that the calibration counts against the labels
    things: Tensor  # with every thing that is unrelated to the labels
    mean: Tensor  # [B]; with all things. A plain or blurred crop matches every name a little.
    # [K, TRAITS]. A broad name, and one that is like many others, match their own objects less well than the rest do.
    traits: Tensor


@dataclass(frozen=True)
class Relations:
    """How K labels, which have N names between them, stand to the W things of a vocabulary."""

    names: Tensor  # [N, D]
    name_labels: Tensor  # [N]; the label that each name belongs to
    things: Tensor  # [W, D]
    kinds: Tensor  # [K, W]; 1 where a thing speaks for a label, as "armchair" does for "chair"
    rivals: Tensor  # bool [W]; the things that the calibration counts against the labels
    unrelated: Tensor  # bool [W]; every thing that is no relative of a label, and not named much like one

    @cached_property
    def traits(self) -> Tensor:
        """[K, TRAITS]. Both are zero for a label with no kinds that is as like the others as most are."""
        centre = self.things.mean(0)
        likeness = (self.names - centre) @ centre
        of_labels = torch.zeros(len(self.kinds)).scatter_reduce(
            0, self.name_labels, likeness, "mean", include_self=False
        )
        return torch.stack([self.kinds.sum(1).log1p(), LIKENESS_SCALE * of_labels], 1)

    def match(self, features: Tensor) -> Matches:
        by_name = features @ self.names.T
        labels = by_name.new_full((len(features), len(self.kinds)), NO_MATCH)
        labels = labels.scatter_reduce(1, self.name_labels.expand_as(by_name), by_name, "amax")
        things = features @ self.things.T

        # The mean is of likelihoods, so that a label gains nothing from having many kinds.
        best = things.amax(1, keepdim=True).maximum(labels.amax(1, keepdim=True))
        label_likelihoods = (SHARPNESS * (labels - best)).exp()
        thing_likelihoods = (SHARPNESS * (things - best)).exp()
        mean = (label_likelihoods + thing_likelihoods @ self.kinds.T) / (1 + self.kinds.sum(1))
        kinds = best + mean.clamp(min=torch.finfo(mean.dtype).tiny).log() / SHARPNESS
        return Matches(labels, kinds, things[:, self.rivals], things[:, self.unrelated], things.mean(1), self.traits)
