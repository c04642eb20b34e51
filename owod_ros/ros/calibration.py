"""A camera's lens from `camera_info`, and the fixed pose of one camera in another from TF."""

import importlib.util
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

from owod_ros.camera import Intrinsics

HAS_TF = importlib.util.find_spec("tf2_ros") is not None


def to_matrix(position: Any, rotation: Any) -> np.ndarray:
    quaternion = (rotation.w, rotation.x, rotation.y, rotation.z)
    return compose((position.x, position.y, position.z), quat2mat(quaternion), np.ones(3))


def to_intrinsics(info: CameraInfo, rectified: bool) -> Intrinsics | None:
    """Of the image as it is sent, after any cropping and binning. None for a camera that is not calibrated."""
    fx, fy, cx, cy = (info.p[[0, 5, 2, 6]] if rectified and info.p[0] > 0 else info.k[[0, 4, 2, 5]]).tolist()
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy]).all()):
        return None
    across, down, roi = info.binning_x or 1, info.binning_y or 1, info.roi
    width, height = (roi.width or info.width) // across, (roi.height or info.height) // down
    return Intrinsics(width, height, fx / across, fy / down, (cx - roi.x_offset) / across, (cy - roi.y_offset) / down)


class StaticFrames:
    """Only /tf_static, since listening to /tf is costly in Python and a camera's lenses do not move."""

    def __init__(self, node: Node) -> None:
        self._buffer = None
        if HAS_TF:
            from tf2_msgs.msg import TFMessage
            from tf2_ros import Buffer

            self._buffer = Buffer()
            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(TFMessage, "/tf_static", self._receive, latched)

    def pose(self, frame: str, reference: str) -> np.ndarray | None:
        """`frame` in `reference` [4, 4], if that is known."""
        if frame == reference:
            return np.eye(4)
        if self._buffer is None or not (frame and reference and self._buffer.can_transform(reference, frame, Time())):
            return None
        found = self._buffer.lookup_transform(reference, frame, Time()).transform
        return to_matrix(found.translation, found.rotation)

    def _receive(self, message: Any) -> None:
        assert self._buffer is not None
        for transform in message.transforms:
            self._buffer.set_transform_static(transform, "tf_static")
