"""From a box and depth to the object's visible surface. The detector and the recognizer both place objects by this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owod_ros.camera import Intrinsics

# Large planes, such as the floor, walls and a table, surround objects and show through them.
PLANE_SAMPLES = 48  # rows and columns of the picture
MOST_PLANES = 6
PLANE_TRIALS = 96
TRIAL_SPREAD = 0.12  # of the picture, between the three points of a trial plane
LEAST_PLANE = 0.04  # of the picture
ON_PLANE = 0.008  # metres at close range
ON_PLANE_GROWTH = 0.008  # for each metre of range, since depth grows noisier
AROUND = 0.15  # of a box's size: the width of the strip about it
SURROUNDING = 0.12  # of that strip; a plane that covers less may be the object's own face
FLAT = 0.03  # of a box; with less than this off the planes, the object lies flat on one, as a rug does
ABOVE_FLOOR = 0.04  # metres

# An object is the nearest layer of depth that spans its box.
BOX_SAMPLES = 40  # rows and columns
LAYER_TRIALS = 30
LAYER_DEPTH = 0.7  # of the box's longer side
LAYER_SLACK = (0.02, 0.05)  # metres before and behind
SPAN_CELLS = 10  # along each side of the box
LEAST_SPAN = 0.6  # the share of the columns that a layer reaches, times that of the rows
SMALLEST_SIZE = 0.02  # metres

RELIEF_SAMPLES = 12  # along a box's side
CLEAR_BEHIND = 0.5  # of an object's size: what is this much farther is not a part of it


@dataclass(frozen=True)
class Extent:
    """Where an object's visible surface is, with its bounds along the camera's axes."""

    position: np.ndarray  # [3], the point of it that is nearest to its middle, which may itself lie in a gap
    centre: np.ndarray
    size: np.ndarray

    @staticmethod
    def of(points: np.ndarray) -> "Extent | None":
        if not len(points):
            return None
        strays = len(points) // 50
        low, middle, high = np.sort(points, axis=0)[[strays, len(points) // 2, -1 - strays]]
        position = points[np.square(points - (low + 2 * middle + high) / 4).sum(1).argmin()]
        return Extent(position, (low + high) / 2, (high - low).clip(min=SMALLEST_SIZE))


@dataclass(frozen=True, eq=False)
class DepthPicture:
    metres: np.ndarray  # [H, W], registered to the colour picture; a hole is zero or not finite
    lens: Intrinsics

    def surface(self, box: np.ndarray, camera: np.ndarray | None = None) -> np.ndarray:
        """The points [N, 3] in a box that belong to its object, in the optical frame. Empty if all are holes.

        Where the optical frame's pose over the floor is known, `camera` [4, 4] rules out the floor for certain.
        """
        points = self.lens.unproject(self.metres, box, BOX_SAMPLES)
        if not len(points):
            return points
        surrounding = self._surrounding_planes(self._strips(box[None]))[0]
        is_free = ~self._on_planes(points)[:, surrounding].any(1)
        if camera is not None:
            is_free &= points @ camera[2, :3] + camera[2, 3] > ABOVE_FLOOR
        if is_free.mean() > FLAT:
            points = points[is_free]
        return self._nearest_layer(points, box)

    def relief(self, boxes: np.ndarray) -> np.ndarray:
        """[N], from 0 to 1: how plainly each box holds something that stands clear on all its sides."""
        strips = self._strips(boxes)
        steps = np.linspace(0.1, 0.9, RELIEF_SAMPLES)
        inside = self._points_at(boxes, *(grid.ravel() for grid in np.meshgrid(steps, steps)))
        surrounding = self._surrounding_planes(strips)
        is_free = np.isfinite(inside[..., 2]) & ~(self._on_planes(inside) & surrounding[:, None]).any(-1)
        ranges = np.sort(np.where(is_free, inside[..., 2], np.inf), axis=1)
        middle = ranges[np.arange(len(boxes)), is_free.sum(1) // 2]
        behind = middle * (1 + CLEAR_BEHIND * self._angular_size(boxes))
        is_clear = (self._on_planes(strips) & surrounding[:, None, None]).any(-1)
        is_clear |= strips[..., 2] > behind[:, None, None]
        is_seen = np.isfinite(strips[..., 2])
        sides = (is_clear.sum(2) + 0.5) / (is_seen.sum(2) + 1)  # a side that is not seen counts half
        sides = np.sort(sides, axis=1)
        sides[:, 0] = (1 + sides[:, 0]) / 2  # one side may rest on something too small to count as a plane
        return np.sqrt(is_free.mean(1)) * sides.prod(1)

    def _nearest_layer(self, points: np.ndarray, box: np.ndarray) -> np.ndarray:
        """A wall behind a table is farther than the table, and something in front of it is narrower."""
        ranges = points[:, 2]
        fronts = np.sort(ranges)[(np.linspace(0.005, 0.9, LAYER_TRIALS) * len(ranges)).astype(int), None]
        backs = fronts * (1 + LAYER_DEPTH * self._angular_size(box))
        layers = (ranges >= fronts - LAYER_SLACK[0]) & (ranges <= backs + LAYER_SLACK[1])
        places = (self.lens.project(points) - box[:2]) / (box[2:] - box[:2]).clip(min=1)
        cells = (SPAN_CELLS * places).clip(0, SPAN_CELLS - 1).astype(int)
        in_cell = np.eye(SPAN_CELLS, dtype=np.float32)[cells.T]  # [axis, point, cell]
        spans = (layers.astype(np.float32) @ in_cell > 0).mean(2).prod(0)
        return points[layers[np.argmax(spans >= min(LEAST_SPAN, spans.max()))]]

    def _angular_size(self, boxes: np.ndarray) -> np.ndarray:
        return ((boxes[..., 2:] - boxes[..., :2]) / (self.lens.fx, self.lens.fy)).max(-1)

    def _strips(self, boxes: np.ndarray) -> np.ndarray:
        """Points [N, 4, S, 3] just beyond each side of each box."""
        along = np.tile(np.linspace(0, 1, RELIEF_SAMPLES), 2)
        beyond = np.repeat([AROUND / 2, AROUND], RELIEF_SAMPLES)
        across = np.concatenate([-beyond, 1 + beyond, along, along])
        down = np.concatenate([along, along, -beyond, 1 + beyond])
        return self._points_at(boxes, across, down).reshape(len(boxes), 4, len(along), 3)

    def _surrounding_planes(self, strips: np.ndarray) -> np.ndarray:
        """[N, P]: the planes that go on beyond each box."""
        seen = np.isfinite(strips[..., 2]).sum((1, 2))
        return self._on_planes(strips).sum((1, 2)) > SURROUNDING * seen[:, None]

    def _points_at(self, boxes: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Points [N, S, 3] at S places, given as shares of each box's sides. NaN for a hole, or off the picture."""
        lens = self.lens
        columns = np.floor(boxes[:, [0]] + across * (boxes[:, [2]] - boxes[:, [0]])).astype(int)
        rows = np.floor(boxes[:, [1]] + down * (boxes[:, [3]] - boxes[:, [1]])).astype(int)
        inside = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
        rows = rows.clip(0, lens.height - 1)
        columns = columns.clip(0, lens.width - 1)
        ranges = self.metres[rows, columns]
        ranges = np.where(inside & np.isfinite(ranges) & (ranges > 0), ranges, np.nan)
        rays = lens.rays(np.column_stack([columns.ravel(), rows.ravel()])).reshape(*rows.shape, 3)
        return (rays * ranges[..., None]).astype(np.float32)

    def _on_planes(self, points: np.ndarray) -> np.ndarray:
        return _are_on(points, self._planes)

    @cached_property
    def _planes(self) -> np.ndarray:
        """[P, 4], as unit normals and offsets, by RANSAC. The same picture always gives the same planes."""
        whole = np.array([[0, 0, self.lens.width - 1, self.lens.height - 1]])
        points = self.lens.unproject(self.metres, samples=PLANE_SAMPLES).astype(np.float32)
        rng = np.random.default_rng(0)
        places = rng.random((2, PLANE_TRIALS, 1)) + rng.uniform(-TRIAL_SPREAD, TRIAL_SPREAD, (2, PLANE_TRIALS, 3))
        first, second, third = (
            self._points_at(whole, *places.clip(0, 1).reshape(2, -1)).reshape(-1, 3, 3).swapaxes(0, 1)
        )
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1)
        normals = normals[lengths > 0] / lengths[lengths > 0, None]
        trials = np.column_stack([normals, -(normals * first[lengths > 0]).sum(1)])
        support = _are_on(points, trials)
        planes: list[np.ndarray] = []
        while len(planes) < MOST_PLANES and (counts := support.sum(0)).max(initial=0) >= LEAST_PLANE * PLANE_SAMPLES**2:
            members = support[:, counts.argmax()]
            planes.append(_fit_plane(points[members]))
            left = ~members & ~_are_on(points, planes[-1][None])[:, 0]
            points, support = points[left], support[left]
        return np.array(planes, np.float32).reshape(-1, 4)


def _fit_plane(points: np.ndarray) -> np.ndarray:
    centre = points.mean(0)
    normal = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
    return np.append(normal, -normal @ centre)


def _are_on(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """[..., P] for points [..., 3]."""
    return np.abs(points @ planes[:, :3].T + planes[:, 3]) < ON_PLANE + ON_PLANE_GROWTH * points[..., 2:]
