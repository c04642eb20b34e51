"""PASS's training (Yang et al., Algorithm 1) on frozen features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from owod_ros.detection.lesson import SHARPNESS, Lesson
from owod_ros.detection.shots import Shots
from owod_ros.detection.transport import PER_CLASS, STEPS, curriculum, id_scores, partial_transport, strongest
from owod_ros.detection.vocabulary import Attribute
from owod_ros.runtime.text import normalize


@dataclass(frozen=True)
class FitSettings:
    epochs: int = 60
    learning_rate: float = 0.04
    transport_weight: float = 1.0  # lambda of Eq. 10
    select: bool = True
    reweight: bool = True


DEFAULTS = FitSettings()


def fit(shots: Shots, names: Sequence[Attribute], pool: np.ndarray, settings: FitSettings = DEFAULTS) -> Lesson:
    """Select from the attribute embeddings `pool` [N, D], train those kept, and map them to the classes."""

    def weights(mapping: Tensor, scores: Tensor) -> Tensor:
        return (mapping + scores.clamp(min=1e-6).log()[:, None]).softmax(0)

    def logits(cosines: Tensor, mapping: Tensor, scores: Tensor) -> Tensor:  # as Lesson.similarity
        return ((SHARPNESS * cosines).exp() @ weights(mapping, scores)).log()

    centred = normalize(pool - pool.mean(0)) if len(pool) > 1 else pool
    kept, attributes, mapping, scores = assign(shots.space(shots.embeddings), shots.labels, centred, logits, settings)
    trained = (tensor.numpy() for tensor in (attributes, scores, weights(mapping, scores)))
    return Lesson(shots, [names[index].name for index in kept], *trained)


def assign(
    objects: np.ndarray,
    labels: np.ndarray,
    pool: np.ndarray,
    classify: Callable[[Tensor, Tensor, Tensor], Tensor],
    settings: FitSettings,
) -> tuple[np.ndarray, Tensor, Tensor, Tensor]:
    """Algorithm 1 for objects [M, D]. `classify` makes logits [M, K] from cosines [M, N], W [N, K] and s [N].

    Returns the kept attributes' places in the pool [N'], their vectors [N', D], W [N', K] and s [N'].
    """
    visual, truth = torch.from_numpy(objects), torch.from_numpy(labels)
    counts = truth.bincount()
    attributes = torch.tensor(pool, requires_grad=True)
    mapping = torch.zeros(len(pool), len(counts), requires_grad=True)
    optimizer = torch.optim.Adam([attributes], settings.learning_rate)
    optimizer.add_param_group({"params": [mapping], "lr": 0.2})
    alpha, sizes = curriculum(len(pool), PER_CLASS * len(counts), STEPS)
    # The last stretch has no selection, so that the attributes that remain can settle.
    schedule = {settings.epochs * step // (STEPS + 2): size for step, size in enumerate(sizes, 1) if settings.select}
    kept = np.arange(len(pool))

    for epoch in range(1, settings.epochs + 1):
        unit = functional.normalize(attributes[kept], dim=1)
        cosines = visual @ unit.T
        cost = 1 - cosines.detach().numpy()
        plan = partial_transport(cost, alpha, iterations=20)  # line 3
        scores = id_scores(plan, alpha)  # line 4
        distance = (torch.from_numpy(plan) * (1 - cosines)).sum()
        if epoch in schedule:  # lines 5 to 8
            best = strongest(scores, plan, cost, schedule[epoch])
            kept, scores, unit, cosines = kept[best], scores[best], unit[best], cosines[:, best]
        weights = torch.from_numpy(scores) if settings.reweight else torch.ones(len(kept))
        cross_entropy = functional.cross_entropy(classify(cosines, mapping[kept], weights), truth, weight=1 / counts)
        optimizer.zero_grad()
        (cross_entropy + settings.transport_weight * distance).backward()  # Eq. 10
        optimizer.step()
    return kept, unit.detach(), mapping[kept].detach(), weights
