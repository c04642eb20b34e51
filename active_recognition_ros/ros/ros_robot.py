"""The `Robot` interface over ROS topics. The executor fills the histories, and the goal's thread reads them."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from active_recognition_ros.geometry import Body, Pose
from active_recognition_ros.robot.interface import Depth, Frame, Outcome, Scan, Sighting, Stopped
from active_recognition_ros.ros.clock import GoalClock
from active_recognition_ros.ros.commands import Commands
from active_recognition_ros.ros.mounts import Mounts, to_pose
from owod_ros.errors import InputError
from owod_ros.ros.calibration import to_matrix
from owod_ros.ros.decoding import AnyImage, decode_colour
from owod_ros.ros.health import explain_clock, explain_silence
from owod_ros.ros.inputs import Camera, Topic
from owod_ros.ros.node import to_seconds, to_stamp
from owod_ros.settings import setting
from second_look.msg import DetectionArray

SAME_IMAGE = 0.05  # seconds
DISCOVERY = 3.0  # seconds that the first goal may wait for the topics to connect


@dataclass(frozen=True)
class SensorSettings:
    sensor_timeout: float = setting(0.5, "Seconds after which odometry, a scan or a pose is stale.", 0.05, 5.0)
    camera_timeout: float = setting(1.5, "Seconds after which the image or the depth is stale.", 0.1, 10.0)
    use_tf: bool = setting(True, "Take the sensors' poses from TF where tf2 is installed, and not from the mounts.")
    base_frame: str = setting("base_link", "The fixed frame of a head, or of a wrist with no `camera_pose`; z is up.")


class RosRobot(Commands):
    def __init__(self, node: Node, body: Body, motion: str, settings: SensorSettings) -> None:
        mounts = Mounts(node, body, motion, settings.base_frame, settings.use_tf)
        super().__init__(node, body, mounts, GoalClock(node))
        self.seconds, self.sleep = self._clock.seconds, self._clock.sleep
        self._settings = settings
        self._camera = Camera(node, keep_images=32)
        self._scan = Topic(node, LaserScan, "scan") if motion == "base" else None
        self._detections = Topic(node, DetectionArray, "detections")
        sensors = (self._camera.image, self._camera.depth, self._scan, mounts.odometry, mounts.head, mounts.wrist)
        self._sensors = [topic for topic in sensors if topic]
        self._rewinds: dict[Topic, int] = {}
        self._depth: tuple[AnyImage | None, Depth | None] = (None, None)

    @property
    def fixed_header(self) -> Header:
        header, image = Header(frame_id=self._mounts.fixed_frame), self._camera.image.latest
        header.stamp = image.header.stamp if image else header.stamp
        return header

    @property
    def clock_trouble(self) -> str:
        return explain_clock(self._mounts.odometry or self._camera.image) or explain_clock(self._camera.image)

    def begin(self) -> None:
        deadline = time.monotonic() + DISCOVERY
        while time.monotonic() < deadline and (self._camera.image.latest is None or self._is_connecting()):
            time.sleep(0.02)
        self._rewinds = {topic: topic.rewinds for topic in self._sensors}

    def stamp(self) -> float:
        return to_seconds(self._fresh(self._camera.image).header.stamp)

    def require_fresh(self) -> None:
        stamps = [to_seconds(self._fresh(topic).header.stamp) for topic in self._sensors if topic.latest]
        newest = self._mounts.newest_from_tf(self._fresh(self._camera.image).header.frame_id)
        if newest and max(stamps) - newest[0] > self._settings.sensor_timeout:
            raise Stopped(Outcome.SENSOR_STALE, f"TF's pose of the camera is {max(stamps) - newest[0]:.1f} s old")

    def pose(self) -> Pose:
        return to_pose(self._fresh(self._mounts.odometry))

    def is_still(self) -> bool:
        twist = self._fresh(self._mounts.odometry).twist.twist
        return bool(np.hypot(twist.linear.x, twist.linear.y) < 0.02 and abs(twist.angular.z) < 0.05)

    def head(self) -> np.ndarray | None:
        head = self._mounts.head
        return head.angles(self._fresh(head)) if head and head.latest and self.can_aim() else None

    def camera(self) -> np.ndarray:
        if newest := self._mounts.newest_from_tf(self._camera.image.latest.header.frame_id):
            if self.stamp() - newest[0] > self._settings.sensor_timeout:
                raise Stopped(Outcome.SENSOR_STALE, "TF's pose of the camera is old")
            return newest[1]
        pose = self._fresh(self._mounts.wrist).pose
        return to_matrix(pose.position, pose.orientation)

    def scan(self) -> Scan | None:
        if self._scan is None or self._scan.latest is None:
            return None
        scan = self._current(self._scan)
        ranges = np.array(scan.ranges, float)
        ranges[ranges > scan.range_max] = np.inf
        ranges[ranges == -np.inf] = scan.range_min  # REP 117: too close to measure
        ranges[(ranges < scan.range_min) | (ranges == 0)] = np.nan
        angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        return Scan(to_seconds(scan.header.stamp), angles, ranges, self._mounts.laser(scan.header))

    def depth(self) -> Depth | None:
        if self._camera.depth.latest is None:
            return None
        if (message := self._current(self._camera.depth)) is not self._depth[0]:
            registered = self._register(self._fresh(self._camera.image), message)
            if registered is None and self._depth[1] is not None:
                self._depth = message, None
                raise Stopped(Outcome.SENSOR_STALE, f"{self._camera.depth.name} can no longer be used; see the log")
            self._depth = message, registered
        return self._depth[1]

    def sighting(self) -> Sighting | None:
        self._fresh(self._camera.image)
        if (message := self._detections.latest) is None:
            return None
        ids, boxes, known, scores = (
            np.array([getattr(detection, name) for detection in message.detections])
            for name in ("id", "box", "known", "score")
        )
        return Sighting(to_seconds(message.header.stamp), ids, boxes.reshape(-1, 4), known.astype(bool), scores)

    def frame(self, stamp: float) -> Frame | None:
        image = self._camera.image.nearest(stamp)
        if image is None or not self._same_viewpoint(stamp, to_seconds(image.header.stamp)):
            return None
        deadline = time.monotonic() + 0.1
        while (
            (depth := self._camera.depth_of(image)) is None
            and self._camera.depth.latest
            and time.monotonic() < deadline
        ):
            time.sleep(0.005)  # it may be just behind its image
        try:
            rgb = decode_colour(image)
        except InputError as error:
            self._node.get_logger().warning(f"{self._camera.image.name}: {error}", throttle_duration_sec=5)
            return None
        try:
            camera, lens = self._mounts.camera(image.header), self._camera.intrinsics(image)
            return Frame(rgb, camera, lens, self._register(image, depth) if depth else None)
        except (Stopped, InputError) as error:  # a camera with no pose can still answer from where it is
            return Frame(rgb, why_unplaced=str(error))

    def _is_connecting(self) -> bool:
        """Before the first goal only, since a topic may stay silent for good."""
        unheard = any(topic.latest is None and self._node.count_publishers(topic.name) for topic in self._sensors)
        unheard |= self._mounts.awaits_tf(self._camera.image.latest.header)
        return not self._rewinds and (unheard or bool(self._node.count_subscribers("cmd_vel")) > self.can_drive())

    def _register(self, image: AnyImage, depth: AnyImage) -> Depth | None:
        try:
            metres, intrinsics = self._camera.register(image, depth)
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=30)
            return None
        camera = self._mounts.camera(Header(stamp=depth.header.stamp, frame_id=image.header.frame_id))
        return Depth(to_seconds(depth.header.stamp), metres, intrinsics, camera)

    def _same_viewpoint(self, stamp: float, held: float) -> bool:
        if abs(held - stamp) <= SAME_IMAGE:
            return True
        if held < stamp:
            return False
        if self._mounts.odometry and self._mounts.odometry.latest is None:  # a camera with no base
            return True
        frame = self._camera.image.latest.header.frame_id
        try:
            then, now = (self._mounts.camera(Header(stamp=to_stamp(when), frame_id=frame)) for when in (stamp, held))
        except Stopped:
            return False
        return bool(np.allclose(then, now, atol=0.01))

    def _current(self, topic: Topic) -> Any:
        """A message that is fresh, and that was not already old when it came."""
        message, odometry = self._fresh(topic), self._fresh(self._mounts.odometry)
        lag = to_seconds(odometry.header.stamp) - to_seconds(message.header.stamp)
        if abs(lag) > self._timeout(topic):
            text = f"{topic.name} is stamped {-lag:+.1f} s from the odometry; check the link and the clocks"
            raise Stopped(Outcome.SENSOR_STALE, text)
        return message

    def _fresh(self, topic: Topic | None) -> Any:
        assert topic is not None
        if topic.latest is None:
            raise Stopped(Outcome.SENSOR_STALE, f"nothing has come on {topic.name}: {explain_silence(topic)}")
        if topic.rewinds != self._rewinds.get(topic, topic.rewinds):
            raise Stopped(Outcome.SENSOR_STALE, f"the stamps of {topic.name} went back, as when a bag loops")
        if (silence := self._clock.silence(topic)) > self._timeout(topic):
            raise Stopped(Outcome.SENSOR_STALE, f"nothing new has come on {topic.name} for {silence:.1f} s")
        return topic.latest

    def _timeout(self, topic: Topic) -> float:
        is_camera = topic in (self._camera.image, self._camera.depth)
        return self._settings.camera_timeout if is_camera else self._settings.sensor_timeout
