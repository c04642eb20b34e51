"""A camera's lens from `camera_info`, and the fixed pose of one camera in another from TF."""

import importlib.util
import math
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

from owod_ros.camera import Intrinsics
from owod_ros.distortion import MOST_COEFFICIENTS, Distortion
from owod_ros.errors import InputError

HAS_TF = importlib.util.find_spec("tf2_ros") is not None
VIEWS = (1.0, 170.0)  # degrees: the narrowest and the widest picture that a matrix may describe
OFF_CENTRE = 0.15  # of the image's size; a real lens's axis lies within a few hundredths of the middle
FISHEYE_MODELS = ("equidistant", "fisheye")
POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "")


def to_matrix(position: Any, rotation: Any) -> np.ndarray:
    quaternion = (rotation.w, rotation.x, rotation.y, rotation.z)
    return compose((position.x, position.y, position.z), quat2mat(quaternion), np.ones(3))


def to_intrinsics(info: CameraInfo, rectified: bool) -> Intrinsics | None:
    """Of the image as it is sent, after any cropping and binning. None for a camera that is not calibrated."""
    by_projection = rectified and info.p[0] > 0
    fx, fy, cx, cy = (info.p[[0, 5, 2, 6]] if by_projection else info.k[[0, 4, 2, 5]]).tolist()
    if not (fx and info.width and info.height):
        return None
    _check_matrix(Intrinsics(info.width, info.height, fx, fy, cx, cy))
    across = info.binning_x or 1
    down = info.binning_y or 1
    return Intrinsics(
        width=(info.roi.width or info.width) // across,
        height=(info.roi.height or info.height) // down,
        fx=fx / across,
        fy=fy / down,
        cx=(cx - info.roi.x_offset) / across,
        cy=(cy - info.roi.y_offset) / down,
        distortion=None if rectified else _to_distortion(info),
    )


def explain_centre(info: CameraInfo) -> str:
    """Why a possible matrix is still likely to be another picture's. Empty if it is not."""
    centre = info.k[[2, 5]]
    if (np.abs(centre / (info.width, info.height) - 0.5) < OFF_CENTRE).all():
        return ""
    place = f"({centre[0]:.0f}, {centre[1]:.0f})"
    return f"its centre {place} is far from the middle of {info.width}x{info.height}; was it made at another size?"


def _check_matrix(lens: Intrinsics) -> None:
    size = f"{lens.width}x{lens.height}"
    if not (0 < lens.cx < lens.width and 0 < lens.cy < lens.height):
        raise InputError(f"its centre ({lens.cx:g}, {lens.cy:g}) lies outside the {size} image; calibrate at this size")
    for pixels, focal in ((lens.width, lens.fx), (lens.height, lens.fy)):
        if not VIEWS[0] < math.degrees(2 * math.atan2(pixels / 2, focal)) < VIEWS[1]:
            raise InputError(f"no lens has a focal length of {focal:g} pixels at {size}; calibrate the camera")


def _to_distortion(info: CameraInfo) -> Distortion | None:
    coefficients = tuple(info.d)
    if not np.isfinite(coefficients).all():
        raise InputError("its distortion is not a number; calibrate the camera")
    if info.distortion_model in FISHEYE_MODELS:
        return Distortion((*coefficients, 0.0, 0.0, 0.0, 0.0)[:4], fisheye=True)
    if not any(coefficients):
        return None
    if info.distortion_model not in POLYNOMIAL_MODELS:
        raise InputError(f"its distortion model {info.distortion_model!r} is unknown; use the rectified topic")
    # The further terms of OpenCV's, for a prism and a tilted sensor, are tiny.
    return Distortion(coefficients[:MOST_COEFFICIENTS])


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
