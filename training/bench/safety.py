"""Random moves in furnished rooms, with no model: collisions, completed moves, and whether the target is kept."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from active_recognition_ros.geometry import apply, segment
from active_recognition_ros.recognition.orbit import Orbit, nearest_distance
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import Stopped
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.movers import CENTRE, OrbitMover
from active_recognition_ros.robot.world import RobotWorld
from active_recognition_ros.sim.robots import ROBOTS
from active_recognition_ros.sim.rooms import Item, Room, furnish, home_furniture
from owod_ros.camera import Intrinsics
from owod_ros.detection.boxes import iou
from owod_ros.detection.detections import Detections
from owod_ros.detection.vocabulary import UNKNOWN
from second_look_training.bench.records import resume
from second_look_training.bench.simulated_robot import SimulatedRobot

MOVES = 3
SMALL = Intrinsics(240, 180, 174.4, 174.4, 119.5, 89.5)  # the simulated camera's view, in fewer pixels
SETUPS = {  # the robot, and whether it has a laser
    "head, laser and depth": (replace(ROBOTS["wheeled"], lens=SMALL), True),
    "head and depth": (replace(ROBOTS["wheeled"], lens=SMALL), False),
    "head and laser": (replace(ROBOTS["wheeled"], lens=SMALL, depth=False), True),
    "fixed camera, laser and depth": (replace(ROBOTS["fixed_camera"], lens=SMALL), True),
    "turtlebot4": (ROBOTS["turtlebot4"], True),
}
MISSED, BOX_JITTER = 0.25, 0.04  # the stand-in detector: the share of boxes lost, and their error by their size
LAG = 0.6  # seconds that it takes, as on a CPU


def measure_safety(folder: Path, episodes: int = 200, seed: int = 0) -> list[dict[str, Any]]:
    """A row for each set-up, and one for all."""
    records = resume(folder, range(seed, seed + episodes), lambda number: Episode(number).run())
    rows = []
    for name in (*SETUPS, "all"):
        counts = sum((Counter(record["counts"]) for record in records if name in ("all", record["setup"])), Counter())
        rows.append({"robot": name, **{key: counts[key] for key in COLUMNS}})
    return rows


COLUMNS = (
    *("episodes", "obstacles", "collisions", "free", "offered", "unobstructed", "completed"),
    *("look-alikes", "drifting", "views", "wrong views", "lost"),
)


class Episode:
    """Its number picks the room and the set-up, and by turns an obstacle, a look-alike and 5% drift."""

    def __init__(self, number: int) -> None:
        self._setup, self._rng, turn = list(SETUPS)[number % len(SETUPS)], np.random.default_rng(number), number // 5
        model, scan = SETUPS[self._setup]
        room, drift = furnish(number), 0.05 * (turn // 2 % 2)
        crowded = _with_look_alike(room) if turn % 2 else room
        self.counts = Counter(episodes=1, drifting=int(drift > 0), **{"look-alikes": int(crowded is not room)})
        self.robot = SimulatedRobot(crowded, model, scan, number, noise=1.0, drift=drift)
        self.robot.detect, self.robot.detector_lag, self._limits = self._detect, LAG, Limits()
        self._boxes: tuple[object, dict[int, np.ndarray]] = (None, {})
        self._wants_obstacle = turn % 3 == 0

    def run(self) -> dict[str, Any]:
        with self.robot as robot:
            body, ending = robot.model.body, "done"
            if 0 not in robot.boxes(20):  # it is below or above the view
                robot.simulator.head[1] = robot.model.head * body.tilt_towards(
                    robot.pose().xy, robot.room.items[0].centre
                )
            goal = Goal(target_box=robot.boxes().get(0))
            mover = OrbitMover(robot, body, self._limits, lambda: None)
            world = RobotWorld(robot, mover, lambda *_: None, goal, body, self._limits, lambda: None)  # type: ignore[arg-type, return-value]
            try:
                world.observe()
                for _ in range(MOVES):
                    if not len(allowed := np.flatnonzero(world.allowed()[0].numpy())):
                        break
                    self._move(world, mover, int(self._rng.choice(allowed)))
                    world.observe()
                    self._judge_view(world.glimpses[-1].box)
            except Stopped as stop:
                ending = f"{stop.outcome.name}: {stop}"
                self.counts["lost"] += stop.outcome.name == "TARGET_LOST"
            self.counts["collisions"] = int(robot.simulator.collisions > 0)
        return {"setup": self._setup, "counts": self.counts, "ending": ending}

    def _move(self, world: RobotWorld, mover: OrbitMover, index: int) -> None:
        robot, target, destination = self.robot, world.target, mover.destinations[index]
        assert target is not None and destination is not None
        if mover.names[index] == CENTRE:
            world.move(torch.tensor(index))
            return
        orbit = Orbit(target.centre[:2], nearest_distance(target.radius, target.height))
        for point, offer in zip(orbit.destinations(robot.pose().xy), mover.destinations, strict=True):
            if point is not None and self._is_free(point):
                self.counts.update(free=1, offered=int(offer is not None))
        free, obstacles = self._is_free(destination[:2]), self.counts["obstacles"]
        robot.on_tick = lambda: self._obstruct(destination[:2])
        try:
            world.move(torch.tensor(index))
        finally:
            if free and obstacles == self.counts["obstacles"]:
                self.counts.update(unobstructed=1, completed=int(math.dist(robot.pose().xy, destination[:2]) < 0.1))

    def _is_free(self, destination: np.ndarray) -> bool:
        """Whether the straight path to a point in the odometry frame truly has its clearance."""
        simulator = self.robot.simulator
        end = apply(simulator.pose.matrix @ np.linalg.inv(self.robot.pose().matrix), np.append(destination, 0))[:2]
        return (
            simulator.clearance(segment(simulator.pose.xy, end)).min() >= simulator.body.radius + self._limits.clearance
        )

    def _obstruct(self, destination: np.ndarray) -> None:
        """Once the base is near its top speed, put a piece of furniture across the rest of its path."""
        robot, rng = self.robot, self._rng
        remaining, pose = math.dist(robot.pose().xy, destination), robot.simulator.pose
        if self._wants_obstacle and robot.rig.odometer.velocity[0] > 0.25 and remaining > 0.5:
            pieces = [piece for piece in home_furniture() if max(piece.size[:2]) < 1.5]
            piece, gap = pieces[rng.integers(len(pieces))], rng.uniform(0.3, min(remaining - 0.1, 0.8))
            ahead = robot.model.body.radius + gap + piece.size[1] / 2
            x, y, _ = apply(pose.matrix, np.array([ahead, rng.uniform(-0.2, 0.2), 0])).tolist()
            robot.refurnish(*robot.room.items, Item(piece.id, piece.size, x, y, 0.0, pose.yaw - math.pi / 2))
            self._wants_obstacle, self.counts["obstacles"] = False, 1

    def _true_boxes(self) -> dict[int, np.ndarray]:
        if (state := (self.robot.simulator.camera_pose.tobytes(), id(self.robot.room))) != self._boxes[0]:
            self._boxes = state, self.robot.boxes(20)
        return self._boxes[1]

    def _detect(self, _: np.ndarray) -> Detections:
        boxes = np.reshape([box for box in self._true_boxes().values() if self._rng.random() > MISSED], (-1, 4))
        boxes = boxes + self._rng.normal(0, BOX_JITTER, boxes.shape) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return Detections(boxes, np.ones(len(boxes)), [UNKNOWN] * len(boxes), [], np.empty(0))

    def _judge_view(self, box: np.ndarray | None) -> None:
        """A view is wrong if its box misses the target, or fits another object better."""
        if box is not None:
            overlaps = {index: iou(box[None], true[None]).item() for index, true in self._true_boxes().items()}
            wrong = overlaps.get(0, 0) < max(0.1, *overlaps.values(), 0)
            self.counts.update({"views": 1, "wrong views": int(wrong)})


def _with_look_alike(room: Room) -> Room:
    """A copy of the target beside it, as seen from the start, in place of whatever stood there."""
    target = room.items[0]
    for side in (1, -1):
        x, y = target.centre[:2] + side * (np.hypot(*target.footprint) + 0.05) * room.start.matrix[:2, 1]
        twin = replace(target, x=x, y=y)
        if (np.abs(twin.outline) < np.divide(room.size, 2)).all() and twin.distance(room.start.xy[None])[0] > 0.7:
            others = [item for item in room.items[1:] if item.distance(np.vstack([twin.outline, [x, y]])).min() > 0.3]
            return replace(room, items=[target, twin, *others])
    return room
