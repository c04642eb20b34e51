"""Builds the view cache: every reachable viewpoint about each target, rendered in a furnished room and encoded."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from active_recognition_ros.geometry import Pose, bearing, segment
from active_recognition_ros.recognition.encoder import Encoder, crop, thumbnail
from active_recognition_ros.recognition.orbit import AZIMUTHS, FARTHEST, RING, Orbit, nearest_distance
from active_recognition_ros.sim.interface import Simulator
from active_recognition_ros.sim.mujoco_backend import MujocoSimulator
from active_recognition_ros.sim.rooms import Item, furnish
from owod_ros.storage import digest
from second_look_training.furniture_split import Entry, clutter, entries
from second_look_training.view_cache import ViewCache

RINGS = 4
MARGIN = 0.1  # metres between the robot and anything else
FEWEST_PIXELS = 60
BOX_JITTER = 0.04  # of the box's size, as a detector's boxes are off


def build_views(folder: Path, encoder: Encoder, splits: Sequence[str], rooms: int, limit: int | None = None) -> None:
    """Add what is missing to the cache: `rooms` rooms for each object of `splits`, or for `limit` of each split."""
    cache = ViewCache.create(folder, encoder.name)
    targets = [entry for split in splits for entry in _spread([e for e in entries() if e.split == split], limit)]
    jobs = [(entry, digest(entry.id, room)) for room in range(rooms) for entry in targets]
    for entry, name in tqdm([job for job in jobs if not cache.has(job[0].split, job[1])], "views", unit="room"):
        seed = int(name, 16)
        room = furnish(seed, entry.piece, clutter())
        with MujocoSimulator(room) as simulator:
            simulator.reset(seed)
            cache.write(entry, name, _capture(simulator, room.items[0], encoder, np.random.default_rng(seed)))


def _spread(items: list[Entry], limit: int | None) -> list[Entry]:
    return items[:: math.ceil(len(items) / limit)] if limit else items


def _capture(simulator: Simulator, target: Item, encoder: Encoder, rng: np.random.Generator) -> dict[str, np.ndarray]:
    orbit = Orbit(target.centre[:2], nearest_distance(max(target.size[:2]) / 2, target.size[2]))
    positions, successors = _viewpoints(simulator, orbit, rng.uniform(0, math.tau))
    crops, seen = [], []
    for position in positions:
        simulator.pose = Pose(position[0], position[1], bearing(position, target.centre))
        simulator.head = np.array([0, simulator.body.tilt_towards(position, target.centre)])
        rgb, (rows, columns) = simulator.render().rgb, np.nonzero(simulator.instances() == 0)
        seen.append(len(rows) >= FEWEST_PIXELS)
        if seen[-1]:
            box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            rgb = crop(rgb, box + rng.normal(0, BOX_JITTER, 4) * np.tile(box[2:] - box[:2], 2))
        crops.append(rgb)
    return {
        "features": np.array([encoder.embed_view(rgb) for rgb in crops], np.float16),
        "thumbnails": np.array([thumbnail(rgb) for rgb in crops], np.uint8),
        "seen": np.array(seen, bool),
        "positions": positions.astype(np.float32),
        "polar": np.array([orbit.polar(position) for position in positions], np.float32),
        "nearest": np.full(len(positions), orbit.nearest, np.float32),
        "successors": successors,
    }


def _viewpoints(simulator: Simulator, orbit: Orbit, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """Free positions [V, 2], and the one [V, M] that each move leads to, or -1. No position is a dead end."""
    rings = [ring for ring in range(RINGS) if orbit.nearest * RING**ring <= FARTHEST]
    positions = np.array([orbit.position(phase + a * math.tau / AZIMUTHS, r) for r in rings for a in range(AZIMUTHS)])

    def successor(start: np.ndarray, end: np.ndarray | None) -> int:
        if end is None or simulator.clearance(segment(start, end)).min() < simulator.body.radius + MARGIN:
            return -1
        distances = np.linalg.norm(positions - end, axis=1)
        return int(distances.argmin()) if distances.min() < 1e-3 else -1

    successors = np.array([[successor(start, end) for end in orbit.destinations(start)] for start in positions])
    while not (alive := (successors >= 0).any(1)).all():
        renumbered = np.append(np.where(alive, alive.cumsum() - 1, -1), -1)
        positions, successors = positions[alive], renumbered[successors[alive]]
    return positions, successors
