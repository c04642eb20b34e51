"""A real robot as the world of the episode loop."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from active_recognition_ros.recognition.encoder import Encoder, crop
from active_recognition_ros.recognition.orbit import MOVES, PROPRIOCEPTION, proprioception
from active_recognition_ros.recognition.views import Views
from active_recognition_ros.robot.driver import Driver, ticks
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import Frame, Outcome, Robot, Sighting, Stopped
from active_recognition_ros.robot.target import Target
from owod_ros.detection.boxes import area

DETECTION_TIMEOUT = 15.0  # seconds: two frames on a slow computer
TRIES = 3  # frames in which to find the goal's target


class RobotWorld:
    def __init__(self, robot: Robot, driver: Driver, encoder: Encoder, goal: Goal, check: Callable[[], None]) -> None:
        self._robot, self._driver, self._encoder, self._goal, self._check = robot, driver, encoder, goal, check
        self._positions: list[np.ndarray] = []  # of the camera at each view
        self._destinations: list[np.ndarray | None] = []
        self._settled: float | None = None
        self._misses = self._blocks = 0
        self.target: Target | None = None
        self.target_id = 0
        self.why_stuck = ""

    def observe(self) -> Views:
        frame, box = self._first_view() if self._settled is None else self._next_view(self._settled)
        self._misses = self._misses + 1 if box is None else 0
        if self._misses == 2:
            raise Stopped(Outcome.TARGET_LOST, "the target was not at its place in two views in a row")
        pose = np.zeros(PROPRIOCEPTION, np.float32)
        if self.target and frame.depth:
            self._positions.append(frame.depth.camera[:2, 3])
            orbit = self.target.orbit
            polar = np.array([orbit.polar(position) for position in self._positions])
            pose = proprioception(polar[:1], polar[-2:][:1], polar[-1:], np.array([orbit.nearest]))[0]
        return Views.of_image(self._encoder, frame.rgb if box is None else crop(frame.rgb, box), pose, box is not None)

    def allowed(self) -> Tensor:
        self._check()
        self.why_stuck = self._driver.why_immobile()
        self._destinations = [None] * len(MOVES)
        if not self.why_stuck:
            position = self._robot.pose().xy
            if self.target is None:
                self.why_stuck = "depth does not show where the target is"
            else:
                candidates = self.target.orbit.destinations(position)
                self._destinations = [p if p is not None and self._driver.may_go(p) else None for p in candidates]
                self.why_stuck = "" if any(p is not None for p in self._destinations) else "no move is free"
        return torch.tensor([[destination is not None for destination in self._destinations]])

    def move(self, moves: Tensor) -> None:
        destination = self._destinations[int(moves)]
        assert destination is not None and self.target is not None
        self._blocks = 0 if self._driver.go(destination) else self._blocks + 1
        if self._blocks == 3:
            raise Stopped(Outcome.BLOCKED, "three moves in a row were blocked, or led where the sensors show nothing")
        self._driver.face(self.target.centre)
        self._settled = self._driver.settle()

    def _first_view(self) -> tuple[Frame, np.ndarray]:
        goal = self._goal
        frame, box = self._detected_target() if goal.target_box is None else self._boxed_target(goal.target_box)
        self.target = Target.in_box(box, frame.depth) if frame.depth else None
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

    def _next_view(self, settled: float) -> tuple[Frame, np.ndarray | None]:
        assert self.target is not None
        if self._robot.sighting() is None:  # a goal with a box needs no detector
            boxes, frame = np.empty((0, 4)), self._frame_after(settled)
        else:
            sighting, frame = next(self._sightings(settled))
            boxes = sighting.boxes
        return frame, self.target.find(boxes, frame.depth) if frame.depth else None

    def _sightings(self, since: float) -> Iterator[tuple[Sighting, Frame]]:
        while True:
            for _ in self._waiting("no new detections came; is the detector running, on the same camera?"):
                sighting = self._robot.sighting()
                if sighting and sighting.stamp > since and (frame := self._robot.frame(sighting.stamp)):
                    since = sighting.stamp
                    yield sighting, frame
                    break

    def _frame_after(self, since: float) -> Frame:
        waiting = self._waiting("no new image came")
        while (stamp := self._robot.stamp()) < since or not (frame := self._robot.frame(stamp)):
            next(waiting)
        return frame

    def _waiting(self, failure: str) -> Iterator[None]:
        return ticks(self._robot, self._check, DETECTION_TIMEOUT, Outcome.SENSOR_STALE, failure)
