"""The floor close about the base that its depth camera cannot see from where it stands."""

import math

import numpy as np

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.depth_view import DepthView, half_view
from active_recognition_ros.robot.floor_map import CELL, HEADROOM, REACH

CREEP_SPEED = 0.1  # m/s, over the unseen floor about the start
CREEP_DISTANCE = 0.6  # metres from the body's edge at the start, beyond which no unseen floor is entered


def blind_radius(body: Body, view: DepthView, has_head: bool, position: np.ndarray) -> float:
    """Metres from the base's centre to where the camera first sees the floor, the robot's top and its whole width."""
    x, _, z, _, pitch, _ = body.camera_mount
    half = half_view(view.lens)
    up, down = body.tilt_limits if has_head else (0.0, 0.0)
    pan = min(-body.pan_limits[0], body.pan_limits[1]) if has_head else 0.0

    floor = _run(z, pitch + down + half)
    too_near = math.sqrt(max(body.nearest_depth**2 - z**2, 0))
    top = _run(body.height + HEADROOM / 2 - z, half - pitch - up)
    sides = _run(body.radius, pan + half)
    return max(x + max(floor, too_near, top, sides), _hidden_by_body(body, view, position))


def _run(rise: float, angle: float) -> float:
    """How far ahead a ray at that angle has risen so much."""
    if rise <= 0 or angle >= math.pi / 2:
        return 0.0
    return rise / math.tan(angle) if angle > 0 else math.inf


def _hidden_by_body(body: Body, view: DepthView, position: np.ndarray) -> float:
    """How far from its centre the robot's own base hides the floor, if that is in view."""
    solids = view.solids(REACH)
    own = solids[(np.hypot(*(solids[:, :2] - position).T) < body.radius) & (solids[:, 2] < view.origin[2] / 2)]
    if not len(own):
        return 0.0
    shadows = view.origin + (own - view.origin) * view.origin[2] / (view.origin[2] - own[:, 2:])
    return float(np.hypot(*(shadows[:, :2] - position).T).max()) + CELL
