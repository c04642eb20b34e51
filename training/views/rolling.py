"""A room's view graph as a world in which the robot looks while it drives, and its time is counted."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from active_recognition_ros.recognition import orbit, travel
from active_recognition_ros.recognition.strategies import NO_MOVE
from active_recognition_ros.recognition.views import Views
from second_look_training.views.graph import BLOCKED, ViewGraph
from second_look_training.views.worlds import WORLDS, CachedWorld, OrbitWorld


class RollingWorld(OrbitWorld):
    """As on the robot, moves are arcs, and one of two steps in azimuth has a view halfway."""

    def __init__(self, graph: ViewGraph, starts: Tensor) -> None:
        super().__init__(graph, starts)
        self._last_change = torch.zeros(len(starts), 2)

    def move(self, moves: Tensor) -> Iterator[Views]:
        graph = self.graph
        start = self._previous = self.node
        is_moving = moves != NO_MOVE
        end = torch.where(is_moving, graph.successors[start, moves], start)
        change = graph.polar[end] - graph.polar[start]
        change[:, 0] = (change[:, 0] + math.pi) % math.tau - math.pi
        metres = travel.arc_metres(graph.nearest[start] * orbit.RING ** graph.polar[start, 1], change)
        self.seconds = self.seconds + travel.turning_seconds(self._last_change, change) * is_moving
        self._last_change = change

        self._drive(metres / 2)
        halfway = graph.halfway[start, moves]
        has_view = is_moving & (halfway != BLOCKED)
        if has_view.any():
            self.node = torch.where(has_view, halfway, start)
            views = self.observe()
            yield replace(views, seen=views.seen & has_view[:, None])
        self._drive(metres / 2)
        self.node = end

    def _drive(self, metres: Tensor) -> None:
        self.travelled = self.travelled + metres  # new tensors, since callers keep the old ones
        self.seconds = self.seconds + metres / travel.SPEED


def scored_world(move_set: str, graph: ViewGraph, starts: Tensor) -> CachedWorld:
    """The world that a policy with those moves is scored in."""
    return RollingWorld(graph, starts) if move_set == "orbit" else WORLDS[move_set](graph, starts)


def likely_starts(move_set: str, graph: ViewGraph, starts: Tensor) -> Tensor:
    """A goal seldom begins close to its target. So in a room, these are the `starts` that are as far as its own."""
    if move_set == "grid":
        return starts
    rings = graph.polar[:, 1]
    own_starts = torch.searchsorted(graph.shard, graph.shard[starts])  # a room's first viewpoint
    return starts[rings[starts] >= rings[own_starts]]
