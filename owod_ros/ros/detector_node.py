"""The `detector` node: the newest camera frame in, known and unknown objects out."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from owod_ros.camera import object_points
from owod_ros.detection.backbone import Backbone
from owod_ros.detection.detector import DEFAULT_THRESHOLD
from owod_ros.detection.drawing import draw_detections
from owod_ros.detection.model import Model
from owod_ros.detection.teaching import TeachableDetector, default_memory
from owod_ros.detection.tracking import Tracker
from owod_ros.errors import InputError
from owod_ros.ros.decoding import decode_colour, encode
from owod_ros.ros.inputs import STEADY, Camera
from owod_ros.ros.lessons import LessonServices
from owod_ros.ros.messages import to_message
from owod_ros.ros.node import ModelNode, declare, run_node
from owod_ros.settings import coerce, setting
from second_look.msg import DetectionArray

SILENCE = 5.0  # seconds without a frame before it is reported


@dataclass(frozen=True)
class DetectorSettings:
    classes: Sequence[str] = setting((), "The known classes. Default: the model's, or household ones.", live=True)
    model: str = setting("", "A folder made by `train detector`.")
    memory: str = setting("", "The folder that keeps lessons. Default: one for this node, in the user's data folder.")
    threshold: float = setting(DEFAULT_THRESHOLD, "The least score that is published.", 0.0, 1.0)
    profile: str = setting("default", "default, fast or exact.")


class DetectorNode(ModelNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("detector", **options)
        self._settings = declare(self, DetectorSettings)
        self._detector: TeachableDetector | None = None
        self._tracker = Tracker()
        self._worker = ThreadPoolExecutor(1, initializer=_give_way)
        self._lock = threading.Lock()
        self._waiting: Image | None = None
        self._failure, self._dropped, self._seconds = "", 0, 0.0
        self._created = time.monotonic()
        self._camera = Camera(self, on_image=self._on_image)
        self._detections = self.create_publisher(DetectionArray, "detections", 10)
        self._debug_image = self.create_publisher(Image, "debug_image", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._lessons = LessonServices(self, lambda: self._detector)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_timer(1.0, self._report_health, clock=STEADY)

    def load(self) -> None:
        own, shared = self._settings, self.model_settings
        model = Model.open(Path(own.model).expanduser() if own.model else None)
        self._default_classes = model.classes
        memory = Path(own.memory).expanduser() if own.memory else default_memory(self.get_fully_qualified_name())
        # On the worker, so that the runtime's threads inherit its priority.
        backbone = self._worker.submit(Backbone, model.backbone, own.profile, shared.device, shared.threads).result()
        self._detector = detector = TeachableDetector(
            model.with_classes(own.classes or model.classes), backbone, memory
        )
        self.get_logger().info(f"{len(detector.head.classes)} known classes, on {detector.backbone.device}")

    def unload(self) -> None:
        self._detector = None

    def destroy_node(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        super().destroy_node()

    def _on_parameters(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "classes":
                    classes = coerce(DetectorSettings.__dataclass_fields__["classes"], parameter.value)
                    if self._detector:
                        self._detector.set_classes(classes or self._default_classes)
                    self._settings = replace(self._settings, classes=classes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_image(self, image: Image) -> None:
        if self.active:
            with self._lock:
                overtaken, self._waiting = self._waiting is not None, image
            self._dropped += overtaken
            if not overtaken:
                self._worker.submit(self._process_newest)

    def _process_newest(self) -> None:
        with self._lock:
            image, self._waiting = self._waiting, None
        started = time.monotonic()
        try:
            if image is not None and self._detector:
                self._process(image, self._detector)
            self._failure, self._seconds = "", time.monotonic() - started
        except Exception as error:  # nothing is published, so that a failure cannot pass for an empty scene
            self._failure = f"a frame of {self._camera.image.name} failed: {error}"
            self.get_logger().error(self._failure, throttle_duration_sec=5)

    def _process(self, image: Image, detector: TeachableDetector) -> None:
        rgb, early_depth = decode_colour(image), self._camera.depth_of(image)
        features = detector.backbone(rgb)
        detections = detector.head.detect(features, self._settings.threshold, rgb)
        # Depth may come just after its image, or on a slow computer leave the history during inference.
        positions = self._locate(detections.boxes, image, self._camera.depth_of(image) or early_depth)
        ids = self._tracker.update(detections.boxes, detections.embeddings)
        self._lessons.remember(features, ids, detections.boxes)
        if self.active:
            self._detections.publish(to_message(image.header, detections, ids, positions))
            if self._debug_image.get_subscription_count():
                self._debug_image.publish(encode(np.asarray(draw_detections(rgb, detections)), image.header))

    def _locate(self, boxes: np.ndarray, image: Image, depth: Image | None) -> list[np.ndarray | None]:
        try:
            if depth is not None:
                metres, intrinsics = self._camera.register(image, depth)
                clouds = (object_points(metres, intrinsics, box) for box in boxes)
                return [np.median(points, axis=0) if len(points) else None for points in clouds]
        except InputError as error:
            self.get_logger().warning(f"no positions: {error}", throttle_duration_sec=30)
        return [None] * len(boxes)

    def _report_health(self) -> None:
        if not self.active or not self._detector:
            return
        topic, level, message = self._camera.image, DiagnosticStatus.OK, "detecting"
        if min(topic.silence, time.monotonic() - self._created) > SILENCE:
            level = DiagnosticStatus.WARN
            message = f"no frames on {topic.name}, which has {self.count_publishers(topic.name)} publishers"
            self.get_logger().warning(message, throttle_duration_sec=30)
        if self._failure:
            level, message = DiagnosticStatus.ERROR, self._failure
        facts = {
            "device": self._detector.backbone.device,
            "seconds a frame": f"{self._seconds:.3f}",
            "frames dropped": str(self._dropped),
        }
        values = [KeyValue(key=key, value=value) for key, value in facts.items()]
        report = DiagnosticArray()
        report.header.stamp = self.get_clock().now().to_msg()
        report.status = [
            DiagnosticStatus(level=level, name=self.get_fully_qualified_name(), message=message, values=values)
        ]
        self._diagnostics.publish(report)


def _give_way() -> None:
    """Detection never rests, so it runs below the control loop and the recognizer. Linux sets this by thread."""
    os.nice(5)


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # a lesson's fit is small, and the cores are busy detecting
    run_node(DetectorNode)
