"""A real robot as the world of the episode loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from active_recognition_ros.geometry import Body
from active_recognition_ros.recognition.encoder import crop
from active_recognition_ros.recognition.orbit import PROPRIOCEPTION
from active_recognition_ros.recognition.views import Views
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import POLL, Frame, Outcome, Robot, Sighting, Stopped, ticks
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.movers import Mover
from active_recognition_ros.robot.sightline import Sightline
from active_recognition_ros.robot.target import Surface, Target
from owod_ros.detection.boxes import area

DETECTION_TIMEOUT = 20.0  # seconds: two frames on a slow computer, with room to spare
# Seconds behind the camera from which a detector is taken for dead. Depth can stand in for it, so it waits less.
DEAD_WITH_DEPTH = 6.0
DEAD_WITHOUT_DEPTH = 12.0
SAME_SIDE = math.cos(math.radians(25))
NEARER = 0.85  # of the range
TRIES = 3  # frames in which to find the goal's target

Encode = Callable[[np.ndarray, np.ndarray, bool], Views]  # a crop, its proprioception, and whether it shows the target


@dataclass(frozen=True)
class Glimpse:
    move: str  # the one that led here
    frame: Frame
    box: np.ndarray | None  # the target's, if it was seen


class RobotWorld:
    def __init__(
        self,
        robot: Robot,
        mover: Mover,
        encode: Encode,
        goal: Goal,
        body: Body,
        limits: Limits,
        check: Callable[[], None],
    ) -> None:
        self._robot, self._mover, self._encode, self._goal, self._check = robot, mover, encode, goal, check
        self._body, self._limits = body, limits
        self._cameras: list[np.ndarray] = []
        self._move, self._settled = "look", 0.0
        self.glimpses: list[Glimpse] = []
        self.target: Target | None = None
        self.target_id = 0
        self.moving = False
        self.destination: np.ndarray | None = None  # of the move last chosen

    @property
    def why_stuck(self) -> str:
        return self.glimpses[0].frame.why_unplaced or self._mover.why_stuck

    def observe(self) -> Views:
        frame, box = self._next_view() if self.glimpses else self._first_view()
        if box is None and self.glimpses[-1].box is None:
            blind = isinstance(self.target, Sightline) and self._robot.sighting() is None
            reason = "; without depth, only a detector can show it" if blind else ""
            raise Stopped(Outcome.TARGET_LOST, f"the target was not at its place in two views in a row{reason}")
        self.glimpses.append(Glimpse(self._move, frame, box))
        turns = _quarter_turns(self._body.camera_in_base(0, 0) if frame.camera is None else frame.camera)
        pose = np.zeros(PROPRIOCEPTION, np.float32)
        if self.target and frame.camera is not None:
            self._cameras.append(frame.camera)
            fills = np.zeros(2) if box is None else (box[2:] - box[:2]) / frame.rgb.shape[1::-1]
            pose = self._mover.proprioception(self.target, self._cameras, fills[1 - turns % 2])
        picture = np.rot90(frame.rgb if box is None else crop(frame.rgb, box), turns)
        return self._encode(np.ascontiguousarray(picture), pose, box is not None)

    def allowed(self) -> Tensor:
        self._check()
        if self.target:
            self._mover.plan(self.target, self._cameras[-1])
        return torch.tensor([[destination is not None for destination in self._mover.destinations]])

    def move(self, moves: Tensor) -> None:
        assert self.target is not None
        self._move, self.destination = self._mover.names[int(moves)], self._mover.destinations[int(moves)]
        if self._limits.dry_run and self.destination is not None:
            place = ", ".join(f"{value:.2f}" for value in self.destination)
            raise Stopped(Outcome.UNSURE, f"dry run: the next move would be {self._move}, to ({place})")
        self.moving = True
        self._settled = self._mover.move(int(moves), self.target, self._cameras[-1])
        self.moving = False

    def sides_seen(self) -> int:
        """How many of the views show the target from a direction of their own."""
        seen = self._directions(
            [g.frame.camera[:3, 3] for g in self.glimpses if g.box is not None and g.frame.camera is not None]
        )
        return int(np.count_nonzero(~np.tril(seen @ seen.T > SAME_SIDE, -1).any(1)))

    def move_to_new_side(self) -> bool:
        """Make the allowed move that leads farthest round from all views so far. False if none shows anything new.

        Where no move shows a new side, it goes nearer, since the way round may be free there.
        """
        moves = self.allowed()[0].nonzero()[:, 0].tolist()
        if not moves or not self.target:
            return False
        before = np.array([camera[:3, 3] for camera in self._cameras])
        ahead = np.array([self._mover.destinations[move] for move in moves])
        likeness = (self._directions(ahead) @ self._directions(before).T).max(1)
        ranges, earlier = (np.linalg.norm((places - self.target.centre)[:, :2], axis=1) for places in (ahead, before))
        if likeness.min() > SAME_SIDE and ranges.min() > NEARER * earlier.min():
            return False
        self.move(torch.tensor([moves[(ranges if likeness.min() > SAME_SIDE else likeness).argmin()]]))
        return True

    def _directions(self, positions: ArrayLike) -> np.ndarray:
        offsets = np.reshape(positions, (-1, 3)) - (self.target.centre if self.target else 0)
        return offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-6)

    def _first_view(self) -> tuple[Frame, np.ndarray]:
        goal = self._goal
        frame, box = self._detected_target() if goal.target_box is None else self._boxed_target(goal.target_box)
        self.target = Surface.in_box(box, frame.depth) if frame.depth else None
        if self.target is None and frame.camera is not None:
            distance = self._limits.object_distance if self._limits.motion == "wrist" else None
            self.target = line = Sightline(box, frame, self._robot.scan(), distance)
            seen = self._robot.frame(sighting.stamp) if (sighting := self._robot.sighting()) else None
            if sighting and seen and seen.camera is not None:
                line.note_neighbours(sighting.boxes, seen, self._robot.scan())
        return frame, box

    def _boxed_target(self, box: np.ndarray) -> tuple[Frame, np.ndarray]:
        stamp = self._goal.target_stamp
        frame = self._robot.frame(stamp or self._robot.stamp())
        if frame is None and stamp:
            raise Stopped(Outcome.NO_TARGET, "target_stamp: that image is not held, and none was taken from its pose")
        frame = frame or self._frame_after(self._robot.stamp())
        height, width = frame.rgb.shape[:2]
        clipped = box.clip(0, (width, height, width, height))
        if area(clipped) < 0.5 * area(box):
            raise Stopped(Outcome.INVALID_GOAL, f"target_box: {box.tolist()} lies outside the {width}x{height} image")
        return frame, clipped

    def _detected_target(self) -> tuple[Frame, np.ndarray]:
        wanted = self._goal.target_id
        for _, (sighting, frame) in zip(range(TRIES), self._sightings(self._robot.stamp() - 1), strict=False):
            candidates = sighting.ids == wanted if wanted else ~sighting.known | sighting.known.all()
            if candidates.any():
                index = np.where(candidates, sighting.scores * np.sqrt(area(sighting.boxes)), -1).argmax()
                self.target_id = int(sighting.ids[index])
                return frame, sighting.boxes[index]
        raise Stopped(Outcome.NO_TARGET, f"no detection has id {wanted}" if wanted else "the detector sees no object")

    def _next_view(self) -> tuple[Frame, np.ndarray | None]:
        """Depth shows the target long before a detector on a CPU does. But a lesson is worth the detector's box."""
        assert self.target is not None
        boxes, frame = np.empty((0, 4)), self._frame_after(self._settled)
        if sighting := self._robot.sighting():  # a goal with a box needs no detector
            hurry = sighting.stamp <= self._settled and not self._goal.learn
            if hurry and isinstance(self.target, Surface) and (box := self.target.find_by_depth(frame)) is not None:
                return frame, box
            if seen := next(self._sightings(self._settled, self._detector_is_dead), None):
                sighting, frame = seen
                boxes = sighting.boxes
        if frame.camera is None:
            raise Stopped(Outcome.SENSOR_STALE, frame.why_unplaced)
        return frame, self.target.find(boxes, frame, self._robot.scan())

    def _detector_is_dead(self) -> bool:
        """Only a goal with a box can do without it."""
        if self._goal.target_box is None:
            return False
        patience = DEAD_WITH_DEPTH if isinstance(self.target, Surface) else DEAD_WITHOUT_DEPTH
        sighting = self._robot.sighting()
        return sighting is None or self._robot.stamp() - sighting.stamp > patience

    def _sightings(self, since: float, give_up: Callable[[], bool] = lambda: False) -> Iterator[tuple[Sighting, Frame]]:
        while True:
            for _ in self._waiting("no new detections came; is the detector running, on the same camera?"):
                sighting = self._robot.sighting()
                if sighting and sighting.stamp > since and (frame := self._robot.frame(sighting.stamp)):
                    since = sighting.stamp
                    yield sighting, frame
                    break
                if give_up():
                    return

    def _frame_after(self, since: float) -> Frame:
        waiting = self._waiting("no new image came")
        while (stamp := self._robot.stamp()) < since or not (frame := self._robot.frame(stamp)):
            next(waiting)
        return frame

    def _waiting(self, failure: str) -> Iterator[None]:
        return ticks(self._robot, self._check, DETECTION_TIMEOUT, Outcome.SENSOR_STALE, failure, POLL)


def _quarter_turns(camera: np.ndarray) -> int:
    """Counter-clockwise, to make a camera's image upright."""
    right, down = camera[2, :2]  # how far its axes point up
    return round(math.atan2(right, -down) / (math.pi / 2)) if math.hypot(right, down) > 0.2 else 0
