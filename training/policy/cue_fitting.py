"""Fits the cues by ridge regression, one shard at a time."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from active_recognition_ros.recognition.concepts import Concepts
from active_recognition_ros.recognition.cues import CUES
from second_look_training.views.cache import Shard
from second_look_training.views.graph import ViewGraph

RIDGE = 1.5e-3  # a view


def fit_cues(shards: Iterable[Shard], concepts: Concepts, folds: Mapping[str, int]) -> list[dict[str, Tensor]]:
    """States of `Cues`: one without each fold of the categories, and last the one from all of them.

    Training gives each object cues that were fitted without its class, so they are as unsure as on a novel class.
    """
    size, count = concepts.embeddings.shape[1] + 1, max(folds.values()) + 1
    gram = torch.zeros(count, 2, size, size, dtype=torch.float64)
    moment = torch.zeros(count, 2, size, CUES // 2, dtype=torch.float64)
    for shard in shards:
        inputs, targets = _examples(shard, concepts)
        gram[folds[shard.subject.category]] += inputs.mT @ inputs
        moment[folds[shard.subject.category]] += inputs.mT @ targets
    states = []
    for fold in range(count + 1):
        kept = torch.arange(count) != fold
        kept |= not gram[kept].any()  # with views of one fold only, none can be left out
        a, b = gram[kept].sum(0), moment[kept].sum(0)
        solution = torch.linalg.solve(a + RIDGE * a[1, -1, -1] * torch.eye(size), b).permute(1, 0, 2).flatten(1).float()
        states.append({"weight": solution[:-1], "bias": solution[-1]})
    return states


def lead(graph: ViewGraph, concepts: Concepts) -> Tensor:
    """How telling each view [V] is: the true class's cosine less that of the five best others, in fiftieths."""
    cosines, truth = graph.features @ concepts.embeddings.T, graph.truth(torch.arange(len(graph.seen)), concepts.labels)
    others = cosines.scatter(1, truth[:, None], -1).topk(5).values.mean(1)
    return 50 * (cosines.gather(1, truth[:, None])[:, 0] - others)


def _examples(shard: Shard, concepts: Concepts) -> tuple[Tensor, Tensor]:
    """Inputs [2, V, D + 1] and targets [2, V, C / 2]. The first of each pair is relative to the object's mean."""
    graph = ViewGraph.of([shard])
    level, telling = graph.polar[:, 1], lead(graph, concepts)
    tilt = (level.cos(), (2 * level).cos(), (2 * level).sin())
    others = tilt if "cells" in shard.arrays else (graph.fill, level / 2, telling.tanh())
    inputs = functional.pad(graph.features, (0, 1), value=1)[graph.seen].double()
    targets = torch.stack([telling, *others], 1)[graph.seen].double()
    return torch.stack([inputs - inputs.mean(0), inputs]), torch.stack([targets - targets.mean(0), targets])
