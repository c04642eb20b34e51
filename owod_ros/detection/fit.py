"""PASS's training (Yang et al., Algorithm 1) on frozen features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from owod_ros.detection.backbone import Features
from owod_ros.detection.boxes import iou
from owod_ros.detection.lesson import SHARPNESS, Lesson, Space
from owod_ros.detection.transport import PER_CLASS, STEPS, curriculum, id_scores, partial_transport, strongest
from owod_ros.errors import InputError
from owod_ros.runtime.text import normalize

LEAST_OVERLAP = 0.4  # between a labelled box and the backbone's nearest
CONTEXT_BOXES = 50  # an image: its likeliest boxes, labelled or not, define the lesson's space
AXES = 96


@dataclass(frozen=True)
class Example:
    """An image's features and its shots. Its other objects may be unlabelled."""

    features: Features
    boxes: np.ndarray  # [S, 4], in the units of the features' boxes
    labels: Sequence[str]


@dataclass(frozen=True)
class Shots:
    classes: Sequence[str]
    embeddings: np.ndarray  # [M, D]
    labels: np.ndarray  # [M], places in `classes`
    space: Space


@dataclass(frozen=True)
class FitSettings:
    epochs: int = 60
    learning_rate: float = 0.04
    transport_weight: float = 1.0  # lambda of Eq. 10
    select: bool = True
    reweight: bool = True


def collect_shots(examples: Iterable[Example], classes: Sequence[str], queries: np.ndarray) -> Shots:
    """A shot is not a crop: it is the box, of those that fit its label about best, that its class's text likes most."""
    embeddings, labels = [], []
    count, total, products = 0, np.zeros(queries.shape[1]), np.zeros((queries.shape[1],) * 2)
    for example in examples:
        features, logits = example.features, example.features.logits(queries)
        for overlap, name in zip(iou(example.boxes, features.boxes), example.labels, strict=True):
            if overlap.max() >= LEAST_OVERLAP:
                labels.append(classes.index(name))
                best = np.where(overlap >= 0.8 * overlap.max(), logits[:, labels[-1]], -np.inf).argmax()
                embeddings.append(features.embeddings[best].copy())
        context = features.embeddings[np.argsort(-logits.max(1))[:CONTEXT_BOXES]]
        count, total, products = count + len(context), total + context.sum(0), products + context.T @ context
    if not labels:
        raise InputError("no labelled box matches an object that the backbone finds; check that they fit their images")
    centre = total / count
    variances, axes = np.linalg.eigh(products / count - np.outer(centre, centre))
    damping = 1 - (1 + variances[-AXES:].clip(min=0) / (3 * variances.mean() + 1e-12)) ** -0.5
    space = Space(*(array.astype(np.float32) for array in (centre, axes[:, -AXES:], damping)))
    present, labels_among_present = np.unique(labels, return_inverse=True)
    return Shots([classes[index] for index in present], np.array(embeddings), labels_among_present, space)


def fit(shots: Shots, pool: np.ndarray, settings: FitSettings = FitSettings()) -> Lesson:  # noqa: B008
    """Select from the attribute embeddings `pool` [N, D], train those kept, and map them to the classes."""

    def weights(mapping: Tensor, scores: Tensor) -> Tensor:
        return (mapping + scores.clamp(min=1e-6).log()[:, None]).softmax(0)

    def logits(cosines: Tensor, mapping: Tensor, scores: Tensor) -> Tensor:  # as Lesson.similarity
        return ((SHARPNESS * cosines).exp() @ weights(mapping, scores)).log()

    centred = normalize(pool - pool.mean(0)) if len(pool) > 1 else pool
    kept, attributes, mapping, scores = assign(shots.space(shots.embeddings), shots.labels, centred, logits, settings)
    trained = (tensor.numpy() for tensor in (attributes, scores, weights(mapping, scores)))
    return Lesson(shots.classes, shots.space, np.bincount(shots.labels), kept, *trained)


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
    optimizer = torch.optim.Adam([{"params": [attributes]}, {"params": [mapping], "lr": 0.2}], settings.learning_rate)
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
