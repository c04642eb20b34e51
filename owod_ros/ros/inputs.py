"""Subscriptions that suit any publisher and keep a short history."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image

from owod_ros.camera import Intrinsics
from owod_ros.errors import InputError
from owod_ros.ros.decoding import decode_depth
from owod_ros.ros.node import to_seconds

DEPTH_SKEW = 0.11  # seconds between an image and its depth
STEADY = Clock(clock_type=ClockType.STEADY_TIME)  # for timers that must run while simulated time stands still


class Topic:
    """The last `keep` stamped messages of a topic. Any thread may read them.

    It listens reliably, because a best-effort reader loses most large images. If a best-effort publisher
    appears, which a reliable reader cannot hear, it subscribes again to match.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        name: str,
        keep: int = 1,
        callback: Callable[[Any], None] | None = None,
    ) -> None:
        self._node, self._type, self._relative_name, self._callback = node, message_type, name, callback
        self._history: deque[Any] = deque(maxlen=keep)
        self._received = -float("inf")
        self._subscribe(ReliabilityPolicy.RELIABLE)
        self.name: str = self._subscription.topic_name
        node.create_timer(0.25, self._match_publishers, clock=STEADY)

    @property
    def latest(self) -> Any:
        return self._history[-1] if self._history else None

    @property
    def silence(self) -> float:
        """Seconds since a message with a new stamp came."""
        return time.monotonic() - self._received

    def nearest(self, stamp: float, tolerance: float = float("inf")) -> Any:
        def gap(message: Any) -> float:
            return abs(to_seconds(message.header.stamp) - stamp)

        best = min(reversed(self._history.copy()), key=gap, default=None)
        return best if best is not None and gap(best) <= tolerance else None

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        self._reliability = reliability
        self._subscription = self._node.create_subscription(
            self._type,
            self._relative_name,
            self.receive,
            QoSProfile(depth=1 if self._type is Image else 5, reliability=reliability),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _match_publishers(self) -> None:
        offered = {info.qos_profile.reliability for info in self._node.get_publishers_info_by_topic(self.name)}
        wanted = (
            ReliabilityPolicy.RELIABLE if offered == {ReliabilityPolicy.RELIABLE} else ReliabilityPolicy.BEST_EFFORT
        )
        if offered and wanted != self._reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)

    def receive(self, message: Any) -> None:
        if not self._history or message.header.stamp != self._history[-1].header.stamp:
            self._received = time.monotonic()
        self._history.append(message)
        if self._callback:
            self._callback(message)


class Camera:
    """The topics `image`, `camera_info` and `depth`."""

    def __init__(self, node: Node, keep_images: int = 1, on_image: Callable[[Image], None] | None = None) -> None:
        self.image = Topic(node, Image, "image", keep_images, on_image)
        self.depth = Topic(node, Image, "depth", keep=32)
        remapped = node.resolve_topic_name("camera_info") != node.resolve_topic_name("camera_info", only_expand=True)
        beside_image = self.image.name.rpartition("/")[0] + "/camera_info"
        self.info = Topic(node, CameraInfo, "camera_info" if remapped else beside_image)

    def depth_of(self, image: Image) -> Image | None:
        return self.depth.nearest(to_seconds(image.header.stamp), DEPTH_SKEW)

    def register(self, image: Image, depth: Image) -> tuple[np.ndarray, Intrinsics]:
        """Depth in metres for the pixels of `image`, or an error that says why `depth` does not give that."""
        info, size = self.info.latest, (image.width, image.height)
        if info is None or not (info.k[0] > 0 and info.k[4] > 0) or (info.width, info.height) != size:
            raise InputError(f"{self.info.name} has no calibration for a {image.width}x{image.height} image")
        if depth.header.frame_id != image.header.frame_id or (depth.width, depth.height) != size:
            raise InputError(
                f"{self.depth.name} is not registered to {self.image.name}: its frame or size differs."
                " Use the driver's aligned depth (on a RealSense, align_depth.enable:=true)"
            )
        return decode_depth(depth), Intrinsics(*size, *map(float, info.k[[0, 4, 2, 5]]))
