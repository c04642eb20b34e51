"""Shards as a graph of viewpoints and the moves between them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition import grid, orbit
from second_look_training.views.cache import Arrays, Shard


@dataclass(frozen=True)
class ViewGraph:
    """V viewpoints of many targets."""

    features: Tensor  # [V, D]
    thumbnails: Tensor  # [V, 32, 32, 3]
    seen: Tensor  # [V]
    fill: Tensor  # [V]; the share of the image's height that the target takes
    polar: Tensor  # [V, 2]: azimuth, and then elevation on a grid or the ring in a room
    positions: Tensor  # [V, 2] in a room
    nearest: Tensor  # [V]; the radius of ring zero
    target: Tensor  # [V, 3]
    successors: Tensor  # [V, M]; -1 where the move is blocked
    shard: Tensor  # [V], ascending
    categories: np.ndarray  # of each shard
    visit: Callable[["ViewGraph", Tensor], None] = field(default=lambda graph, nodes: None)  # before nodes are read

    @staticmethod
    def of(shards: Iterable[Shard]) -> "ViewGraph":
        parts, categories, count = [], [], 0
        for index, shard in enumerate(shards):
            arrays = (_grid if "cells" in shard.arrays else _room)(shard.arrays)
            successors = arrays["successors"]
            stuck = np.flatnonzero((successors < 0).all(1))
            successors[stuck, 0] = stuck  # in a dead end, the robot stays
            successors[successors >= 0] += count
            count += len(successors)
            views = {key: shard.arrays[key] for key in ("features", "thumbnails")}
            parts.append({**arrays, **views, "shard": np.full(len(successors), index)})
            categories.append(shard.subject.category)
        tensors = {key: torch.from_numpy(np.concatenate([part[key] for part in parts])) for key in parts[0]}
        floats = {key: value.float() for key, value in tensors.items() if value.is_floating_point()}
        return ViewGraph(**tensors | floats, categories=np.array(categories))  # type: ignore[arg-type]

    def starts(self, categories: Sequence[str] | None = None) -> Tensor:
        """The viewpoints that show their target."""
        wanted = np.isin(self.categories, self.categories if categories is None else categories)
        return (self.seen & torch.from_numpy(wanted)[self.shard]).nonzero()[:, 0]

    def truth(self, nodes: Tensor, labels: Sequence[str]) -> Tensor:
        """Each viewpoint's index in `labels`, or len(labels) where its category is none of them."""
        index = {label: number for number, label in enumerate(labels)}
        return torch.tensor([index.get(category, len(labels)) for category in self.categories])[self.shard[nodes]]


def _grid(arrays: Arrays) -> Arrays:
    cells, count = arrays["cells"].astype(int), len(arrays["cells"])
    node = np.full((grid.CELLS, grid.CELLS), -1)
    node[cells[:, 0], cells[:, 1]] = np.arange(count)
    ahead = (cells[:, None] + list(grid.MOVES.values())) % grid.CELLS
    return {
        "seen": np.ones(count, bool),
        "fill": np.ones(count),
        "polar": cells * grid.STEP,
        "positions": np.zeros((count, 2)),
        "nearest": np.ones(count),
        "target": np.zeros((count, 3)),
        "successors": node[ahead[..., 0], ahead[..., 1]],
    }


def _room(arrays: Arrays) -> Arrays:
    polar, nearest = arrays["polar"], float(arrays["nearest"][0])
    ends, possible = orbit.ahead(polar, nearest)
    gaps = np.abs(ends[:, :, None] - polar)  # [V, M, V, 2]
    # Backing off from ring zero falls between two cached rings, and takes the nearer.
    rings = np.where(np.cos(gaps[..., 0]) > math.cos(0.01), gaps[..., 1], np.inf)
    successors = rings.argmin(-1)
    possible &= (rings.min(-1) < 0.61) & np.take_along_axis(arrays["reach"], successors, axis=1)
    return {
        **{key: arrays[key] for key in ("seen", "fill", "polar", "positions")},
        "nearest": np.full(len(polar), nearest),
        "target": np.tile(arrays["target"], (len(polar), 1)),
        "successors": np.where(possible, successors, -1),
    }
