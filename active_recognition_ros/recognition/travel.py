"""An estimate of how long a wheeled robot takes for the orbit's moves, at the default speed limits.

Stored policies were trained with these numbers among their inputs, so the numbers stay as they are.
"""

import math

import torch
from torch import Tensor

from active_recognition_ros.recognition.orbit import RING

SPEED = 0.3  # m/s
TURN_SPEED = 0.8  # rad/s
SHARPEST_BEND = math.radians(50)  # that it takes while rolling; for more, it stops and turns
BEND_SECONDS = 0.3  # lost in such a bend
STOP_SECONDS = 0.8  # lost in braking and starting again
SETTING_OUT_SECONDS = 4.8  # to look at the near floor before the first move; it turns meanwhile
TURNING_BACK_SECONDS = 2.8  # after backing off, until the camera reaches the target again
AT_REST = 1e-3  # a change of pose below this is none
BACKWARDS = math.radians(135)  # a heading farther than this from the target leads away from it


def arc_metres(radius: Tensor, change: Tensor) -> Tensor:
    """Of moves from `radius` [...] metres, by `change` [..., 2] in radians of azimuth and in rings."""
    turn, rings = change.unbind(-1)
    end = radius * RING**rings
    return torch.hypot(turn * (radius + end) / 2, end - radius)


def turning_seconds(last_change: Tensor, change: Tensor) -> Tensor:
    """What it costs to begin a move after the last one. A robot that has made none faces the target."""
    bend = (_heading(change) - _heading(last_change) + math.pi).remainder(math.tau).sub(math.pi).abs()
    seconds = torch.where(bend < SHARPEST_BEND, BEND_SECONDS, STOP_SECONDS + bend / TURN_SPEED)
    is_first = last_change.abs().amax(-1) < AT_REST
    seconds = torch.where(is_first, seconds.clamp(min=SETTING_OUT_SECONDS), seconds)
    return seconds + TURNING_BACK_SECONDS * (_heading(change).abs() > BACKWARDS)


def _heading(change: Tensor) -> Tensor:
    """Radians between the way that a move leads and the way to the target."""
    turn, rings = change.unbind(-1)
    return torch.atan2(turn, AT_REST - rings * math.log(RING))
