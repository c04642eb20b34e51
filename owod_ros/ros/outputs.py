"""What the detector publishes for a frame. All but `detections` is made only while someone listens."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from owod_ros.camera import Extent, Rotation, object_points
from owod_ros.detection.drawing import draw_detections
from owod_ros.detection.stream import Sighted
from owod_ros.errors import InputError
from owod_ros.ros import standard_messages as standard
from owod_ros.ros.decoding import AnyImage, encode
from owod_ros.ros.frames import Frame
from owod_ros.ros.inputs import Camera
from owod_ros.ros.messages import to_message
from second_look.msg import DetectionArray


class Outputs:
    def __init__(self, node: Node, camera: Camera, rotation: Rotation) -> None:
        self.no_positions = ""  # why the last depth image gave none
        self._camera, self._rotation = camera, rotation
        self._sighted: Sighted | None = None
        self._message, self._placed = DetectionArray(), False
        self._extents: list[Extent | None] = []
        self._detections = node.create_publisher(DetectionArray, "detections", 10)
        self._debug_image = node.create_publisher(Image, "debug_image", 1)
        forms: list[tuple[type, str, Callable[..., Any]]] = [(MarkerArray, "~/markers", standard.to_markers)]
        if standard.HAS_VISION_MSGS:
            forms += [
                (standard.vision.Detection2DArray, "detections_2d", lambda message, _: standard.to_vision_2d(message)),
                (standard.vision.Detection3DArray, "detections_3d", standard.to_vision_3d),
            ]
        self._forms = [(node.create_publisher(kind, name, 10), convert) for kind, name, convert in forms]

    def publish(self, frame: Frame, rgb: np.ndarray, sighted: Sighted) -> None:
        header, detections = frame.image.header, sighted.detections
        if sighted is not self._sighted or not self._placed:  # a still picture keeps its positions too
            extents = self._locate(detections.boxes, frame.image, frame.depth())
            if extents is not None or sighted is not self._sighted:
                self._sighted, self._placed = sighted, extents is not None
                self._extents = [None] * len(detections) if extents is None else extents
                positions = [extent.position if extent else None for extent in self._extents]
                self._message = to_message(header, detections, sighted.ids, positions)
        self._message.header = header
        self._detections.publish(self._message)
        for publisher, convert in self._forms:
            if publisher.get_subscription_count():
                publisher.publish(convert(self._message, self._extents))
        if self._debug_image.get_subscription_count():
            upright = replace(detections, boxes=self._rotation.boxes(detections.boxes, rgb))
            self._debug_image.publish(encode(np.asarray(draw_detections(self._rotation.image(rgb), upright)), header))

    def _locate(self, boxes: np.ndarray, image: AnyImage, depth: AnyImage | None) -> list[Extent | None] | None:
        if depth is None:
            topic, self.no_positions = self._camera.depth, ""
            if topic.silence < 1 and self._sighted:
                self.no_positions = f"no positions: {topic.name} has no frame stamped near the image's"
            return None
        try:
            metres, intrinsics = self._camera.register(image, depth)
        except InputError as error:
            self.no_positions = f"no positions: {error}"
            return None
        self.no_positions = ""
        return [Extent.of(object_points(metres, intrinsics, box)) for box in boxes]
