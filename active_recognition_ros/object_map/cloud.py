"""An object's surface as a few hundred points, each with the number of sightings that agree on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from active_recognition_ros.geometry import apply
from owod_ros.placement import SMALLEST_SIZE

CELLS = 14  # along an object's longest side; one point stands for each cell
MOST_POINTS = 400
MOST_VOTES = 4  # for one point, so that a few sightings can take it away again
STRAYS = 0.02  # the share of the weight that may lie beyond each side of an object's bounds
LEVEL = 0.04  # metres, which allows for the noise in depth
CELL_GROWTH = 1.2
_CELL_KEYS = np.array([1, 1 << 21, 1 << 42])


@dataclass(frozen=True, eq=False)
class Cloud:
    points: np.ndarray  # [N, 3]
    votes: np.ndarray  # [N]

    @staticmethod
    def of(points: np.ndarray) -> "Cloud":
        firsts, _ = _cells(points, Cloud(points, np.ones(len(points))).spacing)
        return Cloud(points[firsts], np.ones(len(firsts)))

    @cached_property
    def weights(self) -> np.ndarray:
        """[N], adding up to 1. A point that only one box held is often a neighbour's."""
        trust = np.square(self.votes)
        return trust / trust.sum()

    @cached_property
    def bounds(self) -> np.ndarray:
        """[2, 3]: the lowest and the highest corner."""
        return bounds_of(self.points, self.weights)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.bounds.mean(0)

    @cached_property
    def size(self) -> np.ndarray:
        return (self.bounds[1] - self.bounds[0]).clip(min=SMALLEST_SIZE)

    @cached_property
    def length(self) -> float:
        return float(self.size.max())

    @cached_property
    def level_share(self) -> float:
        """How much of the surface lies level with its lowest part."""
        return float(self.weights @ (self.points[:, 2] < self.bounds[0, 2] + LEVEL))

    @property
    def spacing(self) -> float:
        """About how far apart the points lie."""
        return self.length / CELLS

    def share_within(self, other: "Cloud", distance: float) -> float:
        """How much of this surface lies that near to the other."""
        gaps, _ = other._tree.query(self.points, distance_upper_bound=distance)
        return float(np.average(np.isfinite(gaps), weights=self.weights))

    def share_inside(self, other: "Cloud", margin: float) -> float:
        """How much of this surface lies within the other's bounds."""
        is_inside = (np.abs(self.points - other.centre) <= other.size / 2 + margin).all(1)
        return float(self.weights @ is_inside)

    def trimmed(self, radius: float) -> "Cloud":
        """Without what lies farther than that from its middle."""
        middle = self.points[np.linalg.norm(self.points - self._median, axis=1).argmin()]
        is_near = np.linalg.norm(self.points - middle, axis=1) <= radius
        return Cloud(self.points[is_near], self.votes[is_near])

    def moved(self, motion: np.ndarray) -> "Cloud":
        return Cloud(apply(motion, self.points), self.votes)

    def joined(self, newer: "Cloud", disproved: np.ndarray | None = None) -> "Cloud":
        """The points that are `disproved` [N] lose a vote, and with their last one they go."""
        votes = self.votes if disproved is None else np.where(disproved, self.votes - 1, self.votes)
        is_left = votes > 0
        both = Cloud(
            np.concatenate([newer.points, self.points[is_left]]), np.concatenate([newer.votes, votes[is_left]])
        )
        firsts, cells = _cells(both.points, both.spacing)
        # A cell has the votes of the best point of each of the two surfaces.
        best = np.zeros((2, len(firsts)))
        surface = np.repeat([0, 1], [len(newer.points), int(is_left.sum())])
        np.maximum.at(best, (surface, cells), both.votes)
        return Cloud(both.points[firsts], best.sum(0).clip(max=MOST_VOTES))

    @property
    def _median(self) -> np.ndarray:
        return bounds_of(self.points, self.weights, strays=0.5)[0]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)


def _cells(points: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """The index of the first point in each cell, and each point's cell. The cells grow until they are few enough."""
    while True:
        _, firsts, cells = np.unique(cell_keys(points, side), return_index=True, return_inverse=True)
        if len(firsts) <= MOST_POINTS:
            return firsts, cells
        side *= CELL_GROWTH


def cell_keys(points: np.ndarray, side: float) -> np.ndarray:
    """[N]: one number for each cube of that side."""
    return np.floor(points / side).astype(np.int64) @ _CELL_KEYS


def bounds_of(points: np.ndarray, weights: np.ndarray, strays: float = STRAYS) -> np.ndarray:
    """[2, D] for points [N, D], without the strays."""
    order = points.argsort(0)
    below = weights[order].cumsum(0) / weights.sum()
    places = np.stack([(below < strays).sum(0), (below < 1 - strays).sum(0)])
    return np.take_along_axis(points, np.take_along_axis(order, places, 0), 0)
