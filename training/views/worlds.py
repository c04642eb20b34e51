"""A view graph as the world of the episode loop, for each move set."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition import grid, orbit, paper_moves
from active_recognition_ros.recognition.strategies import DEFAULT_MOVES, NO_MOVE
from active_recognition_ros.recognition.views import Views
from second_look_training.views.graph import BLOCKED, ViewGraph

# For the paper's moves.
PAPER_STEPS = 9  # moves in an episode, which gives ten views
HALF_VIEW = np.radians([34, 27])  # of the simulated camera, across and up
HIGHEST_TILT = 0.4  # radians; from here the camera turns no further up
LOWEST_TILT = -0.9  # and from here no further down
# Cached positions are about two fifths of their range apart. So a free place has one within a fifth of its range
# in each of two directions, which is this share of the range in a straight line.
FREE_GAP = 0.28


class CachedWorld(ABC):
    """Episodes that start at the viewpoints `starts` [B]. A mirrored world has left and right exchanged."""

    steps = DEFAULT_MOVES  # moves in an episode

    def __init__(self, graph: ViewGraph, starts: Tensor, mirrored: bool = False) -> None:
        self.graph = graph
        self.starts = starts
        self.node = starts  # where each episode is now
        self.travelled = torch.zeros(len(starts))  # metres
        self.seconds = torch.zeros(len(starts))  # only a rolling world counts them
        self._mirrored = mirrored

    def observe(self) -> Views:
        self.graph.visit(self.graph, self.node)
        thumbnails = self.graph.thumbnails[self.node]
        if self._mirrored:
            thumbnails = thumbnails.flip(2)
        return Views(
            features=self.graph.features[self.node][:, None],
            thumbnails=thumbnails[:, None],
            proprioception=torch.from_numpy(self._proprioception())[:, None],
            seen=self._seen()[:, None],
        )

    def _seen(self) -> Tensor:
        return self.graph.seen[self.node]

    @abstractmethod
    def _proprioception(self) -> np.ndarray: ...

    @abstractmethod
    def allowed(self) -> Tensor: ...

    @abstractmethod
    def move(self, moves: Tensor) -> Iterable[Views]: ...


class GridWorld(CachedWorld):
    """Each move leads from one viewpoint of the graph to another."""

    moves = grid.MOVES

    def __init__(self, graph: ViewGraph, starts: Tensor, mirrored: bool = False) -> None:
        super().__init__(graph, starts, mirrored)
        self._previous = starts
        self._azimuth_sign = -1 if mirrored else 1
        # Each move's column in the graph's successors. In a mirrored world, that is the column of its mirror image.
        steps = list(self.moves.values())
        self._columns = torch.tensor([steps.index((self._azimuth_sign * across, other)) for across, other in steps])

    def successors(self) -> Tensor:
        """The viewpoint [B, M] that each move leads to, or BLOCKED."""
        return self.graph.successors[self.node][:, self._columns]

    def allowed(self) -> Tensor:
        return self.successors() != BLOCKED

    def move(self, moves: Tensor) -> Iterable[Views]:
        ahead = self.successors()[torch.arange(len(moves)), moves]
        self._previous = self.node
        self.node = torch.where(moves == NO_MOVE, self.node, ahead)
        step = self.graph.positions[self.node] - self.graph.positions[self._previous]
        self.travelled = self.travelled + step.norm(dim=1)  # a new tensor, since callers keep the old one
        return ()

    def _polar(self, nodes: Tensor) -> np.ndarray:
        return self.graph.polar[nodes].numpy() * (self._azimuth_sign, 1)

    def _proprioception(self) -> np.ndarray:
        return grid.proprioception(self._polar(self.starts), self._polar(self._previous), self._polar(self.node))


class OrbitWorld(GridWorld):
    moves = orbit.MOVES

    def free_steps(self, move: int) -> Tensor:
        """How many times [B] in a row, up to five, a move could be made."""
        node = self.node
        count = torch.zeros_like(node)
        for _ in range(self.steps):
            node = torch.where(node == BLOCKED, BLOCKED, self.graph.successors[node, self._columns[move]])
            count[node != BLOCKED] += 1
        return count

    def _proprioception(self) -> np.ndarray:
        return orbit.proprioception(
            start=self._polar(self.starts),
            previous=self._polar(self._previous),
            now=self._polar(self.node),
            nearest=self.graph.nearest[self.node].numpy(),
            fill=self.graph.fill[self.node].numpy(),
        )


class PaperMovesWorld(CachedWorld):
    """The paper's moves. The robot's pose is exact, and it sees the view of the nearest cached position.

    This world is never mirrored.
    """

    steps = PAPER_STEPS

    def __init__(self, graph: ViewGraph, starts: Tensor, mirrored: bool = False) -> None:
        super().__init__(graph, starts)
        self._room_nodes = _nodes_of_same_shard(graph, starts)
        self._target = graph.target[starts].numpy()
        self._nearest = graph.nearest[starts].numpy()
        self._position = graph.positions[starts].numpy()
        self._gaze = self._direction_to_target()
        self._last_move = np.zeros((len(starts), 3))  # forward, left and up
        self._first_distance = self._distance_to_target(self._position)

    def allowed(self) -> Tensor:
        ahead = self._position_after(paper_moves.STRIDE)
        _, gap = self._closest_node(ahead)
        distance = self._distance_to_target(ahead)
        tilt = self._gaze[:, 1]
        always = np.ones(len(ahead), bool)
        allowed = {
            "move_forward": (gap < FREE_GAP * distance) & (distance > self._nearest),
            "turn_left": always,
            "turn_right": always,
            "look_up": tilt < HIGHEST_TILT,
            "look_down": tilt > LOWEST_TILT,
        }
        return torch.from_numpy(np.column_stack([allowed[name] for name in paper_moves.MOVES]))

    def move(self, moves: Tensor) -> Iterable[Views]:
        stay = (0, 0, 0)  # comes last, where NO_MOVE points
        self._last_move = np.array([*paper_moves.MOVES.values(), stay])[moves.numpy()]
        forward = self._last_move[:, 0]
        self._position = self._position_after(forward[:, None])
        self._gaze = self._gaze + self._last_move[:, 1:]
        self.node, _ = self._closest_node(self._position)
        self.travelled = self.travelled + torch.from_numpy(forward).float()
        return ()

    def _seen(self) -> Tensor:
        in_view = (np.abs(self._offset_from_gaze()) < HALF_VIEW).all(1)
        return super()._seen() & torch.from_numpy(in_view)

    def _proprioception(self) -> np.ndarray:
        distance = self._distance_to_target(self._position)
        ring = np.log(distance / self._nearest) / math.log(orbit.RING)
        approached = self._first_distance - distance
        fill = self.graph.fill[self.node].numpy()
        return paper_moves.proprioception(self._last_move, self._offset_from_gaze(), ring, approached, fill)

    def _position_after(self, metres: float | np.ndarray) -> np.ndarray:
        heading = self._gaze[:, 0]
        return self._position + metres * np.column_stack([np.cos(heading), np.sin(heading)])

    def _closest_node(self, positions: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """The viewpoint [B] of each episode's room that is closest to its position [B, 2], and the metres to it."""
        offsets = self.graph.positions[self._room_nodes] - torch.from_numpy(positions)[:, None]
        gaps, index = offsets.norm(dim=2).min(1)
        return self._room_nodes[torch.arange(len(index)), index], gaps.numpy()

    def _distance_to_target(self, positions: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self._target[:, :2] - positions, axis=1)

    def _direction_to_target(self) -> np.ndarray:
        """Heading and tilt [B, 2], in radians."""
        x, y = (self._target[:, :2] - self._position).T
        height = self._target[:, 2]
        return np.column_stack([np.arctan2(y, x), np.arctan2(height, np.hypot(x, y))])

    def _offset_from_gaze(self) -> np.ndarray:
        """How far [B, 2] the target is left of and above the gaze, from -pi to pi."""
        return (self._direction_to_target() - self._gaze + math.pi) % math.tau - math.pi


def _nodes_of_same_shard(graph: ViewGraph, nodes: Tensor) -> Tensor:
    """All the viewpoints [B, N] of each node's shard. A shard with fewer than N repeats its last."""
    first = torch.searchsorted(graph.shard, graph.shard[nodes])
    end = torch.searchsorted(graph.shard, graph.shard[nodes], right=True)
    longest = int((end - first).max())
    return torch.minimum(first[:, None] + torch.arange(longest), end[:, None] - 1)


WORLDS: dict[str, type[CachedWorld]] = {"grid": GridWorld, "orbit": OrbitWorld, "paper": PaperMovesWorld}
