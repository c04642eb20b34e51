"""What each move would do, as far as an episode's proprioception tells. Left and right are told alike."""

import math

import torch
from torch import Tensor

from active_recognition_ros.recognition import grid, orbit, travel

FACTS = 15  # numbers about each move
LONG_MOVE = 5.0  # seconds; brings a move's time near 1, like the other inputs
RING_AS_ANGLE = 0.7  # radians of azimuth that change a view about as much as one ring does


def orbit_facts(proprioception: Tensor, allowed: Tensor) -> Tensor:
    """[B, M, FACTS] from the proprioception [B, T, P] of the views so far, and the moves [B, M] that are free."""
    last_sine, last_cosine, last_rings, sine, cosine, ring, log_nearest, fill = proprioception.unbind(-1)
    ring = ring * orbit.RING_SCALE
    steps = torch.tensor(list(orbit.MOVES.values())) * torch.tensor([math.tau / orbit.AZIMUTHS, 1])
    ring_now = ring[:, -1:]
    ring_after = (ring_now + steps[:, 1]).maximum(ring_now.clamp(max=0))
    changes = torch.stack([steps[:, 0].expand_as(ring_after), ring_after - ring_now], -1)
    last_change = torch.stack([last_sine.atan2(last_cosine), last_rings], -1)[:, -1:]
    radius = log_nearest[:, -1:].exp() * orbit.RING**ring_now
    seconds = travel.arc_metres(radius, changes) / travel.SPEED + travel.turning_seconds(last_change, changes)

    scale = torch.tensor([1, RING_AS_ANGLE])
    poses = torch.stack([sine.atan2(cosine), ring], -1)
    own = [seconds / LONG_MOVE, ring_after / orbit.RING_SCALE, log_nearest[:, -1:], fill[:, -1:]]
    return _facts(poses * scale, last_change * scale, changes * scale, allowed, own)


def grid_facts(proprioception: Tensor, allowed: Tensor) -> Tensor:
    """The same on the grid."""
    sines, cosines = proprioception.chunk(2, -1)
    last_changes, poses = sines.atan2(cosines).chunk(2, -1)
    changes = (grid.STEP * torch.tensor(list(grid.MOVES.values()))).expand(len(poses), -1, -1)
    rises = changes[..., 1]
    free_rises = rises.masked_fill(~allowed, 0)
    middle = (free_rises.amax(1, keepdim=True) + free_rises.amin(1, keepdim=True)) / 2  # of the rows within reach
    above_middle = (rises - middle) / grid.STEP
    own = [changes.norm(dim=-1), above_middle, above_middle.abs(), poses[:, -1:, 1] + rises]
    return _facts(poses, last_changes[:, -1:], changes, allowed, own)


def _facts(poses: Tensor, last_change: Tensor, changes: Tensor, allowed: Tensor, own: list[Tensor]) -> Tensor:
    """Poses [B, T, 2] and their changes [B, M, 2] are an azimuth, and then an elevation or a ring."""
    across, other = changes.unbind(-1)
    ends = poses[:, -1:] + changes
    gaps = ends[:, :, None] - poses[:, None]  # [B, M, T, 2], from each view so far
    azimuth_gaps = gaps[..., 0].cos().acos()
    distances = torch.hypot(azimuth_gaps, gaps[..., 1])
    side = across.sign()
    free_on_that_side = ((side[:, :, None] == side[:, None]) & allowed[:, None]).float().mean(-1)
    columns = [
        across.abs(),
        other,
        side * last_change[..., 0],
        last_change[..., 1],
        distances.amin(-1),
        distances.mean(-1) / math.pi,
        azimuth_gaps.amin(-1),
        ends[..., 0].cos(),
        free_on_that_side,
        other.masked_fill(~allowed, 0).amax(1, keepdim=True),
        other.masked_fill(~allowed, 0).amin(1, keepdim=True),
        *own,
    ]
    return torch.stack(torch.broadcast_tensors(*columns), -1)


MOVE_FACTS = {"orbit": orbit_facts, "grid": grid_facts}
