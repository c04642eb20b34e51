"""The parts of a room that are not furniture, for every back end to build alike: floor, walls, tables and lights."""

from dataclasses import dataclass

import cv2
import numpy as np

from active_recognition_ros.sim.rooms import WALL_HEIGHT, Room

STEP_HEIGHT = 0.04  # the robot rolls over anything lower
LIFT = 0.002  # of furniture, so that it shares no plane with what it stands on
AMBIENT, HEADLIGHT = 0.45, 0.3
LIGHTS = (((0.6, 0.35, -1), 0.35), ((-0.5, -0.8, -0.4), 0.15))  # direction and strength
WOOD = (0.55, 0.42, 0.3, 1)


@dataclass(frozen=True)
class Box:
    centre: tuple[float, ...]
    half: tuple[float, ...]
    rgba: tuple[float, ...]
    yaw: float = 0.0


def boxes(room: Room) -> list[Box]:
    x, y, z = room.size[0] / 2, room.size[1] / 2, WALL_HEIGHT / 2
    found = [Box((0, 0, WALL_HEIGHT + 0.05), (x, y, 0.05), (1, 1, 1, 1))]
    for sign in (-1, 1):
        found.append(Box((sign * (x + 0.05), 0, z), (0.05, y, z), (*room.wall_colour, 1)))
        found.append(Box((0, sign * (y + 0.05), z), (x, 0.05, z), (*room.wall_colour, 1)))
    for item in (item for item in room.items if item.z):
        found.append(Box((item.x, item.y, item.z - 0.015), (*item.footprint / 2, 0.015), WOOD, item.yaw))
        legs, height = item.outline + (item.centre[:2] - item.outline) * 0.12, item.z / 2 - 0.01
        found += [Box((*leg, height), (0.02, 0.02, height), WOOD, item.yaw) for leg in legs]
    return found


def planks(room: Room) -> np.ndarray:
    """The floor's texture."""
    rng = np.random.default_rng(0)
    shade = np.repeat(rng.uniform(0.92, 1.05, 16), 16)[:, None] + cv2.resize(rng.normal(0, 0.02, (256, 8)), (256, 256))
    shade[::16] *= 0.85
    return (shade[..., None] * room.floor_colour * 255).clip(0, 255).astype(np.uint8)
