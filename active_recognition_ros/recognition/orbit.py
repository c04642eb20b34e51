"""The robot policy's moves: about the target, with the gaze held on it."""

import math
from dataclasses import dataclass

import numpy as np

AZIMUTHS = 9  # steps in a full circle
RING = 1.5  # the ratio of distances that one approach spans
FARTHEST = 4.6  # metres
# Each move is a step in azimuth (counter-clockwise from above) and a step outwards.
MOVES = {
    "orbit_left": (-1, 0),
    "orbit_right": (1, 0),
    "approach": (0, -1),
    "back_off": (0, 1),
    "spiral_left": (-1, -1),
    "spiral_right": (1, -1),
}
PROPRIOCEPTION = 8


def nearest_distance(radius: float, height: float) -> float:
    """From a target's centre to the closest useful viewpoint: clear of it, and with all of it in view."""
    return max(0.7, radius + 0.55, 1.5 * radius, 1.15 * height)


@dataclass(frozen=True)
class Orbit:
    """Polar coordinates about a target: azimuth in radians, and rings outwards from the nearest viewpoint."""

    centre: np.ndarray  # [2]
    nearest: float

    def polar(self, position: np.ndarray) -> np.ndarray:
        x, y = position - self.centre
        return np.array([math.atan2(y, x), math.log(max(math.hypot(x, y), 0.05) / self.nearest, RING)])

    def position(self, azimuth: float, ring: float) -> np.ndarray:
        return self.centre + self.nearest * RING**ring * np.array([math.cos(azimuth), math.sin(azimuth)])

    def destinations(self, position: np.ndarray) -> list[np.ndarray | None]:
        """Where each move leads, or None where it would come too close or go too far."""
        azimuth, ring = self.polar(position)
        found: list[np.ndarray | None] = []
        for sideways, outwards in MOVES.values():
            too_close = outwards < 0 and ring < 0.4
            too_far = outwards > 0 and self.nearest * RING ** (ring + 1) > FARTHEST
            destination = self.position(azimuth + sideways * math.tau / AZIMUTHS, max(ring + outwards, 0))
            found.append(None if too_close or too_far else destination)
        return found


def proprioception(start: np.ndarray, previous: np.ndarray, now: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """p_t [B, P] from polar poses [B, 2]. Azimuths enter only as differences. Photographs use all zeros."""
    step, total = now - previous, now - start
    columns = [np.sin(step[:, 0]), np.cos(step[:, 0]), step[:, 1], np.sin(total[:, 0]), np.cos(total[:, 0])]
    return np.stack([*columns, now[:, 1].clip(-1, 4) / 2, np.log(nearest), np.ones(len(now))], axis=1, dtype=np.float32)
