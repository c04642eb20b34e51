"""Where the base may go, by the laser and the depth camera."""

import math
from collections import deque

import numpy as np

from active_recognition_ros.geometry import Body, apply, segment
from active_recognition_ros.robot.interface import Depth, Scan

CELL = 0.03  # metres
DEPTH_REACH = 3.5  # beyond this, depth is too noisy to tell an obstacle from the floor
LOW = 0.15  # metres: depth shows a place free by seeing through the air this far above it
BLIND = 0.05  # metres before the body that a sensor need not cover; no more than the least clearance
BEAM_GAP = math.radians(4)  # the widest run of invalid beams that still counts as seen
SCAN_MEMORY = 2.0  # seconds, since a thin leg falls between the beams of some scans
TABLE = 2.0  # metres: the longest span between two legs or panels


class FreeSpace:
    """What depth shows is remembered for the whole goal, since a tabletop leaves the view as the robot nears it."""

    def __init__(self, body: Body, clearance: float) -> None:
        self._body, self._reach = body, body.radius + clearance
        self._hazards = np.empty((0, 2))
        self._scans: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=40)  # stamp, hits, edges
        self._scan: Scan | None = None
        self._depth: Depth | None = None

    @property
    def obstacles(self) -> np.ndarray:
        """Floor positions [N, 2]."""
        return np.concatenate([self._hazards, *(hits for _, hits, _ in self._scans)])

    def add_scan(self, scan: Scan) -> None:
        if self._scan is None or scan.stamp != self._scan.stamp:
            self._scan, points = scan, scan.hits()
            # A tilted laser also hits the floor, or things above the robot.
            hits = points[(points[:, 2] > 0.03) & (points[:, 2] < self._body.height + 0.05), :2]
            self._scans.append((scan.stamp, hits, _edges(hits, scan.laser[:2, 3])))
            while abs(scan.stamp - self._scans[0][0]) > SCAN_MEMORY:
                self._scans.popleft()

    def add_depth(self, depth: Depth | None) -> None:
        previous, self._depth = self._depth, depth
        if depth is not None and (previous is None or depth.stamp != previous.stamp):
            cells = np.rint(np.concatenate([self._hazards, self._hazards_in(depth)]) / CELL)
            unique = np.unique(cells[:, 0] + 1j * cells[:, 1])
            self._hazards = np.stack([unique.real, unique.imag], axis=1) * CELL

    def is_touched(self, position: np.ndarray) -> bool:
        """Whether the newest scan has a hit in the circle that the base sweeps as it turns."""
        hits = self._scans[-1][1] if self._scans else np.empty((0, 2))
        return bool((np.linalg.norm(hits - position, axis=1) < self._body.radius).any())

    def is_clear(self, start: np.ndarray, end: np.ndarray, overhang: float) -> bool:
        """Whether nothing seen is in the way of a straight drive.

        A laser shows one slice of each thing. With an `overhang`, any edge in that slice may carry a top or a foot
        which juts out that far, and any two may carry a span.
        """
        if passes_within(self.obstacles, start, end, self._reach):
            return False
        if not overhang or not self._scans:
            return True
        if passes_within(np.concatenate([edges for *_, edges in self._scans]), start, end, self._reach + overhang):
            return False
        edges = self._scans[-1][2]
        first, second = (edges[indices] for indices in np.triu_indices(len(edges), 1))
        near = np.linalg.norm(first - second, axis=1) < TABLE
        return not passes_within(np.linspace(first[near], second[near], 20).reshape(-1, 2), start, end, self._reach)

    def is_shown_free(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether the newest scan or depth image sees through each place that a drive enters. No data is not free."""
        forward = (end - start) / math.dist(start, end)
        left, radius = np.array([-forward[1], forward[0]]), self._body.radius
        middle = segment(start + BLIND * forward, start + max(BLIND, math.dist(start, end)) * forward, 0.08)
        sides = np.linspace(-radius, radius, 2 * math.ceil(radius / 0.1) + 1)
        places = np.concatenate([middle + radius * forward + side * left for side in sides])
        return bool((self._scan_shows(places) | self._depth_shows(places)).all())

    def _scan_shows(self, places: np.ndarray) -> np.ndarray:
        # A covered laser reports no return on every beam.
        if (scan := self._scan) is None or not np.isfinite(scan.ranges).any():
            return np.zeros(len(places), bool)
        axes, origin = scan.laser[:3, :2], scan.laser[:3, 3]
        local = (places - origin[:2]) @ np.linalg.pinv(axes[:2]).T  # in the laser's plane, however it is tilted
        height = origin[2] + local @ axes[2]
        offsets = np.arctan2(local[:, 1], local[:, 0])[:, None] - scan.angles
        through = (np.cos(offsets) > math.cos(BEAM_GAP / 2)) & (scan.ranges > np.linalg.norm(local, axis=1)[:, None])
        return through.any(1) & (height > 0.03) & (height < self._body.height + 0.05)

    def _depth_shows(self, places: np.ndarray) -> np.ndarray:
        if (depth := self._depth) is None:
            return np.zeros(len(places), bool)
        lens = depth.intrinsics
        local = apply(np.linalg.inv(depth.camera), np.column_stack([places, np.full(len(places), LOW)]))
        ahead, size = local[:, 2] > 0.05, np.array([lens.width, lens.height])
        pixels = lens.project(np.where(ahead[:, None], local, 1))
        inside = ahead & ((pixels >= 0) & (pixels < size)).all(1)
        around = np.mgrid[-1:2, -1:2].reshape(2, -1).T * max(lens.width // 200, 1)  # so that specks do not count
        columns, rows = (pixels[:, None] + around).clip(0, size - 1).astype(int).transpose(2, 0, 1)
        return inside & ((depth.metres[rows, columns] > local[:, 2:]).mean(1) > 0.5)

    def _hazards_in(self, depth: Depth) -> np.ndarray:
        """Floor positions of what the body would hit, and of where a ray passes through a missing floor."""
        points, camera = apply(depth.camera, depth.intrinsics.unproject(depth.metres, samples=120)), depth.camera[:3, 3]
        distance = np.linalg.norm(points - camera, axis=1)
        tolerance = 0.015 + 0.02 * distance
        solid = (points[:, 2] > tolerance) & (points[:, 2] < self._body.height + 0.05) & (distance < DEPTH_REACH)
        below = points[points[:, 2] < -tolerance - 0.015]
        drops = camera + (below - camera) * (camera[2] / (camera[2] - below[:, 2:]))
        return np.concatenate([points[solid], drops[np.linalg.norm(drops - camera, axis=1) < DEPTH_REACH]])[:, :2]


def passes_within(points: np.ndarray, start: np.ndarray, end: np.ndarray, reach: float) -> bool:
    """Whether a straight move brings any of `points` [N, D] within reach. Moving away from one is always allowed."""
    length = math.dist(start, end)
    direction = (end - start) / length
    along = (points - start) @ direction
    gaps = np.linalg.norm(points - start - along.clip(0, length)[:, None] * direction, axis=1)
    return bool(((along > 0) & (gaps < reach)).any())


def _edges(hits: np.ndarray, laser: np.ndarray) -> np.ndarray:
    """The ends [E, 2] of the runs of hits that stand in front of what is beside them: legs, panels and corners."""
    steps = np.linalg.norm(hits - np.roll(hits, 1, axis=0), axis=1)
    ranges, starts = np.linalg.norm(hits - laser, axis=1), np.flatnonzero(steps > 0.15)
    edges = []
    for first, after in zip(starts, [*starts[1:], *(starts[:1] + len(hits))], strict=True):
        run = np.arange(first - 1, after + 1) % len(hits)  # with a neighbour on each side
        ends = [
            end
            for out, end in (run[:2], run[:-3:-1])
            if ranges[out] > ranges[end] - 0.1 or _angle(hits[[out, end]] - laser) > 0.1
        ]
        if len(ends) == 2 or after - first > 2:  # a wall seen at a slant is a row of short runs, each behind the last
            edges += [hits[end] for end in ends if ranges[end] < DEPTH_REACH]
    return np.reshape(edges, (-1, 2))


def _angle(pair: np.ndarray) -> float:
    first, second = np.arctan2(pair[:, 1], pair[:, 0])
    return abs(math.remainder(first - second, math.tau))
