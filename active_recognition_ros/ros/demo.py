"""The whole job on three real nodes: wait for an unknown object, send a goal, and record what happens."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from sensor_msgs.msg import Image

from active_recognition_ros.recognition.confidence import DEFAULT_MIN_CONFIDENCE, Answer
from active_recognition_ros.robot.goal import Report
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.ros.mounts import to_pose
from active_recognition_ros.ros.processes import Sandbox
from active_recognition_ros.sim.rooms import Room
from active_recognition_ros.story import Look, Story
from owod_ros.ros.decoding import decode_colour
from owod_ros.ros.inputs import Topic
from owod_ros.ros.messages import from_message
from owod_ros.ros.node import to_seconds
from second_look.action import Recognize
from second_look.msg import DetectionArray

SECONDS = 90
THRESHOLD = 0.07  # OWL-ViT scores these plain renderings lower than photographs
_log = logging.getLogger(__name__)


def run_demo(room: Room, classes: Sequence[str], labels: Sequence[str]) -> tuple[Story, Report]:
    """The detector knows `classes`, and the goal offers `labels`. Only the bridge is told about the room."""
    with tempfile.TemporaryDirectory() as scratch, Sandbox(Path(scratch)) as sandbox:
        room.save(Path(scratch, "room.json"))
        _log.info("starting sim_bridge, detector and recognizer")
        sandbox.start("sim_bridge", {"scene": str(Path(scratch, "room.json"))})
        sandbox.start("detector", {"classes": list(classes), "threshold": THRESHOLD})
        sandbox.start("recognizer")
        recorder, client = Recorder(sandbox, room), ActionClient(sandbox.node, Recognize, "recognize")
        story = recorder.story

        def wait(done: Any, seconds: float, failure: str) -> None:
            if not sandbox.wait(done, seconds):
                raise TimeoutError(f"{failure} within {seconds:.0f} s")

        wait(lambda: story.moments and client.server_is_ready(), 120, "the nodes did not connect")
        del story.moments[:-1]
        for record in story.moments[0].detections.records():
            attributes = "; ".join(attribute["name"] for attribute in record["attributes"])
            _log.info("detector: %-13s %.2f  %s", record["label"], record["score"], attributes)

        _log.info("sending a goal with %d labels", len(labels))
        sent = client.send_goal_async(
            Recognize.Goal(labels=labels, time_allowance=Duration(sec=SECONDS)), recorder.on_feedback
        )
        wait(sent.done, 20, "the goal was not accepted")
        finished = sent.result().get_result_async()
        wait(finished.done, SECONDS + 30, "no result came")
        frames = len(story.moments)
        sandbox.wait(lambda: len(story.moments) > frames, 5)
        client.destroy()

    result = finished.result().result
    if result.has_position:
        story.target = np.array([getattr(result.position.point, axis) for axis in "xyz"])
    answer = Answer(_pairs(result.top), 0, DEFAULT_MIN_CONFIDENCE) if result.top else None
    outcome = Outcome(result.outcome)
    return story, Report(outcome, result.message, answer, result.target_id, story.target, result.steps, result.distance)


class Recorder:
    def __init__(self, sandbox: Sandbox, room: Room) -> None:
        self.story = Story(room, DEFAULT_MIN_CONFIDENCE)
        self._images = Topic(sandbox.node, Image, "image", keep=64)
        Topic(sandbox.node, Odometry, "odom", callback=lambda message: self.story.path.append(to_pose(message)))
        Topic(sandbox.node, DetectionArray, "detections", callback=self._on_detections)

    def on_feedback(self, message: Any) -> None:
        feedback = message.feedback
        self.story.looks.append(Look(feedback.move, _pairs(feedback.top), self.story.path[-1]))
        guesses = ", ".join(f"{label} {score:.0%}" for label, score in _pairs(feedback.top)[:3])
        _log.info("step %d, %-13s %s", feedback.step, f"{feedback.move}:", guesses)

    def _on_detections(self, message: DetectionArray) -> None:
        image = self._images.nearest(to_seconds(message.header.stamp), tolerance=0.01)
        if image is not None and self.story.path:
            self.story.add_frame(decode_colour(image), from_message(message))


def _pairs(hypotheses: Sequence[Any]) -> list[tuple[str, float]]:
    return [(hypothesis.label, hypothesis.score) for hypothesis in hypotheses]
