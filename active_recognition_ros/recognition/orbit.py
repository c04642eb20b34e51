"""The robot policy's moves: about the target, with the gaze held on it."""

import math
from dataclasses import dataclass

import numpy as np

AZIMUTHS = 18  # steps in a full circle
RING = 1.5  # the ratio of distances that one approach spans
FARTHEST = 4.6  # metres
CLOSE_ENOUGH = 0.4  # rings; from nearer than this, there is no approach
# Each move is so many steps in azimuth (counter-clockwise from above) and rings outwards.
MOVES = {
    "orbit_left": (-2, 0),
    "orbit_right": (2, 0),
    "sidestep_left": (-1, 0),
    "sidestep_right": (1, 0),
    "approach": (0, -1),
    "back_off": (0, 1),
    "spiral_left": (-2, -1),
    "spiral_right": (2, -1),
}
PROPRIOCEPTION = 8
SIDEWAYS, FILL = 0, 7  # two of its columns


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
        ends, possible = ahead(self.polar(position)[None], self.nearest)
        return [self.position(*end) if ok else None for end, ok in zip(ends[0], possible[0], strict=True)]


def ahead(polar: np.ndarray, nearest: float) -> tuple[np.ndarray, np.ndarray]:
    """The polar poses [V, M, 2] that the moves lead to from [V, 2], and which [V, M] are within bounds."""
    steps = np.array(list(MOVES.values())) * (math.tau / AZIMUTHS, 1)
    ends, outwards = polar[:, None] + steps, steps[:, 1]
    ends[..., 1] = ends[..., 1].clip(min=0)
    too_close = (outwards < 0) & (polar[:, 1:] < CLOSE_ENOUGH)
    too_far = (outwards > 0) & (nearest * RING ** ends[..., 1] > FARTHEST)
    return ends, ~(too_close | too_far)


def proprioception(
    start: np.ndarray, previous: np.ndarray, now: np.ndarray, nearest: np.ndarray, fill: np.ndarray
) -> np.ndarray:
    """p_t [B, P] from polar poses [B, 2]. Azimuths enter only as differences. Photographs use all zeros.

    `fill` [B] is the share of the image's height that the target's box takes.
    """
    step, total = now - previous, now - start
    columns = [np.sin(step[:, 0]), np.cos(step[:, 0]), step[:, 1], np.sin(total[:, 0]), np.cos(total[:, 0])]
    return np.stack([*columns, now[:, 1].clip(-1, 4) / 2, np.log(nearest), fill], axis=1, dtype=np.float32)
