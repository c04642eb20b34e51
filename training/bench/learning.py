"""The closed loop, measured: the robot names each new object and teaches the detector, which then sees it afresh."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from active_recognition_ros.geometry import Pose
from active_recognition_ros.recognition.orbit import nearest_distance
from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.mission import Mission
from active_recognition_ros.sim.furniture import catalogue
from active_recognition_ros.sim.robots import ROBOTS
from active_recognition_ros.sim.rooms import furnish
from owod_ros.detection.backbone import Backbone, Features
from owod_ros.detection.head import DEFAULT_THRESHOLD, Head
from owod_ros.detection.model import Model
from owod_ros.detection.shots import Example
from owod_ros.detection.teaching import TeachableDetector
from owod_ros.errors import InputError
from owod_ros.storage import digest, write_atomically
from second_look_training.average_precision import Ranking
from second_look_training.bench.records import resume
from second_look_training.bench.simulated_robot import SimulatedRobot
from second_look_training.demo_room import category, new_spots
from second_look_training.furniture_split import categories, clutter, entries

POSES = 3  # from which each object is seen again
FEWEST_PIXELS = 100  # of an object that counts as in view


class LearningBench:
    """`folder` keeps each episode and its images' features, so a run resumes, and scoring again takes seconds."""

    def __init__(self, folder: Path, split: str, threads: int = 0) -> None:
        self._folder, self._threads = folder / split, threads
        self.backbone, self.model = Backbone(threads=threads), Model().with_classes(categories("base"))
        self._head = Head(self.model, self.backbone.embed_texts)
        novel = [entry for entry in entries() if entry.split == split and entry.category in categories("novel")]
        self._subjects = sorted(novel, key=lambda entry: digest(entry.id))

    def measure(self, objects: int) -> list[dict[str, Any]]:
        """Tries objects until `objects` were taught. One detector then takes all the lessons, right or wrong."""
        records: list[dict[str, Any]] = []
        for number in range(len(self._subjects)):
            if sum(bool(record["label"]) for record in records) < objects:
                records += resume(self._folder, [number], self._episode)
        taught = [record for record in records if record["label"]]
        if not taught:
            raise InputError(f"none of the {len(records)} objects was named with enough confidence for a lesson")
        names = sorted({record["label"] for record in taught})
        heads = {
            "before": self._head,
            "the name alone": Head(self.model.with_classes([*self.model.classes, *names]), self.backbone.embed_texts),
            "taught": self.teach(taught).head,
        }
        counts = {
            "tried": len(records),
            "taught": len(taught),
            "wrongly": sum(record["label"] != record["truth"] for record in taught),
        }
        return [{"detector": name, **counts, **self.score(head, taught)} for name, head in heads.items()]

    def teach(self, records: Sequence[dict[str, Any]]) -> TeachableDetector:
        with tempfile.TemporaryDirectory() as memory:
            detector = TeachableDetector(self.model, self.backbone, Path(memory))
            for record in records:
                label, shots = record["label"], record["shots"]
                detector.teach(label, [Example(self._load(name), np.array([box]), [label]) for name, box in shots])
        return detector

    def score(self, head: Head, records: Sequence[dict[str, Any]]) -> dict[str, float | None]:
        """At the default threshold and IoU 0.5. Precision counts every box that bears a newly taught name."""
        scorer, views = Ranking(), [view for record in records for view in record["later"]]
        for view in views:
            found = head.detect(self._load(view["features"]), threshold=0)
            scorer.add(found.boxes, found.labels, found.scores, np.array(view["boxes"]), view["names"])
        names = {record["label"] for record in records} - set(self.model.classes)
        shown, right = np.sum([scorer.counts(name, DEFAULT_THRESHOLD) for name in names], axis=0).tolist()
        return {
            "views": len(views),
            "detected %": 100 * right / len(views),
            "precision %": 100 * right / shown if shown else None,
            "earlier classes' mAP": scorer.mean_average_precision(self.model.classes),
        }

    @functools.cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(threads=self._threads)

    def _episode(self, number: int) -> dict[str, Any]:
        """The goal gives the object's true box in the first view, as a user would. The rest is the robot's work."""
        subject = self._subjects[number]
        room = furnish(int(digest(subject.id, "lesson"), 16), catalogue()[subject.id], clutter())
        record: dict[str, Any] = {"id": subject.id, "truth": subject.category, "label": "", "shots": [], "later": []}
        with SimulatedRobot(room, ROBOTS["wheeled"]) as robot:

            def teach(label: str, views: Sequence[tuple[np.ndarray, np.ndarray]]) -> Callable[[], tuple[bool, str]]:
                record.update(label=label, shots=[(self._keep(rgb), box.tolist()) for rgb, box in views])
                return lambda: (True, "")

            def place(pose: Pose, fewest_pixels: int = FEWEST_PIXELS) -> dict[int, np.ndarray]:
                simulator.pose, tilt = pose, simulator.body.tilt_towards(pose.xy, target.centre)
                simulator.head = robot.rig.head_goal = np.array([0, tilt])
                return robot.boxes(fewest_pixels)

            robot.scan_period, robot.depth_period = 1.0, 2.0  # rendering is costly, and nothing here moves
            simulator, target = robot.simulator, room.items[0]
            robot.detect, robot.teach = (
                lambda rgb: self._head.detect(self._load(self._keep(rgb)), DEFAULT_THRESHOLD),
                teach,
            )
            goal = Goal(categories(), target_box=place(room.start, fewest_pixels=1).get(0), learn=True)
            mission = Mission(goal, robot, self._recognizer, simulator.body, Limits())
            report = mission.run(lambda *_: None)
            if report.outcome == Outcome.ERROR:
                raise RuntimeError(report.message)
            record["message"] = report.message
            nearest = nearest_distance(max(target.size[:2]) / 2, target.size[2])
            spots = new_spots(
                room, target, [look.pose for look in mission.story.looks], (nearest, max(3, 1.3 * nearest))
            )
            for boxes in islice(filter(lambda boxes: 0 in boxes, map(place, spots)), POSES if record["label"] else 0):
                names, features = [category(room.items[index]) for index in boxes], self._keep(simulator.render().rgb)
                record["later"].append(
                    {"features": features, "boxes": [b.tolist() for b in boxes.values()], "names": names}
                )
        return record

    def _keep(self, rgb: np.ndarray) -> str:
        path = self._folder / f"{digest(self.backbone.fingerprint, rgb.tobytes())}.safetensors"
        if not path.exists():
            write_atomically(path, safetensors.numpy.save(vars(self.backbone(rgb))))
        return path.name

    def _load(self, name: str) -> Features:
        return Features(**safetensors.numpy.load_file(self._folder / name))
